"""Put candidates on their fast paths, once each path has matched the estimator itself."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from fractions import Fraction
from numbers import Integral

import numpy as np
import pandas as pd

from stabilize.clusterers.families import for_draw
from stabilize.clusterers.families.base import FastDraw, FastPath
from stabilize.clusterers.fitting import Failure, Fitter, fit_labels, is_dense_and_finite
from stabilize.clusterers.parameters import with_parameters
from stabilize.clusterers.reference import Reference
from stabilize.draws import Draw
from stabilize.runs import NOISE

_CHECKED_ROWS, _CHECKED_STARTS = 400, 3
# One disagreement can be rounding; this many in a row cannot.
_CHECKS = 3


def accelerate(
    fitter: Fitter, references: Sequence[Reference]
) -> tuple[Fitter, dict[Hashable, str]]:
    """A fitter that uses the fast paths, and a note for each candidate whose path was dropped."""
    by_path: dict[FastPath, list[Reference]] = {}
    for reference in references:
        path = reference.candidate.family.fast_path
        if path and is_dense_and_finite(reference.data.matrix):
            by_path.setdefault(path, []).append(reference)
    notes: dict[Hashable, str] = {}
    for path, members in by_path.items():
        try:
            fitter, problem = _with_path(fitter, path, members)
        except Exception as error:  # such as a change in numba, which must cost only speed
            problem = f"failed ({Failure.of(error).message})"
        if problem:
            notes |= dict.fromkeys(
                (member.candidate.key for member in members),
                f"The fast path for {path.name} clustering {problem}, so every fit went through "
                "the estimator itself.",
            )
    return fitter, notes


def _with_path(fitter: Fitter, path: FastPath, members: list[Reference]) -> tuple[Fitter, str]:
    specs = {}
    for member in members:
        candidate = member.candidate
        variants = [(None, candidate.clusterer), *enumerate(candidate.single_starts)]
        own = {start: path.spec(model, fitter.dataset.n_rows) for start, model in variants}
        if None not in own.values():
            specs[candidate.key] = own
    members = [member for member in members if member.candidate.key in specs]
    if not members:
        return fitter, ""
    # The most clusters give a change in the estimator the most room to show.
    tested = max(members, key=lambda member: member.candidate.n_clusters)
    if not _agrees(path, tested, fitter.dataset.n_rows):
        return fitter, "disagreed with the installed estimator"
    shared = {}
    if plain := [member for member in members if not member.candidate.steps]:
        data, own_specs = plain[0].data, [specs[member.candidate.key][None] for member in plain]
        shared[path.name] = path.share(np.asarray(data.matrix), own_specs, data.memo)
    return replace(fitter, specs=fitter.specs | specs, shared=fitter.shared | shared), ""


def _agrees(path: FastPath, reference: Reference, n_rows: int) -> bool:
    candidate, X = reference.candidate, np.asarray(reference.data.matrix)
    clusterer, n_init = candidate.clusterer, candidate.family.parameters.get("n_init")
    if isinstance(n_init, Integral) and int(n_init) > _CHECKED_STARTS:
        clusterer = with_parameters(clusterer, {"n_init": _CHECKED_STARTS})
    spec = path.spec(clusterer, n_rows)
    n_wanted = max(_CHECKED_ROWS, 5 * candidate.n_clusters)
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
        model = for_draw(clusterer, Draw(rows, seed=seed), len(X), scale=True)
        (fast,) = path.fit(FastDraw(sample, None, seed, Fraction(len(rows), len(X))), [spec])
        if _is_same_clustering(fit_labels(model, sample)[0], fast.labels):
            return True
    return False


def _is_same_clustering(first: np.ndarray, second: np.ndarray) -> bool:
    """Apart from the clusters' numbers."""
    has_same_noise = np.array_equal(first == NOISE, second == NOISE)
    return has_same_noise and np.array_equal(pd.factorize(first)[0], pd.factorize(second)[0])
