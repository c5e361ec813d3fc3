"""scikit-learn's `KMeans`, reproduced from its seed at a fraction of the cost."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stabilize.clusterers.kmeans.batch import allocate_batch
from stabilize.clusterers.kmeans.lloyd import fit_all
from stabilize.clusterers.kmeans.seeding import choose_seeds
from stabilize.clusterers.kmeans.spec import KMeansSpec, kmeans_spec
from stabilize.clusterers.kmeans.tiles import tile_rows

__all__ = ["KMeansFit", "KMeansSpec", "fit_kmeans", "kmeans_spec"]


class KMeansFit(NamedTuple):
    """What `KMeans` stores as `labels_`, `cluster_centers_` and `inertia_`."""

    labels: np.ndarray
    centers: np.ndarray
    inertia: float


def fit_kmeans(
    X: np.ndarray, specs: Sequence[KMeansSpec], seed: int, rows: np.ndarray | None = None
) -> list[KMeansFit]:
    """`KMeans(**spec, random_state=seed).fit(X[rows])` for each spec, up to rounding.

    `X` is dense, finite, and float32 or float64; it is only read. `rows` holds row numbers,
    and defaults to all of them. The GIL is released for nearly all of the time.
    """
    if not specs:
        return []
    rows = np.arange(len(X)) if rows is None else np.ascontiguousarray(rows, np.intp)
    n_rows, most_clusters = len(rows), max(spec.n_clusters for spec in specs)
    if n_rows < most_clusters:
        raise ValueError(f"n_samples={n_rows} should be >= n_clusters={most_clusters}.")

    tiles, mean, variance = tile_rows(X, rows)
    seeds = choose_seeds(tiles, n_rows, specs, seed)
    labels = np.empty((len(specs), n_rows), np.int32)
    centers = np.zeros((len(specs), most_clusters, X.shape[1]), X.dtype)
    inertias = np.empty(len(specs))
    fit_all(
        tiles,
        n_rows,
        np.array([(spec.n_clusters, spec.n_init, spec.max_iter) for spec in specs], np.intp),
        np.array([spec.tol * variance for spec in specs]),
        seeds,
        allocate_batch(tiles, most_clusters, max(spec.n_init for spec in specs)),
        labels,
        centers,
        inertias,
    )
    centers += mean
    return [
        KMeansFit(labels[position], centers[position, : spec.n_clusters], float(inertias[position]))
        for position, spec in enumerate(specs)
    ]
