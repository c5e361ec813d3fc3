"""Choose, on the training half, a window in each of two clusters and one between them."""

from typing import NamedTuple

import numpy as np

from stabilize.compiled import inner_kernel, kernel
from stabilize.metrics.separation.profile import Profile

# Scores are binned so that the two clusters' means lie this many bins apart.
_SPAN = 32
_N_BINS = 3 * _SPAN
_WIDTHS = (4, 8, 11, 14)
# The middle of the gap must leave this share of each cluster on its own side.
_OWN_SIDE = 0.75
_SMOOTHING = 40.0  # in bins, for a cluster of one row
LEFT, GAP, RIGHT, OUTSIDE = 0, 1, 2, -1


class Windows(NamedTuple):
    """The scores at which the three windows start. A width of 0 means that none were found."""

    left: float
    gap: float
    right: float
    width: float


@kernel(no_cpython_wrapper=True)
def choose_windows(train: Profile, labels: np.ndarray, a: int, b: int, depth: float) -> Windows:
    """The windows in which the training rows show the gap best."""
    n_a = n_b = mean_a = mean_b = 0.0
    for i in range(len(train.rows)):
        is_a, is_b = labels[train.rows[i]] == a, labels[train.rows[i]] == b
        n_a, mean_a = n_a + is_a, mean_a + is_a * train.score[i]
        n_b, mean_b = n_b + is_b, mean_b + is_b * train.score[i]
    step = (mean_b / n_b - mean_a / n_a) / _SPAN
    origin = mean_a / n_a - _SPAN * step
    if not step > 0:
        return Windows(0.0, 0.0, 0.0, 0.0)

    counts = np.zeros((3, _N_BINS), np.float64)  # of a, of b, and of all rows
    for i in range(len(train.rows)):
        position = int(min(max((train.score[i] - origin) / step, 0.0), _N_BINS - 1.0))
        counts[0, position] += labels[train.rows[i]] == a
        counts[1, position] += labels[train.rows[i]] == b
        counts[2, position] += 1
    totals = np.zeros((3, _N_BINS + 1), np.float64)
    _accumulate_smoothly(counts, 1 + int(_SMOOTHING / np.sqrt(min(n_a, n_b))), totals)
    left, gap, right, width = _best_bins(totals, depth, np.zeros(_N_BINS + 1, np.int64))
    return Windows(origin + left * step, origin + gap * step, origin + right * step, width * step)


@inner_kernel()
def _accumulate_smoothly(counts: np.ndarray, blur: int, totals: np.ndarray) -> None:
    """Sum from the left, with each bin spread over a triangle, so that no single row decides."""
    for kind in range(3):
        for source in range(_N_BINS):
            if counts[kind, source]:
                share = counts[kind, source] / blur**2
                for offset in range(1 - blur, blur):
                    target = min(max(source + offset, 0), _N_BINS - 1)
                    totals[kind, target + 1] += share * (blur - abs(offset))
        for edge in range(_N_BINS):
            totals[kind, edge + 1] += totals[kind, edge]


@inner_kernel()
def _best_bins(
    totals: np.ndarray, depth: float, densest_after: np.ndarray
) -> tuple[int, int, int, int]:
    """The first bins of the three windows with the highest z-score, and their width."""
    of_a, of_b, of_all = totals[0], totals[1], totals[2]
    best, chosen = -np.inf, (0, 0, 0, 0)
    for width in _WIDTHS:
        right = last = _N_BINS - 1 - width  # the outermost bins hold the overflow
        for start in range(last, 0, -1):
            if of_b[start + width] - of_b[start] >= of_b[right + width] - of_b[right]:
                right = start
            densest_after[start] = right
        left = 1
        for gap in range(1 + width, last - width + 1):
            if of_a[gap] - of_a[gap - width] >= of_a[left + width] - of_a[left]:
                left = gap - width
            if of_a[gap + width // 2] < _OWN_SIDE * of_a[_N_BINS]:
                continue
            if of_b[gap + width // 2] > (1 - _OWN_SIDE) * of_b[_N_BINS]:
                break
            right = densest_after[gap + width]
            peak = min(of_a[left + width] - of_a[left], of_b[right + width] - of_b[right])
            between = of_all[gap + width] - of_all[gap]
            z = (depth * peak - between) / np.sqrt(depth**2 * peak + between + 1e-9)
            if z >= best:  # of equals the widest, which is surest to hold new rows
                best, chosen = z, (left, gap, right, width)
    return chosen


@inner_kernel()
def window_of(score: float, windows: Windows) -> int:
    """LEFT, GAP, RIGHT or OUTSIDE."""
    if score >= windows.right:
        return RIGHT if score < windows.right + windows.width else OUTSIDE
    if score >= windows.gap:
        return GAP if score < windows.gap + windows.width else OUTSIDE
    return LEFT if windows.left <= score < windows.left + windows.width else OUTSIDE
