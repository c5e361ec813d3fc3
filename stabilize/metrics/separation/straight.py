"""Look for a gap between two clusters along the line that tells them apart best."""

from typing import Any

import numpy as np

from stabilize.compiled import REORDER_SUMS, inner_kernel, kernel
from stabilize.metrics.separation.profile import Half, Profile, squared_distance
from stabilize.metrics.separation.valley import valley_z

# More rows of the smaller cluster would make the faintest ripple significant.
MOST_ROWS = 1000
# A cluster is a neighbour when it is the second choice of this share of another's rows.
NEIGHBOUR_SHARE = 0.1
_LEAST_IN_PRISM = 0.25
# A row is at the boundary when its own squared distance is this share of its second choice's.
_AT_THE_BOUNDARY = 0.6
_FISHER_STEPS = 5
# Not a plain 0, for which numba would compile a separate copy of each function it is passed to.
_FIRST: Any = np.int64(0)


@kernel()
def straight_gaps(
    fitted: Half,
    held_out: Half,
    labels: np.ndarray,
    neighbours: np.ndarray,
    z: np.ndarray,
) -> float:
    """Fill `z[a, b]`, a < b, for the given `neighbours`, or else for those that the centres give.

    Returns the lowest share of any cluster's rows that lie nearest to its own centre.
    """
    train, n_clusters = fitted.points, len(z)
    centres = np.zeros((n_clusters, train.shape[1]), np.float64)
    sizes = np.zeros(n_clusters, np.int64)
    for row in range(len(train)):
        if labels[row] >= 0:
            sizes[labels[row]] += 1
            _add(centres, labels[row], 1.0, train, row)
    for cluster in range(n_clusters):
        for column in range(train.shape[1]):
            centres[cluster, column] /= max(sizes[cluster], 1)
    to_train = _distances_to(centres, sizes, train)
    to_test = _distances_to(centres, sizes, held_out.points)
    between = _distances_to(centres, sizes, centres)
    choices = second_choices(to_train, labels, 0.0)
    contacts = second_choices(to_train, labels, _AT_THE_BOUNDARY)

    roundness = 1.0
    for a in range(n_clusters):
        if sizes[a]:
            roundness = min(roundness, choices[a, a] / sizes[a])
        for b in range(a + 1, n_clusters):
            if sizes[a] == 0 or sizes[b] == 0 or not between[a, b] > 0:
                continue
            share = max(choices[a, b] / sizes[a], choices[b, a] / sizes[b])
            if len(neighbours):
                certain, possible = neighbours[a, b] > 0, False
            else:
                certain = _is_close(between, contacts, a, b) or _is_close(between, contacts, b, a)
                possible = share >= NEIGHBOUR_SHARE
            if not (certain or possible):
                continue
            kept = min(1.0, MOST_ROWS / min(sizes[a], sizes[b]))  # the rows come shuffled
            near = _prism(fitted, to_train, between, a, b, kept)
            n_a = n_b = 0
            for row in near.rows:
                n_a += labels[row] == a
                n_b += labels[row] == b
            if not certain and min(n_a / sizes[a], n_b / sizes[b]) < _LEAST_IN_PRISM * kept:
                continue  # other clusters lie between these two
            far = _prism(held_out, to_test, between, a, b, kept)
            direction = _fisher_direction(train, int(kept * len(train)), labels, centres, a, b)
            near_spread = _project(near, direction, centres, a, b)
            far_spread = _project(far, direction, centres, a, b)
            if 10 * train.shape[1] > sizes[a] + sizes[b] and far_spread > 0:
                # With many columns, the rows that chose the direction lie further out on it.
                for i in range(len(far.score)):
                    far.score[i] *= near_spread / far_spread
            z[a, b] = valley_z(near, far, labels, a, b, 1.0)
    return roundness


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


