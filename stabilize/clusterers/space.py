"""Distances between rows in the space, and the metric, that a clusterer works in."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import pairwise_distances, pairwise_distances_argmin_min
from sklearn.neighbors import NearestNeighbors

from stabilize.compiled import kernel
from stabilize.data.dataset import Kind
from stabilize.lazy import lazy
from stabilize.metrics.separation.profile import squared_distance
from stabilize.runs import NOISE

_BLOCK_ENTRIES = 2**22
_VOTERS = 5


def distance_blocks(
    left: Any, right: Any, metric: Any, options: dict[str, Any]
) -> Iterator[np.ndarray]:
    """Rows of `left` x rows of `right`, a few columns at a time."""
    if metric != "euclidean" or sparse.issparse(left):
        for part in _column_blocks(left.shape[0], right.shape[0], _BLOCK_ENTRIES):
            yield pairwise_distances(left, right[part], metric=metric, **options)
        return
    # Centred first, or the product loses the digits of data far from the origin. With the
    # lengths as two more columns, one product gives the squared distances.
    centre = left.mean(axis=0, dtype=float)
    left, right = left - centre, right - centre
    left = np.column_stack([-2 * left, np.einsum("ij,ij->i", left, left), np.ones(len(left))])
    right = np.column_stack([right, np.ones(len(right)), np.einsum("ij,ij->i", right, right)])
    for part in _column_blocks(len(left), len(right), _BLOCK_ENTRIES // 4):
        block = left @ right[part].T
        _square_roots(block.reshape(-1))
        yield block


def _column_blocks(n_rows: int, n_columns: int, n_entries: int) -> list[slice]:
    step = max(1, n_entries // n_rows)
    return [slice(start, start + step) for start in range(0, n_columns, step)]


@kernel()
def _square_roots(squares: np.ndarray) -> None:
    for i in range(len(squares)):
        squares[i] = np.sqrt(max(squares[i], 0.0))  # rounding can leave one just below zero


def as_distances(block: Any, kind: Kind) -> np.ndarray:
    """A dense block of a precomputed matrix in which smaller means closer."""
    if not sparse.issparse(block):
        return block if kind == "distances" else -block
    entries, dense = block.tocoo(), np.full(block.shape, np.inf)  # not stored: not neighbours
    dense[entries.row, entries.col] = entries.data if kind == "distances" else -entries.data
    return dense


class Space:
    """Training rows and new rows. What is worked out here serves all candidates that share it.

    For a precomputed `kind`, the columns of both matrices are the training rows. `look_up` can
    supply the distances from the training rows to the new ones.
    """

    def __init__(
        self,
        train: Any,
        test: Any,
        kind: Kind,
        metric: Any,
        options: dict[str, Any],
        look_up: Callable[[], np.ndarray] | None = None,
    ):
        self._look_up = look_up
        self.train, self.test, self.kind = train, test, kind
        self.metric, self.options = metric, options

    def to_new_rows(self) -> Iterable[np.ndarray]:
        """Training rows x new rows, in blocks of new rows."""
        is_small = self.test.shape[0] * self.train.shape[0] <= _BLOCK_ENTRIES
        return self._kept_blocks if is_small else self.between(slice(None), self.test)

    @lazy
    def _kept_blocks(self) -> list[np.ndarray]:
        return [self._look_up()] if self._look_up else list(self.between(slice(None), self.test))

    def between(self, chosen: np.ndarray | slice, X: Any) -> Iterator[np.ndarray]:
        """Some training rows x the rows of `X`, in blocks of the latter."""
        if self.kind == "features":
            yield from distance_blocks(self.train[chosen], X, self.metric, self.options)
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
        options = dict(self.options)
        search = NearestNeighbors(
            n_neighbors=min(_VOTERS, len(known)),
            # Trees pay off only on many rows or few columns.
            algorithm="brute" if len(known) < 10_000 and self.train.shape[1] > 4 else "auto",
            metric=self.metric,
            p=options.pop("p", 2),
            metric_params=options or None,
        )
        nearest = np.zeros((self.test.shape[0], search.n_neighbors), np.intp)
        counts = np.zeros(nearest.shape, bool)
        nearest[asked] = known[search.fit(self.train[known]).kneighbors(self.test[asked])[1]]
        counts[asked] = True
        return nearest, counts

    def nearest_centre(self, centres: np.ndarray) -> tuple[np.ndarray, float]:
        """Each new row's nearest centre, and the mean squared distance to it."""
        if sparse.issparse(self.test):
            labels, distances = pairwise_distances_argmin_min(self.test, centres)
            return labels, float(np.mean(distances**2))
        labels = np.empty(len(self.test), np.int32)
        total = _nearest_centres(self.test, np.ascontiguousarray(centres, self.test.dtype), labels)
        return labels, total / len(labels)


@kernel()
def _nearest_centres(points: np.ndarray, centres: np.ndarray, labels: np.ndarray) -> float:
    total = 0.0
    for row in range(len(points)):
        nearest, labels[row] = np.inf, NOISE
        for centre in range(len(centres)):
            distance = squared_distance(points, row, centres, centre)
            if distance < nearest:
                nearest, labels[row] = distance, centre
        total += nearest
    return total


def complete_rows(X: Any) -> np.ndarray:
    """The positions of the rows without missing or infinite values, which HDBSCAN lets in."""
    return np.flatnonzero(np.isfinite(X @ np.ones(X.shape[1], X.dtype)))
