"""Fit every candidate to all rows, or say why that cannot be done."""

import re
import time
from collections.abc import Callable, Hashable
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from stabilize.analysis.inputs import Inputs
from stabilize.analysis.options import Options
from stabilize.clusterers.candidate import Candidate
from stabilize.clusterers.families.base import Spread
from stabilize.clusterers.fitting import FIT_ERRORS, Failure
from stabilize.clusterers.joining import Joined, join_clusters
from stabilize.clusterers.parameters import Estimator, describe, for_reference
from stabilize.clusterers.preparation import Prepared
from stabilize.clusterers.reference import Reference, fit_reference
from stabilize.data.dataset import Dataset, count_distinct_rows, unusable_values
from stabilize.data.pairwise import outside_metric
from stabilize.draws import Draw
from stabilize.engine.isolation import collected_warnings, isolated
from stabilize.engine.workers import count_threads, in_threads
from stabilize.errors import InputError, MissingExtraError
from stabilize.memory import available_memory, require_memory
from stabilize.metrics.agreement import ari_between
from stabilize.metrics.separation.significance import p_value
from stabilize.results.joins import JoinHistory
from stabilize.runs import NOISE
from stabilize.text import count

_CLOSE_MATCH = 0.9
_FEWEST_VALUES_TO_SPREAD = 200_000


def fit_references(
    candidates: list[Candidate], inputs: Inputs, options: Options, seed: int
) -> tuple[list[Reference], dict[Hashable, Exception]]:
    """The references of those that could be fitted, and the errors of the others."""
    dataset = inputs.dataset
    prepared = {
        name: _prepare(candidate, dataset, _own_seed(candidate, seed))
        for name, candidate in {each.preparation: each for each in candidates}.items()
    }

    spread = _spread_for(dataset, options) if len(candidates) == 1 else None

    def fit_one(candidate: Candidate) -> Reference | InputError:
        data, own_seed = prepared[candidate.preparation], _own_seed(candidate, seed)
        try:
            _check_feasible(candidate, dataset)
            with isolated(), collected_warnings() as warnings:
                reference = fit_reference(
                    candidate, data, own_seed, share=options.accelerate, spread=spread
                )
                reference = _joined(reference, reference.codes, reference.names, inputs, own_seed)
        except InputError as error:
            return error
        except MissingExtraError:
            raise
        except FIT_ERRORS as error:
            explained = InputError(_explain(candidate, data, error))
            explained.__cause__ = error
            return explained
        if problem := _outside_metric(candidate, data, has_failed=False):
            return InputError(problem)
        return _with_own_labels(replace(reference, warnings=tuple(warnings)), inputs, own_seed)

    # Large k-means fits are slow beside the fast path's reruns.
    is_worth_threads = dataset.n_rows * dataset.n_columns > 50_000 and all(
        c.family.reference_releases_gil and not c.steps and not c.is_opaque for c in candidates
    )
    found = in_threads(fit_one, candidates, options.n_jobs if is_worth_threads else 1)
    errors: dict[Hashable, Exception] = {
        c.key: fit for c, fit in zip(candidates, found, strict=True) if isinstance(fit, InputError)
    }
    return [fit for fit in found if isinstance(fit, Reference)], errors


def _own_seed(candidate: Candidate, seed: int) -> int:
    joining = candidate.joining
    return seed if joining is None or joining.seed is None else joining.seed


def _prepare(candidate: Candidate, dataset: Dataset, seed: int) -> Prepared:
    steps = (for_reference(step, seed) for step in candidate.steps)
    return Prepared(dataset, Draw(), steps, candidate.wants_original)


def _joined(
    reference: Reference, pieces: np.ndarray, names: pd.Index, inputs: Inputs, seed: int
) -> Reference:
    """With these clusters, joined if the candidate does that."""
    candidate, start = reference.candidate, time.perf_counter()
    if candidate.joining is None:
        return replace(reference, codes=pieces, names=names)
    joined = join_clusters(candidate, reference.data, pieces, seed, inputs.population.groups)
    return replace(
        reference,
        candidate=replace(candidate, any_shape=candidate.any_shape or joined.joins.is_curved),
        codes=joined.codes,
        names=pd.Index(np.unique(joined.cluster_of).astype(np.int64)),
        model=None,
        joined=(pieces, names, joined),
        seconds=reference.seconds + time.perf_counter() - start,
    )


