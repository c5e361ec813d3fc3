"""One trial of the test: from a training half's clusters to a z-score for each pair."""

import numpy as np

from stabilize.compiled import brief_kernel
from stabilize.metrics.separation.curved import curved_gaps
from stabilize.metrics.separation.profile import Half
from stabilize.metrics.separation.straight import straight_gaps

# Clusters count as curved when fewer of some cluster's rows lie nearest to its own centre.
_LEAST_ROUNDNESS = 0.6
_FIND_NEIGHBOURS = np.zeros((0, 0))


def gap_records(
    halves: tuple[Half, Half],
    found: np.ndarray,
    reference: np.ndarray,
    n_clusters: int,
    *,
    any_shape: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """Test the gaps between the reference clusters, as far as the training half `found` them.

    Returns
    -------
    Rows of (cluster, neighbour, straight z, curved z), and whether each cluster was recovered.
    """
    labels = np.empty(len(found), np.int64)
    recovered, confused_with = np.empty(n_clusters), np.empty(n_clusters, np.int64)
    _adopt(np.asarray(found, np.int32), reference, labels, recovered, confused_with)
    z = np.full((2, n_clusters, n_clusters), np.nan)
    if any_shape or straight_gaps(*halves, labels, _FIND_NEIGHBOURS, z[0]) < _LEAST_ROUNDNESS:
        z[0], z[1] = np.nan, curved_gaps(*halves, labels, n_clusters)
        straight_gaps(*halves, labels, np.isfinite(z[1]).astype(float), z[0])
    return _list_pairs(z, confused_with), recovered


@brief_kernel()
def _adopt(
    found: np.ndarray,
    reference: np.ndarray,
    labels: np.ndarray,
    recovered: np.ndarray,
    confused_with: np.ndarray,
) -> None:
    """Give each found cluster the code of the reference cluster with most rows in it."""
    n_clusters, n_found = len(recovered), 0
    for label in found:
        n_found = max(n_found, label + 1)
    # Index 0 is noise in both tables.
    table = np.zeros((n_found + 1, n_clusters + 1), np.float64)
    for row in range(len(found)):
        table[found[row] + 1, reference[row] + 1] += 1
    owner = np.zeros(n_found + 1, np.int64)
    confusion = np.zeros((n_clusters + 1, n_clusters + 1), np.float64)
    for label in range(n_found + 1):
        for cluster in range(n_clusters + 1 if label else 0):
            if table[label, cluster] > table[label, owner[label]]:
                owner[label] = cluster
        for cluster in range(n_clusters + 1):
            confusion[owner[label], cluster] += table[label, cluster]
    for row in range(len(found)):
        labels[row] = owner[found[row] + 1] - 1

    for cluster in range(1, n_clusters + 1):
        size = mistaken = most = 0.0
        confused_with[cluster - 1] = partner = -1
        for other in range(n_clusters + 1):
            size += confusion[other, cluster]
            if other != cluster:
                shared = confusion[other, cluster] + confusion[cluster, other]
                mistaken += shared
                if other and shared > most:
                    partner, most = other - 1, shared
        is_recovered = confusion[cluster, cluster] > mistaken  # a Jaccard above one half
        recovered[cluster - 1] = 1.0 * is_recovered if size else np.nan
        if size and not is_recovered:
            confused_with[cluster - 1] = partner


@brief_kernel()
def _list_pairs(z: np.ndarray, confused_with: np.ndarray) -> np.ndarray:
    n_clusters = len(confused_with)
    pairs = np.zeros((n_clusters * (n_clusters - 1) // 2, 4), np.float64)
    n_pairs = 0
    for a in range(n_clusters):
        for b in range(a + 1, n_clusters):
            merged = confused_with[a] == b or confused_with[b] == a  # then neither shows a gap
            if merged or not (np.isnan(z[0, a, b]) and np.isnan(z[1, a, b])):
                pairs[n_pairs, 0], pairs[n_pairs, 1] = a, b
                if not merged:  # a view that was not taken repeats the other, or shows nothing
                    pairs[n_pairs, 2] = 0.0 if np.isnan(z[0, a, b]) else z[0, a, b]
                    pairs[n_pairs, 3] = z[0, a, b] if np.isnan(z[1, a, b]) else z[1, a, b]
                n_pairs += 1
    return pairs[:n_pairs]
