"""The sums over contingency tables from which every index of agreement follows."""

from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from stabilize.compiled import kernel
from stabilize.runs import NOT_DRAWN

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


def table_sums(
    labels: np.ndarray, first: np.ndarray, second: np.ndarray, *, expected: bool = True
) -> TableSums:
    """Compare run `first[p]` of the coded `labels` with `second[p]`, on the rows both drew."""
    n_rows = labels.shape[1]
    n_labels = int(labels.max(initial=0)) + 2
    first, second = np.array(first, np.int64), np.array(second, np.int64)
    order = np.arange(len(first))
    if n_labels <= _MOST_BIT_LABELS:
        bits = np.stack([_pack(labels == code) for code in range(-1, n_labels - 1)], axis=1)
        wide = np.empty((0, n_rows), np.int32)
        if expected and n_rows <= 4096 and len(labels) ** 2 <= 10 * len(first):
            # Pairs that share as many rows also share margins, and so reuse expected values.
            drawn = (labels != NOT_DRAWN).astype(np.float32)
            order = np.argsort((drawn @ drawn.T)[first, second].astype(np.int16), kind="stable")
    else:
        bits = np.empty((0, 0, 0), np.uint64)
        wide = np.array(labels, np.int32, order="C")
    counts = np.arange(n_rows + 1.0)
    sums = np.zeros((len(first), len(TableSums._fields)))
    _sum_tables(
        bits,
        wide,
        first,
        second,
        order,
        xlogy(counts, counts),
        1 / np.maximum(np.arange(n_rows + 2.0), 1),
        expected,
        np.empty((3, max(n_rows, 1)), np.int64),
        np.zeros((7, n_labels + 1), np.int64),
        np.zeros((2, n_rows + 1), np.int64),
        np.full((_CACHE_SLOTS, 4), -1.0),
        sums,
    )
    return TableSums(*sums.T)


