"""How the columns of each cluster differ from those of the other rows."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from stabilize.metrics.indices import sum_by_cluster, sum_by_run
from stabilize.metrics.jaccard import Matches
from stabilize.metrics.summary import ratio

_VALUES_AT_ONCE = 2**16  # so that the sums stay in the processor's cache


class Moments(NamedTuple):
    """Parts x columns, over the values that are known."""

    n: np.ndarray
    total: np.ndarray
    squares: np.ndarray  # about the part's own mean

    @property
    def mean(self) -> np.ndarray:
        return ratio(self.total, self.n)

    @property
    def sd(self) -> np.ndarray:
        return np.sqrt(ratio(self.squares, self.n - 1))

    @property
    def pooled_sd(self) -> np.ndarray:
        return np.sqrt(ratio(self.squares.sum(axis=0), np.maximum(self.n - 1, 0).sum(axis=0)))

    @property
    def difference(self) -> np.ndarray:
        """Each part's mean less that of the others, in standard deviations of the column."""
        n, total = self.n.sum(axis=0), self.total.sum(axis=0)
        overall = ratio(total, n)
        between = np.nansum(self.n * (self.mean - overall) ** 2, axis=0)
        sd = np.sqrt(ratio(self.squares.sum(axis=0) + between, n - 1))
        # Rounding gives a constant column a tiny spread, which must not become a difference.
        sd[sd <= 1e-10 * np.abs(overall)] = np.inf
        return (self.mean - ratio(total - self.total, n - self.n)) / sd


def moments(block: np.ndarray | sparse.csr_array, parts: np.ndarray, fewest: int) -> Moments:
    """`parts` numbers the rows from 0, or is -1. A part with too few values counts as empty.

    So no figure depends on those values, and none can be worked back from the others.
    """
    if isinstance(block, np.ndarray):
        values, known = with_zeros_for_missing(block)
        n, total = _counts_and_totals(values, known, parts)
        means = np.vstack([total / np.maximum(n, 1), np.zeros(block.shape[1])])
        deviations = means.take(parts, axis=0)
        deviations -= values
        deviations *= deviations if known is None else deviations * known
        squares = sum_by_cluster(deviations, parts)
    else:
        n, total = _counts_and_totals(block, None, parts)
        squares = sum_by_cluster(block.power(2, dtype=float), parts) - ratio(total**2, n)
    return Moments(*(np.where(n >= fewest, each, 0.0) for each in (n, total, squares.clip(0))))


def with_zeros_for_missing(block: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Also returns ones where a value is known, unless all are."""
    if (is_known := np.isfinite(block)).all():
        return block, None
    return np.where(is_known, block, 0.0), is_known.astype(float)


def _counts_and_totals(
    values: np.ndarray | sparse.csr_array, known: np.ndarray | None, parts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    totals = sum_by_cluster(values, parts)
    if known is not None:
        return sum_by_cluster(known, parts), totals
    return np.broadcast_to(np.bincount(parts + 1)[1:, None], totals.shape), totals


def medians(block: np.ndarray, parts: np.ndarray, n: np.ndarray) -> np.ndarray:
    """Parts x columns, wherever `n` counts any values."""
    found = np.full(n.shape, np.nan)
    for part in np.flatnonzero(n.any(axis=1)):
        values = block[parts == part].T.copy()
        values[np.isinf(values)] = np.nan
        values.sort(axis=1)  # NaN comes last
        counts = n[part].astype(int)
        middle = np.take_along_axis(values, np.column_stack([(counts - 1) // 2, counts // 2]), 1)
        found[part] = np.where(counts > 0, middle.mean(axis=1), np.nan)
    return found


def recurrence(
    block: np.ndarray, difference: np.ndarray, labels: np.ndarray, matches: Matches
) -> np.ndarray:
    """Clusters x columns: the share of runs whose best match differs with the same sign.

    The match is set against the run's other rows. Runs that drew none of a cluster do not count.
    """
    values, known = with_zeros_for_missing(block)
    sign, agreeing = np.sign(difference), np.zeros(difference.shape)
    is_present = ~np.isnan(matches.jaccard)
    known = np.ones((len(values), 1)) if known is None else known
    n_parts = int(labels.max(initial=0)) + 2  # noise comes first
    step = max(1, _VALUES_AT_ONCE // max(n_parts * values.shape[1], len(values) // 8))
    for start in range(0, len(labels), step):
        runs = slice(start, start + step)
        parts, best = labels[runs].astype(np.int32) + 1, matches.best[runs]
        n, totals = sum_by_run(known, parts, n_parts), sum_by_run(values, parts, n_parts)
        own = np.arange(len(best))[:, None], best + 1
        # The difference of the two means, times both counts.
        lead = totals[own] * n.sum(axis=1)[:, None] - totals.sum(axis=1)[:, None] * n[own]
        agreeing += ((lead * sign > 0) & (is_present[runs] & (best >= 0))[..., None]).sum(axis=0)
    shares = ratio(agreeing, is_present.sum(axis=0)[:, None])
    return np.where(np.isnan(difference), np.nan, shares)
