"""The sums over contingency tables from which every index of agreement follows."""

from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from stabilize.compiled import inner_kernel, kernel
from stabilize.metrics.bits import count_bits, pack
from stabilize.metrics.contingency import Chains, CrossTable, empty_cells, empty_chains, fill_cells
from stabilize.runs import NOISE, NOT_DRAWN

# Up to this many labels, a table is quicker to fill by intersecting sets of bits.
_MOST_BIT_LABELS = 16
_CACHE_SLOTS = 4096


class TableSums(NamedTuple):
    """For each pair of runs, sums over the cells n_ab and the margins n_a, n_b of its table.

    Noise is a label like any other. All are float64: int64 overflows near 200,000 rows.
    """

    n: np.ndarray
    cell_squares: np.ndarray
    cell_xlogx: np.ndarray
    cell_similarity: np.ndarray  # n_ab^2 / max(n_a, n_b)
    n_cells: np.ndarray
    a_squares: np.ndarray
    a_xlogx: np.ndarray
    n_a_labels: np.ndarray
    b_squares: np.ndarray
    b_xlogx: np.ndarray
    n_b_labels: np.ndarray
    expected_xlogx: np.ndarray  # the mean of cell_xlogx over all tables with these margins


class _Margin(NamedTuple):
    """One side of a table. Labels of one size have the same expected cells."""

    sizes: np.ndarray  # by label, noise first
    distinct: np.ndarray  # each size once
    repeats: np.ndarray  # how many labels have it
    labels_of_size: np.ndarray


class _Expectations(NamedTuple):
    """A cache of `_expected_xlogx`."""

    n: np.ndarray
    low: np.ndarray
    high: np.ndarray
    xlogx: np.ndarray


def table_sums(
    labels: np.ndarray, first: np.ndarray, second: np.ndarray, *, expected: bool = True
) -> TableSums:
    """Compare run `first[p]` of the coded `labels` with `second[p]`, on the rows both drew."""
    n_rows = labels.shape[1]
    n_labels = int(labels.max(initial=0)) + 2
    first, second = np.array(first, np.int64), np.array(second, np.int64)
    order = np.arange(len(first))
    if n_labels <= _MOST_BIT_LABELS:
        codes = range(NOISE if (labels == NOISE).any() else 0, n_labels - 1)
        bits = np.stack([pack(labels == code) for code in codes], axis=1)
        wide = np.empty((0, n_rows), np.int32)
        if expected and n_rows <= 4096 and len(labels) ** 2 <= 10 * len(first):
            # Pairs that share as many rows also share margins, and so reuse expected values.
            drawn = (labels != NOT_DRAWN).astype(np.float32)
            order = np.argsort((drawn @ drawn.T)[first, second].astype(np.int16), kind="stable")
    else:
        bits = np.empty((0, 0, 0), np.uint64)
        wide = np.array(labels, np.int32, order="C")
    sums = TableSums(*np.zeros((len(TableSums._fields), len(first))))
    counts = np.arange(n_rows + 2.0)
    xlogx, inverse = xlogy(counts, counts), 1 / np.maximum(counts, 1)
    unset = np.full(_CACHE_SLOTS, -1)
    _sum_tables(
        bits,
        wide,
        first,
        second,
        order,
        xlogx,
        inverse,
        expected,
        sums,
        empty_chains(n_rows, n_labels),
        empty_cells(n_rows + 1),
        _empty_margin(n_labels, len(counts)),
        _empty_margin(n_labels, len(counts)),
        _Expectations(unset, unset.copy(), unset.copy(), np.empty(_CACHE_SLOTS)),
    )
    return sums


@inner_kernel()
def _cells_from_bits(
    bits: np.ndarray, lowest: int, first: int, second: int, cells: CrossTable
) -> int:
    """Write the filled cells over the start of `cells`, and return how many there are."""
    n_cells = 0
    for a in range(bits.shape[1]):
        for b in range(bits.shape[1]):
            count = np.uint64(0)
            for word in range(bits.shape[2]):
                count += count_bits(bits[first, a, word] & bits[second, b, word])
            cell = np.uint64(n_cells)
            cells.a[cell], cells.b[cell], cells.n_rows[cell] = a + lowest, b + lowest, count
            n_cells += int(count > 0)
    return n_cells


