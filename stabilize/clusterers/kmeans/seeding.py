"""The rows that each start takes as its first centres, from scikit-learn's random stream."""

import math
import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stabilize.clusterers.kmeans.batch import MOST_STARTS, SMALL_ARRAY
from stabilize.clusterers.kmeans.lanes import (
    LANES,
    Lanes,
    add,
    load,
    only_lanes,
    spread,
    store,
    sum_lanes,
    where_less,
)
from stabilize.clusterers.kmeans.spec import KMeansSpec
from stabilize.clusterers.kmeans.tiles import (
    BLOCK,
    aligned_empty,
    copy_row,
    fetch_tile,
    measure_tile,
)
from stabilize.compiled import inner_kernel, kernel

_MOST_ROWS_FOR_ALL_DISTANCES = 1500
_thread = threading.local()


def choose_seeds(
    tiles: np.ndarray, n_rows: int, specs: Sequence[KMeansSpec], seed: int
) -> np.ndarray:
    """Row numbers, indexed by spec, start and cluster."""
    most_starts = max(spec.n_init for spec in specs)
    most_clusters = max(spec.n_clusters for spec in specs)
    seeds = np.zeros((len(specs), most_starts, most_clusters), np.intp)
    greedy = []
    for position, (k, init, n_init, _, _) in enumerate(specs):
        if init == "random":
            stream = _restart_stream(seed)
            seeds[position, :n_init, :k] = [_random_rows(n_rows, k, stream) for _ in range(n_init)]
        else:
            greedy.append((position, k, n_init, 2 + int(math.log(k))))
    if greedy:
        most_trials = max(n_trials for *_, n_trials in greedy)
        n_tried = sum(n_init * (k - 1) * n_trials for _, k, n_init, n_trials in greedy)
        # A sweep tries most rows of a small table several times.
        measures_all = n_rows <= min(n_tried, _MOST_ROWS_FOR_ALL_DISTANCES)
        _seed_greedily(
            tiles,
            n_rows,
            np.array(greedy, np.intp),
            _restart_stream(seed).random_sample(most_starts * most_clusters * most_trials),
            seeds,
            _allocate(tiles, most_starts, most_trials, n_rows if measures_all else 0),
            measures_all,
        )
    return seeds


class _Trials(NamedTuple):
    """Working space for starts that share each pass. Trial `t` of start `s` is `s * n + t`."""

    rows: np.ndarray
    points: np.ndarray  # each trial's row, or all rows
    in_order: np.ndarray
    distances: np.ndarray  # by point, tile and lane
    closest: np.ndarray  # by start: each row's squared distance to the closest centre so far
    running: np.ndarray  # by start: their total up to each tile, and then the potential


