"""The columns' values in two cohorts: cluster by cluster, and as a whole."""

import numpy as np
import pandas as pd
from scipy import sparse

from stabilize.data.dataset import Dataset, Matrix, as_matrix, is_sparse
from stabilize.metrics.profiles import Moments, moments, with_zeros_for_missing
from stabilize.metrics.summary import ratio

# Over fewer columns, a correlation is always 1 or -1.
_FEWEST_COLUMNS = 3
# In SDs within clusters: less than this moves few rows across a boundary.
_SHIFT_WORTH_SAYING = 0.5


class Values:
    """The numeric columns of some rows, ready to be averaged many times."""

    def __init__(self, X: Matrix) -> None:
        self.X, self.filled = X, X
        self.known: np.ndarray | None = None
        if not is_sparse(X):
            self.filled, self.known = with_zeros_for_missing(X)

    def means(self, codes: np.ndarray, n_clusters: int, weights: np.ndarray) -> np.ndarray:
        rows = np.flatnonzero(codes >= 0)
        entries = weights[rows].astype(float), (codes[rows].astype(np.intp), rows)
        members = sparse.csr_array(entries, (n_clusters, len(codes)))
        totals = members @ self.filled
        counts = members.sum(axis=1)[:, None] if self.known is None else members @ self.known
        return ratio(totals.toarray() if is_sparse(totals) else totals, counts)

    def by_cluster(self, codes: np.ndarray, n_clusters: int) -> Moments:
        found = moments(self.X, np.maximum(codes, -1).astype(np.int32), 1)
        return Moments(*(np.pad(own, ((0, n_clusters - len(own)), (0, 0))) for own in found))

    def overall(self) -> tuple[np.ndarray, np.ndarray]:
        """Each column's mean and SD."""
        whole = self.by_cluster(np.zeros(self.X.shape[0], int), 1)
        return whole.mean[0], whole.sd[0]


def numeric_columns(dataset: Dataset) -> tuple[Matrix, list[str]]:
    """With their names. A matrix of distances has none."""
    if dataset.kind == "features" and dataset.matrix is not None:
        width = dataset.matrix.shape[1]
        return dataset.matrix, dataset.columns or list(map(str, range(width)))
    if isinstance(dataset.original, pd.DataFrame):
        numbers = dataset.original.select_dtypes("number")
        return as_matrix(numbers), list(map(str, numbers.columns))
    return np.empty((dataset.n_rows, 0)), []


def profile_correlations(profiles: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Between the rows of two arrays, over the columns that both have."""
    known = np.isfinite(profiles) & np.isfinite(others)
    n_known = known.sum(axis=1, keepdims=True)
    a, b = (np.where(known, side, 0.0) for side in (profiles, others))
    a, b = (known * (side - ratio(side.sum(axis=1, keepdims=True), n_known)) for side in (a, b))
    found = ratio((a * b).sum(axis=1), np.sqrt((a**2).sum(axis=1) * (b**2).sum(axis=1)))
    return np.where(n_known[:, 0] >= _FEWEST_COLUMNS, np.clip(found, -1, 1), np.nan)


def shift_between(
    first: Values, new: Values, codes: np.ndarray, carried: np.ndarray
) -> dict[str, np.ndarray]:
    """For each column. `within` compares like with like, so a changed mix of clusters adds none."""
    (mean, sd), (mean_new, sd_new) = first.overall(), new.overall()
    n_clusters = int(codes.max()) + 1
    own, other = first.by_cluster(codes, n_clusters), new.by_cluster(carried, n_clusters)
    n_new = other.n.sum(axis=0)
    offset = ratio(np.nansum((other.mean - own.mean) * other.n, axis=0), n_new)
    within = ratio(offset, np.where(own.pooled_sd > 0, own.pooled_sd, sd))
    shares = ratio(other.n, n_new)
    error = np.sqrt(np.nansum(ratio(shares**2, own.n), axis=0) + ratio(np.ones(len(sd)), n_new))
    # The largest of many columns is large by chance.
    by_chance = error * (np.sqrt(2 * np.log(max(len(sd), 1))) + 2.5)
    return {
        "mean": mean,
        "mean_new": mean_new,
        "difference": ratio(mean_new - mean, sd),
        "sd_ratio": ratio(sd_new, sd),
        "offset": offset,
        "within": within,
        "shifted": np.abs(within) >= np.maximum(by_chance, _SHIFT_WORTH_SAYING),
    }
