"""Give candidates their fast paths, once each path has matched the estimator itself."""

from collections.abc import Sequence

import numpy as np

from stabilize.clusterers import parameters
from stabilize.clusterers.candidate import Candidate
from stabilize.clusterers.fast_paths import FAST_PATHS, FastPath
from stabilize.clusterers.fitting import Fitter, fit_labels
from stabilize.clusterers.preparation import Prepared
from stabilize.metrics.agreement import ari_between

_CHECKED_ROWS = 400
# One disagreement can be rounding; this many in a row cannot.
_CHECKS = 3


def accelerate(
    candidates: Sequence[Candidate], inputs: Sequence[Prepared], fitter: Fitter
) -> dict[int, str]:
    """Switch on the fast paths. `inputs` are what the reference fits saw.

    Returns a note, by position, for each candidate whose path was dropped.
    """
    notes: dict[int, str] = {}
    for path in FAST_PATHS:
        members = {}
        for position, (candidate, data) in enumerate(zip(candidates, inputs, strict=True)):
            variants = [(None, candidate.clusterer), *enumerate(candidate.single_starts)]
            specs = {start: path.spec(model, fitter.n_rows) for start, model in variants}
            if isinstance(data.matrix, np.ndarray) and None not in specs.values():
                members[position], candidate.fast_specs = candidate, specs
        if not members:
            continue
        # The most clusters give a change in the estimator the most room to show.
        tested = max(
            members, key=lambda i: parameters.requested_clusters(members[i].clusterer) or 0
        )
        if not _agrees(path, members[tested], inputs[tested].matrix):
            notes |= dict.fromkeys(
                members,
                f"The fast path for {path.name} clustering disagreed with the installed "
                "estimator, so every fit went through the estimator itself.",
            )
            continue
        for candidate in members.values():
            candidate.fast_path = path
        if plain := [position for position, member in members.items() if not member.steps]:
            shared = [members[position].fast_specs[None] for position in plain]
            memo = inputs[plain[0]].memo
            fitter.shared[path.name] = path.share(fitter.values.matrix, shared, memo)
    return notes


def _agrees(path: FastPath, candidate: Candidate, X: np.ndarray) -> bool:
    n_wanted = max(_CHECKED_ROWS, 5 * (parameters.requested_clusters(candidate.clusterer) or 0))
    for seed in range(_CHECKS):
        rng = np.random.default_rng(seed)
        rows = rng.choice(len(X), min(len(X), n_wanted), replace=False)
        # A little noise removes the ties that the two are allowed to break differently.
        if candidate.space == "features":
            sample = X[rows] + 1e-3 * X[rows].std(axis=0) * rng.normal(size=X[rows].shape)
        else:
            noise = np.triu(rng.random((len(rows), len(rows))), 1)
            sample = X[np.ix_(rows, rows)] * (1 + 1e-3 * (noise + noise.T))
        sample = sample.astype(X.dtype)
        model = parameters.for_run(candidate.clusterer, seed, None, len(X), scale=False)
        fast = path.fit(sample, None, [candidate.fast_specs[None]], seed, None)[0]
        if ari_between(fit_labels(model, sample)[0], fast.labels) == 1:
            return True
    return False
