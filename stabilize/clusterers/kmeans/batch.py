"""The working memory of k-means starts that run together."""

from typing import NamedTuple

import numpy as np

from stabilize.clusterers.kmeans.lanes import LANES
from stabilize.clusterers.kmeans.tiles import BLOCK, aligned_zeros

MOST_STARTS = 10
SMALL_ARRAY = 2**17  # so few values cost nothing, however small the data
# A start whose centres have settled takes one last pass, so that its labels match them.
MOVING, LAST_PASS, FINISHED = 0, 1, 2
UNASSIGNED = -1


class Batch(NamedTuple):
    """The state of the starts that run together. Cluster `c` of start `s` is entry `s * k + c`."""

    centers: np.ndarray
    sums: np.ndarray  # of each cluster's rows, updated only by the rows that move
    counts: np.ndarray
    labels: np.ndarray  # by start and row
    inertia: np.ndarray  # by start and lane, from the start's latest pass
    stage: np.ndarray
    n_moved: np.ndarray
    running: np.ndarray  # the entries of the unfinished starts
    distances: np.ndarray  # from one tile to each running centre
    tile_rows: np.ndarray  # the rows of that tile that moved, untransposed
    borrowers: np.ndarray  # the entries of a start's empty clusters
    lent_rows: np.ndarray  # the row that each of them takes
    lent_distances: np.ndarray


def allocate_batch(tiles: np.ndarray, n_clusters: int, n_init: int) -> Batch:
    """Room for as many starts at once as leave the centres small beside the data."""
    n_tiles, n_features, _ = tiles.shape
    width = -(-n_features // LANES) * LANES
    affordable = max(tiles.size // 8, SMALL_ARRAY) // (n_clusters * width)
    n_starts = max(1, min(n_init, MOST_STARTS, affordable))
    n_entries = n_starts * n_clusters
    return Batch(
        centers=np.empty((n_entries, n_features), tiles.dtype),
        sums=aligned_zeros((n_entries, width), np.float64),
        counts=np.empty(n_entries, np.intp),
        labels=np.empty((n_starts, n_tiles * LANES), np.int16),
        inertia=np.empty((n_starts, LANES)),
        stage=np.empty(n_starts, np.intp),
        n_moved=np.empty(n_starts, np.intp),
        running=np.zeros(n_entries + BLOCK, np.uint32),
        distances=aligned_zeros((n_entries + BLOCK, LANES), tiles.dtype),
        tile_rows=aligned_zeros((LANES, width), np.float64),
        borrowers=np.empty(n_clusters, np.intp),
        lent_rows=np.empty(n_clusters, np.intp),
        lent_distances=np.empty(n_clusters),
    )
