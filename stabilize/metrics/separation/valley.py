"""Test whether held-out rows are scarcer between two clusters than inside either.

The training half chooses three windows of equal width along a score: one in each cluster and
one between them. The held-out half is only counted, so a gap that the clusterer found by
chance does not come back.
"""

import numpy as np

from stabilize.compiled import kernel
from stabilize.metrics.separation.bridge import Bridge, find_bridge, is_in_line
from stabilize.metrics.separation.profile import Profile
from stabilize.metrics.separation.windows import (
    GAP,
    LEFT,
    OUTSIDE,
    RIGHT,
    Windows,
    choose_windows,
    window_of,
)


@kernel()
def valley_z(
    train: Profile, test: Profile, labels: np.ndarray, a: int, b: int, depth: float
) -> float:
    """The z-score that the gap holds under `depth` times the rows of either cluster's window."""
    windows = choose_windows(train, labels, a, b, depth)
    if windows.width == 0:
        return 0.0
    z = _count(test, windows, depth, Bridge(train, train.rows[:0], 0.0))
    if z <= 0:
        return z
    # A thin bridge, as in an arc, looks like a gap beside the clusters' full breadth. So count
    # again, only in line with the place where the two clusters touch.
    bridge = find_bridge(train, windows)
    return min(z, _count(test, windows, depth, bridge)) if len(bridge.touching) else z


@kernel(no_cpython_wrapper=True)
def _count(test: Profile, windows: Windows, depth: float, bridge: Bridge) -> float:
    """The lower of the z-scores of the two clusters' windows against the gap."""
    units, n_units = test.half.groups, 1
    for unit in units:
        n_units = max(n_units, unit + 1)
    counts = np.zeros((3, n_units), np.float64)
    for i in range(len(test.rows)):
        window = window_of(test.score[i], windows)
        if window != OUTSIDE and (len(bridge.touching) == 0 or is_in_line(test, i, bridge)):
            counts[window, units[test.rows[i]] if len(units) else 0] += 1
    z = np.inf
    for peak in (LEFT, RIGHT):
        excess = independent = grouped = largest = 0.0
        for unit in range(n_units):
            difference = depth * counts[peak, unit] - counts[GAP, unit]
            excess += difference
            independent += depth**2 * counts[peak, unit] + counts[GAP, unit]
            if len(units):
                grouped += difference**2
                largest = max(largest, difference)
        if grouped > independent:
            # Groups vary more than their rows would. Any one group is a clump of its own, so
            # the most favourable one is not counted.
            z = min(z, (excess - largest) / np.sqrt(max(grouped - largest**2, 1.0)))
        else:
            z = min(z, excess / np.sqrt(max(independent, 1e-9)))
    return z
