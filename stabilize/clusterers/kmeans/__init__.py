"""scikit-learn's `KMeans`, reproduced from its seed at a fraction of the cost."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from stabilize.clusterers.kmeans.batch import allocate_batch
from stabilize.clusterers.kmeans.lloyd import fit_all
from stabilize.clusterers.kmeans.seeding import choose_seeds
from stabilize.clusterers.kmeans.spec import KMeansSpec, kmeans_spec
from stabilize.clusterers.kmeans.tiles import TiledRows, tile_rows

__all__ = ["KMeansFit", "KMeansSpec", "fit_each_start", "fit_kmeans", "kmeans_spec"]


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
    rows = np.arange(len(X)) if rows is None else rows
    if len(rows) < (most_clusters := max(spec.n_clusters for spec in specs)):
        raise ValueError(f"n_samples={len(rows)} should be >= n_clusters={most_clusters}.")
    data = tile_rows(X, rows)
    return _fit_from(data, specs, choose_seeds(data.tiles, data.n_rows, specs, seed))


def fit_each_start(
    data: TiledRows, specs: Sequence[KMeansSpec], seed: int
) -> list[list[KMeansFit]]:
    """For each spec, what `n_init` fits of one start give, if they draw from one random stream."""
    seeds = choose_seeds(data.tiles, data.n_rows, specs, seed)
    singles = [single for spec in specs for single in [spec._replace(n_init=1)] * spec.n_init]
    is_used = np.arange(seeds.shape[1]) < [[spec.n_init] for spec in specs]
    fits = iter(_fit_from(data, singles, seeds[is_used][:, None].copy()))
    return [list(islice(fits, spec.n_init)) for spec in specs]


def _fit_from(data: TiledRows, specs: Sequence[KMeansSpec], seeds: np.ndarray) -> list[KMeansFit]:
    tiles, most_clusters = data.tiles, max(spec.n_clusters for spec in specs)
    labels = np.empty((len(specs), data.n_rows), np.int32)
    centers = np.zeros((len(specs), most_clusters, tiles.shape[1]), tiles.dtype)
    inertias = np.empty(len(specs))
    fit_all(
        data,
        np.array([(spec.n_clusters, spec.n_init, spec.max_iter) for spec in specs], np.intp),
        np.array([spec.tol * data.variance for spec in specs]),
        seeds,
        allocate_batch(tiles, most_clusters, max(spec.n_init for spec in specs)),
        labels,
        centers,
        inertias,
    )
    return [
        KMeansFit(labels[position], centers[position, : spec.n_clusters], float(inertias[position]))
        for position, spec in enumerate(specs)
    ]
