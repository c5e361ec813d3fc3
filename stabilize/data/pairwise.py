"""Check that a matrix holds what a precomputed estimator expects."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.spatial.distance import pdist, squareform

from stabilize.data.dataset import Dataset, Kind, Values, unusable_values
from stabilize.errors import InputError

# Relative to the largest entry: what saving with a few digits or in float32 can do.
_ROUNDING = 1e-5


def as_square(dataset: Dataset, kind: Kind) -> Dataset:
    """The same data, marked as distances or similarities between its rows."""
    matrix = dataset.values.matrix
    if dataset.n_rows != dataset.n_columns:
        raise InputError(
            f"The estimator expects precomputed {kind}, which form a square matrix, but X has "
            f"shape {(dataset.n_rows, dataset.n_columns)}."
        )
    if problem := unusable_values(dataset):
        raise InputError(f"X must hold {kind} between all rows. {problem}")
    if not sparse.issparse(matrix):
        if kind == "distances":
            matrix = _checked_distances(matrix)
        elif looks_like_distances(matrix):
            raise InputError(
                "The estimator expects similarities (large for close rows), but X holds "
                "distances. Convert them, for example with exp(-X**2 / (2 * X.std()**2))."
            )
    return replace(dataset, values=Values(matrix, matrix, kind), columns=None)


def _checked_distances(matrix: np.ndarray) -> np.ndarray:
    tolerance = _ROUNDING * max(matrix.max(), -matrix.min())
    diagonal = np.abs(matrix.diagonal()).max()
    if diagonal > tolerance or matrix.min() < -tolerance:
        fault = "its diagonal is not zero" if diagonal > tolerance else "it has negative entries"
        raise InputError(
            f"X should hold distances, but {fault}. If it holds similarities or correlations, "
            "convert them, for example with 1 - X."
        )
    asymmetry = max(
        np.abs(matrix[start : start + 256] - matrix[:, start : start + 256].T).max()
        for start in range(0, len(matrix), 256)
    )
    if asymmetry > tolerance:
        raise InputError(
            f"X should hold distances, but it is not symmetric: X[i, j] and X[j, i] differ by up "
            f"to {asymmetry:.3g}."
        )
    if asymmetry or diagonal or matrix.min() < 0:
        matrix = np.maximum((matrix + matrix.T) / 2, 0)
        np.fill_diagonal(matrix, 0)
    return matrix


def looks_like_distances(matrix: np.ndarray) -> bool:
    """Whether a matrix is square with a zero diagonal, and small where two rows are alike."""
    if matrix.shape[0] != matrix.shape[1]:
        return False
    step = max(1, len(matrix) // 200)
    sample = matrix[::step, ::step]
    tolerance = _ROUNDING * np.abs(sample).max()
    if not np.abs(sample.diagonal()).max() <= tolerance or sample.min() < -tolerance:
        return False
    if not np.allclose(sample, sample.T, rtol=0, atol=tolerance):
        return False
    entries = squareform(sample, checks=False)
    # Leave out the two zeros, which alone would make rows with a large entry look unalike.
    unlikeness = pdist(sample, "sqeuclidean") - 2 * entries**2
    return float((entries - entries.mean()) @ (unlikeness - unlikeness.mean())) > 0