def _allocate(tiles: np.ndarray, n_init: int, n_trials: int, fewest_points: int) -> _Trials:
    n_tiles, n_features, _ = tiles.shape
    affordable = max(tiles.size // 4, SMALL_ARRAY) // (n_trials * n_tiles * LANES)
    n_starts = max(1, min(n_init, MOST_STARTS, affordable))
    n_points = -(-max(n_starts * n_trials, fewest_points) // BLOCK) * BLOCK
    return _Trials(
        rows=np.empty(n_starts * n_trials, np.intp),
        points=np.zeros((n_points, n_features), tiles.dtype),
        in_order=np.arange(n_points, dtype=np.uint32),
        distances=aligned_empty((n_points, n_tiles, LANES), tiles.dtype),
        closest=aligned_empty((n_starts, n_tiles * LANES), tiles.dtype),
        running=np.zeros((n_starts, n_tiles + 1)),
    )


def _restart_stream(seed: int) -> np.random.RandomState:
    """`RandomState(seed)`, without the construction that costs more than a small fit."""
    if not hasattr(_thread, "stream"):
        _thread.stream = np.random.RandomState()
    _thread.stream.seed(seed)
    return _thread.stream


def _random_rows(n_rows: int, count: int, stream: np.random.RandomState) -> list[int]:
    """What `stream.choice(n_rows, count, replace=False, p=equal)` gives, without its passes."""
    chosen: dict[int, None] = {}
    while len(chosen) < count:
        taken = sorted(chosen)
        for uniform in stream.random_sample(count - len(taken)).tolist():
            row = int(uniform * (n_rows - len(taken)))
            for earlier in taken:
                row += earlier <= row
            chosen[row] = None
    return list(chosen)


@kernel(_nrt=False)
def _seed_greedily(
    tiles: np.ndarray,
    n_rows: int,
    plan: np.ndarray,
    uniforms: np.ndarray,
    seeds: np.ndarray,
    trials: _Trials,
    measures_all: bool,
) -> None:
    """Greedy k-means++ for each line of `plan`.

    Each step draws a few candidates, in proportion to their squared distance from the closest
    centre so far, and keeps the one that leaves the least potential: the sum of those distances.
    """
    is_measured = False
    for line in range(len(plan)):
        position, k, n_init, n_trials = plan[line, 0], plan[line, 1], plan[line, 2], plan[line, 3]
        for first in range(0, n_init, len(trials.closest)):
            n_starts = min(len(trials.closest), n_init - first)
            for cluster in range(k):
                n_each = n_trials if cluster else 1
                for start in range(n_starts):
                    used = (first + start) * (1 + (k - 1) * n_trials)
                    if cluster == 0:
                        trials.rows[start] = int(uniforms[used] * n_rows)
                        _begin(trials, start, n_rows)
                        continue
                    used += 1 + (cluster - 1) * n_trials
                    for trial in range(n_each):
                        row = _first_reaching(trials, start, n_rows, uniforms[used + trial])
                        trials.rows[start * n_each + trial] = row
                if not is_measured:
                    _measure(
                        tiles, trials, n_rows if measures_all else n_starts * n_each, measures_all
                    )
                    is_measured = measures_all
                for start in range(n_starts):
                    best = _adopt_best(trials, start, n_each, measures_all, cluster < k - 1)
                    seeds[position, first + start, cluster] = trials.rows[best]


@inner_kernel()
def _begin(trials: _Trials, start: int, n_rows: int) -> None:
    """No centre is near yet. The padding never counts."""
    for top in range(0, trials.closest.shape[1], LANES):
        real = (1 << min(LANES, n_rows - top)) - 1
        far = spread(trials.closest.dtype.type(np.inf))
        store(trials.closest, (start, top), only_lanes(real, far))


@inner_kernel()
def _first_reaching(trials: _Trials, start: int, n_rows: int, share: float) -> int:
    """The first row whose running total reaches a share of the potential, or else the last."""
    running, closest = trials.running[start], trials.closest[start]
    target, tile, n_left = share * running[len(running) - 1], 0, len(running) - 1
    while n_left > 1:  # without a branch that the processor would guess wrong
        half = n_left >> 1
        tile, n_left = tile + half * (running[np.uintp(tile + half)] < target), n_left - half
    total = closest.dtype.type(running[tile])
    for row in range(tile * LANES, n_rows):
        total += closest[np.uintp(row)]
        if total >= target:
            return row
    return n_rows - 1


@inner_kernel()
def _measure(tiles: np.ndarray, trials: _Trials, count: int, measures_all: bool) -> None:
    """Write the distances from all rows to each other, or else to the trials' rows."""
    for point in range(count):
        copy_row(tiles, point if measures_all else trials.rows[point], trials.points, point)
    for tile in range(len(tiles)):
        fetch_tile(tiles, tile + 1)
        measure_tile(tiles, tile, trials.points, trials.in_order, count, trials.distances[:, tile])


@inner_kernel()
def _outcome(trials: _Trials, start: int, point: int, tile: int) -> Lanes:
    """What a tile of `closest` becomes if the start takes the point as a centre."""
    before = load(trials.closest, (np.uintp(start), np.uintp(tile * LANES)))
    distance = load(trials.distances, (np.uintp(point), np.uintp(tile), 0))
    return where_less(distance, before, distance, before)


@inner_kernel()
def _adopt_best(trials: _Trials, start: int, n_each: int, measures_all: bool, goes_on: bool) -> int:
    """Return a start's trial with the least potential, and take its distances as the closest."""
    best, least, n_tiles = start * n_each, np.inf, trials.distances.shape[1]
    for trial in range(start * n_each, start * n_each + n_each):
        point = trials.rows[trial] if measures_all else trial
        by_lane = spread(0.0)
        for tile in range(n_tiles):
            by_lane = add(by_lane, _outcome(trials, start, point, tile))
        potential = sum_lanes(by_lane)
        if potential < least:
            best, least = trial, potential
    point = trials.rows[best] if measures_all else best
    total = trials.closest.dtype.type(0)
    for tile in range(n_tiles if goes_on else 0):
        trials.running[start, tile] = total
        outcome = _outcome(trials, start, point, tile)
        store(trials.closest, (start, tile * LANES), outcome)
        if trials.closest.itemsize == 8:
            total += sum_lanes(outcome)
        else:  # row by row, since in float32 the rounding decides which one is drawn
            for row in range(tile * LANES, tile * LANES + LANES):
                total += trials.closest[start, row]
    trials.running[start, n_tiles] = least
    return best
