"""The rows that the test looks at."""

from typing import NamedTuple

import numpy as np

from stabilize.compiled import REORDER_SUMS, inner_kernel


class Half(NamedTuple):
    """One half of a split, with its rows in random order."""

    points: np.ndarray  # float64, near the origin
    labels: np.ndarray  # int64; negative for noise
    groups: np.ndarray  # int64; empty when the rows are independent
    within_groups: bool  # whether each group must show the gap by itself


class Profile(NamedTuple):
    """The rows of one half that bear on a pair of clusters."""

    half: Half
    rows: np.ndarray
    score: np.ndarray  # rises from the first cluster to the second
    along: np.ndarray  # the same, but measured as a length in the space of the points


@inner_kernel(fastmath=REORDER_SUMS)
def squared_distance(left: np.ndarray, i: int, right: np.ndarray, j: int) -> float:
    """Between row `i` of `left` and row `j` of `right`."""
    total = 0.0
    for column in range(left.shape[1]):
        total += (left[i, column] - right[j, column]) ** 2
    return total


@inner_kernel()
def fill_centres(
    points: np.ndarray, labels: np.ndarray, sizes: np.ndarray, centres: np.ndarray
) -> None:
    """Write each cluster's number of rows and its mean over zeros."""
    for row in range(len(points)):
        label = labels[row]
        if label >= 0:
            sizes[label] += 1
            for column in range(points.shape[1]):
                centres[label, column] += points[row, column]
    for cluster in range(len(centres)):
        for column in range(points.shape[1]):
            centres[cluster, column] /= max(sizes[cluster], 1.0)
