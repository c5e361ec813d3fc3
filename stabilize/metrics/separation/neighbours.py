"""Which pairs of clusters lie side by side."""

from typing import NamedTuple

import numpy as np

from stabilize.metrics.indices import centroids
from stabilize.metrics.separation.curved import distances_to_clusters, first_rows

# A cluster is a neighbour when it is the nearest other for this share of a cluster's rows.
_SHARE = 0.15
# Clusters count as curved when fewer of some cluster's rows lie nearest to its own centre.
_LEAST_ROUNDNESS = 0.6
_MOST_ROWS = 1000
# A cluster with at most this share of another's rows is a satellite beside it.
SATELLITE = 0.2


class Layout(NamedTuple):
    """How the clusters lie."""

    n_clusters: int
    pairs: np.ndarray  # pairs x 2, the lower code first
    is_curved: bool


def find_layout(points: np.ndarray, labels: np.ndarray, n_clusters: int, any_shape: bool) -> Layout:
    """From rows in random order, of which at least two clusters have some."""
    sizes = np.bincount(labels[labels >= 0], minlength=n_clusters)
    present = np.flatnonzero(sizes)
    # Of all rows: the few that many clusters have in the sample would make round ones seem curved.
    centres = centroids(points, labels)[present]
    picked = first_rows(labels, _MOST_ROWS) & (labels >= 0)
    points, labels = points[picked], labels[picked]
    distances = distances_to_clusters(points, labels, n_clusters)
    is_pair = np.zeros((n_clusters, n_clusters), bool)
    for cluster in present:
        others = present[present != cluster]
        # Satellites must not hide the clusters that lie behind them.
        for among in (others, others[sizes[others] >= SATELLITE * sizes[cluster]]):
            if len(among):
                to_others = distances[among][:, labels == cluster]
                votes = np.bincount(to_others.argmin(axis=0), minlength=len(among))
                is_pair[cluster, among[votes >= _SHARE * votes.sum()]] = True
                is_pair[cluster, among[to_others.min(axis=1).argmin()]] = True

    members = labels == present[:, None]
    nearest = (np.square(centres).sum(axis=1) - 2 * points @ centres.T).argmin(axis=1)
    roundness = members @ (present[nearest] == labels).astype(float) / members.sum(axis=1)
    is_curved = any_shape or bool(roundness.min() < _LEAST_ROUNDNESS)
    pairs = np.argwhere(np.triu(is_pair | is_pair.T))
    return Layout(n_clusters, np.ascontiguousarray(pairs, np.int64), is_curved)
