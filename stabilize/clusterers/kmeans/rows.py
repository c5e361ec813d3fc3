"""Work on one row at a time, in float64: what the tiles are too coarse or too wide for."""

import numpy as np

from stabilize.clusterers.kmeans.lanes import (
    FEW,
    Lanes,
    add,
    load_few,
    multiply_add,
    store,
    subtract,
    sum_lanes,
)
from stabilize.clusterers.kmeans.tiles import TiledRows
from stabilize.compiled import inner_kernel


@inner_kernel()
def _centred(data: TiledRows, source: int, f: int, count: int) -> Lanes:
    """So many features of a row of `X`, from `f` on."""
    return subtract(load_few(data.X, (source, f), count), load_few(data.mean, (f,), count))


@inner_kernel()
def squared_distance(data: TiledRows, row: int, centers: np.ndarray, entry: int) -> float:
    """From a row to a centre, whose width is a multiple of `FEW`."""
    source, total = data.rows[np.uintp(row)], load_few(centers, (entry, 0), 0)
    for f in range(0, centers.shape[1], FEW):
        values = _centred(data, source, f, min(FEW, len(data.mean) - f))
        gap = subtract(values, load_few(centers, (entry, f), FEW))
        total = multiply_add(gap, gap, total)
    return sum_lanes(total)


@inner_kernel()
def move_row(
    data: TiledRows, row: int, sums: np.ndarray, counts: np.ndarray, old: int, new: int
) -> None:
    """Take a row out of one cluster's sum, unless that is negative, and add it to another's."""
    source = data.rows[np.uintp(row)]
    counts[np.uintp(new)] += 1
    if old >= 0:
        counts[old] -= 1
    last = sums.shape[1] - FEW
    for f in range(0, last, FEW):
        _move_part(_centred(data, source, f, FEW), sums, old, new, f)
    _move_part(_centred(data, source, last, len(data.mean) - last), sums, old, new, last)


@inner_kernel()
def _move_part(values: Lanes, sums: np.ndarray, old: int, new: int, f: int) -> None:
    store(sums, (new, f), add(load_few(sums, (new, f), FEW), values))
    if old >= 0:
        store(sums, (old, f), subtract(load_few(sums, (old, f), FEW), values))
