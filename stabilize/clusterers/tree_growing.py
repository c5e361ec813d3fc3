"""The whole tree of a hierarchical clusterer, on all of the data or on a resample of it."""

from dataclasses import replace

import fastcluster
import numpy as np
from scipy.spatial.distance import squareform
from sklearn import preprocessing
from sklearn.impute import SimpleImputer

from stabilize.clusterers.candidate import Candidate
from stabilize.clusterers.families import for_draw
from stabilize.clusterers.fitting import Fitter, seeded_globally
from stabilize.clusterers.hierarchical import build_tree
from stabilize.clusterers.parameters import Estimator, final_step
from stabilize.clusterers.preparation import Prepared, own_copy
from stabilize.clusterers.weighted_distances import WEIGHTED_METRICS, WeightedDistances
from stabilize.data.dataset import Dataset, is_sparse
from stabilize.data.transforms import TopVariance
from stabilize.draws import Draw

_SCIPY_NAMES = {"l2": "euclidean", "l1": "cityblock", "manhattan": "cityblock"}
# Fitted to a resample of the columns, these give that resample of what they gave before.
_BY_COLUMN = (
    preprocessing.StandardScaler,
    preprocessing.MinMaxScaler,
    preprocessing.MaxAbsScaler,
    preprocessing.RobustScaler,
    SimpleImputer,
)


class UndefinedDistanceError(ValueError):
    """Two rows, given by their positions, have no distance."""

    def __init__(self, rows: tuple[int, int]) -> None:
        super().__init__("two rows have no distance, as one is constant or they share few columns")
        self.rows = rows


class TreeGrower:
    """Its trees are SciPy's linkage matrices, whose leaves are the given rows in that order."""

    def __init__(self, candidate: Candidate, dataset: Dataset, seed: int, accelerate: bool) -> None:
        self.candidate, self.fitter = candidate, Fitter(dataset)
        tree = final_step(candidate.clusterer)
        self.linkage, self.metric = tree.linkage, _SCIPY_NAMES.get(tree.metric, tree.metric)
        self.accelerate = accelerate
        self.is_plain = (
            tree is candidate.clusterer
            and tree.connectivity is None
            and self.metric in (*WEIGHTED_METRICS, "precomputed")
        )
        self.seed = seed
        # What serves every resample, where the transforms allow it.
        self.weighted: WeightedDistances | None = None
        self.square: np.ndarray | None = None

    def share_among_columns(self) -> None:
        """Prepare for `on_columns`."""
        if self.accelerate and all(type(step) in _BY_COLUMN for step in self.candidate.steps):
            distances = self._distances(Draw(seed=self.seed))
            if distances and len(distances.columns) == self.fitter.dataset.n_columns:
                self.weighted = distances

    def share_among_rows(self) -> None:
        """Prepare for `on_rows`."""
        dataset = self.fitter.dataset
        if not self.accelerate or self.candidate.steps or not self.is_plain:
            return
        if self.metric == "precomputed":
            self.square = np.asarray(dataset.matrix)
        elif distances := self._distances(Draw()):
            self.square = squareform(_condensed(distances, None, np.arange(dataset.n_rows)))

    def n_missing(self) -> int:
        """The values that are still missing when distances are computed."""
        distances = self.weighted or self._distances(Draw(seed=self.seed))
        known = distances.known if distances else None
        return 0 if known is None else int((known == 0).sum())

    def on_rows(self, rows: np.ndarray, seed: int) -> np.ndarray:
        if self.square is None:
            return self._refitted(Draw(rows, seed=seed))
        return build_tree(self.square, rows, self.linkage, self.metric, self.square)

    def on_columns(self, columns: np.ndarray, rows: np.ndarray, seed: int) -> np.ndarray:
        if self.weighted is None:
            return self._refitted(Draw(rows, columns, seed=seed))
        weights = np.bincount(columns, minlength=len(self.weighted.columns))
        return self._linked(_condensed(self.weighted, weights, rows))

    def _prepare(self, draw: Draw) -> Prepared:
        """AU compares resamples of several sizes, so a choice of columns must grow with them."""
        steps = list(self.candidate.steps)
        for i, step in enumerate(steps):
            if isinstance(step, TopVariance) and draw.columns is not None:
                scaled = round(step.n_columns * len(draw.columns) / self.fitter.dataset.n_columns)
                needed = [getattr(later, "n_components", None) or 1 for later in steps[i:]]
                steps[i] = TopVariance(max(scaled, *needed))
        return self.fitter.prepare(replace(self.candidate, steps=steps), draw)

    def _linked(self, distances: np.ndarray) -> np.ndarray:
        return fastcluster.linkage(distances, self.linkage, preserve_input=False)

    def _distances(self, draw: Draw) -> WeightedDistances | None:
        """None if only the estimator can take the data, or refuse them."""
        if not self.is_plain or self.metric == "precomputed":
            return None
        with seeded_globally(self.candidate, draw.seed):
            X = self._prepare(draw).matrix
        if X is None or is_sparse(X) or np.isinf(X).any():
            return None
        if np.isnan(X).any():
            return WeightedDistances(X, self.metric) if self.metric == "correlation" else None
        return WeightedDistances(X, self.metric) if self.accelerate else None

    def _refitted(self, draw: Draw) -> np.ndarray:
        if distances := self._distances(draw):
            return self._linked(_condensed(distances, None, np.arange(distances.columns.shape[1])))
        model = for_draw(self.candidate.clusterer, draw, self.fitter.dataset.n_rows, scale=False)
        whole = {"n_clusters": 1, "distance_threshold": None, "compute_full_tree": True}
        final_step(model).set_params(**whole, compute_distances=True)
        with seeded_globally(self.candidate, draw.seed):
            model.fit(own_copy(self._prepare(draw).X))
        return _as_linkage(final_step(model))


def _condensed(
    distances: WeightedDistances, weights: np.ndarray | None, rows: np.ndarray
) -> np.ndarray:
    weights = np.ones(len(distances.columns), np.intp) if weights is None else weights
    found = distances.condensed(weights, rows)
    if np.isnan(found.sum()):
        is_undefined = np.isnan(squareform(found, checks=False))
        worst = is_undefined.sum(axis=1).argmax()
        raise UndefinedDistanceError((rows[worst], rows[is_undefined[worst].argmax()]))
    return found


def _as_linkage(tree: Estimator) -> np.ndarray:
    sizes = [1] * tree.n_leaves_
    for left, right in tree.children_:
        sizes.append(sizes[left] + sizes[right])
    return np.column_stack([tree.children_, tree.distances_, sizes[tree.n_leaves_ :]]).astype(float)
