"""Distances between rows when each column counts as often as it was drawn.

A resample of the columns is a set of weights, so its distances come from matrix products.
"""

import numpy as np
from scipy.spatial.distance import pdist

from stabilize.compiled import kernel, read_only

WEIGHTED_METRICS = ("euclidean", "cosine", "correlation", "cityblock")
# Relative to a row's sum of squares, a spread below this is rounding: the row is constant.
_ROUNDING = 1e-12
# Over fewer shared columns, every correlation is 1 or -1.
_FEWEST_SHARED = 3
# Rows whose products with all later ones are made at once, and used while still in the cache.
_PANEL, _MOST_ROWS_AT_ONCE = 96, 400


class WeightedDistances:
    """Under correlation, each pair uses the columns that both of its rows have."""

    def __init__(self, X: np.ndarray, metric: str) -> None:
        self.metric = metric
        X, known = np.asarray(X, float), ~np.isnan(X)
        # Centring changes no distance, and keeps the digits of data far from the origin.
        if metric == "euclidean":
            X = X - X.mean(axis=0)
        elif metric == "correlation":
            X = X - (np.nansum(X, axis=1) / np.maximum(known.sum(axis=1), 1))[:, None]
        self.columns = np.ascontiguousarray(np.where(known, X, 0.0).T)
        self.known = None if known.all() else np.ascontiguousarray(known.T, float)

    def condensed(self, weights: np.ndarray, order: np.ndarray) -> np.ndarray:
        """SciPy's condensed distances between all rows, in this `order`; NaN where not defined."""
        if self.metric == "cityblock":
            drawn = np.flatnonzero(weights)
            return pdist((self.columns[drawn] * weights[drawn, None]).T[order], self.metric)
        values, sums = _weighted(read_only(self.columns), weights, order)
        if self.known is not None:
            known, _ = _weighted(read_only(self.known), weights, order)
            squares = values**2 / np.sqrt(weights[weights > 0, None])
        offsets = sums * ((self.metric == "correlation") / np.sqrt(weights.sum()))
        n_rows = len(order)
        height = n_rows if n_rows <= _MOST_ROWS_AT_ONCE else _PANEL
        distances, lengths = np.empty(n_rows * (n_rows - 1) // 2), np.empty(n_rows)
        # Backwards, so that the lengths come from the products, and equal rows cancel exactly.
        for first in reversed(range(0, n_rows, height)):
            panel = slice(first, first + height)
            products = _products(values, values, panel)
            lengths[panel] = products.diagonal()
            out = distances[first * (2 * n_rows - first - 1) // 2 :]
            if self.known is not None:
                own = _products(values, known, panel), _products(squares, known, panel)
                if height == n_rows:
                    other = own[0].T.copy(), own[1].T.copy()
                else:
                    other = _products(known, values, panel), _products(known, squares, panel)
                _incomplete(products, own, other, _products(known, known, panel), out)
            elif self.metric == "euclidean":
                _euclidean(products, lengths[first:], out)
            else:
                _angular(products, lengths[first:], offsets[first:], out)
        return distances


def _products(left: np.ndarray, right: np.ndarray, panel: slice) -> np.ndarray:
    return left[:, panel].T @ right[:, panel.start :]


@kernel()
def _weighted(
    columns: np.ndarray, weights: np.ndarray, order: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The drawn columns times the roots of their weights, and each row's weighted sum."""
    values = np.empty((np.count_nonzero(weights), len(order)))
    sums, n_filled = np.zeros(len(order)), 0
    for column in range(len(columns)):
        weight = weights[column]
        if weight > 0:
            source, target, root = columns[column], values[n_filled], np.sqrt(weight)
            for row in range(len(order)):
                sums[row] += source[row] * weight
            for row in range(len(order)):
                target[row] = source[np.uintp(order[row])] * root
            n_filled += 1
    return values, sums[order]


@kernel(_nrt=False)
def _euclidean(products: np.ndarray, lengths: np.ndarray, distances: np.ndarray) -> None:
    at = 0
    for i in range(len(products)):
        line, later, out = products[i, i + 1 :], lengths[i + 1 :], distances[at:]
        for j in range(len(later)):
            out[j] = np.sqrt(max(lengths[i] + later[j] - 2 * line[j], 0.0))
        at += len(later)


@kernel()
def _angular(
    products: np.ndarray, lengths: np.ndarray, offsets: np.ndarray, distances: np.ndarray
) -> None:
    scales, at = np.empty(len(lengths)), 0
    for i in range(len(scales)):
        spread = lengths[i] - offsets[i] ** 2
        scales[i] = 1 / np.sqrt(spread) if spread > _ROUNDING * lengths[i] else np.nan
    for i in range(len(products)):
        line, out = products[i, i + 1 :], distances[at:]
        later_offsets, later_scales = offsets[i + 1 :], scales[i + 1 :]
        for j in range(len(line)):
            distance = 1 - (line[j] - offsets[i] * later_offsets[j]) * scales[i] * later_scales[j]
            out[j] = 0.0 if distance < 0 else distance
        at += len(line)


@kernel(_nrt=False)
def _incomplete(
    products: np.ndarray,
    own: tuple[np.ndarray, np.ndarray],
    other: tuple[np.ndarray, np.ndarray],
    n_shared: np.ndarray,
    distances: np.ndarray,
) -> None:
    """`own` has the sums and the squares of row i over the columns that j has too; `other`, j's."""
    (sums, squares), (other_sums, other_squares), at = own, other, 0
    for i in range(len(products)):
        for j in range(i + 1, products.shape[1]):
            n = n_shared[i, j]
            first = squares[i, j] - sums[i, j] ** 2 / n
            second = other_squares[i, j] - other_sums[i, j] ** 2 / n
            varies = first > _ROUNDING * squares[i, j] and second > _ROUNDING * other_squares[i, j]
            distances[at] = np.nan
            if varies and round(n) >= _FEWEST_SHARED:
                covariance = products[i, j] - sums[i, j] * other_sums[i, j] / n
                distances[at] = max(1 - covariance / np.sqrt(first * second), 0.0)
            at += 1
