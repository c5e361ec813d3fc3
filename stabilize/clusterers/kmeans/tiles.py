"""The layout of the data, and the one distance computation that works on it.

`tiles[t, f, lane]` is feature `f` of row `t * LANES + lane`, minus that feature's mean, so one
instruction works on the same feature of many rows. Zeros fill the last tile.
"""

import ctypes
import math
from typing import NamedTuple

import numpy as np

from stabilize.clusterers.kmeans.lanes import LANES, load, multiply_add, spread, store, subtract
from stabilize.compiled import inner_kernel, kernel

# Points measured in one sweep over a tile: as many as keep their running sums in registers.
BLOCK = 4
_CACHE_LINE = 64


class TiledRows(NamedTuple):
    """Centred rows, with the mean taken from them and their mean variance over features."""

    tiles: np.ndarray
    n_rows: int
    mean: np.ndarray
    variance: float


def tile_rows(X: np.ndarray, rows: np.ndarray, centre: bool = True) -> TiledRows:
    """Gather `X[rows]` in a single copy. Without `centre`, the mean is taken to be zero."""
    tiles = aligned_zeros((-(-len(rows) // LANES), X.shape[1], LANES), X.dtype)
    mean = np.zeros(X.shape[1])
    variance = _fill_tiles(X, rows, centre, tiles, mean)
    return TiledRows(tiles, len(rows), mean, variance)


def aligned_zeros(shape: tuple[int, ...], dtype: np.dtype | type) -> np.ndarray:
    """Zeros that start on a cache line, since lanes that straddle two load at half the speed."""
    n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(n_bytes + _CACHE_LINE, np.uint8)
    return np.ndarray(
        shape,
        dtype,
        memory,
        -ctypes.addressof(ctypes.c_char.from_buffer(memory.data)) % _CACHE_LINE,
    )


@kernel(_nrt=False)
def _fill_tiles(
    X: np.ndarray, rows: np.ndarray, centre: bool, tiles: np.ndarray, mean: np.ndarray
) -> float:
    """Write the tiles and the mean; return the variance. The only kernel that sees X's layout."""
    n_rows, n_features = len(rows), X.shape[1]
    for i in range(n_rows if centre else 0):
        for f in range(n_features):
            mean[f] += X[rows[i], f]
    for f in range(n_features):
        mean[f] /= n_rows
    squares = 0.0
    for i in range(n_rows):
        row_squares = 0.0
        for f in range(n_features):
            value = X[rows[i], f] - mean[f]
            tiles[i // LANES, f, i % LANES] = value
            row_squares += value * value
        squares += row_squares
    return squares / (n_rows * n_features)


@inner_kernel()
def copy_row(tiles: np.ndarray, row: int, out: np.ndarray, position: int) -> None:
    """Write one row of the data to `out[position]`."""
    for f in range(tiles.shape[1]):
        out[position, f] = tiles[row // LANES, f, row % LANES]


@inner_kernel()
def measure_tile(
    tiles: np.ndarray, tile: int, points: np.ndarray, which: np.ndarray, count: int, out: np.ndarray
) -> None:
    """Write in `out[p]` the squared distances of a tile's rows to `points[which[p]]`, p < count.

    The last block is computed whole, so `which` and `out` need `BLOCK - 1` spare entries.
    """
    zero = spread(tiles.dtype.type(0))
    for p in range(0, count, BLOCK):
        a, b, c, d = which[p], which[p + 1], which[p + 2], which[p + 3]
        to_a = to_b = to_c = to_d = zero
        for f in range(tiles.shape[1]):
            values = load(tiles, (tile, f, 0))
            gap = subtract(values, spread(points[a, f]))
            to_a = multiply_add(gap, gap, to_a)
            gap = subtract(values, spread(points[b, f]))
            to_b = multiply_add(gap, gap, to_b)
            gap = subtract(values, spread(points[c, f]))
            to_c = multiply_add(gap, gap, to_c)
            gap = subtract(values, spread(points[d, f]))
            to_d = multiply_add(gap, gap, to_d)
        store(out, (p, 0), to_a)
        store(out, (p + 1, 0), to_b)
        store(out, (p + 2, 0), to_c)
        store(out, (p + 3, 0), to_d)
