"""One population behind a table: normal variables with the order of its columns (Hoff 2007)."""

import numpy as np
from scipy.special import ndtr, ndtri
from scipy.stats import rankdata

# With more columns, no few of them make a cluster, and ties are broken independently.
MOST_COLUMNS = 100
# Before the first draw that counts. The more columns there are, the less each one's order matters.
_SWEEPS, _DRAWS_OF_COLUMNS = 30, 750
_EDGE = 1e-12


class Latent:
    """Normal scores that agree with every order in `X`, in which NaN may lie anywhere.

    Only the scores of the `uncertain` columns are redrawn in the light of the other columns.
    """

    def __init__(self, X: np.ndarray, uncertain: np.ndarray, rng: np.random.Generator) -> None:
        self._uncertain, self._rng = uncertain, rng
        columns = np.ascontiguousarray(X.T)
        n_known = np.count_nonzero(~np.isnan(columns), axis=1)[:, None]
        below = np.nan_to_num((rankdata(columns, "min", axis=1, nan_policy="omit") - 1) / n_known)
        upto = np.nan_to_num(rankdata(columns, "max", axis=1, nan_policy="omit") / n_known, nan=1)
        self._low, self._high = ndtri(below), ndtri(upto)
        self._scores = self._between(below, upto)
        n_sweeps = min(_SWEEPS, _DRAWS_OF_COLUMNS // len(columns))
        for _ in range(n_sweeps if len(columns) <= MOST_COLUMNS else 0):
            self.draw()

    def draw(self) -> np.ndarray:
        """Columns x rows, after one more sweep of a Gibbs sampler."""
        scores = self._scores
        if len(scores) > MOST_COLUMNS:
            return self._between(ndtr(self._low), ndtr(self._high))
        precision = np.linalg.inv(shrunken_correlations(scores))
        for j in self._uncertain:
            mean, sd = scores[j] - precision[j] @ scores / precision[j, j], precision[j, j] ** -0.5
            low, high = self._low[j], self._high[j]
            drawn = self._between(ndtr((low - mean) / sd), ndtr((high - mean) / sd))
            scores[j] = np.clip(mean + sd * drawn, low, high)
        return scores.copy()

    def _between(self, below: np.ndarray, upto: np.ndarray) -> np.ndarray:
        shares = below + (upto - below) * self._rng.random(below.shape)
        return ndtri(np.clip(shares, _EDGE, 1 - _EDGE))


def shrunken_correlations(scores: np.ndarray) -> np.ndarray:
    """As if there were as many more rows of independent scores as there are columns."""
    n_columns, n_rows = scores.shape
    return (scores @ scores.T + n_columns * np.eye(n_columns)) / (n_rows + n_columns)
