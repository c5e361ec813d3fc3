"""Where two clusters touch, and which rows lie in line with that place."""

from typing import NamedTuple

import numpy as np

from stabilize.compiled import inner_kernel, kernel
from stabilize.metrics.separation.profile import Profile, squared_distance
from stabilize.metrics.separation.windows import LEFT, RIGHT, Windows, window_of

_FEWEST_TOUCHING, _MOST_TOUCHING = 10, 30
_MOSTLY_IN_LINE = 0.7
_ROWS_TO_ASK = 80


class Bridge(NamedTuple):
    """Tubes along the score, one through each touching row of the training profile."""

    train: Profile
    touching: np.ndarray  # none when the clusters touch along most of their breadth
    reach: float  # the squared radius


@kernel(no_cpython_wrapper=True)
def find_bridge(train: Profile, windows: Windows) -> Bridge:
    """Through the training rows in the gap, or else those nearest to it."""
    middle, n_in_gap = windows.gap + windows.width / 2, 0
    for score in train.score:
        n_in_gap += abs(score - middle) <= windows.width / 2
    touching = np.zeros(
        min(max(n_in_gap, _FEWEST_TOUCHING), _MOST_TOUCHING, len(train.rows)), np.int64
    )
    _fill_with_nearest(touching, train.score, middle)
    bridge = Bridge(train, touching, _reach(train, touching))
    if n_in_gap < _MOST_TOUCHING and _share_in_line(bridge, windows) >= _MOSTLY_IN_LINE:
        return Bridge(train, touching[:0], 0.0)  # so few tubes would only add noise
    return bridge


@inner_kernel()
def _fill_with_nearest(nearest: np.ndarray, scores: np.ndarray, middle: float) -> None:
    for i in range(len(scores)):  # insertion into a short sorted list
        slot = min(i, len(nearest))
        while slot and abs(scores[nearest[slot - 1]] - middle) > abs(scores[i] - middle):
            if slot < len(nearest):
                nearest[slot] = nearest[slot - 1]
            slot -= 1
        if slot < len(nearest):
            nearest[slot] = i


@inner_kernel()
def _lateral(asked: Profile, i: int, train: Profile, j: int) -> float:
    """The squared distance between two rows, across the direction of the score."""
    whole = squared_distance(asked.half.points, asked.rows[i], train.half.points, train.rows[j])
    return whole - (asked.along[i] - train.along[j]) ** 2 - 1e-9 * whole


@inner_kernel()
def _reach(train: Profile, touching: np.ndarray) -> float:
    """The lateral distance within which all touching rows but the loneliest find another."""
    groups, largest, second = train.half.groups, 0.0, 0.0
    for i in touching:
        nearest = np.inf
        for j in touching:
            # Held-out rows come from other groups, so they are as far off as those are.
            if groups[train.rows[i]] != groups[train.rows[j]] if len(groups) else i != j:
                nearest = min(nearest, _lateral(train, i, train, j))
        largest, second = max(largest, nearest), max(second, min(largest, nearest))
    return second


@inner_kernel()
def is_in_line(asked: Profile, i: int, bridge: Bridge) -> bool:
    """Whether row `i` of a profile lies in one of the tubes."""
    for j in bridge.touching:  # noqa: SIM110 (numba cannot compile a generator here)
        if _lateral(asked, i, bridge.train, j) <= bridge.reach:
            return True
    return False


@inner_kernel()
def _share_in_line(bridge: Bridge, windows: Windows) -> float:
    """Of the first training rows, which are random ones, in the two clusters' windows."""
    n_rows = n_in_line = 0
    for i in range(len(bridge.train.rows)):
        if n_rows < _ROWS_TO_ASK and window_of(bridge.train.score[i], windows) in (LEFT, RIGHT):
            n_rows += 1
            n_in_line += is_in_line(bridge.train, i, bridge)
    return n_in_line / max(n_rows, 1)
