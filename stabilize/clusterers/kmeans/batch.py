"""The working memory of k-means starts that run together."""

from typing import NamedTuple

import numpy as np

from stabilize.clusterers.kmeans.lanes import FEW, LANES
from stabilize.clusterers.kmeans.tiles import BLOCK, aligned_empty, aligned_zeros

MOST_STARTS = 10
SMALL_ARRAY = 2**17  # so few values cost nothing, however small the data
_MOST_KEPT = 2**19  # distances; more would come from memory as slowly as they are computed
# A start whose centres have settled takes one last pass, so that its labels match them.
MOVING, LAST_PASS, FINISHED = 0, 1, 2
UNASSIGNED = -1


class Batch(NamedTuple):
    """The state of the starts that run together. Cluster `c` of start `s` is entry `s * k + c`."""

    centers: np.ndarray
    sums: np.ndarray  # of each cluster's rows, updated only by the rows that move
    counts: np.ndarray
    labels: np.ndarray  # by start and row
    stage: np.ndarray
    has_moved: np.ndarray  # whether any row did, in the latest pass
    is_stale: np.ndarray  # whether a centre has moved since it was measured
    waiting: np.ndarray  # the entries that a pass measures
    moves: np.ndarray  # not yet in the sums: a row, its old entry and its new one
    loans: np.ndarray  # the same for the rows that a start's empty clusters borrow
    lent_distances: np.ndarray
    renamed: np.ndarray
    # In float32, which is twice as fast, and settles nearly every row.
    rough_tiles: np.ndarray
    rough_centers: np.ndarray
    rough_distances: np.ndarray  # by tile and entry; of one tile only, if all would be too many


def allocate_batch(tiles: np.ndarray, n_clusters: int, n_init: int) -> Batch:
    """Room for as many starts at once as leave the centres small beside the data."""
    n_tiles, n_features, _ = tiles.shape
    width = -(-n_features // FEW) * FEW
    affordable = max(tiles.size // 8, SMALL_ARRAY) // (n_clusters * width)
    n_starts = max(1, min(n_init, MOST_STARTS, affordable))
    n_entries = n_starts * n_clusters
    centers, sums = aligned_zeros((2, n_entries, width), float)
    n_kept = n_tiles if n_tiles * n_entries * LANES <= _MOST_KEPT else 1
    is_rough = tiles.dtype == np.float32
    return Batch(
        centers,
        sums,
        counts=np.empty(n_entries, np.intp),
        labels=np.empty((n_starts, n_tiles * LANES), np.int16),
        stage=np.empty(n_starts, np.intp),
        has_moved=np.empty(n_starts, bool),
        is_stale=np.empty(n_entries, bool),
        waiting=np.zeros(n_entries + BLOCK, np.uint32),
        moves=np.empty((2 * n_starts * LANES, 3), np.intp),
        loans=np.empty((n_clusters, 3), np.intp),
        lent_distances=np.empty(n_clusters),
        renamed=np.empty(n_clusters, np.intp),
        rough_tiles=tiles if is_rough else aligned_empty(tiles.shape, np.float32),
        rough_centers=np.zeros((n_entries, width), np.float32),
        rough_distances=aligned_empty((n_kept, n_entries, LANES), np.float32),
    )
