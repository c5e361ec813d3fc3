"""Dense Euclidean coordinates for any space, for the separation test and the map."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import decomposition, feature_selection, impute, preprocessing
from sklearn.utils.extmath import randomized_svd

from stabilize.clusterers.candidate import Candidate
from stabilize.clusterers.preparation import Prepared
from stabilize.clusterers.space import distance_blocks
from stabilize.data.dataset import as_numbers
from stabilize.data.row_scaling import RowScaler, unit_rows
from stabilize.metrics.separation.lattice import column_blur, distance_blur

_LANDMARKS = 200
_COMPONENTS = 30
_MOST_COLUMNS_TO_DENSIFY = 500
# These steps can hide a lattice by turning it, and take values between its points.
_SMOOTH_STEPS = (
    preprocessing.StandardScaler,
    preprocessing.MinMaxScaler,
    preprocessing.MaxAbsScaler,
    preprocessing.RobustScaler,
    preprocessing.Normalizer,
    decomposition.PCA,
    decomposition.IncrementalPCA,
    decomposition.TruncatedSVD,
    decomposition.FactorAnalysis,
    decomposition.FastICA,
    feature_selection.VarianceThreshold,
    impute.SimpleImputer,
    RowScaler,
)


def smooth_coordinates(
    candidate: Candidate, data: Prepared, rows: np.ndarray, n_fitted: int, rng: np.random.Generator
) -> np.ndarray:
    """Coordinates of `rows`, with any lattice blurred. The first `n_fitted` are rows of `data`."""
    if candidate.space != "features":
        landmarks = rows[: min(n_fitted, _LANDMARKS)]
        return _blurred_scaling(data.values.matrix[np.ix_(rows, landmarks)], rng)
    first_smooth = len(data.steps)
    while (
        candidate.kind == "features"
        and first_smooth
        and isinstance(data.steps[first_smooth - 1], _SMOOTH_STEPS)
    ):
        first_smooth -= 1
    X = as_numbers(data.apply(_blurred(data.new_rows(rows, first_smooth), rng), first_smooth))
    if callable(candidate.metric):
        landmarks = X[: min(n_fitted, _LANDMARKS)]
        blocks = distance_blocks(X, landmarks, candidate.metric, candidate.metric_options)
        return classical_scaling(np.hstack(list(blocks)))
    return feature_coordinates(X, candidate.metric, n_fitted)


def _blurred(X: Any, rng: np.random.Generator) -> Any:
    numbers = as_numbers(X)
    if sparse.issparse(numbers) and numbers.shape[1] <= _MOST_COLUMNS_TO_DENSIFY:
        numbers = numbers.toarray()
    if not isinstance(numbers, np.ndarray) or not (blur := column_blur(numbers)).any():
        return X
    blurred = numbers + blur.astype(np.float32) * rng.standard_normal(numbers.shape, np.float32)
    return pd.DataFrame(blurred, columns=X.columns) if hasattr(X, "columns") else blurred


def _blurred_scaling(to_landmarks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    points = classical_scaling(to_landmarks)
    blur = distance_blur(to_landmarks[: to_landmarks.shape[1]])
    return points + blur * rng.standard_normal(points.shape) if blur else points


def feature_coordinates(X: Any, metric: Any, n_fitted: int) -> np.ndarray:
    """Dense float64 in which Euclidean distance orders near rows much as the metric does."""
    if sparse.issparse(X) and X.shape[1] <= _MOST_COLUMNS_TO_DENSIFY:
        X = X.toarray()
    if metric in ("cosine", "correlation"):
        X = unit_rows(X, centre=metric == "correlation" and not sparse.issparse(X))
    if sparse.issparse(X):
        X = X @ randomized_svd(X[:n_fitted], _COMPONENTS, n_iter=2, random_state=0)[2].T
    return np.array(X, float, order="C")


def classical_scaling(to_landmarks: np.ndarray) -> np.ndarray:
    """Place rows by their distances to the first few of them (landmark MDS).

    For Euclidean distances these are principal components, up to `_COMPONENTS` of them.
    """
    squares = np.square(to_landmarks, dtype=float)
    among = squares[: squares.shape[1]]
    means = among.mean(axis=0)
    values, vectors = np.linalg.eigh((means + means[:, None] - among - means.mean()) / 2)
    # Axes smaller than the negative ones only express that the distances are not Euclidean.
    kept = np.flatnonzero(values > max(-values[0], 1e-9 * values[-1], 0))[::-1][:_COMPONENTS]
    if not len(kept):
        return np.zeros((len(squares), 1))
    return np.ascontiguousarray((means - squares) @ (vectors[:, kept] / np.sqrt(values[kept])) / 2)


def principal_plane(points: np.ndarray) -> np.ndarray:
    """The first two principal components; the second is zero for points on a line."""
    centred = points - points.mean(axis=0)
    if centred.shape[1] <= 200:
        axes = np.linalg.eigh(centred.T @ centred)[1][:, :-3:-1]
    else:
        axes = randomized_svd(centred, 2, random_state=0)[2].T
    plane = np.zeros((len(points), 2))
    plane[:, : axes.shape[1]] = centred @ axes
    return plane
