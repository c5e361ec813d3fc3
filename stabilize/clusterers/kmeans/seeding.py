"""The rows that each start takes as its first centres, from scikit-learn's random stream."""

import math
import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stabilize.clusterers.kmeans.batch import MOST_STARTS, SMALL_ARRAY
from stabilize.clusterers.kmeans.lanes import (
    LANES,
    add,
    load,
    only_lanes,
    spread,
    store,
    sum_lanes,
    where_less,
)
from stabilize.clusterers.kmeans.spec import KMeansSpec
from stabilize.clusterers.kmeans.tiles import BLOCK, aligned_zeros, copy_row, measure_tile
from stabilize.compiled import inner_kernel, kernel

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
        _seed_greedily(
            tiles,
            n_rows,
            np.array(greedy, np.intp),
            _restart_stream(seed).random_sample(most_starts * most_clusters * most_trials),
            seeds,
            _allocate(tiles, most_starts, most_trials),
        )
    return seeds


class _Trials(NamedTuple):
    """Working space for starts that share each pass. Trial `t` of start `s` is `s * n + t`."""

    rows: np.ndarray
    points: np.ndarray
    in_order: np.ndarray
    distances: np.ndarray  # from one tile to each point
    potentials: np.ndarray  # by trial and lane
    outcomes: np.ndarray  # by tile and trial: what `closest` would become
    closest: np.ndarray  # by start: each row's squared distance to the closest centre so far
    running: np.ndarray  # by start: their total up to each tile, and then the potential


def _allocate(tiles: np.ndarray, n_init: int, n_trials: int) -> _Trials:
    n_tiles, n_features, _ = tiles.shape
    affordable = max(tiles.size // 4, SMALL_ARRAY) // (n_trials * n_tiles * LANES)
    n_starts = max(1, min(n_init, MOST_STARTS, affordable))
    n_points = n_starts * n_trials
    return _Trials(
        rows=np.empty(n_points, np.intp),
        points=np.zeros((n_points + BLOCK, n_features), tiles.dtype),
        in_order=np.arange(n_points + BLOCK, dtype=np.uint32),
        distances=aligned_zeros((n_points + BLOCK, LANES), tiles.dtype),
        potentials=aligned_zeros((n_points, LANES), float),
        outcomes=np.empty((n_tiles, n_points, LANES), tiles.dtype),
        closest=np.empty((n_starts, n_tiles * LANES), tiles.dtype),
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
) -> None:
    """Greedy k-means++ for each line of `plan`.

    Each step draws a few candidates, in proportion to their squared distance from the closest
    centre so far, and keeps the one that leaves the least potential: the sum of those distances.
    """
    for line in range(len(plan)):
        position, k, n_init, n_trials = plan[line, 0], plan[line, 1], plan[line, 2], plan[line, 3]
        for first in range(0, n_init, len(trials.closest)):
            n_starts = min(len(trials.closest), n_init - first)
            for cluster in range(k):
                n_each = n_trials if cluster else 1
                for trial in range(n_starts * n_each):
                    start = trial // n_each
                    used = (first + start) * (1 + (k - 1) * n_trials)
                    if cluster:
                        used += 1 + (cluster - 1) * n_trials + trial % n_each
                        row = _first_reaching(trials, start, n_rows, uniforms[used])
                    else:
                        row = int(uniforms[used] * n_rows)
                    trials.rows[trial] = row
                    copy_row(tiles, row, trials.points, trial)
                    store(trials.potentials, (trial, 0), spread(0.0))
                _try_candidates(tiles, n_rows, trials, n_starts, n_each, cluster == 0)
                for start in range(n_starts):
                    best = _adopt_best(trials, start, n_each, cluster < k - 1)
                    seeds[position, first + start, cluster] = trials.rows[best]


@inner_kernel()
def _first_reaching(trials: _Trials, start: int, n_rows: int, share: float) -> int:
    """The first row whose running total reaches a share of the potential, or else the last."""
    n_tiles = trials.running.shape[1] - 1
    target, low, high = share * trials.running[start, n_tiles], 0, n_tiles - 1
    while low < high:
        middle = (low + high + 1) >> 1
        if trials.running[start, middle] < target:
            low = middle
        else:
            high = middle - 1
    total = trials.closest.dtype.type(trials.running[start, low])
    for row in range(low * LANES, n_rows):
        total += trials.closest[start, row]
        if total >= target:
            return row
    return n_rows - 1


@inner_kernel()
def _try_candidates(
    tiles: np.ndarray, n_rows: int, trials: _Trials, n_starts: int, n_each: int, is_first: bool
) -> None:
    """Write each trial's outcome, and add it to its potential."""
    for tile in range(len(tiles)):
        count, top = n_starts * n_each, tile * LANES
        measure_tile(tiles, tile, trials.points, trials.in_order, count, trials.distances)
        for start in range(n_starts):
            before = load(trials.closest, (start, top))
            if is_first:
                real = (1 << min(LANES, n_rows - top)) - 1
                before = only_lanes(real, spread(tiles.dtype.type(np.inf)))
            for trial in range(start * n_each, start * n_each + n_each):
                distance = load(trials.distances, (trial, 0))
                after = where_less(distance, before, distance, before)
                store(trials.outcomes, (tile, trial, 0), after)
                store(
                    trials.potentials, (trial, 0), add(load(trials.potentials, (trial, 0)), after)
                )


@inner_kernel()
def _adopt_best(trials: _Trials, start: int, n_each: int, goes_on: bool) -> int:
    """Return a start's trial with the least potential, and take its distances as the closest."""
    best, least = start * n_each, np.inf
    for trial in range(start * n_each, start * n_each + n_each):
        potential = 0.0
        for lane in range(LANES):
            potential += trials.potentials[trial, lane]
        if potential < least:
            best, least = trial, potential
    total, n_tiles = trials.closest.dtype.type(0), trials.running.shape[1] - 1
    for tile in range(n_tiles if goes_on else 0):
        trials.running[start, tile] = total
        outcome = load(trials.outcomes, (tile, best, 0))
        store(trials.closest, (start, tile * LANES), outcome)
        if trials.closest.itemsize == 8:
            total += sum_lanes(outcome)
        else:  # row by row, since in float32 the rounding decides which one is drawn
            for lane in range(LANES):
                total += trials.outcomes[tile, best, lane]
    trials.running[start, n_tiles] = least
    return best
