"""An axis between clusters of any shape: how much nearer a row lies to one than to the other."""

import numpy as np

from stabilize.compiled import kernel
from stabilize.metrics.separation.profile import Half, Profile
from stabilize.metrics.separation.valley import MOST_ROWS, Tally, look_for_valley

# Bands of equal width around a curved boundary differ in area, so only a deep gap counts.
_DEPTH = 1 / 3
_MOST_ROWS_IN_ALL = 5000
_FEWEST_OF_EACH = 20
_VALUES_IN_A_BLOCK = 200_000


def curved_gaps(
    train: Half, test: Half, pairs: np.ndarray, n_clusters: int, tally: Tally, share: float = 1.0
) -> None:
    """Fill in the `tally` of each pair of two different labels, from at most a `share` of rows."""
    sizes = np.bincount(train.labels + 1, minlength=n_clusters + 1)[1:]
    smallest = sizes[sizes > 0].min(initial=len(train.points))
    kept = min(share, MOST_ROWS / smallest, _MOST_ROWS_IN_ALL / len(train.points))
    picked = first_rows(train.labels, int(kept * len(train.points)))
    groups = train.groups[picked[: len(train.groups)]]
    train = Half(train.points[picked], train.labels[picked], groups, train.within_groups)
    points = np.vstack([train.points, test.points[: int(kept * len(test.points))]])
    distances = distances_to_clusters(points, train.labels, n_clusters)
    to_train, to_test = np.split(distances, [len(train.points)], axis=1)
    for pair, (a, b) in enumerate(pairs):
        if a != b:
            near, far = _profile(train, to_train, a, b), _profile(test, to_test, a, b)
            _look_for_deep_valley(near, far, a, b, kept, tally, pair)


@kernel()
def _look_for_deep_valley(
    train: Profile, test: Profile, a: int, b: int, kept: float, tally: Tally, pair: int
) -> None:
    look_for_valley(train, test, a, b, _DEPTH, kept, tally, pair)


def first_rows(labels: np.ndarray, n_rows: int) -> np.ndarray:
    """A mask of the first `n_rows`, and of a few more for rare clusters."""
    picked = np.arange(len(labels)) < n_rows
    for cluster in np.unique(labels[n_rows:]):
        picked[np.flatnonzero(labels == cluster)[:_FEWEST_OF_EACH]] = True
    return picked


def distances_to_clusters(points: np.ndarray, labels: np.ndarray, n_clusters: int) -> np.ndarray:
    """Clusters x points: the distance to the nearest other point among the first, labelled ones."""
    distances = np.full((n_clusters, len(points)), np.inf)
    unit = np.abs(points).max(initial=0) or 1.0
    for cluster in np.unique(labels[labels >= 0]):
        members = np.flatnonzero(labels == cluster)[:MOST_ROWS]
        distances[cluster] = unit * _to_nearest((points - points[members[0]]) / unit, members)
    return distances


def _to_nearest(points: np.ndarray, members: np.ndarray) -> np.ndarray:
    """For members near the origin, where float32 has digits enough."""
    # With the lengths as one more column, a product gives what the squared distances differ by.
    norms = np.einsum("ij,ij->i", points, points)
    own = np.hstack([-2 * points[members], norms[members, None]], dtype=np.float32)
    extended = np.vstack([points.T, np.ones(len(points))], dtype=np.float32)
    nearest, step = np.empty(len(points), np.float32), _VALUES_IN_A_BLOCK // len(members)
    for start in range(0, len(points), step):
        block = own @ extended[:, start : start + step]
        if len(members) > 1 and start <= members[-1]:
            itself = np.arange(*members.searchsorted([start, start + step]))
            block[itself, members[itself] - start] = np.inf
        block.min(axis=0, out=nearest[start : start + step])
    return np.sqrt(np.maximum(nearest + norms, 0))


def _profile(half: Half, distances: np.ndarray, a: int, b: int) -> Profile:
    """The rows to which no third cluster is nearer than the boundary of a and b."""
    third = np.delete(distances, [a, b], axis=0).min(axis=0, initial=np.inf)
    rows = np.flatnonzero(third >= (distances[a] + distances[b]) / 2).astype(np.int64)
    score = distances[a, rows] - distances[b, rows]
    return Profile(half, rows, score, score.copy())
