"""The layout of the data, and the one distance computation that works on it.

`tiles[t, f, lane]` is feature `f` of row `t * LANES + lane`, minus that feature's mean, so one
instruction works on the same feature of many rows. Zeros fill the last tile.
"""

import ctypes
import math
from typing import NamedTuple

import numpy as np

from stabilize.clusterers.kmeans.lanes import (
    LANES,
    fetch,
    load,
    multiply_add,
    spread,
    store,
    subtract,
)
from stabilize.compiled import inner_kernel, kernel, read_only

# Points measured in one sweep over a tile: as many as keep their running sums in registers.
BLOCK = 4
_CACHE_LINE = 64
_BYTES_FETCHED = 8192  # from there on, the processor sees the pattern by itself


class TiledRows(NamedTuple):
    """Some rows of `X`, less their `mean`."""

    tiles: np.ndarray
    X: np.ndarray
    rows: np.ndarray
    mean: np.ndarray
    squares: float  # the sum over all values
    reach: float  # the length of the longest row


def tile_rows(X: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The tiles of `X[rows]`, with the mean taken to be zero."""
    tiles = empty_tiles(len(rows), X.shape[1], X.dtype)
    X, rows = read_only(np.ascontiguousarray(X)), rows.astype(np.uintp)
    _fill_tiles(X, rows, np.zeros(X.shape[1]), tiles)
    return tiles


def empty_tiles(n_rows: int, n_features: int, dtype: np.dtype | type) -> np.ndarray:
    return aligned_empty((-(-n_rows // LANES), n_features, LANES), dtype)


def aligned_empty(shape: tuple[int, ...], dtype: np.dtype | type) -> np.ndarray:
    """Starts on a cache line, since lanes that straddle two load at half the speed."""
    memory = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + _CACHE_LINE, np.uint8)
    address = ctypes.addressof(ctypes.c_char.from_buffer(memory.data))
    return np.ndarray(shape, dtype, memory, -address % _CACHE_LINE)


def aligned_zeros(shape: tuple[int, ...], dtype: np.dtype | type) -> np.ndarray:
    """The same, filled with zeros."""
    zeros = aligned_empty(shape, dtype)
    zeros.fill(0)
    return zeros


@kernel(_nrt=False)
def _fill_tiles(X: np.ndarray, rows: np.ndarray, mean: np.ndarray, tiles: np.ndarray) -> None:
    fill_tiles(X, rows, mean, tiles)


@inner_kernel()
def fill_tiles(X: np.ndarray, rows: np.ndarray, mean: np.ndarray, room: np.ndarray) -> TiledRows:
    """Write the tiles over the start of `room`."""
    tiles = room[: (len(rows) + LANES - 1) // LANES]
    for f in range(X.shape[1] if len(rows) else 0):
        store(tiles, (len(tiles) - 1, f, 0), spread(0.0))
    squares = longest = 0.0
    for i in range(len(rows)):
        source, row_squares = rows[i], 0.0
        for f in range(X.shape[1]):
            value = X[source, f] - mean[f]
            tiles[i // LANES, f, i % LANES] = value
            row_squares += value * value
        squares, longest = squares + row_squares, max(longest, row_squares)
    return TiledRows(tiles, X, rows, mean, squares, np.sqrt(longest))


@inner_kernel()
def fetch_tile(tiles: np.ndarray, tile: int) -> None:
    """Have a tile brought from memory while the one before it is measured."""
    count = min(tiles.shape[1] * LANES, _BYTES_FETCHED // tiles.itemsize)
    for value in range(0, count, _CACHE_LINE // tiles.itemsize):
        fetch(tiles, (tile, 0, value))


@inner_kernel()
def fetch_row(data: TiledRows, row: int) -> None:
    """The same for a row of `X`."""
    source, step = data.rows[np.uintp(row)], _CACHE_LINE // data.X.itemsize
    for f in range(0, min(len(data.mean), _BYTES_FETCHED // _CACHE_LINE) + step, step):
        fetch(data.X, (source, f))


@inner_kernel()
def copy_row(tiles: np.ndarray, row: int, out: np.ndarray, position: int) -> None:
    """Write one row of the data to `out[position]`."""
    for f in range(tiles.shape[1]):
        out[position, f] = tiles[row // LANES, f, row % LANES]


@inner_kernel()
def measure_tile(
    tiles: np.ndarray,
    tile: int,
    points: np.ndarray,
    which: np.ndarray,
    count: int,
    out: np.ndarray,
    by_point: bool = False,
) -> None:
    """Write in `out[p]` the squared distances of a tile's rows to `points[which[p]]`, p < count.

    With `by_point`, they go to `out[which[p]]`. The last block is computed whole, so `which`
    and `out` need `BLOCK - 1` spare entries.
    """
    zero = spread(tiles.dtype.type(0))
    for p in range(0, count, BLOCK):
        a, b = which[np.uintp(p)], which[np.uintp(p + 1)]
        c, d = which[np.uintp(p + 2)], which[np.uintp(p + 3)]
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
        store(out, (a if by_point else p, 0), to_a)
        store(out, (b if by_point else p + 1, 0), to_b)
        store(out, (c if by_point else p + 2, 0), to_c)
        store(out, (d if by_point else p + 3, 0), to_d)
