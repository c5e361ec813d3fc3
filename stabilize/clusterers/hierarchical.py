"""`AgglomerativeClustering` as one tree for each draw, cut at every number of clusters."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple

import fastcluster
import numpy as np
from scipy.spatial.distance import pdist
from sklearn.cluster import AgglomerativeClustering

from stabilize.compiled import REORDER_SUMS, kernel, read_only

# Only metrics that depend on nothing but the two rows, by SciPy's names.
_METRICS = {"l2": "euclidean", "l1": "cityblock", "manhattan": "cityblock"} | {
    name: name for name in ("euclidean", "cityblock", "cosine", "correlation", "precomputed")
}


class TreeSpec(NamedTuple):
    """The tree to build, and where to cut it."""

    linkage: str
    metric: str
    n_clusters: int | None
    threshold: float | None


def tree_spec(estimator: Any) -> TreeSpec | None:
    """None unless the estimator is exactly scikit-learn's, without a connectivity constraint."""
    if type(estimator) is not AgglomerativeClustering or estimator.connectivity is not None:
        return None
    metric = _METRICS.get(estimator.metric) if isinstance(estimator.metric, str) else None
    n_clusters, threshold = estimator.n_clusters, estimator.distance_threshold
    if metric is None or not (isinstance(n_clusters, Integral) or isinstance(threshold, Real)):
        return None
    return TreeSpec(estimator.linkage, metric, n_clusters, threshold)


def condensed_distances(X: np.ndarray, metric: str) -> np.ndarray:
    """The distances between all pairs of rows, in SciPy's order."""
    if metric != "euclidean":
        return pdist(X, metric)
    distances = np.empty(len(X) * (len(X) - 1) // 2)
    _euclidean(np.array(X.T, float, order="C"), distances)
    return distances


@kernel(fastmath=REORDER_SUMS - {"contract"})
def _euclidean(columns: np.ndarray, distances: np.ndarray) -> None:
    """Runs along the rows, which vectorises well however few columns there are."""
    n_rows, start = columns.shape[1], 0
    for row in range(n_rows - 1):
        line = distances[start : start + n_rows - row - 1]
        for other in range(len(line)):
            line[other] = 0.0
        for column in range(len(columns)):
            value, later = columns[column, row], columns[column][row + 1 :]
            for other in range(len(line)):
                line[other] += (later[other] - value) ** 2
        for other in range(len(line)):
            line[other] = np.sqrt(line[other])
        start += len(line)


def cut_trees(
    X: np.ndarray,
    rows: np.ndarray | None,
    specs: Sequence[TreeSpec],
    shared: dict[str, np.ndarray],
) -> list[np.ndarray]:
    """The labels of `X[rows]` for each spec. `shared` may hold a metric's square matrix for `X`."""
    rows = np.arange(len(X)) if rows is None else np.array(rows, np.int64)
    trees: dict[tuple[str, str], np.ndarray] = {}
    cuts = []
    for linkage, metric, n_clusters, threshold in specs:
        if (linkage, metric) not in trees:
            square = X if metric == "precomputed" else shared.get(metric)
            if square is None:
                distances = condensed_distances(X[rows], metric)
            else:
                distances = np.empty(len(rows) * (len(rows) - 1) // 2)
                _condense(read_only(square), rows, distances)
            trees[linkage, metric] = fastcluster.linkage(distances, linkage, preserve_input=False)
        tree = trees[linkage, metric]
        if n_clusters is None:
            n_clusters = int(np.count_nonzero(tree[:, 2] >= threshold)) + 1
        if n_clusters > len(rows):
            raise ValueError("more clusters than rows")
        labels = np.zeros(2 * len(rows) - 1, np.int32)
        _cut(tree, int(n_clusters), labels)
        cuts.append(labels[: len(rows)])
    return cuts


@kernel()
def _condense(square: np.ndarray, rows: np.ndarray, distances: np.ndarray) -> None:
    start = 0
    for i in range(len(rows) - 1):
        source, later, line = square[rows[i]], rows[i + 1 :], distances[start:]
        for j in range(len(later)):
            line[j] = source[np.uint64(later[j])]
        start += len(later)


@kernel()
def _cut(tree: np.ndarray, n_clusters: int, labels: np.ndarray) -> None:
    """Hand each node's label down from the root; each of the top merges starts a new cluster."""
    n_rows = len(tree) + 1
    for from_top in range(len(tree)):
        merge = len(tree) - 1 - from_top
        label = labels[n_rows + merge]
        labels[int(tree[merge, 0])] = label
        labels[int(tree[merge, 1])] = from_top + 1 if from_top + 1 < n_clusters else label
