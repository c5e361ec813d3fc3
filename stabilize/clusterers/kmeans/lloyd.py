"""Lloyd's iterations, for a batch of starts at once so that they share each pass over the data."""

from typing import NamedTuple

import numpy as np

from stabilize.clusterers.kmeans.batch import FINISHED, LAST_PASS, MOVING, UNASSIGNED, Batch
from stabilize.clusterers.kmeans.lanes import LANES, load, spread, store
from stabilize.clusterers.kmeans.plan import Plan
from stabilize.clusterers.kmeans.rows import squared_distance
from stabilize.clusterers.kmeans.steps import assign_rows, move_centers
from stabilize.clusterers.kmeans.tiles import TiledRows
from stabilize.compiled import inner_kernel

_LEAST_BY_SUMS = 1e-4  # of the inertia of one cluster


class Best(NamedTuple):
    """What the best start of each spec ended with. All are indexed by draw and spec."""

    labels: np.ndarray
    centers: np.ndarray
    inertia: np.ndarray
    n_filled: np.ndarray  # the clusters that have a row


@inner_kernel()
def fit_all(
    data: TiledRows, plan: Plan, seeds: np.ndarray, batch: Batch, best: Best, draw: int
) -> None:
    """Run every start from its seeds, and fill in one draw of `best`."""
    n_rows, n_features = len(data.rows), len(data.mean)
    for tile in range(len(data.tiles) if data.tiles.itemsize > batch.rough_tiles.itemsize else 0):
        for f in range(n_features):
            store(batch.rough_tiles, (tile, f, 0), load(data.tiles, (tile, f, 0)))
    for line in range(len(seeds)):
        k, n_init, labels = plan.n_clusters[line], plan.n_init[line], best.labels[draw, line]
        tolerance = plan.tol[line] * data.squares / (n_rows * n_features)
        for first in range(0, n_init, len(batch.labels)):
            n_starts = min(len(batch.labels), n_init - first)
            for start in range(n_starts):
                _begin(data, batch, k, start, seeds[line, first + start])
            _converge(data, batch, k, n_starts, plan.max_iter[line], tolerance)
            for start in range(n_starts):
                inertia = _inertia(data, batch, k, start)
                # As in scikit-learn, rounding alone does not displace an earlier start.
                if first + start == 0 or (
                    inertia < best.inertia[draw, line]
                    and not _same_clusters(labels[:n_rows], batch.labels[start], batch.renamed)
                ):
                    best.inertia[draw, line], best.n_filled[draw, line] = inertia, 0
                    for row in range(n_rows):
                        labels[row] = batch.labels[start, row]
                    for cluster in range(k):
                        entry = start * k + cluster
                        best.n_filled[draw, line] += batch.counts[entry] > 0
                        for f in range(n_features):
                            center = batch.centers[entry, f] + data.mean[f]
                            best.centers[draw, line, cluster, f] = center


@inner_kernel()
def _inertia(data: TiledRows, batch: Batch, k: int, start: int) -> float:
    """From the clusters' sums, unless the subtraction would lose too many digits."""
    inertia = data.squares
    for entry in range(start * k, start * k + k):
        explained = 0.0
        for f in range(len(data.mean)):
            center = batch.centers[entry, f]
            explained += center * (2 * batch.sums[entry, f] - batch.counts[entry] * center)
        inertia -= explained
    if inertia > _LEAST_BY_SUMS * data.squares:
        return inertia
    inertia = 0.0
    for row in range(len(data.rows)):
        inertia += squared_distance(data, row, batch.centers, start * k + batch.labels[start, row])
    return inertia


@inner_kernel()
def _begin(data: TiledRows, batch: Batch, k: int, start: int, seeds: np.ndarray) -> None:
    """Put a start's centres on its seed rows, with no row assigned yet."""
    batch.stage[start] = MOVING
    for row in range(0, len(data.rows), LANES):
        store(batch.labels, (start, row), spread(np.int16(UNASSIGNED)))
    for cluster in range(k):
        entry, source = start * k + cluster, data.rows[seeds[cluster]]
        batch.counts[entry], batch.is_stale[entry] = 0, True
        for f in range(len(data.mean)):
            batch.sums[entry, f] = 0.0
            batch.centers[entry, f] = center = data.X[source, f] - data.mean[f]
            batch.rough_centers[entry, f] = center


@inner_kernel()
def _converge(
    data: TiledRows, batch: Batch, k: int, n_starts: int, max_iter: int, tolerance: float
) -> None:
    """Iterate until no row moves, or one pass after the centres settle or `max_iter` is reached."""
    iteration, n_running = 0, n_starts
    while n_running:
        assign_rows(data, batch, k, n_starts)
        iteration, n_running = iteration + 1, 0
        for start in range(n_starts):
            if batch.stage[start] != MOVING or not batch.has_moved[start]:
                batch.stage[start] = FINISHED
            elif move_centers(data, batch, k, start) <= tolerance or iteration == max_iter:
                batch.stage[start] = LAST_PASS
            n_running += batch.stage[start] != FINISHED


@inner_kernel()
def _same_clusters(best: np.ndarray, labels: np.ndarray, renamed: np.ndarray) -> bool:
    """Whether each cluster of `labels` lies within one of `best`. `renamed` is working space."""
    for cluster in range(len(renamed)):
        renamed[cluster] = UNASSIGNED
    for row in range(len(best)):
        if renamed[labels[row]] == UNASSIGNED:
            renamed[labels[row]] = best[row]
        elif renamed[labels[row]] != best[row]:
            return False
    return True
