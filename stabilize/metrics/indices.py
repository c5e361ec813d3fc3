"""Internal indices of a clustering. They equal scikit-learn's, and leave noise out.

They are written out here so that the candidates of a sweep share one distance matrix.
"""

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from stabilize.metrics.summary import ratio


def membership(labels: np.ndarray) -> np.ndarray | sparse.csr_array:
    """Clusters x rows of ones and zeros; sparse when it would be large."""
    n_clusters = int(labels.max(initial=-1)) + 1
    if n_clusters <= 32 and len(labels) <= 20_000:
        return (np.arange(n_clusters)[:, None] == labels).astype(float)
    rows = np.flatnonzero(labels >= 0)
    return sparse.csr_array((np.ones(len(rows)), (labels[rows], rows)), (n_clusters, len(labels)))


def cluster_sizes(labels: np.ndarray) -> np.ndarray:
    """The number of rows in each cluster."""
    return np.bincount(labels[labels >= 0])


def centroids(X: np.ndarray | sparse.csr_array, labels: np.ndarray) -> np.ndarray:
    """Clusters x columns of means."""
    step = max(1, 2**21 // X.shape[1])  # in blocks, because float32 is widened for the sums
    sums = np.zeros((int(labels.max(initial=-1)) + 1, X.shape[1]))
    for start in range(0, len(labels), step):
        block = membership(labels[start : start + step]) @ X[start : start + step]
        sums[: block.shape[0]] += block.toarray() if sparse.issparse(block) else block
    return ratio(sums, cluster_sizes(labels)[:, None])


def silhouettes(distances: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each row's silhouette from a square distance matrix; NaN for noise."""
    values = np.full(len(labels), np.nan)
    sizes = cluster_sizes(labels)
    if not 2 <= np.count_nonzero(sizes) < sizes.sum():
        return values
    rows = np.flatnonzero(labels >= 0)
    own = labels[rows]
    totals = membership(labels) @ distances
    within = ratio(totals[own, rows], sizes[own] - 1)
    totals[own, rows] = np.nan
    nearest = np.fmin.reduce(ratio(totals[:, rows], sizes[:, None]), axis=0)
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
