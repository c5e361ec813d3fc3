"""An axis between two clusters: the line that tells them apart best."""

from typing import Any

import numpy as np

from stabilize.compiled import REORDER_SUMS, inner_kernel, kernel
from stabilize.metrics.separation.neighbours import SATELLITE
from stabilize.metrics.separation.profile import Half, Profile, fill_centres, squared_distance
from stabilize.metrics.separation.valley import MOST_ROWS, Tally, look_for_valley

_FISHER_STEPS = 5
_LAGS = 4
_LEAST_ELONGATION = 0.1
# Not a plain 0, for which numba would compile a separate copy of each function it is passed to.
_FIRST: Any = np.int64(0)


def straight_gaps(
    train: Half, test: Half, pairs: np.ndarray, n_clusters: int, tally: Tally
) -> None:
    """Fill in the `tally` of each pair of two different labels."""
    train, test = (half._replace(labels=half.labels[None]) for half in (train, test))
    straight_gaps_of_each(train, test, pairs, np.array([[n_clusters, 0, len(pairs)]]), tally)


@kernel()
def straight_gaps_of_each(
    train: Half, test: Half, pairs: np.ndarray, shares: np.ndarray, tally: Tally
) -> None:
    """The same for several clusterings, which gives other threads the GIL for long enough to pay.

    Each has a row of the halves' labels, and one of `shares`: its number of clusters, and where
    its pairs start and stop.
    """
    for i in range(len(shares)):
        own_train = Half(train.points, train.labels[i], train.groups, train.within_groups)
        own_test = Half(test.points, test.labels[i], test.groups, test.within_groups)
        _gaps_of_one(own_train, own_test, pairs, shares[i], tally)


@kernel(no_cpython_wrapper=True)
def _gaps_of_one(
    train: Half, test: Half, pairs: np.ndarray, share: np.ndarray, tally: Tally
) -> None:
    n_clusters, n_columns = share[0], train.points.shape[1]
    sizes = np.zeros((1, n_clusters), np.float64)[0]
    centres = np.zeros((n_clusters, n_columns), np.float64)
    fill_centres(train.points, train.labels, sizes, centres)
    to_train, to_test = _distances(centres, train.points), _distances(centres, test.points)
    between = _distances(centres, centres)
    for pair in range(share[1], share[2]):
        a, b = pairs[pair, 0], pairs[pair, 1]
        if not between[a, b] > 0:
            continue
        kept = min(1.0, MOST_ROWS / min(sizes[a], sizes[b]))
        near = _prism(train, to_train, between, sizes, a, b, kept)
        far = _prism(test, to_test, between, sizes, a, b, kept)
        direction = _fisher_direction(train, centres, sizes, a, b, kept)
        near_spread = _project(near, direction, centres, a, b)
        far_spread = _project(far, direction, centres, a, b)
        if 10 * n_columns > sizes[a] + sizes[b] and far_spread > 0:
            # With many columns, the rows that chose the direction lie further out on it.
            for i in range(len(far.score)):
                far.score[i] *= near_spread / far_spread
        look_for_valley(near, far, a, b, 1.0, kept, tally, pair)


@inner_kernel(fastmath=REORDER_SUMS)
def _add(target: np.ndarray, i: int, factor: float, source: np.ndarray, j: int) -> None:
    for column in range(target.shape[1]):
        target[i, column] += factor * source[j, column]


@inner_kernel(fastmath=REORDER_SUMS)
def _dot(left: np.ndarray, i: int, right: np.ndarray, j: int) -> float:
    total = 0.0
    for column in range(left.shape[1]):
        total += left[i, column] * right[j, column]
    return total


