"""The rows that each start takes as its first centres, from scikit-learn's random stream."""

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
from stabilize.clusterers.kmeans.plan import Needs, Plan
from stabilize.clusterers.kmeans.tiles import (
    BLOCK,
    TiledRows,
    aligned_empty,
    copy_row,
    fetch_tile,
    measure_tile,
)
from stabilize.compiled import inner_kernel

_MOST_ROWS_FOR_ALL_DISTANCES = 1500
_MOST_DISTANCES_KEPT, _TILES_AT_A_TIME = 2**19, 7
_thread = threading.local()


class Chance(NamedTuple):
    """What the random streams decide. Both are indexed first by draw."""

    uniforms: np.ndarray  # for k-means++
    seeds: np.ndarray  # row numbers by spec, start and cluster; those of k-means++ come later


def draw_chance(
    plan: Plan, needs: Needs, random_states: Sequence[int], sizes: Sequence[int]
) -> Chance:
    """For draws with these seeds and numbers of rows."""
    uniforms = np.array([_restart_stream(s).random_sample(needs.n_uniforms) for s in random_states])
    seeds = np.zeros((len(sizes), len(plan.tol), needs.n_init, needs.n_clusters), np.intp)
    for line in (plan.n_trials == 0).nonzero()[0]:
        k, n_init = plan.n_clusters[line], plan.n_init[line]
        for own, seed, n_rows in zip(seeds[:, line], random_states, sizes, strict=True):
            stream = _restart_stream(seed)
            own[:n_init, :k] = [_random_rows(n_rows, k, stream) for _ in range(n_init)]
    return Chance(uniforms, seeds)


class Trials(NamedTuple):
    """Working space for starts that share each pass. Trial `t` of start `s` is `s * n + t`."""

    measures_all: bool  # whether the points are all rows, and not just those of the trials
    rows: np.ndarray
    points: np.ndarray
    in_order: np.ndarray
    distances: np.ndarray  # by point, tile and lane; of a few tiles, if all would leave the cache
    potentials: np.ndarray  # by trial
    chosen: np.ndarray  # by start: the trial with the least
    closest: np.ndarray  # by start: each row's squared distance to the closest centre so far
    running: np.ndarray  # by start: their total up to each tile, and then the potential


