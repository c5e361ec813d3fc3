"""Quicker ways to the same labels, for the estimators that analyses spend most time in."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import squareform

from stabilize.clusterers import hierarchical, kmeans, leiden, neighbour_graph
from stabilize.clusterers.memo import Memo

_MOST_ROWS_FOR_SHARED_DISTANCES = 5000


class Fit(NamedTuple):
    """A clustering: coded labels, with the fitted estimator or, from a fast path, its centres."""

    labels: np.ndarray
    model: Any = None
    centres: np.ndarray | None = None


@dataclass(frozen=True)
class FastPath:
    """Stands in for one estimator class on a dense matrix."""

    name = ""
    releases_gil = True

    def spec(self, estimator: Any, n_rows: int) -> Any:
        """The settings in the path's own terms; None unless it supports all of them."""
        raise NotImplementedError

    def share(self, X: np.ndarray, specs: Sequence[Any], memo: Memo) -> Any:
        """Compute, once on all rows, what every draw can use. The references filled `memo`."""

    def distances(self, shared: Any, metric: Any) -> np.ndarray | None:
        """The distances between all rows, if they are among what is shared."""

    def fit(
        self, X: np.ndarray, rows: np.ndarray | None, specs: Sequence[Any], seed: int, shared: Any
    ) -> list[Fit]:
        """Fit `X[rows]` once for each spec. `shared` is from `share`, or None."""
        raise NotImplementedError


class KMeansPath(FastPath):
    name = "k-means"

    def spec(self, estimator: Any, n_rows: int) -> Any:
        return kmeans.kmeans_spec(estimator)

    def fit(
        self, X: np.ndarray, rows: np.ndarray | None, specs: Sequence[Any], seed: int, shared: Any
    ) -> list[Fit]:
        fits = []
        for labels, centres, _ in kmeans.fit_kmeans(X, specs, seed, rows):
            if np.count_nonzero(np.bincount(labels)) < len(centres):  # too few distinct rows
                used, labels = np.unique(labels, return_inverse=True)
                centres = centres[used]
            fits.append(Fit(labels, None, centres))
        return fits


class TreePath(FastPath):
    name = "hierarchical"

    def spec(self, estimator: Any, n_rows: int) -> Any:
        spec = hierarchical.tree_spec(estimator)
        # scikit-learn's single linkage needs no distance matrix, which matters on many rows.
        if spec and spec.linkage == "single" and n_rows > _MOST_ROWS_FOR_SHARED_DISTANCES:
            return None
        return spec

    def share(self, X: np.ndarray, specs: Sequence[Any], memo: Memo) -> Any:
        metrics = {spec.metric for spec in specs} - {"precomputed"}
        if len(X) > _MOST_ROWS_FOR_SHARED_DISTANCES:
            return None
        return {m: squareform(hierarchical.condensed_distances(X, m)) for m in sorted(metrics)}

    def distances(self, shared: Any, metric: Any) -> np.ndarray | None:
        return (shared or {}).get(metric)

    def fit(
        self, X: np.ndarray, rows: np.ndarray | None, specs: Sequence[Any], seed: int, shared: Any
    ) -> list[Fit]:
        return [Fit(labels) for labels in hierarchical.cut_trees(X, rows, specs, shared or {})]


class LeidenPath(FastPath):
    name = "Leiden"
    releases_gil = False

    def spec(self, estimator: Any, n_rows: int) -> Any:
        return estimator if type(estimator) is leiden.Leiden else None

    def share(self, X: np.ndarray, specs: Sequence[Any], memo: Memo) -> Any:
        most = max(spec.n_neighbors for spec in specs)
        metrics = sorted({spec.metric for spec in specs})
        return {metric: leiden.long_lists(X, most, metric, memo) for metric in metrics}

    def fit(
        self, X: np.ndarray, rows: np.ndarray | None, specs: Sequence[Any], seed: int, shared: Any
    ) -> list[Fit]:
        rows = np.arange(len(X)) if rows is None else rows
        has_lists = shared is not None and np.bincount(rows).max() == 1
        graphs, fits = {}, []
        for spec in specs:
            key = n_neighbors, metric = spec.n_neighbors, spec.metric
            if key not in graphs:
                if has_lists:
                    found = neighbour_graph.restrict_neighbours(shared[metric], X, rows, *key)
                else:
                    part = X[np.ix_(rows, rows)] if metric == "precomputed" else X[rows]
                    found = neighbour_graph.find_neighbours(part, n_neighbors, metric)
                graphs[key] = leiden.build_graph(found)
            fits.append(
                Fit(leiden.partition(graphs[key], spec.resolution, spec.n_iterations, seed))
            )
        return fits


FAST_PATHS: tuple[FastPath, ...] = (KMeansPath(), TreePath(), LeidenPath())
