"""Internal indices of a clustering. They equal scikit-learn's, and leave noise out.

They are written out here so that the candidates of a sweep share one distance matrix.
"""

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from stabilize.compiled import kernel, read_only
from stabilize.metrics.summary import ratio


def sum_by_cluster(
    rows: np.ndarray | sparse.csr_array, labels: np.ndarray, *, largest: bool = False
) -> np.ndarray:
    """Clusters x columns: the sum of each cluster's `rows`, or else their largest values."""
    n_clusters = int(labels.max(initial=-1)) + 1
    if sparse.issparse(rows):
        kept = np.flatnonzero(labels >= 0)
        members = sparse.csr_array(
            (np.ones(len(kept)), (labels[kept], kept)), (n_clusters, len(labels))
        )
        return (members @ rows).toarray()
    return sum_by_run(rows, labels[None], n_clusters, largest=largest)[0]


def sum_by_run(
    rows: np.ndarray, labels: np.ndarray, n_clusters: int, *, largest: bool = False
) -> np.ndarray:
    """The same for dense `rows` and several labelings: runs x clusters x columns."""
    totals = np.full((len(labels), n_clusters, rows.shape[1]), -np.inf if largest else 0.0)
    codes = np.array(labels, np.int32, order="C")
    _accumulate(read_only(np.ascontiguousarray(rows)), codes, largest, totals)
    return totals


@kernel(_nrt=False)
def _accumulate(rows: np.ndarray, labels: np.ndarray, largest: bool, totals: np.ndarray) -> None:
    for i in range(len(rows)):
        row = rows[i]
        for run in range(len(labels)):
            if labels[run, i] >= 0:
                total = totals[run, labels[run, i]]
                for column in range(len(row)):
                    value = row[column]
                    total[column] = max(total[column], value) if largest else total[column] + value


def cluster_sizes(labels: np.ndarray) -> np.ndarray:
    """The number of rows in each cluster."""
    return np.bincount(labels[labels >= 0])


def centroids(X: np.ndarray | sparse.csr_array, labels: np.ndarray) -> np.ndarray:
    """Clusters x columns of means."""
    return ratio(sum_by_cluster(X, labels), cluster_sizes(labels)[:, None])


def silhouettes(totals: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each row's silhouette, from clusters x rows of summed distances; NaN for noise."""
    values = np.full(len(labels), np.nan)
    sizes = cluster_sizes(labels)
    if not 2 <= np.count_nonzero(sizes) < sizes.sum():
        return values
    rows = np.flatnonzero(labels >= 0)
    own = labels[rows]
    within = ratio(totals[own, rows], sizes[own] - 1)
    means = ratio(totals, sizes[:, None])
    means[own, rows] = np.nan
    nearest = np.fmin.reduce(means[:, rows], axis=0)
    values[rows] = np.nan_to_num(ratio(nearest - within, np.maximum(within, nearest)))
    return values


def variance_indices(X: np.ndarray | sparse.csr_array, labels: np.ndarray) -> tuple[float, float]:
    """The Calinski-Harabasz and Davies-Bouldin indices."""
    sizes = cluster_sizes(labels)
    n_clusters, n_rows = len(sizes), sizes.sum()
    if not 2 <= n_clusters < n_rows or n_clusters > 5000:
        return np.nan, np.nan
    centres = centroids(X, labels)
    rows = np.flatnonzero(labels >= 0)
    squares = np.empty(len(rows))
    step = max(1, 2**20 // X.shape[1])
    for start in range(0, len(rows), step):
        block = rows[start : start + step]
        offsets = np.asarray(X[block] - centres[labels[block]])
        squares[start : start + step] = np.einsum("ij,ij->i", offsets, offsets)

    between = sizes @ ((centres - sizes @ centres / n_rows) ** 2).sum(axis=1)
    within = squares.sum()
    calinski = between * (n_rows - n_clusters) / (within * (n_clusters - 1)) if within else np.nan
    spread = np.bincount(labels[rows], np.sqrt(squares)) / sizes
    likeness = ratio(spread[:, None] + spread, cdist(centres, centres))
    return float(calinski), float(np.nan_to_num(likeness).max(axis=1).mean())