@inner_kernel()
def _subtract(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    for column in range(len(out)):
        out[column] = left[column] - right[column]


@kernel(no_cpython_wrapper=True)
def _distances(centres: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Centres x points, squared."""
    distances = np.zeros((len(centres), len(points)), np.float64)
    for row in range(len(points)):
        for cluster in range(len(centres)):
            distances[cluster, row] = squared_distance(points, row, centres, cluster)
    return distances


@kernel(no_cpython_wrapper=True)
def _prism(
    half: Half,
    distances: np.ndarray,
    between: np.ndarray,
    sizes: np.ndarray,
    a: int,
    b: int,
    kept: float,
) -> Profile:
    """The rows in front of and behind the boundary that a and b share, whatever their cluster.

    The two clusters' own cells narrow towards that boundary, which would fake a gap. Satellites
    and clusters that lie in between take no rows away: they count against the gap.
    """
    n_rows = int(kept * len(half.points))
    rows, to_a, to_b = np.zeros(n_rows, np.int64), distances[a], distances[b]  # at first, flags
    for c in range(len(between)):
        is_between = between[c, a] + between[c, b] <= between[a, b]  # as are a and b themselves
        if is_between or sizes[c] < SATELLITE * min(sizes[a], sizes[b]):
            continue
        # Slid along the chord to the boundary, a row is nearer to c than to a and b if its
        # distance to c is below this mixture of its distances to those two.
        of_b = (between[a, b] + between[c, a] - between[c, b]) / (2 * between[a, b])
        for row in range(n_rows):
            rows[row] |= distances[c, row] < (1 - of_b) * to_a[row] + of_b * to_b[row]
    n_inside = 0
    for row in range(n_rows):
        is_taken, rows[np.uintp(n_inside)] = rows[row], row
        n_inside += 1 - is_taken
    scores, twice_chord = np.zeros((2, n_inside), np.float64), 2 * np.sqrt(between[a, b])
    for i in range(n_inside):
        scores[1, i] = (to_a[rows[i]] - to_b[rows[i]]) / twice_chord
    return Profile(half, rows[:n_inside], scores[0], scores[1])


@kernel(no_cpython_wrapper=True)
def _fisher_direction(
    train: Half, centres: np.ndarray, sizes: np.ndarray, a: int, b: int, kept: float
) -> np.ndarray:
    """Solve (scatter within a and b + ridge) x = chord, by a few conjugate-gradient steps.

    This needs no columns x columns matrix.
    """
    n_columns, n_rows = centres.shape[1], 0
    offsets = np.zeros((int(sizes[a] + sizes[b]), n_columns), np.float64)
    for row in range(int(kept * len(train.points))):
        own = train.labels[row]
        if own in (a, b):
            _subtract(train.points[row], centres[own], offsets[n_rows])
            n_rows += 1
    vectors = np.zeros((4, n_columns), np.float64)
    solution, residual, step, image = _FIRST, _FIRST + 1, _FIRST + 2, _FIRST + 3
    for column in range(n_columns):
        vectors[residual, column] = vectors[step, column] = centres[b, column] - centres[a, column]
    size = start = _dot(vectors, residual, vectors, residual)
    ridge = _ridge(offsets, n_rows) + 1e-12 * start
    for _ in range(_FISHER_STEPS):
        for column in range(n_columns):
            vectors[image, column] = ridge * vectors[step, column]
        for row in range(n_rows):
            _add(vectors, image, _dot(offsets, row, vectors, step), offsets, row)
        length = size / _dot(vectors, step, vectors, image)
        _add(vectors, solution, length, vectors, step)
        _add(vectors, residual, -length, vectors, image)
        previous, size = size, _dot(vectors, residual, vectors, residual)
        if not size > 1e-3 * start:
            break
        for column in range(n_columns):
            vectors[step, column] = (
                vectors[residual, column] + vectors[step, column] * size / previous
            )
    return vectors


@inner_kernel()
def _ridge(offsets: np.ndarray, n_rows: int) -> float:
    """Ledoit and Wolf's shrinkage: the rounder the scatter, the more of its shape is chance."""
    trace = products = 0.0
    for row in range(n_rows):
        trace += _dot(offsets, row, offsets, row)
        for other in range(max(row - _LAGS, 0), row):
            products += _dot(offsets, row, offsets, other) ** 2
    trace, products = trace / n_rows, products / (_LAGS * n_rows)
    elongation = offsets.shape[1] * products / max(trace**2, 1e-300) - 1
    return trace / max(elongation, _LEAST_ELONGATION)


@inner_kernel()
def _project(profile: Profile, direction: np.ndarray, centres: np.ndarray, a: int, b: int) -> float:
    """Score the rows from the midpoint of the centres, and return their mean absolute score."""
    middle = (_dot(centres, a, direction, _FIRST) + _dot(centres, b, direction, _FIRST)) / 2
    spread = 0.0
    for i in range(len(profile.rows)):
        profile.score[i] = _dot(profile.half.points, profile.rows[i], direction, _FIRST) - middle
        spread += abs(profile.score[i])
    return spread / max(len(profile.rows), 1)
