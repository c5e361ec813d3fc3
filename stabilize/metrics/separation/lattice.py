"""Discrete data lies on a lattice, whose empty spaces are not gaps between clusters."""

import numpy as np

from stabilize.compiled import brief_kernel

# Gaussian blur of half a step leaves a ripple of about 1%.
BLUR_PER_STEP = 0.5
# The corners of a one-hot code lie a diagonal apart, and need more.
_BLUR_PER_DUMMY = 0.75
_SAMPLE_ROWS = 1000


def column_blur(values: np.ndarray) -> np.ndarray:
    """For each column, the standard deviation of noise that hides its steps; 0 if it has none."""
    ordered = np.array(values[:_SAMPLE_ROWS].T, float, order="C")
    ordered.sort(axis=1)
    steps, n_levels = np.zeros((2, len(ordered)))
    _find_steps(ordered, steps, n_levels)
    blur = BLUR_PER_STEP * steps
    binary = np.flatnonzero(n_levels == 2)
    if 2 <= len(binary) <= 200:
        high = (values[:_SAMPLE_ROWS, binary] > ordered[binary, 0]).astype(float)
        both, sizes = high.T @ high, high.sum(axis=0)
        by_chance = np.outer(sizes, sizes) / len(high)
        never_together = ((both == 0) & (by_chance >= 3)).any(axis=1)
        blur[binary[never_together]] *= _BLUR_PER_DUMMY / BLUR_PER_STEP
    return blur


@brief_kernel()
def _find_steps(ordered: np.ndarray, steps: np.ndarray, n_levels: np.ndarray) -> None:
    """The widest space between two repeated levels that is not far wider than both beside it."""
    levels = np.zeros((2, ordered.shape[1]), np.float64)
    for column in range(len(ordered)):
        n = 0
        for value in ordered[column]:
            if np.isfinite(value):
                if n == 0 or value > levels[0, n - 1]:
                    levels[0, n], levels[1, n] = value, 0
                    n += 1
                levels[1, n - 1] += 1
        n_levels[column] = n
        for i in range(n - 1):
            space = levels[0, i + 1] - levels[0, i]
            before = levels[0, i] - levels[0, i - 1] if i else 0.0
            after = levels[0, i + 2] - levels[0, i + 1] if i + 2 < n else 0.0
            is_repeated = min(levels[1, i], levels[1, i + 1]) >= 3
            if n == 2 or (is_repeated and space <= 2.5 * max(before, after)):
                steps[column] = max(steps[column], space)


def distance_blur(distances: np.ndarray) -> float:
    """The same for a distance matrix, where ties among the small distances betray a lattice."""
    upper = distances[np.triu_indices(len(distances), 1)]
    positive = np.sort(upper[upper > 1e-9 * upper.max(initial=0)])[: 5 * len(distances)]
    if len(positive) < 2 or np.mean(np.diff(positive) <= 1e-9 * positive[1:]) < 0.1:
        return 0.0
    nearest = np.where(distances >= positive[0], distances, np.inf).min(axis=1)
    return BLUR_PER_STEP * float(np.median(nearest))


def repeated_rows(values: np.ndarray) -> np.ndarray | None:
    """Mark the later copies of continuous rows, which are no further evidence; None if few."""
    sample = values[:: max(1, len(values) // 5000)]
    n_distinct = len(np.unique(_row_keys(sample)))
    if values.shape[1] < 2 or n_distinct < 20 or n_distinct > 0.98 * len(sample):
        return None
    if max(len(np.unique(column)) for column in sample.T[:50]) < 0.9 * n_distinct:
        return None  # discrete rows coincide by chance
    repeated = np.ones(len(values), bool)
    repeated[np.unique(_row_keys(values), return_index=True)[1]] = False
    return repeated


def _row_keys(values: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(values).view(f"V{values.shape[1] * values.itemsize}").ravel()