@inner_kernel()
def _expected_xlogx(n: int, a: int, b: int, xlogx: np.ndarray, inverse: np.ndarray) -> float:
    """The mean of x log x for a hypergeometric cell, walking outwards from its mode."""
    mode, rest = int((a + 1.0) * (b + 1.0) / (n + 2.0)), n - a - b
    total, weighted = 1.0, xlogx[mode]
    for step in (1, -1):
        # The four cells of a 2 x 2 table: two shrink at each step, and the other two grow.
        cells = (a - mode, b - mode, mode, rest + mode)
        p, q, r, s = cells if step > 0 else (cells[2], cells[3], cells[0], cells[1])
        chance, x, first, second = 1.0, mode, float(p), float(q)
        while chance > 1e-16:  # it is 0 once a cell is empty
            r, s, x = r + 1, s + 1, max(x + step, 0)
            chance *= first * second * (inverse[np.uint64(r)] * inverse[np.uint64(s)])
            first, second = first - 1, second - 1
            total, weighted = total + chance, weighted + chance * xlogx[np.uint64(x)]
    return weighted / total


@kernel(_nrt=False)
def _sum_tables(
    bits: np.ndarray,
    labels: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    order: np.ndarray,
    xlogx: np.ndarray,
    inverse: np.ndarray,
    expected: bool,
    sums: TableSums,
    chains: Chains,
    cells: CrossTable,
    a: _Margin,
    b: _Margin,
    cached: _Expectations,
) -> None:
    """Fill `sums`, from `bits` if there are any, or else `labels`. The rest is working space."""
    lowest = len(a.sizes) - 1 - bits.shape[1]  # the first label that has bits
    for place in range(len(order)):
        pair = order[place]
        if len(bits):
            n_cells = _cells_from_bits(bits, lowest, first[pair], second[pair], cells)
        else:
            n_cells = fill_cells(labels[first[pair]], labels[second[pair]], chains, cells)
        n = 0
        for cell in range(n_cells):
            a.sizes[cells.a[cell] + 1] += cells.n_rows[cell]
            b.sizes[cells.b[cell] + 1] += cells.n_rows[cell]
            n += cells.n_rows[cell]
        squares = logs = similarity = 0.0
        for cell in range(n_cells):
            square = float(cells.n_rows[cell]) ** 2
            squares += square
            logs += xlogx[cells.n_rows[cell]]
            similarity += square / max(a.sizes[cells.a[cell] + 1], b.sizes[cells.b[cell] + 1])
        sums.n[pair], sums.n_cells[pair], sums.cell_squares[pair] = n, n_cells, squares
        sums.cell_xlogx[pair], sums.cell_similarity[pair] = logs, similarity
        sums.a_squares[pair], sums.a_xlogx[pair], sums.n_a_labels[pair], n_a = _drain(a, xlogx)
        sums.b_squares[pair], sums.b_xlogx[pair], sums.n_b_labels[pair], n_b = _drain(b, xlogx)
        total = 0.0
        for i in range(n_a if expected else 0):
            for j in range(n_b):
                low, high = min(a.distinct[i], b.distinct[j]), max(a.distinct[i], b.distinct[j])
                slot = (low * 67 + high) & (_CACHE_SLOTS - 1)
                if (cached.n[slot] != n) | (cached.low[slot] != low) | (cached.high[slot] != high):
                    cached.n[slot], cached.low[slot], cached.high[slot] = n, low, high
                    cached.xlogx[slot] = _expected_xlogx(n, low, high, xlogx, inverse)
                total += cached.xlogx[slot] * (a.repeats[i] * b.repeats[j])
        sums.expected_xlogx[pair] = total


def _empty_margin(n_labels: int, n_sizes: int) -> _Margin:
    sizes = np.zeros(n_labels, int)
    return _Margin(sizes, sizes.copy(), sizes.copy(), np.zeros(n_sizes, int))


@inner_kernel()
def _drain(margin: _Margin, xlogx: np.ndarray) -> tuple[float, float, int, int]:
    """Move `sizes` to `distinct`. Sums of squares and x log x; counts of labels and of sizes."""
    squares, logs, n_labels, n_distinct = 0.0, 0.0, 0, 0
    for label in range(len(margin.sizes)):
        size, margin.sizes[label] = margin.sizes[label], 0
        if size:
            squares, logs, n_labels = squares + float(size) ** 2, logs + xlogx[size], n_labels + 1
            if margin.labels_of_size[size] == 0:
                margin.distinct[n_distinct] = size
                n_distinct += 1
            margin.labels_of_size[size] += 1
    for i in range(n_distinct):
        size = margin.distinct[i]
        margin.repeats[i], margin.labels_of_size[size] = margin.labels_of_size[size], 0
    return squares, logs, n_labels, n_distinct