def _pack(mask: np.ndarray) -> np.ndarray:
    packed = np.zeros((len(mask), -(-mask.shape[1] // 64) * 8), np.uint8)
    packed[:, : -(-mask.shape[1] // 8)] = np.packbits(mask, axis=1)
    return packed.view(np.uint64)


@kernel()
def _cells_from_bits(bits: np.ndarray, first: int, second: int, cells: np.ndarray) -> int:
    """List the filled cells as (label in first, label in second, count)."""
    n_cells = 0
    for a in range(bits.shape[1]):
        for b in range(bits.shape[1]):
            count = np.uint64(0)
            for word in range(bits.shape[2]):
                # The classic bit count, which LLVM turns into one instruction.
                x = bits[first, a, word] & bits[second, b, word]
                x -= (x >> np.uint64(1)) & np.uint64(0x5555555555555555)
                pairs = np.uint64(0x3333333333333333)
                x = (x & pairs) + ((x >> np.uint64(2)) & pairs)
                x = (x + (x >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
                count += (x * np.uint64(0x0101010101010101)) >> np.uint64(56)
            if count:
                cells[0, n_cells], cells[1, n_cells], cells[2, n_cells] = a, b, count
                n_cells += 1
    return n_cells


@kernel()
def _cells_from_labels(
    a: np.ndarray,
    b: np.ndarray,
    cells: np.ndarray,
    head: np.ndarray,
    tally: np.ndarray,
    following: np.ndarray,
) -> int:
    """The same list in time linear in the rows, however many labels there are."""
    for row in range(len(a)):  # chain the rows of each label in `a`, counting rows from 1
        if a[row] != NOT_DRAWN and b[row] != NOT_DRAWN:
            following[row] = head[a[row] + 1]
            head[a[row] + 1] = row + 1
    n_cells = 0
    for label in range(len(head)):
        start, link = n_cells, head[label]
        head[label] = 0
        while link:
            other = b[link - 1] + 1
            if tally[other] == 0:
                cells[0, n_cells], cells[1, n_cells] = label, other
                n_cells += 1
            tally[other] += 1
            link = following[link - 1]
        for cell in range(start, n_cells):
            cells[2, cell] = tally[cells[1, cell]]
            tally[cells[1, cell]] = 0
    return n_cells


@kernel()
def _expected_xlogx(n: int, a: int, b: int, xlogx: np.ndarray, inverse: np.ndarray) -> float:
    """The mean of x log x for a hypergeometric cell, walking outwards from its mode."""
    up = down = int((a + 1.0) * (b + 1.0) / (n + 2.0))
    rest, highest, lowest = n - a - b, min(a, b), max(0, a + b - n)
    total, weighted = 1.0, xlogx[up]
    above = below = 1.0
    # Both walks share a loop, so that the processor overlaps them. Each reaches 0 at its end.
    while above + below > 1e-16:
        step_up = inverse[np.uint64(up + 1)] * inverse[np.uint64(rest + up + 1)]
        step_down = inverse[np.uint64(a - down + 1)] * inverse[np.uint64(b - down + 1)]
        above *= (a - up) * (b - up) * step_up
        below *= down * (rest + down) * step_down
        up, down = min(up + 1, highest), max(down - 1, lowest)
        total += above + below
        weighted += above * xlogx[np.uint64(up)] + below * xlogx[np.uint64(down)]
    return weighted / total


@kernel()
def _sum_tables(
    bits: np.ndarray,
    labels: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    order: np.ndarray,
    xlogx: np.ndarray,
    inverse: np.ndarray,
    expected: bool,
    cells: np.ndarray,
    by_label: np.ndarray,
    by_row: np.ndarray,
    cache: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Fill `sums` in the order of TableSums. The arrays before it are scratch space."""
    # by_label: both margins, their distinct values, how often each occurs, and one spare row.
    times_seen, following = by_row[0], by_row[1]
    for pair in order:
        if len(bits):
            n_cells = _cells_from_bits(bits, first[pair], second[pair], cells)
        else:
            a, b = labels[first[pair]], labels[second[pair]]
            n_cells = _cells_from_labels(a, b, cells, by_label[0], by_label[6], following)
        n = 0
        for cell in range(n_cells):
            by_label[0, cells[0, cell]] += cells[2, cell]
            by_label[1, cells[1, cell]] += cells[2, cell]
            n += cells[2, cell]
        squares = logs = similarity = 0.0
        for cell in range(n_cells):
            square = float(cells[2, cell]) * cells[2, cell]
            squares += square
            logs += xlogx[cells[2, cell]]
            similarity += square / max(by_label[0, cells[0, cell]], by_label[1, cells[1, cell]])
        sums[pair, 0], sums[pair, 1], sums[pair, 2] = n, squares, logs
        sums[pair, 3], sums[pair, 4] = similarity, n_cells

        n_a_values = n_values = 0
        for side in range(2):
            n_a_values, n_values = n_values, 0
            for label in range(by_label.shape[1]):
                size = by_label[side, label]
                by_label[side, label] = 0
                if size:
                    sums[pair, 5 + 3 * side] += float(size) * size
                    sums[pair, 6 + 3 * side] += xlogx[size]
                    sums[pair, 7 + 3 * side] += 1
                    if times_seen[size] == 0:
                        by_label[2 + side, n_values] = size
                        n_values += 1
                    times_seen[size] += 1
            for value in range(n_values):
                by_label[4 + side, value] = times_seen[by_label[2 + side, value]]
                times_seen[by_label[2 + side, value]] = 0

        total = 0.0
        for i in range(n_a_values if expected else 0):
            for j in range(n_values):
                low, high = min(by_label[2, i], by_label[3, j]), max(by_label[2, i], by_label[3, j])
                slot = (low * 67 + high) & (_CACHE_SLOTS - 1)
                if (cache[slot, 0] != n) | (cache[slot, 1] != low) | (cache[slot, 2] != high):
                    cache[slot, 0], cache[slot, 1], cache[slot, 2] = n, low, high
                    cache[slot, 3] = _expected_xlogx(n, low, high, xlogx, inverse)
                total += cache[slot, 3] * (by_label[4, i] * by_label[5, j])
        sums[pair, 11] = total