@kernel(no_cpython_wrapper=True)
def _distances_to(centres: np.ndarray, sizes: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Clusters x points of squared distances; infinite for a cluster without rows."""
    distances = np.zeros((len(centres), len(points)), np.float64)
    for row in range(len(points)):
        for cluster in range(len(centres)):
            distance = squared_distance(points, row, centres, cluster)
            distances[cluster, row] = distance if sizes[cluster] else np.inf
    return distances


@kernel()
def second_choices(distances: np.ndarray, labels: np.ndarray, closeness: float) -> np.ndarray:
    """How many rows of cluster a have b as the nearest other; on the diagonal, a as the nearest.

    Off the diagonal, a row counts only if its distance to a is `closeness` times that to b.
    """
    choices = np.zeros((len(distances), len(distances)), np.float64)
    for row in range(len(labels)):
        own, other, nearest = labels[row], -1, np.inf
        if own >= 0:
            for cluster in range(len(distances)):
                if cluster != own and distances[cluster, row] < nearest:
                    other, nearest = cluster, distances[cluster, row]
            choices[own, own] += distances[own, row] <= nearest
            if other >= 0 and distances[own, row] >= closeness * nearest:
                choices[own, other] += 1
    return choices


@inner_kernel()
def _is_close(between: np.ndarray, contacts: np.ndarray, a: int, b: int) -> bool:
    """Whether b has the centre nearest to a's, or a third of a's rows at a boundary."""
    n_nearer = n_contacts = 0.0
    for cluster in range(len(between)):
        if cluster != a:
            n_nearer += between[cluster, a] < between[b, a]
            n_contacts += contacts[a, cluster]
    return n_nearer == 0 or contacts[a, b] >= max(n_contacts / 3, 3.0)


@kernel(no_cpython_wrapper=True)
def _prism(
    half: Half, distances: np.ndarray, between: np.ndarray, a: int, b: int, kept: float
) -> Profile:
    """The rows in front of and behind the boundary that a and b share, whatever their cluster.

    The two clusters' own cells narrow towards that boundary, which would fake a gap.
    """
    n_rows = int(kept * len(half.points))
    margin = np.zeros((3, n_rows), np.float64)
    for other in range(len(between)):
        if other != a and other != b and between[other, a] < np.inf:
            # Slide each row along the chord to the boundary, and see if `other` is nearer there.
            pull = (between[a, b] + between[other, a] - between[other, b]) / (2 * between[a, b])
            for row in range(n_rows):
                limit = (1 - pull) * distances[a, row] + pull * distances[b, row]
                margin[0, row] = min(margin[0, row], distances[other, row] - limit)
    rows = np.zeros(n_rows, np.int64)
    n_inside, twice_chord = 0, 2 * np.sqrt(between[a, b])
    for row in range(n_rows):
        rows[n_inside] = row
        margin[2, n_inside] = (distances[a, row] - distances[b, row]) / twice_chord
        n_inside += margin[0, row] >= 0
    return Profile(half, rows[:n_inside], margin[1][:n_inside], margin[2][:n_inside])


@kernel(no_cpython_wrapper=True)
def _fisher_direction(
    points: np.ndarray, n_rows: int, labels: np.ndarray, centres: np.ndarray, a: int, b: int
) -> np.ndarray:
    """Solve (within-cluster scatter + ridge) x = chord, by a few conjugate-gradient steps.

    This needs no columns x columns matrix, and stopping early is itself a form of shrinkage.
    """
    n_columns = points.shape[1]
    vectors = np.zeros((4, n_columns), np.float64)
    solution, residual, step, image = _FIRST, _FIRST + 1, _FIRST + 2, _FIRST + 3
    rows = np.zeros(n_rows, np.int64)
    n_pair, scatter = 0, 0.0
    for row in range(n_rows):
        if labels[row] == a or labels[row] == b:
            rows[n_pair] = row
            n_pair += 1
            scatter += squared_distance(points, row, centres, labels[row])
    for column in range(n_columns):
        vectors[residual, column] = vectors[step, column] = centres[b, column] - centres[a, column]
    size = start = _dot(vectors, residual, vectors, residual)
    ridge = scatter / max(n_pair, 1) + 1e-12 * start
    for _ in range(_FISHER_STEPS):
        for column in range(n_columns):
            vectors[image, column] = ridge * vectors[step, column]
        offset_a, offset_b = _dot(centres, a, vectors, step), _dot(centres, b, vectors, step)
        sum_a = sum_b = 0.0
        for row in rows[:n_pair]:
            is_a = labels[row] == a
            weight = _dot(points, row, vectors, step) - (offset_a if is_a else offset_b)
            _add(vectors, image, weight, points, row)
            sum_a, sum_b = sum_a + weight * is_a, sum_b + weight * (1 - is_a)
        _add(vectors, image, -sum_a, centres, a)
        _add(vectors, image, -sum_b, centres, b)
        length = size / _dot(vectors, step, vectors, image)
        _add(vectors, solution, length, vectors, step)
        _add(vectors, residual, -length, vectors, image)
        previous, size = size, _dot(vectors, residual, vectors, residual)
        if not size > 1e-3 * start:
            break
        for column in range(n_columns):
            vectors[step, column] *= size / previous
            vectors[step, column] += vectors[residual, column]
    return vectors


@inner_kernel()
def _project(profile: Profile, direction: np.ndarray, centres: np.ndarray, a: int, b: int) -> float:
    """Score the rows from the midpoint of the centres, and return their mean absolute score."""
    middle = (_dot(centres, a, direction, _FIRST) + _dot(centres, b, direction, _FIRST)) / 2
    spread = 0.0
    for i in range(len(profile.rows)):
        profile.score[i] = _dot(profile.half.points, profile.rows[i], direction, _FIRST) - middle
        spread += abs(profile.score[i])
    return spread / max(len(profile.rows), 1)
