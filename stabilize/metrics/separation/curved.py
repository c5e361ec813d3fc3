"""Look for a gap between clusters of any shape, by how far rows lie from each of the two."""

import numpy as np
from scipy.spatial import KDTree

from stabilize.metrics.separation.profile import Half, Profile
from stabilize.metrics.separation.straight import MOST_ROWS, NEIGHBOUR_SHARE, second_choices
from stabilize.metrics.separation.valley import valley_z

# Bands of equal width around a curved boundary differ in area, so only a deep gap counts.
_DEPTH = 1 / 3
_MOST_COLUMNS_FOR_TREES = 6
_MOST_ROWS_IN_ALL = 5000
_FEWEST_OF_EACH = 20


def curved_gaps(fitted: Half, held_out: Half, labels: np.ndarray, n_clusters: int) -> np.ndarray:
    """Clusters x clusters of z-scores for the neighbours a < b; NaN for other pairs."""
    train, test = fitted.points, held_out.points
    sizes = np.bincount(labels[labels >= 0], minlength=n_clusters)
    z = np.full((n_clusters, n_clusters), np.nan)
    if np.count_nonzero(sizes) < 2:
        return z
    # The rows come shuffled, so the first ones are a sample. Rare clusters get a few more.
    kept = min(1.0, MOST_ROWS / sizes[sizes > 0].min(), _MOST_ROWS_IN_ALL / len(train))
    is_picked = np.arange(len(train)) < kept * len(train)
    for cluster in np.flatnonzero(sizes) if kept < 1 else ():
        is_picked[np.flatnonzero(labels == cluster)[:_FEWEST_OF_EACH]] = True
    fitted = Half(train[is_picked], fitted.groups[is_picked[: len(fitted.groups)]])
    labels = labels[is_picked]
    points = np.vstack([fitted.points, test[: int(kept * len(test))]])
    distances = _distances_to_clusters(points, labels, n_clusters)
    to_train, to_test = distances[:, : len(labels)].copy(), distances[:, len(labels) :]

    choices = second_choices(to_train, labels, 0.0)
    np.fill_diagonal(choices, 0)
    wanted = choices >= np.maximum(NEIGHBOUR_SHARE * choices.sum(axis=1, keepdims=True), 1)
    for cluster in np.unique(labels[labels >= 0]):  # and always the one that comes closest
        closest = to_train[:, labels == cluster].min(axis=1)
        closest[cluster] = np.inf
        wanted[cluster, closest.argmin()] = True
    for a, b in np.argwhere(np.triu(wanted | wanted.T, 1)):
        near, far = _profile(fitted, to_train, a, b), _profile(held_out, to_test, a, b)
        z[a, b] = valley_z(near, far, labels, a, b, _DEPTH)
    return z


def _distances_to_clusters(points: np.ndarray, labels: np.ndarray, n_clusters: int) -> np.ndarray:
    """Clusters x points: the distance to the nearest training row other than the point itself."""
    distances = np.full((n_clusters, len(points)), np.inf)
    norms = np.einsum("ij,ij->i", points, points)
    for cluster in np.unique(labels[labels >= 0]):
        members = np.flatnonzero(labels == cluster)[:MOST_ROWS]
        if points.shape[1] <= _MOST_COLUMNS_FOR_TREES and len(members) > 200:
            tree = KDTree(points[members])
            distances[cluster] = tree.query(points)[0]
            distances[cluster, members] = tree.query(points[members], k=2)[0][:, 1]
            continue
        doubled, nearest = -2 * points[members].T, distances[cluster]
        for start in range(0, len(points), 256):
            block = points[start : start + 256] @ doubled
            block += norms[members]
            itself = np.flatnonzero((members >= start) & (members < start + 256))
            if len(members) > 1:
                block[members[itself] - start, itself] = np.inf
            nearest[start : start + 256] = block.min(axis=1)
        distances[cluster] = np.sqrt(np.maximum(nearest + norms, 0))
    return distances


def _profile(half: Half, distances: np.ndarray, a: int, b: int) -> Profile:
    """The rows to which no third cluster is nearer than the boundary of a and b."""
    third = np.delete(distances, [a, b], axis=0).min(axis=0, initial=np.inf)
    rows = np.flatnonzero(third >= (distances[a] + distances[b]) / 2).astype(np.int64)
    score = distances[a, rows] - distances[b, rows]
    return Profile(half, rows, score, score)
