"""Distances between rows in the space, and the metric, that a clusterer works in."""

from collections.abc import Iterable, Iterator

import numpy as np
from sklearn.metrics import pairwise_distances, pairwise_distances_argmin_min
from sklearn.neighbors import NearestNeighbors

from stabilize.clusterers.neighbour_graph import (
    FAST_METRICS,
    MOST_ROWS_FOR_EXACT_SEARCH,
    nearest_to_new_rows,
)
from stabilize.clusterers.parameters import Distance
from stabilize.clusterers.preparation import Prepared, submatrix
from stabilize.compiled import REORDER_SUMS, kernel
from stabilize.data.dataset import Dataset, Kind, Matrix, Table, as_numbers, is_sparse
from stabilize.lazy import lazy
from stabilize.runs import NOISE

_BLOCK_ENTRIES = 2**22
_VOTERS = 5


def distance_blocks(left: Matrix, right: Matrix, distance: Distance) -> Iterator[np.ndarray]:
    """Rows of `left` x rows of `right`, a few columns at a time."""
    if distance.metric != "euclidean" or is_sparse(left):
        for part in _column_blocks(left.shape[0], right.shape[0], _BLOCK_ENTRIES):
            yield pairwise_distances(left, right[part], metric=distance.metric, **distance.options)
        return
    # Centred first, or the product loses the digits of data far from the origin. With the
    # lengths as two more columns, one product gives the squared distances.
    centre = left.mean(axis=0, dtype=float)
    left, right = left - centre, right - centre
    left = np.column_stack([-2 * left, np.einsum("ij,ij->i", left, left), np.ones(len(left))])
    right = np.column_stack([right, np.ones(len(right)), np.einsum("ij,ij->i", right, right)])
    for part in _column_blocks(len(left), len(right), _BLOCK_ENTRIES // 4):
        block = left @ right[part].T
        yield np.sqrt(block.clip(0, out=block), out=block)  # rounding can leave one below zero


def _column_blocks(n_rows: int, n_columns: int, n_entries: int) -> list[slice]:
    step = max(1, n_entries // n_rows)
    return [slice(start, start + step) for start in range(0, n_columns, step)]


def as_distances(block: Matrix, kind: Kind) -> np.ndarray:
    """A dense block of a precomputed matrix in which smaller means closer."""
    if not is_sparse(block):
        return block if kind == "distances" else -block
    entries, dense = block.tocoo(), np.full(block.shape, np.inf)  # not stored: not neighbours
    dense[entries.row, entries.col] = entries.data if kind == "distances" else -entries.data
    return dense


class Space:
    """Fitted rows and new rows, as all candidates with one preparation and metric see them.

    The new rows are `test_rows` of `source`, which need not be the data set that was fitted. For
    a precomputed `kind`, the columns of `train` and `test` are the fitted rows. `known` may hold
    the distances between all rows, where there is one data set.
    """

    def __init__(
        self,
        fitted: Prepared,
        distance: Distance,
        source: Dataset,
        test_rows: np.ndarray,
        known: np.ndarray | None = None,
    ) -> None:
        self.fitted, self.distance, self.source, self.test_rows = (
            fitted,
            distance,
            source,
            test_rows,
        )
        self.kind: Kind = "features" if fitted.steps else source.kind
        self._known = known

    @property
    def train_rows(self) -> np.ndarray:
        rows = self.fitted.draw.rows
        return np.arange(self.fitted.dataset.n_rows) if rows is None else rows

    @property
    def train(self) -> Matrix:
        return self.fitted.matrix

    @lazy
    def test_input(self) -> Table:
        """The new rows through the fitted transforms, as the clusterer takes them."""
        return self.fitted.new_rows(self.source, self.test_rows)

    @lazy
    def test(self) -> Matrix:
        """The same as floats. Like `train`, None for text, which only `predict` can use."""
        return as_numbers(self.test_input)

    def to_new_rows(self) -> Iterable[np.ndarray]:
        """Training rows x new rows, in blocks of new rows."""
        is_small = self.test.shape[0] * self.train.shape[0] <= _BLOCK_ENTRIES
        return self._kept_blocks if is_small else self.between(slice(None), self.test)

    @lazy
    def _kept_blocks(self) -> list[np.ndarray]:
        if self._known is None:
            return list(self.between(slice(None), self.test))
        return [submatrix(self._known, self.train_rows, self.test_rows)]

    def between(self, chosen: np.ndarray | slice, X: Matrix) -> Iterator[np.ndarray]:
        """Some training rows x the rows of `X`, in blocks of the latter."""
        if self.kind == "features":
            yield from distance_blocks(self.train[chosen], X, self.distance)
            return
        for part in _column_blocks(X.shape[1], X.shape[0], _BLOCK_ENTRIES):
            yield np.ascontiguousarray(as_distances(X[part][:, chosen], self.kind).T)

    @lazy
    def neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        """Each new row's nearest training rows, nearest first, and whether each one counts."""
        if self.kind == "features":
            return self._feature_neighbours()
        n_voters = min(_VOTERS, self.train.shape[0])
        nearest, counts = [], []
        for block in map(np.transpose, self.to_new_rows()):
            found = np.argpartition(block, n_voters - 1, axis=1)[:, :n_voters]
            distances = np.take_along_axis(block, found, axis=1)
            nearest.append(np.take_along_axis(found, distances.argsort(axis=1), axis=1))
            counts.append(np.isfinite(np.sort(distances, axis=1)))
        return np.vstack(nearest), np.vstack(counts)

    def _feature_neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        known, asked = complete_rows(self.train), complete_rows(self.test)
        nearest = np.zeros((self.test.shape[0], min(_VOTERS, len(known))), np.intp)
        counts = np.zeros(nearest.shape, bool)
        found = _nearest_rows(self.train[known], self.test[asked], nearest.shape[1], self.distance)
        nearest[asked], counts[asked] = known[found], True
        return nearest, counts

    def nearest_centre(self, centres: np.ndarray) -> tuple[np.ndarray, float]:
        """Each new row's nearest centre, and the mean squared distance to it."""
        if is_sparse(self.test):
            labels, distances = pairwise_distances_argmin_min(self.test, centres)
            return labels, float(np.mean(distances**2))
        labels = np.empty(len(self.test), np.int32)
        total = _nearest_centres(self.test, np.ascontiguousarray(centres, self.test.dtype), labels)
        return labels, total / len(labels)


def _nearest_rows(X: Matrix, new: Matrix, count: int, distance: Distance) -> np.ndarray:
    has_few_columns = X.shape[1] <= 4  # trees pay off only then, or on many rows
    n_rows = min(X.shape[0], new.shape[0])
    # On wide tables, scikit-learn's matrix products keep up with our exact search.
    is_large = n_rows > MOST_ROWS_FOR_EXACT_SEARCH or (n_rows > 1000 and X.shape[1] <= 100)
    if is_large and distance.metric in FAST_METRICS and not (has_few_columns or is_sparse(X)):
        return nearest_to_new_rows(X, new, count, str(distance.metric))
    options = dict(distance.options)
    search = NearestNeighbors(
        n_neighbors=count,
        algorithm="auto" if has_few_columns or X.shape[0] >= 10_000 else "brute",
        metric=distance.metric,
        p=options.pop("p", 2),
        metric_params=options or None,
    )
    return search.fit(X).kneighbors(new, return_distance=False)


@kernel(_nrt=False, fastmath=REORDER_SUMS)
def _nearest_centres(points: np.ndarray, centres: np.ndarray, labels: np.ndarray) -> float:
    total = 0.0
    for row in range(len(points)):
        nearest, labels[row] = np.inf, NOISE
        for centre in range(len(centres)):
            distance = 0.0
            for column in range(points.shape[1]):
                distance += (points[row, column] - centres[centre, column]) ** 2
            if distance < nearest:
                nearest, labels[row] = distance, centre
        total += nearest
    return total


def complete_rows(X: Matrix) -> np.ndarray:
    """The positions of the rows without missing or infinite values, which HDBSCAN lets in."""
    return np.flatnonzero(np.isfinite(X @ np.ones(X.shape[1], X.dtype)))
