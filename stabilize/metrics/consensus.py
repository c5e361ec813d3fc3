"""How often rows cluster together when both are drawn (Monti et al. 2003)."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage

from stabilize.compiled import kernel
from stabilize.errors import InputError
from stabilize.memory import describe_bytes, require_memory
from stabilize.metrics.bits import count_bits, pack
from stabilize.metrics.contingency import cross_table
from stabilize.metrics.summary import mean_of_known, ratio
from stabilize.runs import NOISE, NOT_DRAWN

# The CDF is taken at 0, 0.01, ..., 1.
CDF_POINTS = np.arange(101) / 100
MOST_MATRIX_ROWS = 20_000
_STRIPE = 256  # rows whose bits stay in the processor's first cache


def _pair_counts(labels: np.ndarray, step: int) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """For `step` rows at a time, against the rows from there on: runs together, and both drawn.

    `labels` are runs x rows of codes. Noise is together with nothing.
    """
    by_row = np.ascontiguousarray(labels.T)
    digits = range(int(by_row.max(initial=0)).bit_length())
    masks = [by_row != NOT_DRAWN, by_row >= 0, *(by_row & (1 << digit) != 0 for digit in digits)]
    bits = np.ascontiguousarray(pack(np.array(masks)).transpose(2, 0, 1))
    for start in range(0, len(by_row), step):
        n_later = len(by_row) - start
        together, both_drawn = np.zeros((2, min(step, n_later), n_later), np.int32)
        _count_pairs(bits, start, together, both_drawn, np.empty(_STRIPE, np.uint64))
        yield start, together, both_drawn


@kernel(_nrt=False)
def _count_pairs(
    bits: np.ndarray, first: int, together: np.ndarray, drawn: np.ndarray, same: np.ndarray
) -> None:
    """`bits` is by 64 runs, kind and row. The kinds: drawn, in a cluster, and the code's digits."""
    for start in range(0, together.shape[1], len(same)):
        width = min(len(same), together.shape[1] - start)
        for row in range(len(together)):
            n_together, n_drawn = together[row, start:], drawn[row, start:]
            for word in range(len(bits)):  # a loop for each kind, as only the innermost vectorises
                own, others = bits[word, 0, first + row], bits[word, 0, first + start :]
                for other in range(width):
                    n_drawn[other] += count_bits(own & others[other])
                own, others = bits[word, 1, first + row], bits[word, 1, first + start :]
                for other in range(width):
                    same[other] = own & others[other]
                for kind in range(2, bits.shape[1]):
                    own, others = bits[word, kind, first + row], bits[word, kind, first + start :]
                    for other in range(width):
                        same[other] &= ~(own ^ others[other])
                for other in range(width):
                    n_together[other] += count_bits(same[other])