def allocate_trials(tiles: np.ndarray, needs: Needs) -> Trials:
    """Room for as many starts at once as stay small beside the data."""
    n_tiles, n_features, _ = tiles.shape
    n_rows, n_trials = n_tiles * LANES, needs.n_trials
    affordable = max(tiles.size // 2, SMALL_ARRAY) // n_rows
    n_starts = max(1, min(needs.n_init, MOST_STARTS, affordable))
    # A sweep tries most rows of a small table several times.
    measures_all = n_rows <= min(needs.all_trials, _MOST_ROWS_FOR_ALL_DISTANCES)
    n_points = n_rows if measures_all else -(-n_starts * n_trials // BLOCK) * BLOCK
    # Otherwise they are measured twice, which pays only where the starts share the passes.
    keeps_all = measures_all or n_starts <= 2 or n_points * n_rows <= _MOST_DISTANCES_KEPT
    n_kept = n_tiles if keeps_all else _TILES_AT_A_TIME
    return Trials(
        measures_all,
        rows=np.empty(n_starts * n_trials, np.intp),
        points=np.zeros((n_points, n_features), tiles.dtype),
        in_order=np.arange(n_points, dtype=np.uint32),
        distances=aligned_empty((n_points, n_kept, LANES), tiles.dtype),
        potentials=np.empty(n_starts * n_trials),
        chosen=np.zeros(n_starts + BLOCK, np.uint32),
        closest=aligned_empty((n_starts, n_rows), tiles.dtype),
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


@inner_kernel()
def seed_greedily(
    data: TiledRows, plan: Plan, uniforms: np.ndarray, seeds: np.ndarray, trials: Trials
) -> None:
    """Write the `seeds` of the specs that use k-means++.

    Each step draws a few candidates, in proportion to their squared distance from the closest
    centre so far, and keeps the one that leaves the least potential: the sum of those distances.
    """
    n_rows, is_measured = len(data.rows), False
    for line in range(len(seeds)):
        k, n_init, n_trials = plan.n_clusters[line], plan.n_init[line], plan.n_trials[line]
        for first in range(0, n_init if n_trials else 0, len(trials.closest)):
            n_starts = min(len(trials.closest), n_init - first)
            for cluster in range(k):
                n_each = n_trials if cluster else 1
                for start in range(n_starts):
                    used = (plan.n_skipped[line] + first + start) * (1 + (k - 1) * n_trials)
                    if cluster == 0:
                        trials.rows[start] = int(uniforms[used] * n_rows)
                        _begin(trials, start, n_rows)
                        continue
                    used += 1 + (cluster - 1) * n_trials
                    for trial in range(n_each):
                        row = _first_reaching(data, trials, start, uniforms[used + trial])
                        trials.rows[start * n_each + trial] = row
                _adopt_best(data, trials, n_starts, n_each, cluster < k - 1, is_measured)
                is_measured = trials.measures_all
                for start in range(n_starts):
                    seeds[line, first + start, cluster] = trials.rows[trials.chosen[start]]


@inner_kernel()
def _begin(trials: Trials, start: int, n_rows: int) -> None:
    """No centre is near yet. The padding never counts."""
    for top in range(0, n_rows, LANES):
        real = (1 << min(LANES, n_rows - top)) - 1
        far = spread(trials.closest.dtype.type(np.inf))
        store(trials.closest, (start, top), only_lanes(real, far))


@inner_kernel()
def _first_reaching(data: TiledRows, trials: Trials, start: int, share: float) -> int:
    """The first row whose running total reaches a share of the potential, or else the last."""
    running, closest, n_rows = trials.running[start], trials.closest[start], len(data.rows)
    target, tile, n_left = share * running[len(data.tiles)], 0, len(data.tiles)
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
def _adopt_best(
    data: TiledRows, trials: Trials, n_starts: int, n_each: int, goes_on: bool, is_measured: bool
) -> None:
    """One pass over the rows chooses each start's trial, and a second updates `closest` by it."""
    tiles, n_kept = data.tiles, trials.distances.shape[1]
    which, count = trials.in_order, len(data.rows) if trials.measures_all else n_starts * n_each
    for point in range(0 if is_measured else count):
        copy_row(tiles, point if trials.measures_all else trials.rows[point], trials.points, point)
    for is_update in range(1 + goes_on):
        for first in range(0, len(tiles), n_kept):
            stop = min(first + n_kept, len(tiles))
            for tile in range(first, first if is_measured else stop):
                fetch_tile(tiles, tile + 1)
                out = trials.distances[:, tile - first]
                measure_tile(tiles, tile, trials.points, which, count, out, True)
            for start in range(n_starts):
                if is_update:
                    _update(trials, start, first, stop)
                else:
                    _choose(trials, start, n_each, first, stop)
        which, count, is_measured = trials.chosen, n_starts, n_kept >= len(tiles)
    for start in range(n_starts):
        trials.running[start, len(tiles)] = trials.potentials[trials.chosen[start]]


@inner_kernel()
def _outcome(trials: Trials, start: int, trial: int, tile: int, first: int) -> Lanes:
    """What a tile of `closest` becomes if the start takes a trial's row as a centre."""
    point = np.uintp(trials.rows[np.uintp(trial)] if trials.measures_all else trial)
    before = load(trials.closest, (np.uintp(start), np.uintp(tile * LANES)))
    distance = load(trials.distances, (point, np.uintp(tile - first), 0))
    return where_less(distance, before, distance, before)


@inner_kernel()
def _choose(trials: Trials, start: int, n_each: int, first: int, stop: int) -> None:
    """Add some tiles to the potentials of a start's trials, and note which is least so far."""
    best, least = start * n_each, np.inf
    for trial in range(start * n_each, start * n_each + n_each):
        by_lane = spread(0.0)
        for tile in range(first, stop):
            by_lane = add(by_lane, _outcome(trials, start, trial, tile, first))
        potential = sum_lanes(by_lane) + (trials.potentials[trial] if first else 0.0)
        trials.potentials[trial] = potential
        if potential < least:
            best, least = trial, potential
    trials.chosen[start] = best


@inner_kernel()
def _update(trials: Trials, start: int, first: int, stop: int) -> None:
    """Take the chosen trial's distances in some tiles as the closest."""
    total, trial = trials.closest.dtype.type(trials.running[start, first]), trials.chosen[start]
    for tile in range(first, stop):
        outcome = _outcome(trials, start, trial, tile, first)
        store(trials.closest, (start, tile * LANES), outcome)
        if trials.closest.itemsize == 8:
            total += sum_lanes(outcome)
        else:  # row by row, since in float32 the rounding decides which one is drawn
            for row in range(tile * LANES, tile * LANES + LANES):
                total += trials.closest[start, row]
        trials.running[start, tile + 1] = total
