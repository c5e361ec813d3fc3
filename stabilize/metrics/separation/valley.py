"""Test whether held-out rows are scarcer between two clusters than inside either.

The training half chooses three places on an axis: one in each cluster and one between them. The
held-out half is only counted there, so a gap that the clusterer found by chance does not come
back. A row counts for less the further it is from a place. Smoothing by such a triangle adds no
peak to a density that has only one (Ibragimov 1956).
"""

from typing import NamedTuple

import numpy as np

from stabilize.compiled import inner_kernel, kernel
from stabilize.metrics.separation.bridge import Places, rows_in_line
from stabilize.metrics.separation.profile import Profile

# More rows of the smaller cluster would make the faintest ripple significant.
MOST_ROWS = 1000
# The axis is measured in bins, and the two clusters' means lie at SPAN and 2 * SPAN.
SPAN = 32
N_BINS = 3 * SPAN
_WIDTHS = (4, 7, 12)
_SMOOTHING = 20.0  # in bins, for a cluster of one row
# A gap away from the clusterer's cut must be clearer: by so much z, times the share left beyond it.
_FOR_MISPLACED = 3.0
# Narrow places, and peaks far from a cluster's mean, are more often the training half's chance.
_FOR_WIDTH = 0.6  # in z, times the logarithm
_NEAR_MEAN = np.exp(-2.5 * (np.arange(N_BINS) / SPAN - np.array([[1], [2]])) ** 2)
# Tubes hold few rows, so their z is raised by this share of the z of all rows, and at most by 1.
_FOR_TUBES = 0.25


class Tally(NamedTuple):
    """What one axis shows of each pair in one trial."""

    z: np.ndarray  # pairs x 2: of each cluster's peak against the gap
    gap: np.ndarray  # its place on the axis, in bins
    beyond: np.ndarray  # pairs x 2: the share of each cluster's held-out rows that lie beyond it
    counts: np.ndarray  # pairs x (first, second, other) x bins of held-out rows; may have no pairs


def empty_tally(*shape: int, with_counts: bool = False) -> Tally:
    """The last of `shape` is the number of pairs. A pair that is never tried shows no gap."""
    counts = np.zeros((*shape[:-1], shape[-1] * with_counts, 3, N_BINS))
    gap, beyond = np.empty(shape), np.empty((*shape, 2))
    gap[...] = beyond[...] = np.nan
    return Tally(np.zeros(beyond.shape), gap, beyond, counts)


@kernel(no_cpython_wrapper=True)
def look_for_valley(
    train: Profile,
    test: Profile,
    a: int,
    b: int,
    depth: float,
    kept: float,
    tally: Tally,
    pair: int,
) -> None:
    """Record the z-scores that the gap holds under `depth` times the rows of each peak."""
    n_a = n_b = mean_a = mean_b = 0.0
    for i in range(len(train.rows)):
        label = train.half.labels[np.uintp(train.rows[i])]
        is_a, is_b = label == a, label == b
        n_a, mean_a = n_a + is_a, mean_a + is_a * train.score[i]
        n_b, mean_b = n_b + is_b, mean_b + is_b * train.score[i]
    step = (mean_b / n_b - mean_a / n_a) / SPAN
    if not step > 0:
        return
    for score in (train.score, test.score):
        for i in range(len(score)):
            score[i] = SPAN + (score[i] - mean_a / n_a) / step
    counts = np.zeros((3, N_BINS), np.float64)
    _fill_bins(train, a, b, 1.0, counts)
    places = _choose_places(counts, n_a, n_b, depth)

    rows = np.zeros(len(test.rows), np.int64)
    sides = np.zeros((2, 2), np.float64)  # of a and b: all rows, and those beyond the gap
    for i in range(len(rows)):
        rows[i], label = i, test.half.labels[test.rows[i]]
        if label in (a, b):
            sides[0, int(label == b)] += 1
            sides[1, int(label == b)] += (test.score[i] > places.gap) == (label == a)
    z = tally.z[pair]
    z[0] = z[1] = np.inf
    _count(test, rows, places, depth, 0.0, z)
    if min(z[0], z[1]) > 0:
        # A thin bridge, as in an arc, looks like a gap beside the clusters' full breadth.
        added = min(_FOR_TUBES * min(z[0], z[1]), 1.0)
        _count(test, rows_in_line(train, test, places, rows), places, depth, added, z)
    tally.gap[pair] = places.gap
    for side in range(2):
        tally.beyond[pair, side] = sides[1, side] / sides[0, side]
    if len(tally.counts):
        _fill_bins(test, a, b, 1 / kept, tally.counts[pair])


@inner_kernel()
def _fill_bins(profile: Profile, a: int, b: int, weight: float, counts: np.ndarray) -> None:
    for i in range(len(profile.rows)):
        label, position = profile.half.labels[profile.rows[i]], profile.score[i] + 0.5
        if 0 <= position < N_BINS:
            counts[0 if label == a else 1 if label == b else 2, int(position)] += weight