def _consensus_blocks(labels: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """Some rows, and their consensus with the rows from there on."""
    for start, together, drawn in _pair_counts(labels, 256):
        with np.errstate(invalid="ignore"):
            block = np.divide(together, drawn, dtype=float)
        yield slice(start, start + len(block)), block


def consensus_matrix(labels: np.ndarray) -> np.ndarray:
    """Rows x rows of consensus; NaN for two rows that were never drawn together."""
    n_rows = labels.shape[1]
    what, way_out = f"The consensus matrix of {n_rows:,} rows", "Ask for a sample of the rows."
    if n_rows > MOST_MATRIX_ROWS:
        raise InputError(
            f"{what} would take {describe_bytes(8 * n_rows**2)}; the limit is "
            f"{MOST_MATRIX_ROWS:,} rows. {way_out}"
        )
    require_memory(8 * n_rows**2, what, way_out)
    matrix = np.empty((n_rows, n_rows))
    for rows, block in _consensus_blocks(labels):
        matrix[rows, rows.start :] = block
        matrix[rows.start :, rows] = block.T
    np.fill_diagonal(matrix, np.where((labels != NOT_DRAWN).any(axis=0), 1.0, np.nan))
    return matrix


class PairDistribution(NamedTuple):
    """Of the consensus over all pairs of rows."""

    cdf: np.ndarray  # at `CDF_POINTS`
    area: float
    pac: float


def consensus_distribution(labels: np.ndarray) -> PairDistribution:
    histogram, totals = np.zeros(len(CDF_POINTS)), np.zeros(2)
    for _, together, drawn in _pair_counts(labels, 128):
        _summarise_pairs(together, drawn, histogram, totals)
    n_pairs = histogram.sum()
    mean, pac = ratio(totals, n_pairs)
    return PairDistribution(ratio(np.cumsum(histogram), n_pairs), float(1 - mean), float(pac))


@kernel(_nrt=False)
def _summarise_pairs(
    together: np.ndarray, drawn: np.ndarray, histogram: np.ndarray, totals: np.ndarray
) -> None:
    """Add the pairs right of the diagonal to the histogram, the sum and the ambiguous count."""
    total, ambiguous, never = 0.0, 0, 0
    for row in range(len(together)):
        for other in range(row + 1, together.shape[1]):
            count, out_of = together[row, other], drawn[row, other]
            if count == 0:
                never += out_of > 0
            else:
                percent = 100.0 * count / out_of  # exact when it is a whole number
                histogram[int(np.ceil(percent))] += 1
                total += percent
                ambiguous += (percent > 10.0) & (percent < 90.0)
    histogram[0] += never
    totals[0] += total / 100.0
    totals[1] += ambiguous


def item_consensus(labels: np.ndarray, clusters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's mean consensus with each cluster's other rows, and each cluster's own mean."""
    members = sparse.csr_array(clusters[:, None] == np.arange(clusters.max() + 1), dtype=float)
    sums, counts = np.zeros((2, *members.shape))
    for rows, block in _consensus_blocks(labels):
        known = np.triu(~np.isnan(block), 1)
        for totals, pairs in ((sums, np.where(known, block, 0.0)), (counts, known)):
            totals[rows] += pairs @ members[rows.start :]
            totals[rows.start :] += pairs.T @ members[rows]
    within = ratio((members * sums).sum(axis=0), (members * counts).sum(axis=0))
    return ratio(sums, counts), within


def consensus_clusters(labels: np.ndarray, n_clusters: int) -> np.ndarray:
    """Average linkage on 1 - consensus. Rows never drawn together are as far apart as the mean."""
    distances = np.concatenate(
        [1 - block[np.triu(np.ones_like(block, bool), 1)] for _, block in _consensus_blocks(labels)]
    )
    distances[np.isnan(distances)] = np.nan_to_num(mean_of_known(distances))
    return fcluster(linkage(distances, "average"), n_clusters, "maxclust") - 1


def extend_clusters(labels: np.ndarray, members: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Give every row the cluster whose sampled `members` it is most often together with."""
    n_clusters, n_labels = int(clusters.max()) + 1, int(labels.max(initial=0)) + 1
    # Runs x labels x clusters of members. The last two labels are "not drawn" and noise.
    tables = [cross_table(run[members], clusters).dense(n_labels + 1, n_clusters) for run in labels]
    under = np.array(tables, np.float32)[:, :, :NOISE].copy()
    n_drawn = under.sum(axis=1)
    under[:, NOISE] = 0
    assigned = np.empty(labels.shape[1], np.int32)
    step = max(1, 2**18 // n_clusters)
    for start in range(0, len(assigned), step):
        block = labels[:, start : start + step]
        together = np.zeros((block.shape[1], n_clusters), np.float32)
        for run, counts in zip(block, under, strict=True):
            together += counts.take(run, axis=0)
        drawn = (block != NOT_DRAWN).astype(np.float32).T @ n_drawn
        assigned[start : start + step] = (together / np.maximum(drawn, 1)).argmax(axis=1)
    return assigned
