"""Distances between rows in the space, and the metric, that a clusterer works in."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import NearestNeighbors

from stabilize.data.dataset import Kind
from stabilize.lazy import lazy

_BLOCK_ENTRIES = 2**22
_VOTERS = 5


def distances_between(left: Any, right: Any, metric: Any, options: dict[str, Any]) -> np.ndarray:
    """Rows of `left` x rows of `right`."""
    if metric == "euclidean" and not sparse.issparse(left):
        # Centred first, or the product loses the digits of data far from the origin.
        centre = right.mean(axis=0, dtype=float)
        left, right = left - centre, right - centre
        squares = (-2 * left) @ right.T
        squares += np.einsum("ij,ij->i", left, left)[:, None]
        squares += np.einsum("ij,ij->i", right, right)
        return np.sqrt(np.maximum(squares, 0, out=squares), out=squares)
    return pairwise_distances(left, right, metric=metric, **options)


def as_distances(block: Any, kind: Kind) -> np.ndarray:
    """A dense block of a precomputed matrix in which smaller means closer."""
    if not sparse.issparse(block):
        return block if kind == "distances" else -block
    entries, dense = block.tocoo(), np.full(block.shape, np.inf)  # not stored: not neighbours
    dense[entries.row, entries.col] = entries.data if kind == "distances" else -entries.data
    return dense


class Space:
    """Training rows and new rows. What is worked out here serves all candidates that share it.

    For a precomputed `kind`, the columns of both matrices are the training rows.
    """

    def __init__(self, train: Any, test: Any, kind: Kind, metric: Any, options: dict[str, Any]):
        self.train, self.test, self.kind = train, test, kind
        self.metric, self.options = metric, options

    def distance_blocks(self) -> Iterable[np.ndarray]:
        """New rows x training rows, in blocks of new rows."""
        fits_in_one = self.test.shape[0] * self.train.shape[0] <= _BLOCK_ENTRIES
        return self._kept_blocks if fits_in_one else self.blocks_to(self.test, slice(None))

    @lazy
    def _kept_blocks(self) -> list[np.ndarray]:
        return list(self.blocks_to(self.test, slice(None)))

    def blocks_to(self, X: Any, columns: np.ndarray | slice) -> Iterator[np.ndarray]:
        """The distances from the rows of `X` to some training rows."""
        targets = self.train[columns]
        step = max(1, _BLOCK_ENTRIES // targets.shape[0])
        for start in range(0, X.shape[0], step):
            block = X[start : start + step]
            if self.kind == "features":
                yield distances_between(block, targets, self.metric, self.options)
            else:
                yield as_distances(block[:, columns], self.kind)

    @lazy
    def neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        """Each new row's nearest training rows, nearest first, and whether each one counts."""
        if self.kind == "features":
            return self._feature_neighbours()
        n_voters = min(_VOTERS, self.train.shape[0])
        nearest, counts = [], []
        for block in self.distance_blocks():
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
        origin, shifted, total = self._shifted
        centres = (centres - origin).astype(shifted.dtype, copy=False)
        lengths = np.einsum("ij,ij->i", centres, centres)[:, None]
        labels = np.empty(shifted.shape[0], np.int32)
        step = max(1, _BLOCK_ENTRIES // len(centres))
        for start in range(0, len(labels), step):
            block = shifted if len(labels) <= step else shifted[start : start + step]
            scores = lengths - 2 * (centres @ block.T)
            labels[start : start + step] = scores.argmin(axis=0)
            total += scores.min(axis=0).sum(dtype=float)
        return labels, max(total, 0.0) / len(labels)

    @lazy
    def _shifted(self) -> tuple[Any, Any, float]:
        """An origin amid the new rows, the rows as seen from it, and their sum of squares."""
        if sparse.issparse(self.test):
            return 0.0, self.test, float(self.test.power(2).sum(dtype=float))
        origin = self.test[:1000].mean(axis=0)
        shifted = self.test - origin
        return origin, shifted, float(np.einsum("ij,ij->i", shifted, shifted).sum(dtype=float))


def complete_rows(X: Any) -> np.ndarray:
    """The positions of the rows without missing or infinite values, which HDBSCAN lets in."""
    return np.flatnonzero(np.isfinite(X @ np.ones(X.shape[1], X.dtype)))
