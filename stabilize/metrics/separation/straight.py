"""Look for a gap between two clusters along the line that tells them apart best."""

from typing import Any, NamedTuple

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
    to_train = _measure(centres, sizes, train)
    to_test = _measure(centres, sizes, held_out.points)
    between = _measure(centres, sizes, centres).distances
    choices = second_choices(to_train.distances, labels, 0.0)
    contacts = second_choices(to_train.distances, labels, _AT_THE_BOUNDARY)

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


class _ToCentres(NamedTuple):
    """Squared distances, infinite to a cluster without rows, and each point's nearest centre."""

    distances: np.ndarray  # clusters x points
    nearest: np.ndarray


@kernel(no_cpython_wrapper=True)
def _measure(centres: np.ndarray, sizes: np.ndarray, points: np.ndarray) -> _ToCentres:
    distances = np.zeros((len(centres), len(points)), np.float64)
    nearest = np.zeros(len(points), np.int64)
    for row in range(len(points)):
        least = np.inf
        for cluster in range(len(centres)):
            distance = squared_distance(points, row, centres, cluster) if sizes[cluster] else np.inf
            distances[cluster, row] = distance
            nearest[row] = cluster if distance < least else nearest[row]
            least = min(least, distance)
    return _ToCentres(distances, nearest)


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
    half: Half, to_centres: _ToCentres, between: np.ndarray, a: int, b: int, kept: float
) -> Profile:
    """The rows in front of and behind the boundary that a and b share, whatever their cluster.

    The two clusters' own cells narrow towards that boundary, which would fake a gap.
    """
    distances, n_rows = to_centres.distances, int(kept * len(half.points))
    # Slid along the chord to the boundary, a row is nearer to cluster c than to a and b if its
    # distance to c is below this mixture of its distances to those two.
    share_of_b = np.zeros((1, len(between)), np.float64)[0]
    for c in range(len(between)):
        if between[c, a] < np.inf:
            share_of_b[c] = (between[a, b] + between[c, a] - between[c, b]) / (2 * between[a, b])
    rows, n_inside = np.zeros(n_rows, np.int64), 0
    for row in range(n_rows):  # most rows are already ruled out by their own centre
        rows[n_inside] = row
        n_inside += _stays(distances, row, to_centres.nearest[row], a, b, share_of_b)
    for c in range(len(between)):
        n_before, n_inside = n_inside, 0
        for i in range(n_before):
            rows[n_inside] = rows[i]
            n_inside += _stays(distances, rows[i], c, a, b, share_of_b)
    scores, twice_chord = np.zeros((2, n_inside), np.float64), 2 * np.sqrt(between[a, b])
    for i in range(n_inside):
        scores[1, i] = (distances[a, rows[i]] - distances[b, rows[i]]) / twice_chord
    return Profile(half, rows[:n_inside], scores[0], scores[1])


@inner_kernel()
def _stays(distances: np.ndarray, row: int, c: int, a: int, b: int, share_of_b: np.ndarray) -> bool:
    limit = (1 - share_of_b[c]) * distances[a, row] + share_of_b[c] * distances[b, row]
    return (c == a) | (c == b) | (distances[c, row] >= limit)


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
