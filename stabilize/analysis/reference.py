"""The fit on all rows: it gives the clusters to judge, and shows how the estimator behaves."""

import re
import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.cluster import AgglomerativeClustering, KMeans

from stabilize.clusterers import parameters
from stabilize.clusterers.candidate import Candidate, describe
from stabilize.clusterers.fitting import (
    Failure,
    Fitter,
    fit_labels,
    global_generator_state,
    seeded_globally,
)
from stabilize.clusterers.footprint import quadratic_bytes
from stabilize.clusterers.leiden import Leiden
from stabilize.clusterers.preparation import Prepared
from stabilize.clusterers.space import complete_rows, distance_blocks
from stabilize.data.dataset import Dataset, count_distinct_rows, unusable_values
from stabilize.draws import Draw
from stabilize.engine.isolation import collected_warnings, isolated
from stabilize.engine.workers import in_threads
from stabilize.errors import InputError, MissingExtraError
from stabilize.memory import require_memory
from stabilize.text import count


@dataclass(frozen=True)
class Reference:
    """A candidate's clustering of all rows."""

    codes: np.ndarray
    names: pd.Index
    matrix: Any  # what the clusterer saw, as numbers; None if distances cannot be computed
    data: Prepared
    seconds: float
    warnings: list[str]


def fit_references(
    candidates: list[Candidate], dataset: Dataset, seed: int, *, accelerate: bool, n_jobs: int
) -> list[Reference | InputError]:
    """Fit each user's own estimator, as it was set up, or say why that cannot be done."""
    prepared: dict[str, Prepared] = {}
    for candidate in candidates:
        if candidate.preparation not in prepared:
            prepared[candidate.preparation] = Prepared(
                dataset.values,
                Draw(),
                candidate.steps,
                candidate.wants_original,
                lambda step: parameters.for_reference(step, seed),
            )

    def fit_one(candidate: Candidate) -> Reference | InputError:
        try:
            _check_feasible(candidate, dataset)
            with isolated():
                return _fit(candidate, prepared[candidate.preparation], seed, accelerate)
        except InputError as error:
            return error
        except MissingExtraError:
            raise
        except Exception as error:
            failed = (
                f"{describe(candidate.clusterer)} failed on all rows. {Failure.of(error).message}"
            )
            explained = InputError(_blame_the_data(dataset, error) or failed)
            explained.__cause__ = error
            return explained

    # Large k-means fits release the GIL, and are slow beside the fast path's reruns.
    is_worth_threads = dataset.n_rows * dataset.n_columns > 50_000 and all(
        type(candidate.clusterer) is KMeans and not candidate.steps for candidate in candidates
    )
    return in_threads(fit_one, candidates, n_jobs if is_worth_threads else 1)


def _check_feasible(candidate: Candidate, dataset: Dataset) -> None:
    matrix, n_rows = dataset.values.matrix, dataset.n_rows
    if matrix is None and not candidate.wants_original:
        raise InputError(unusable_values(dataset))
    if n_bytes := quadratic_bytes(candidate.clusterer, n_rows, is_sparse=sparse.issparse(matrix)):
        require_memory(
            n_bytes,
            f"{describe(candidate.clusterer)} on {n_rows:,} rows",
            "Cluster a random sample of the rows, or use a method whose memory is linear in "
            "the rows, such as k-means or Leiden.",
        )
    wanted = parameters.requested_clusters(candidate.clusterer) or 0
    n_distinct = n_rows if matrix is None else count_distinct_rows(matrix, min(wanted, n_rows))
    if wanted > n_distinct:
        raise InputError(f"Cannot find {wanted:,} clusters in {count(n_distinct, 'distinct row')}.")


def _blame_the_data(dataset: Dataset, error: Exception) -> str | None:
    """scikit-learn says "Input contains NaN"; name the columns, unless the error is another."""
    signs = r"nan|inf|finite|convert|string|'str'|numeric|dtype|did not converge"
    return unusable_values(dataset) if re.search(signs, str(error).lower()) else None


def _fit(candidate: Candidate, data: Prepared, seed: int, accelerate: bool) -> Reference:
    model = parameters.for_reference(candidate.clusterer, seed)
    can_share = type(model) in (AgglomerativeClustering, Leiden) and model.memory is None
    if accelerate and can_share and getattr(model, "connectivity", None) is None:
        model.memory = data.memo
    start = time.perf_counter()
    candidate.uses_global_generator = candidate.is_opaque or bool(candidate.steps)
    with collected_warnings() as warnings, seeded_globally(candidate, seed):
        before = global_generator_state() if candidate.uses_global_generator else None
        codes, names = fit_labels(model, data.X)
        used_it = before is not None and global_generator_state() != before
    seconds = time.perf_counter() - start
    # Transforms are fitted once, for the first of the candidates that share them.
    data.drew_globally |= used_it and bool(candidate.steps)
    candidate.uses_global_generator = used_it or data.drew_globally
    candidate.is_random = (
        candidate.is_random
        or candidate.uses_global_generator
        or _varies(candidate, data, codes, seed)
    )
    matrix = data.matrix if _has_distances(candidate, data.matrix) else None
    return Reference(codes, names, matrix, data, seconds, warnings)


def _has_distances(candidate: Candidate, matrix: Any) -> bool:
    """Another package's estimator may use a metric that scikit-learn does not know."""
    if matrix is None or candidate.space != "features" or candidate.metric == "euclidean":
        return matrix is not None
    rows = matrix[complete_rows(matrix[:100])[:2]]
    try:
        next(distance_blocks(rows, rows.copy(), candidate.metric, candidate.metric_options))
    except Exception:
        return False
    return True


def _varies(candidate: Candidate, data: Prepared, codes: np.ndarray, seed: int) -> bool:
    """Fit again to see what is random: a function need not say, and PCA's seed is often idle."""
    fitter, draw = Fitter(data.values, len(codes)), Draw(seed=seed ^ 0x5EED)
    if candidate.is_opaque:
        again = fitter.fit([candidate], draw)[0][0]
        return isinstance(again, Failure) or not np.array_equal(again.labels, codes)
    if not any(parameters.seeds_of(step) for step in candidate.steps) or data.matrix is None:
        return False
    return bool((fitter.prepare(candidate, draw).matrix != data.matrix).sum())