def _history(pieces: np.ndarray, names: pd.Index, joined: Joined) -> JoinHistory:
    pairs, separation = joined.joins.pairs, joined.joins.separation
    return JoinHistory(np.maximum(pieces, NOISE), names, pairs, separation, p_value(separation))


def history_of(reference: Reference) -> JoinHistory | None:
    """How its clusters were joined, if they were."""
    return None if reference.joined is None else _history(*reference.joined)


def join_given(candidate: Candidate, inputs: Inputs, seed: int) -> tuple[JoinHistory, np.ndarray]:
    """Join the user's labels without fitting the clusterer. Also returns the rows' new codes."""
    assert inputs.labels is not None
    data, (pieces, names) = _prepare(candidate, inputs.dataset, seed), inputs.labels
    joined = join_clusters(candidate, data, pieces, seed, inputs.population.groups)
    return _history(pieces, names, joined), joined.codes


def _spread_for(dataset: Dataset, options: Options) -> Spread | None:
    """Threads for the parts of one large fit, which the reruns would otherwise wait for."""
    n_values = dataset.n_rows * dataset.n_columns
    if not options.accelerate or n_values <= _FEWEST_VALUES_TO_SPREAD:
        return None
    # Each part holds about three copies of the data, and half of the memory is left alone.
    n_threads = min(count_threads(options.n_jobs), int(available_memory() / (48 * n_values)))

    def spread(fit: Callable[[Estimator], Estimator], parts: list[Estimator]) -> list[Estimator]:
        def fit_part(part: Estimator) -> Estimator:
            with isolated():
                return fit(part)

        return in_threads(fit_part, parts, n_threads)

    return spread if n_threads > 1 else None


def _check_feasible(candidate: Candidate, dataset: Dataset) -> None:
    matrix, n_rows = dataset.matrix, dataset.n_rows
    if matrix is None and not candidate.wants_original:
        raise InputError(unusable_values(dataset))
    if dataset.is_series and not candidate.wants_original:
        raise InputError(
            f"{describe(candidate.clusterer)} needs a table of rows and columns, but X has more "
            "axes. Reshape it, or use a clusterer for series."
        )
    if n_bytes := candidate.quadratic_bytes(n_rows, is_sparse=sparse.issparse(matrix)):
        require_memory(
            n_bytes,
            f"{describe(candidate.clusterer)} on {n_rows:,} rows",
            "Cluster a random sample of the rows, or use a method whose memory is linear in "
            "the rows, such as k-means or Leiden.",
        )
    wanted = candidate.n_clusters
    n_distinct = n_rows if matrix is None else count_distinct_rows(matrix, min(wanted, n_rows))
    if wanted > n_distinct:
        raise InputError(f"Cannot find {wanted:,} clusters in {count(n_distinct, 'distinct row')}.")


def _explain(candidate: Candidate, data: Prepared, error: BaseException) -> str:
    """scikit-learn says "Input contains NaN"; name the rows or columns, if they are to blame."""
    signs = r"nan|inf|finite|convert|string|'str'|numeric|dtype|did not converge|zero vectors"
    problem = None
    if re.search(signs, str(error).lower()):
        problem = _outside_metric(candidate, data, has_failed=True) or unusable_values(data.dataset)
    failed = f"{describe(candidate.clusterer)} failed on all rows. {Failure.of(error).message}"
    return problem or failed


def _outside_metric(candidate: Candidate, data: Prepared, *, has_failed: bool) -> str | None:
    metric = candidate.distance.metric
    if candidate.space != "features" or not data.is_fitted or data.matrix is None:
        return None
    if metric == "cosine" and not has_failed:  # most put an empty row at 1 from all others
        return None
    return outside_metric(data.matrix, str(metric), data.dataset.index)


def _with_own_labels(reference: Reference, inputs: Inputs, seed: int) -> Reference:
    if inputs.labels is None:
        return reference
    given = _joined(reference, *inputs.labels, inputs, seed)
    if history := history_of(given):
        given = replace(given, names=history.joined_names)
    ari = ari_between(given.codes, reference.codes)
    match = (
        f"it finds {count(len(reference.names), 'cluster')}, with an ARI of {min(ari, 0.99):.2f} "
        "against them"
    )
    note = f"The estimator reproduces the given labels closely, but not exactly: {match}."
    if not ari >= _CLOSE_MATCH:
        note = (
            f"The estimator does not reproduce the given labels on all rows: {match}. Low scores "
            "may reflect that difference of method or settings, and not the data."
        )
    return replace(given, notes=() if ari == 1 else (note,))
