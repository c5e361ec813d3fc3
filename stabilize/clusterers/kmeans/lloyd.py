"""Lloyd's iterations, for a batch of starts at once so that they share each pass over the data."""

import numpy as np

from stabilize.clusterers.kmeans.batch import FINISHED, LAST_PASS, MOVING, UNASSIGNED, Batch
from stabilize.clusterers.kmeans.lanes import LANES, spread, store
from stabilize.clusterers.kmeans.steps import assign_rows, move_centers
from stabilize.clusterers.kmeans.tiles import copy_row
from stabilize.compiled import inner_kernel, kernel


@kernel(_nrt=False)
def fit_all(
    tiles: np.ndarray,
    n_rows: int,
    plan: np.ndarray,
    tolerances: np.ndarray,
    seeds: np.ndarray,
    batch: Batch,
    labels: np.ndarray,
    centers: np.ndarray,
    inertias: np.ndarray,
) -> None:
    """Write the best start's labels, centres and inertia for each line of `plan`.

    A line holds a spec's `n_clusters`, `n_init` and `max_iter`.
    """
    for line in range(len(plan)):
        k, n_init, max_iter = plan[line, 0], plan[line, 1], plan[line, 2]
        for first in range(0, n_init, len(batch.labels)):
            n_starts = min(len(batch.labels), n_init - first)
            for start in range(n_starts):
                _begin(tiles, batch, k, start, seeds[line, first + start])
            _converge(tiles, n_rows, batch, k, n_starts, max_iter, tolerances[line])
            for start in range(n_starts):
                inertia = 0.0
                for lane in range(LANES):
                    inertia += batch.inertia[start, lane]
                # As in scikit-learn, rounding alone does not displace an earlier start.
                if first + start == 0 or (
                    inertia < inertias[line]
                    and not _same_clusters(labels[line], batch.labels[start], batch.borrowers)
                ):
                    inertias[line] = inertia
                    for row in range(n_rows):
                        labels[line, row] = batch.labels[start, row]
                    for cluster in range(k):
                        for f in range(tiles.shape[1]):
                            centers[line, cluster, f] = batch.centers[start * k + cluster, f]


@inner_kernel()
def _begin(tiles: np.ndarray, batch: Batch, k: int, start: int, seeds: np.ndarray) -> None:
    """Put a start's centres on its seed rows, with no row assigned yet."""
    batch.stage[start] = MOVING
    for row in range(0, batch.labels.shape[1], LANES):
        store(batch.labels, (start, row), spread(np.int16(UNASSIGNED)))
    for cluster in range(k):
        entry = start * k + cluster
        copy_row(tiles, seeds[cluster], batch.centers, entry)
        batch.counts[entry] = 0
        for f in range(0, batch.sums.shape[1], LANES):
            store(batch.sums, (entry, f), spread(0.0))


@inner_kernel()
def _converge(
    tiles: np.ndarray,
    n_rows: int,
    batch: Batch,
    k: int,
    n_starts: int,
    max_iter: int,
    tolerance: float,
) -> None:
    """Iterate until no row moves, or one pass after the centres settle or `max_iter` is reached."""
    iteration = 0
    while True:
        n_running = 0
        for start in range(n_starts):
            if batch.stage[start] != FINISHED:
                batch.n_moved[start] = 0
                store(batch.inertia, (start, 0), spread(0.0))
                for entry in range(start * k, start * k + k):
                    batch.running[n_running] = entry
                    n_running += 1
        if n_running == 0:
            return
        assign_rows(tiles, n_rows, batch, k, n_starts, n_running)
        iteration += 1
        for start in range(n_starts):
            if batch.stage[start] != MOVING or batch.n_moved[start] == 0:
                batch.stage[start] = FINISHED
            elif move_centers(tiles, n_rows, batch, k, start) <= tolerance or iteration == max_iter:
                batch.stage[start] = LAST_PASS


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
