"""The two steps of an iteration: rows go to centres, then centres go to their rows' mean."""

import numpy as np

from stabilize.clusterers.kmeans.batch import FINISHED, UNASSIGNED, Batch
from stabilize.clusterers.kmeans.lanes import (
    LANES,
    add,
    differing,
    first_lane,
    load,
    multiply_add,
    only_lanes,
    pick,
    spread,
    store,
    where_less,
)
from stabilize.clusterers.kmeans.tiles import copy_row, measure_tile
from stabilize.compiled import REORDER_SUMS, inner_kernel, kernel


@inner_kernel()
def assign_rows(
    tiles: np.ndarray, n_rows: int, batch: Batch, k: int, n_starts: int, n_running: int
) -> None:
    """Give every row to its nearest centre, in each unfinished start."""
    for tile in range(len(tiles)):
        measure_tile(tiles, tile, batch.centers, batch.running, n_running, batch.distances)
        top = tile * LANES
        # One bit per lane: the rows that are not padding, and those already in `tile_rows`.
        real = (1 << min(LANES, n_rows - top)) - 1
        untransposed = 0
        position = 0
        for start in range(n_starts):
            if batch.stage[start] == FINISHED:
                continue
            least, nearest = load(batch.distances, (position, 0)), spread(np.int16(0))
            for cluster in range(1, k):
                distance = load(batch.distances, (position + cluster, 0))
                nearest = where_less(distance, least, spread(np.int16(cluster)), nearest)
                least = where_less(distance, least, distance, least)
            position += k
            inertia = add(load(batch.inertia, (start, 0)), only_lanes(real, least))
            store(batch.inertia, (start, 0), inertia)

            previous = load(batch.labels, (start, top))
            store(batch.labels, (start, top), nearest)
            moved = differing(nearest, previous) & real
            while moved:
                lane = first_lane(moved)
                moved &= moved - 1
                if not untransposed >> lane & 1:
                    copy_row(tiles, top + lane, batch.tile_rows, lane)
                    untransposed |= 1 << lane
                batch.n_moved[start] += 1
                _count_row(batch, lane, start * k + pick(nearest, lane), 1.0)
                if pick(previous, lane) != UNASSIGNED:
                    _count_row(batch, lane, start * k + pick(previous, lane), -1.0)


@inner_kernel()
def _count_row(batch: Batch, lane: int, entry: int, sign: float) -> None:
    """Add `tile_rows[lane]` to a cluster, or with a sign of -1 take it out."""
    batch.counts[entry] += int(sign)
    for f in range(0, batch.sums.shape[1], LANES):
        values, total = load(batch.tile_rows, (lane, f)), load(batch.sums, (entry, f))
        store(batch.sums, (entry, f), multiply_add(values, spread(sign), total))


@inner_kernel()
def move_centers(tiles: np.ndarray, n_rows: int, batch: Batch, k: int, start: int) -> float:
    """Move a start's centres to their means; return the sum of the squared shifts.

    As in scikit-learn, each empty cluster borrows one of the rows farthest from their centres,
    for this step only: the row keeps its label until the next pass.
    """
    n_loans = 0
    for entry in range(start * k, start * k + k):
        if batch.counts[entry] == 0:
            batch.borrowers[n_loans] = entry
            n_loans += 1
    if n_loans:
        n_loans = _find_farthest(tiles, n_rows, batch, k, start, n_loans)
    _lend_rows(tiles, batch, k, start, n_loans, 1.0)
    shift = _average(batch.sums, batch.counts, batch.centers, start * k, start * k + k)
    _lend_rows(tiles, batch, k, start, n_loans, -1.0)
    return shift


@inner_kernel()
def _lend_rows(
    tiles: np.ndarray, batch: Batch, k: int, start: int, n_loans: int, sign: float
) -> None:
    """Count the lent rows in the clusters that borrow them, or with a sign of -1 give them back."""
    for loan in range(n_loans):
        row = batch.lent_rows[loan]
        lane = row % LANES
        copy_row(tiles, row, batch.tile_rows, lane)
        _count_row(batch, lane, batch.borrowers[loan], sign)
        _count_row(batch, lane, start * k + batch.labels[start, row], -sign)


@inner_kernel()
def _find_farthest(
    tiles: np.ndarray, n_rows: int, batch: Batch, k: int, start: int, count: int
) -> int:
    """List in `lent_rows` the rows farthest from their centres, and say how many to lend."""
    rows, distances = batch.lent_rows, batch.lent_distances
    for place in range(count):
        distances[place] = -1.0
    for row in range(n_rows):
        entry = start * k + batch.labels[start, row]
        distance = 0.0
        for f in range(tiles.shape[1]):
            gap = tiles[row // LANES, f, row % LANES] - batch.centers[entry, f]
            distance += gap * gap
        place = count
        while place > 0 and not distance < distances[place - 1]:
            rows[place], distances[place] = rows[place - 1], distances[place - 1]
            place -= 1
        rows[place], distances[place] = row, distance
    # With fewer distinct rows than clusters, every row may already lie on its centre.
    return count if distances[0] > 0 else 0


@kernel(no_cpython_wrapper=True, _nrt=False, fastmath=REORDER_SUMS)
def _average(
    sums: np.ndarray, counts: np.ndarray, centers: np.ndarray, first: int, stop: int
) -> float:
    """Set centres to their clusters' means; return the sum of the squared shifts."""
    largest = first
    for entry in range(first, stop):
        if counts[entry] > counts[largest]:
            largest = entry
    shift = 0.0
    for entry in range(first, stop):
        source = entry if counts[entry] else largest
        # scikit-learn copies the largest cluster to one still empty, averaged yet or not.
        scale = 1.0 / counts[source] if source <= entry else 1.0
        for f in range(centers.shape[1]):
            mean = centers.dtype.type(sums[source, f] * scale)
            gap = mean - centers[entry, f]
            shift += gap * gap
            centers[entry, f] = mean
    return shift
