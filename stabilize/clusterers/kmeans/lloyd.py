"""Lloyd's iterations, for a batch of starts at once so that they share each pass over the data."""

import numpy as np

from stabilize.clusterers.kmeans.batch import FINISHED, LAST_PASS, MOVING, UNASSIGNED, Batch
from stabilize.clusterers.kmeans.lanes import LANES, spread, store
from stabilize.clusterers.kmeans.rows import squared_distance
from stabilize.clusterers.kmeans.steps import assign_rows, move_centers
from stabilize.clusterers.kmeans.tiles import TiledRows
from stabilize.compiled import inner_kernel, kernel

_LEAST_BY_SUMS = 1e-4  # of the inertia of one cluster


@kernel(_nrt=False)
def fit_all(
    data: TiledRows,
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
                _begin(data, batch, k, start, seeds[line, first + start])
            _converge(data, batch, k, n_starts, max_iter, tolerances[line])
            for start in range(n_starts):
                inertia = _inertia(data, batch, k, start)
                # As in scikit-learn, rounding alone does not displace an earlier start.
                if first + start == 0 or (
                    inertia < inertias[line]
                    and not _same_clusters(labels[line], batch.labels[start], batch.renamed)
                ):
                    inertias[line] = inertia
                    for row in range(len(data.rows)):
                        labels[line, row] = batch.labels[start, row]
                    for cluster in range(k):
                        for f in range(len(data.mean)):
                            center = batch.centers[start * k + cluster, f]
                            centers[line, cluster, f] = center + data.mean[f]


@inner_kernel()
def _inertia(data: TiledRows, batch: Batch, k: int, start: int) -> float:
    """From the clusters' sums, unless the subtraction would lose too many digits."""
    inertia = total = data.variance * len(data.rows) * len(data.mean)
    for entry in range(start * k, start * k + k):
        explained = 0.0
        for f in range(len(data.mean)):
            center = batch.centers[entry, f]
            explained += center * (2 * batch.sums[entry, f] - batch.counts[entry] * center)
        inertia -= explained
    if inertia > _LEAST_BY_SUMS * total:
        return inertia
    inertia = 0.0
    for row in range(len(data.rows)):
        inertia += squared_distance(data, row, batch.centers, start * k + batch.labels[start, row])
    return inertia


@inner_kernel()
def _begin(data: TiledRows, batch: Batch, k: int, start: int, seeds: np.ndarray) -> None:
    """Put a start's centres on its seed rows, with no row assigned yet."""
    batch.stage[start] = MOVING
    for row in range(0, batch.labels.shape[1], LANES):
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
