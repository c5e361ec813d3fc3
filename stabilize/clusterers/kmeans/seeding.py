"""The rows that each start takes as its first centres, from scikit-learn's random stream."""

import math
import threading
from collections.abc import Sequence

import numpy as np

from stabilize.clusterers.kmeans.lanes import LANES, add, load, spread, store, where_less
from stabilize.clusterers.kmeans.spec import KMeansSpec
from stabilize.clusterers.kmeans.tiles import BLOCK, copy_row, measure_tile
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
            np.zeros((most_trials + BLOCK, tiles.shape[1]), tiles.dtype),
            np.arange(most_trials + BLOCK, dtype=np.uint32),
            np.empty((most_trials + BLOCK, LANES), tiles.dtype),
            np.empty((most_trials + 2, len(tiles) * LANES), tiles.dtype),
            np.empty((most_trials, LANES)),
            np.empty(most_trials, np.intp),
        )
    return seeds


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
    points: np.ndarray,
    in_order: np.ndarray,
    distances: np.ndarray,
    by_row: np.ndarray,
    potentials: np.ndarray,
    candidates: np.ndarray,
) -> None:
    """Greedy k-means++ for each line of `plan`. The arguments after `seeds` are working space.

    Each step draws a few candidates, in proportion to their squared distance from the closest
    centre so far, and keeps the one that leaves the least potential: the sum of those distances.
    """
    closest, cumulative = by_row[-1], by_row[-2]
    for line in range(len(plan)):
        position, k, n_init, n_trials = plan[line, 0], plan[line, 1], plan[line, 2], plan[line, 3]
        used = 0
        for start in range(n_init):
            for row in range(len(closest)):
                closest[row] = np.inf if row < n_rows else 0
            potential = 0.0
            for cluster in range(k):
                n_candidates = n_trials if cluster else 1
                for trial in range(n_candidates):
                    if cluster:
                        row = _first_reaching(cumulative, n_rows, uniforms[used] * potential)
                    else:
                        row = int(uniforms[used] * n_rows)
                    used += 1
                    candidates[trial] = row
                    copy_row(tiles, row, points, trial)
                best, potential = _try_candidates(
                    tiles, points, in_order, n_candidates, closest, distances, by_row, potentials
                )
                seeds[position, start, cluster] = candidates[best]
                if cluster < k - 1:
                    _adopt(by_row[best], closest, cumulative)


@inner_kernel()
def _first_reaching(cumulative: np.ndarray, n_rows: int, target: float) -> int:
    """The first row whose running total reaches the target, or else the last row."""
    low, high = 0, n_rows - 1
    while low < high:
        middle = (low + high) >> 1
        if cumulative[middle] < target:
            low = middle + 1
        else:
            high = middle
    return low


@inner_kernel()
def _try_candidates(
    tiles: np.ndarray,
    points: np.ndarray,
    in_order: np.ndarray,
    n_candidates: int,
    closest: np.ndarray,
    distances: np.ndarray,
    outcomes: np.ndarray,
    potentials: np.ndarray,
) -> tuple[int, float]:
    """Write what `closest` would become with each candidate; return the best and its potential."""
    for trial in range(n_candidates):
        store(potentials, (trial, 0), spread(0.0))
    for tile in range(len(tiles)):
        measure_tile(tiles, tile, points, in_order, n_candidates, distances)
        before = load(closest, (tile * LANES,))
        for trial in range(n_candidates):
            distance = load(distances, (trial, 0))
            after = where_less(distance, before, distance, before)
            store(outcomes, (trial, tile * LANES), after)
            store(potentials, (trial, 0), add(load(potentials, (trial, 0)), after))
    best, least = 0, np.inf
    for trial in range(n_candidates):
        potential = 0.0
        for lane in range(LANES):
            potential += potentials[trial, lane]
        if potential < least:
            best, least = trial, potential
    return best, least


@inner_kernel()
def _adopt(outcome: np.ndarray, closest: np.ndarray, cumulative: np.ndarray) -> None:
    """Take a candidate's distances as the closest ones, and total them."""
    # In order and in the data's precision: in float32, the rounding decides which row is drawn.
    total = outcome.dtype.type(0)
    for row in range(len(outcome)):
        closest[row] = outcome[row]
        total += outcome[row]
        cumulative[row] = total
