"""Test whether held-out rows are scarcer between two clusters than inside either.

The training half chooses three windows of equal width along a score: one in each cluster and
one between them. The held-out half is only counted, so a gap that the clusterer found by
chance does not come back.
"""

from typing import NamedTuple

import numpy as np

from stabilize.compiled import REORDER_SUMS, kernel

# Scores are binned so that the two clusters' means lie this many bins apart.
_SPAN = 32
_N_BINS = 3 * _SPAN
_WIDTHS = (4, 8, 11, 14)
# The middle of the gap must leave this share of each cluster on its own side.
_OWN_SIDE = 0.75
_SMOOTHING = 40.0  # in bins, for a cluster of one row
_FEWEST_TOUCHING, _MOST_TOUCHING = 10, 30
_MOSTLY_IN_LINE = 0.7


class Half(NamedTuple):
    """One half of a split, with its rows in random order."""

    points: np.ndarray  # float64, near the origin
    groups: np.ndarray  # empty when the rows are independent


class Profile(NamedTuple):
    """The rows of one half that bear on a pair of clusters."""

    half: Half
    rows: np.ndarray
    score: np.ndarray  # rises from the first cluster to the second
    along: np.ndarray  # the same, but measured as a length in the space of the points


@kernel(fastmath=REORDER_SUMS)
def squared_distance(left: np.ndarray, i: int, right: np.ndarray, j: int) -> float:
    """Between row `i` of `left` and row `j` of `right`."""
    total = 0.0
    for column in range(left.shape[1]):
        total += (left[i, column] - right[j, column]) ** 2
    return total


@kernel()
def valley_z(
    train: Profile,
    test: Profile,
    labels: np.ndarray,
    a: int,
    b: int,
    depth: float,
) -> float:
    """The z-score that the gap holds under `depth` times the rows of either cluster's window."""
    n_a = n_b = mean_a = mean_b = 0.0
    for i in range(len(train.rows)):
        if labels[train.rows[i]] == a:
            n_a, mean_a = n_a + 1, mean_a + train.score[i]
        elif labels[train.rows[i]] == b:
            n_b, mean_b = n_b + 1, mean_b + train.score[i]
    mean_a, mean_b = mean_a / n_a, mean_b / n_b
    if not mean_b > mean_a:
        return 0.0
    bin_width = (mean_b - mean_a) / _SPAN
    origin = mean_a - _SPAN * bin_width

    # Cumulative counts for a, b and all rows, with each row spread over nearby bins, so that
    # the choice of windows follows the shape and not single rows.
    totals = np.zeros((3, _N_BINS + 1), np.float64)
    blur = 1 + int(_SMOOTHING / np.sqrt(min(n_a, n_b)))
    for i in range(len(train.rows)):
        position = min(max((train.score[i] - origin) / bin_width, 0.0), _N_BINS - 1.0)
        label = labels[train.rows[i]]
        totals[2, int(position)] += 1
        if label in (a, b):
            totals[int(label == b), int(position)] += 1
    totals = _smooth_cumulative(totals, blur)
    left, gap, right, width = _choose_windows(totals, depth)
    if width == 0:
        return 0.0
    windows = (origin + left * bin_width, origin + gap * bin_width, origin + right * bin_width)
    length = width * bin_width

    everywhere = np.zeros(0, np.int64)
    z = _count(test, windows, length, depth, train, everywhere, 0.0)
    if z <= 0:
        return z
    # A thin bridge, as in an arc, looks like a gap beside the clusters' full breadth. So count
    # again, only in line with the training rows where the two clusters touch.
    touching, n_in_gap = _rows_nearest(train, windows[1] + length / 2, length / 2)
    reach = _lateral_reach(train, touching)
    if (
        n_in_gap < _MOST_TOUCHING
        and _share_in_line(train, windows, length, touching, reach) >= _MOSTLY_IN_LINE
    ):
        return z  # they touch along most of their breadth, and the recount would only add noise
    return min(z, _count(test, windows, length, depth, train, touching, reach))


@kernel()
def _smooth_cumulative(counts: np.ndarray, blur: int) -> np.ndarray:
    """Spread each bin over a triangle of half-width `blur`, then sum from the left."""
    totals = np.zeros((3, _N_BINS + 1), np.float64)
    for kind in range(3):
        for source in range(_N_BINS):
            if counts[kind, source]:
                for offset in range(1 - blur, blur):
                    target = min(max(source + offset, 0), _N_BINS - 1)
                    totals[kind, target + 1] += (
                        counts[kind, source] * (blur - abs(offset)) / blur**2
                    )
        for edge in range(_N_BINS):
            totals[kind, edge + 1] += totals[kind, edge]
    return totals


