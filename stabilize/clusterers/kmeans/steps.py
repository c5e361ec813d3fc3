"""The two steps of an iteration: rows go to centres, then centres go to their rows' mean."""

import numpy as np

from stabilize.clusterers.kmeans.batch import FINISHED, UNASSIGNED, Batch
from stabilize.clusterers.kmeans.lanes import (
    FEW,
    LANES,
    Lanes,
    at_most,
    differing,
    fetch,
    first_lane,
    load,
    load_few,
    multiply_add,
    pick,
    spread,
    square_root,
    store,
    subtract,
    sum_lanes,
    times,
    where_less,
)
from stabilize.clusterers.kmeans.rows import move_row, squared_distance
from stabilize.clusterers.kmeans.tiles import TiledRows, fetch_row, fetch_tile, measure_tile
from stabilize.compiled import inner_kernel

_ROUNDING = 2.0**-24  # of float32
_UNDERFLOW, _FARTHEST = 1e-30, float(np.finfo(np.float32).max)


@inner_kernel()
def assign_rows(data: TiledRows, batch: Batch, k: int, n_starts: int) -> None:
    """Give every row to its nearest centre, in each unfinished start."""
    tiles, kept = batch.rough_tiles[: len(data.tiles)], batch.rough_distances
    n_waiting = n_moves = 0
    for start in range(n_starts):
        batch.has_moved[start] = False
        for entry in range(start * k, start * k + k * (batch.stage[start] != FINISHED)):
            batch.waiting[n_waiting] = entry
            n_waiting += batch.is_stale[entry] | (len(kept) < len(tiles))
    for tile in range(len(tiles)):
        distances, moved = kept[min(tile, len(kept) - 1)], 0
        if len(kept) < len(tiles):  # or else they are near at hand
            fetch_tile(tiles, tile + 1)
        measure_tile(tiles, tile, batch.rough_centers, batch.waiting, n_waiting, distances, True)
        # Many at a time, and only now, so that their rows have had time to come from memory.
        if 2 * n_moves >= len(batch.moves):
            _apply(data, batch, batch.moves, n_moves, False)
            n_moves = 0
        for start in range(n_starts):
            if batch.stage[start] != FINISHED:
                lanes, n_moves = _relabel(data, batch, distances, tile * LANES, k, start, n_moves)
                moved |= lanes
        while moved and len(kept) < len(tiles):
            fetch_row(data, tile * LANES + first_lane(moved))
            moved &= moved - 1
    _apply(data, batch, batch.moves, n_moves, False)


@inner_kernel()
def _relabel(
    data: TiledRows, batch: Batch, distances: np.ndarray, top: int, k: int, start: int, n_moves: int
) -> tuple[int, int]:
    """Label a tile for one start, and list its moves. Returns a bit for each, and the new count."""
    real = (1 << min(LANES, len(data.rows) - top)) - 1  # a bit for each lane that has a row
    previous, first = load(batch.labels, (start, top)), start * k
    fetch(batch.labels, (start, top + 2 * LANES))
    nearest, certain = _roughly_nearest(data, distances, first, k)
    store(batch.labels, (start, top), nearest)
    doubtful = real & ~certain
    while doubtful:
        row = top + first_lane(doubtful)
        batch.labels[start, row] = _exactly_nearest(data, batch.centers, row, first, k)
        doubtful &= doubtful - 1
    nearest = load(batch.labels, (start, top))
    left = moved = differing(nearest, previous) & real
    while left:
        lane, move = first_lane(left), np.uintp(n_moves)
        old = pick(previous, lane)
        batch.moves[move, 0] = top + lane
        batch.moves[move, 1] = old if old == UNASSIGNED else first + old
        batch.moves[move, 2] = first + pick(nearest, lane)
        left, n_moves = left & (left - 1), n_moves + 1
    batch.has_moved[start] |= moved != 0
    return moved, n_moves