@kernel(no_cpython_wrapper=True)
def _smoothed(counts: np.ndarray, width: int) -> np.ndarray:
    """For each bin, the mean of those around it, weighted by a triangle."""
    # The triangle is the second difference of the counts summed up twice.
    sums = np.zeros((3, N_BINS + 2 * width), np.float64)
    smooth = np.zeros((3, N_BINS), np.float64)
    once_a = once_b = once_c = twice_a = twice_b = twice_c = 0.0  # side by side, for speed
    for place in range(N_BINS + width - 1):
        if place < N_BINS:
            once_a, once_b = once_a + counts[0, place], once_b + counts[1, place]
            once_c += counts[2, place]
        twice_a, twice_b, twice_c = twice_a + once_a, twice_b + once_b, twice_c + once_c
        ahead = np.uintp(place + width + 1)
        sums[0, ahead], sums[1, ahead], sums[2, ahead] = twice_a, twice_b, twice_c
    for kind in range(3):
        for place in range(N_BINS):
            at, after = sums[kind, np.uintp(place + width)], sums[kind, np.uintp(place + 2 * width)]
            smooth[kind, place] = (sums[kind, place] - 2 * at + after) * (1 / width**2)
    return smooth


@kernel(no_cpython_wrapper=True)
def _choose_places(counts: np.ndarray, n_a: float, n_b: float, depth: float) -> Places:
    """Where the training rows show the gap best, once smoothed so that no single row decides."""
    counts = _smoothed(counts, 1 + int(_SMOOTHING / np.sqrt(min(n_a, n_b))))
    best, places = -np.inf, Places(0, 0, 0, 1)
    densest_after, misplaced = np.zeros(N_BINS, np.int64), np.zeros((1, N_BINS), np.float64)[0]
    below_a = below_b = 0.0
    for place in range(N_BINS):
        below_a, below_b = below_a + counts[0, place] / n_a, below_b + counts[1, place] / n_b
        misplaced[place] = max(1 - below_a, below_b)
    for width in _WIDTHS:
        density, left, right = _smoothed(counts, width), 0, N_BINS - 1
        for place in range(N_BINS - 1, SPAN, -1):
            right = densest_after[place] = _better_peak(density, 1, right, place)
        for_width = _FOR_WIDTH * np.log(width)
        for gap in range(width, 2 * SPAN):
            left = _better_peak(density, 0, left, gap - width)
            if gap <= SPAN:
                continue
            right = densest_after[gap + width]
            peak = min(density[0, left], density[1, right])
            between = density[0, gap] + density[1, gap] + density[2, gap]
            z = (depth * peak - between) * np.sqrt(width / (depth**2 * peak + between + 1e-9))
            z += for_width - _FOR_MISPLACED * misplaced[gap]
            z -= 1e-6 * abs(2 * gap - left - right)  # of equals, the middle of an empty stretch
            if z > best:
                best, places = z, Places(left, gap, right, width)
    return places


@inner_kernel()
def _better_peak(density: np.ndarray, side: int, old: int, new: int) -> int:
    height = density[side, old] * _NEAR_MEAN[side, old]
    return new if density[side, new] * _NEAR_MEAN[side, new] > height else old


@kernel(no_cpython_wrapper=True)
def _count(
    test: Profile, rows: np.ndarray, places: Places, depth: float, added: float, z: np.ndarray
) -> None:
    """Lower `z` to the z-scores of the two peaks against the gap, with so much `added`."""
    groups, n_groups = test.half.groups, 1
    for group in groups:
        n_groups = max(n_groups, group + 1)
    excess, variance = np.zeros((2, n_groups), np.float64), np.zeros((2, n_groups), np.float64)
    slope = 1 / places.width
    for i in rows:
        group = groups[test.rows[i]] if len(groups) else 0
        in_gap = max(1 - abs(test.score[i] - places.gap) * slope, 0.0)
        for side, peak in enumerate((places.left, places.right)):
            more = depth * max(1 - abs(test.score[i] - peak) * slope, 0.0) - in_gap
            excess[side, group] += more
            variance[side, group] += more**2
    for side in range(2):
        total = of_rows = of_groups = largest = 0.0
        for group in range(n_groups):
            more = excess[side, group]
            if test.half.within_groups:  # a group counts only as far as it has both peaks
                more = min(more, excess[1 - side, group])
            total, of_rows = total + more, of_rows + variance[side, group]
            of_groups, largest = of_groups + more**2, max(largest, more)
        if len(groups) and not test.half.within_groups and of_groups > of_rows:
            # Groups vary more than their rows would. Any one group is a clump of its own, so
            # the most favourable one is not counted.
            total, of_rows = total - largest, max(of_groups - largest**2, 1.0)
        z[side] = min(z[side], total / np.sqrt(max(of_rows, 1e-9)) + added)