@kernel()
def _choose_windows(totals: np.ndarray, depth: float) -> tuple[int, int, int, int]:
    """The first bins of the three windows with the best training z-score, and their width."""
    best, chosen = -np.inf, (0, 0, 0, 0)
    densest_after = np.zeros(_N_BINS + 1, np.int64)
    for width in _WIDTHS:
        last = _N_BINS - 1 - width  # the outermost bins hold the overflow
        right = last
        for start in range(last, 0, -1):
            if (
                totals[1, start + width] - totals[1, start]
                >= totals[1, right + width] - totals[1, right]
            ):
                right = start
            densest_after[start] = right
        left = 1
        for gap in range(1 + width, last - width + 1):
            if totals[0, gap] - totals[0, gap - width] >= totals[0, left + width] - totals[0, left]:
                left = gap - width
            middle = gap + width // 2
            if totals[0, middle] < _OWN_SIDE * totals[0, _N_BINS]:
                continue
            if totals[1, middle] > (1 - _OWN_SIDE) * totals[1, _N_BINS]:
                break
            right = densest_after[gap + width]
            peak = min(
                totals[0, left + width] - totals[0, left],
                totals[1, right + width] - totals[1, right],
            )
            between = totals[2, gap + width] - totals[2, gap]
            z = (depth * peak - between) / np.sqrt(depth**2 * peak + between + 1e-9)
            if z >= best:  # of equals the widest, which is surest to hold new rows
                best, chosen = z, (left, gap, right, width)
    return chosen


@kernel()
def _window_of(score: float, windows: tuple[float, float, float], length: float) -> int:
    for window in range(3):
        if windows[window] <= score < windows[window] + length:
            return window
    return -1


@kernel()
def _count(
    test: Profile,
    windows: tuple[float, float, float],
    length: float,
    depth: float,
    train: Profile,
    touching: np.ndarray,
    reach: float,
) -> float:
    """The lower of the z-scores of the two peaks against the gap."""
    units, n_units = test.half.groups, 1
    for unit in units:
        n_units = max(n_units, unit + 1)
    counts = np.zeros((3, n_units), np.float64)
    for i in range(len(test.rows)):
        window = _window_of(test.score[i], windows, length)
        if window >= 0 and (len(touching) == 0 or _in_line(test, i, train, touching, reach)):
            counts[window, units[test.rows[i]] if len(units) else 0] += 1
    z = np.inf
    for peak in (0, 2):
        excess = independent = grouped = largest = 0.0
        for unit in range(n_units):
            difference = depth * counts[peak, unit] - counts[1, unit]
            excess += difference
            independent += depth**2 * counts[peak, unit] + counts[1, unit]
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


@kernel()
def _rows_nearest(train: Profile, middle: float, half_width: float) -> tuple[np.ndarray, int]:
    """The training rows in the gap, or else nearest to it, and how many lie in the gap."""
    n_in_gap = 0
    for score in train.score:
        n_in_gap += abs(score - middle) <= half_width
    n_wanted = min(max(n_in_gap, _FEWEST_TOUCHING), _MOST_TOUCHING, len(train.rows))
    nearest = np.zeros(n_wanted, np.int64)
    for i in range(len(train.rows)):  # insertion into a short sorted list
        slot = min(i, n_wanted)
        while slot and abs(train.score[nearest[slot - 1]] - middle) > abs(train.score[i] - middle):
            if slot < n_wanted:
                nearest[slot] = nearest[slot - 1]
            slot -= 1
        if slot < n_wanted:
            nearest[slot] = i
    return nearest, n_in_gap


@kernel()
def _lateral(asked: Profile, i: int, train: Profile, j: int) -> float:
    """The squared distance between two rows, across the direction of the score."""
    whole = squared_distance(asked.half.points, asked.rows[i], train.half.points, train.rows[j])
    return whole - (asked.along[i] - train.along[j]) ** 2 - 1e-9 * whole


@kernel()
def _lateral_reach(train: Profile, touching: np.ndarray) -> float:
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


@kernel()
def _in_line(asked: Profile, i: int, train: Profile, touching: np.ndarray, reach: float) -> bool:
    for j in touching:  # noqa: SIM110 (numba cannot compile a generator here)
        if _lateral(asked, i, train, j) <= reach:
            return True
    return False


@kernel()
def _share_in_line(
    train: Profile,
    windows: tuple[float, float, float],
    length: float,
    touching: np.ndarray,
    reach: float,
) -> float:
    """The share of the training rows in the two peaks that are in line with the touching rows."""
    n_in_peaks = n_in_line = 0
    for i in range(len(train.rows)):
        if _window_of(train.score[i], windows, length) in (0, 2):
            n_in_peaks += 1
            n_in_line += _in_line(train, i, train, touching, reach)
    return n_in_line / max(n_in_peaks, 1)