@inner_kernel()
def _roughly_nearest(
    data: TiledRows, distances: np.ndarray, first: int, k: int
) -> tuple[Lanes, int]:
    """Each lane's nearest centre, and a bit for those in which rounding cannot have chosen it."""
    least, nearest = load(distances, (first, 0)), spread(np.int16(0))
    second = spread(np.float32(_FARTHEST))
    for cluster in range(1, k):
        distance = load(distances, (first + cluster, 0))
        loser = where_less(least, distance, distance, least)
        second = where_less(loser, second, loser, second)
        nearest = where_less(distance, least, spread(np.int16(cluster)), nearest)
        least = where_less(distance, least, distance, least)
    # Either square is off by a rounding for each term of its sum, and by twice the distance
    # times what rounding has moved the row and the centre. No centre lies beyond the reach.
    by_terms = np.float32(2 * _ROUNDING * (len(data.mean) + 4))
    by_points = np.float32(10 * _ROUNDING * data.reach)
    error = multiply_add(second, spread(by_terms), spread(np.float32(_UNDERFLOW)))
    error = multiply_add(square_root(second), spread(by_points), error)
    return nearest, at_most(error, subtract(second, least))


@inner_kernel()
def _exactly_nearest(data: TiledRows, centers: np.ndarray, row: int, first: int, k: int) -> int:
    nearest, least = 0, np.inf
    for cluster in range(k):
        distance = squared_distance(data, row, centers, first + cluster)
        if distance < least:
            nearest, least = cluster, distance
    return nearest


@inner_kernel()
def _apply(data: TiledRows, batch: Batch, moves: np.ndarray, count: int, undo: bool) -> None:
    for i in range(count):
        old, new = moves[i, 1 + undo], moves[i, 2 - undo]
        move_row(data, moves[i, 0], batch.sums, batch.counts, old, new)


@inner_kernel()
def move_centers(data: TiledRows, batch: Batch, k: int, start: int) -> float:
    """Move a start's centres to their means; return the sum of the squared shifts.

    As in scikit-learn, each empty cluster borrows one of the rows farthest from their centres,
    for this step only: the row keeps its label until the next pass.
    """
    n_loans = 0
    for entry in range(start * k, start * k + k):
        if batch.counts[entry] == 0:
            batch.loans[n_loans, 2] = entry
            n_loans += 1
    if n_loans:
        n_loans = _find_farthest(data, batch, k, start, n_loans)
    _apply(data, batch, batch.loans, n_loans, False)
    shift = _average(batch, start * k, start * k + k)
    _apply(data, batch, batch.loans, n_loans, True)
    return shift


@inner_kernel()
def _find_farthest(data: TiledRows, batch: Batch, k: int, start: int, count: int) -> int:
    """List in `loans` the rows farthest from their centres, and say how many to lend."""
    loans, distances = batch.loans, batch.lent_distances
    for place in range(count):
        distances[place] = -1.0
    for row in range(len(data.rows)):
        entry = start * k + batch.labels[start, row]
        distance, place = squared_distance(data, row, batch.centers, entry), count
        while place > 0 and not distance < distances[place - 1]:
            place -= 1
            distances[place + 1] = distances[place]
            loans[place + 1, 0], loans[place + 1, 1] = loans[place, 0], loans[place, 1]
        loans[place, 0], loans[place, 1], distances[place] = row, entry, distance
    # With fewer distinct rows than clusters, every row may already lie on its centre.
    return count if distances[0] > 0 else 0


@inner_kernel()
def _average(batch: Batch, first: int, stop: int) -> float:
    """Set centres to their clusters' means; return the sum of the squared shifts."""
    counts, largest = batch.counts, first
    for entry in range(first, stop):
        if counts[entry] > counts[largest]:
            largest = entry
    shift = 0.0
    for entry in range(first, stop):
        source = entry if counts[entry] else largest
        # scikit-learn copies the largest cluster to one still empty, averaged yet or not.
        scale = 1.0 / counts[source] if source <= entry else 1.0
        own = load_few(batch.sums, (source, 0), 0)
        for f in range(0, batch.centers.shape[1], FEW):
            mean = times(load_few(batch.sums, (source, f), FEW), scale)
            gap = subtract(mean, load_few(batch.centers, (entry, f), FEW))
            own = multiply_add(gap, gap, own)
            store(batch.centers, (entry, f), mean)
            store(batch.rough_centers, (entry, f), mean)
        own_shift = sum_lanes(own)
        batch.is_stale[entry] = own_shift != 0
        shift += own_shift
    return shift
