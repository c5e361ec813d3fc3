"""The approximate search for neighbours: each row looks only in the cells nearest to it.

The cells are those of a rough k-means. How many to look in is found on a sample of the rows, by
an exact search. Nothing depends on the length of the lists, so a short one starts a longer one.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from stabilize.clusterers.kmeans.lanes import LANES, load, store
from stabilize.clusterers.kmeans.tiles import BLOCK, aligned_zeros, measure_tile, tile_rows
from stabilize.clusterers.neighbour_lists import Neighbours, empty_lists
from stabilize.clusterers.neighbour_tiles import QUERIES_PER_PASS, offer_tile, padded, search_tiles
from stabilize.compiled import kernel

_RECALL, _SAMPLED_ROWS, _SAMPLED_NEIGHBOURS = 0.99, 500, 15
# Rows to look at, on average. The limit keeps the time linear on data without any structure.
_FEWEST_CANDIDATES, _MOST_CANDIDATES = 2_000, 25_000
_TRAINING_ROWS_PER_CELL, _TRAINING_ROUNDS = 30, 4
_ROWS_PER_BLOCK = 512


def search_cells(points: np.ndarray, queries: np.ndarray, angular: bool, found: Neighbours) -> None:
    """As `search_tiles`, but a neighbour may be missed, and a list may be left unfilled."""
    rng = np.random.default_rng(0)
    centres = _centres(points, rng)
    cells = _nearest_cells(points, np.arange(len(points)), centres)
    n_probes = _probes_needed(points, centres, cells, rng)
    rows = np.argsort(cells, kind="stable")
    bounds = np.searchsorted(cells[rows], np.arange(len(centres) + 1))
    tiles = tile_rows(points, rows)
    waiting = np.zeros(QUERIES_PER_PASS + BLOCK, np.uint32)
    squares = aligned_zeros((len(waiting), LANES), points.dtype)
    # Queries that lie together look in the same cells, which then stay in the cache.
    homes = (
        cells if queries is points else _nearest_cells(queries, np.arange(len(queries)), centres)
    )
    order = np.argsort(homes, kind="stable")
    for block, to_cells in _squares_to_cells(queries, order, centres):
        lists = order[block]
        reach = np.partition(to_cells, n_probes - 1)[:, n_probes - 1, None]
        probes = np.ascontiguousarray((to_cells <= reach).T)
        # With the nearest cells first, few rows enter a list only to be displaced.
        visits = np.argsort(to_cells.min(axis=0))
        asked, own = queries[lists], (found.indices[lists], found.distances[lists])
        _offer_cells(tiles, rows, bounds, visits, probes, asked, angular, waiting, squares, *own)
        found.indices[lists], found.distances[lists] = own


def _centres(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    n_cells = 2 * math.isqrt(len(points))
    sample = rng.permutation(len(points))[: _TRAINING_ROWS_PER_CELL * n_cells]
    centres = np.unique(points[sample[:n_cells]], axis=0)
    for _ in range(_TRAINING_ROUNDS):
        _, cells = np.unique(_nearest_cells(points, sample, centres), return_inverse=True)
        shares = sparse.csr_array((1 / np.bincount(cells)[cells], (cells, np.arange(len(cells)))))
        centres = (shares @ points[sample]).astype(points.dtype)
    return centres


def _probes_needed(
    points: np.ndarray, centres: np.ndarray, cells: np.ndarray, rng: np.random.Generator
) -> int:
    """How many of a row's nearest cells hold nearly all of its true neighbours."""
    sample = rng.permutation(len(points))[:_SAMPLED_ROWS]
    exact = empty_lists(sample, _SAMPLED_NEIGHBOURS)
    search_tiles(points, points[sample], False, exact)
    ranks = []
    for block, to_cells in _squares_to_cells(points, sample, centres):
        rank_of_cell = to_cells.argsort(kind="stable").argsort()
        ranks.append(np.take_along_axis(rank_of_cell, cells[exact.indices[block, 1:]], axis=1))
    needed = np.quantile(np.vstack(ranks), _RECALL) + 1
    size = len(points) / len(centres)
    affordable = np.clip(needed, _FEWEST_CANDIDATES / size, _MOST_CANDIDATES / size)
    return min(math.ceil(affordable), len(centres))


def _nearest_cells(points: np.ndarray, rows: np.ndarray, centres: np.ndarray) -> np.ndarray:
    blocks = _squares_to_cells(points, rows, centres)
    return np.concatenate([to_cells.argmin(axis=1) for _, to_cells in blocks])


def _squares_to_cells(
    points: np.ndarray, rows: np.ndarray, centres: np.ndarray
) -> Iterator[tuple[slice, np.ndarray]]:
    """Blocks of `rows`, with their squared distances to the centres. The next overwrites them."""
    tiles = tile_rows(centres, np.arange(len(centres)))
    which = padded(rows)
    squares = aligned_zeros((_ROWS_PER_BLOCK + BLOCK, LANES), points.dtype)
    table = aligned_zeros((_ROWS_PER_BLOCK, len(tiles) * LANES), points.dtype)
    for first in range(0, len(rows), _ROWS_PER_BLOCK):
        part = table[: len(rows) - first]
        _fill_table(tiles, points, which[first:], squares, part)
        yield slice(first, first + len(part)), part[:, : len(centres)]


@kernel(_nrt=False)
def _fill_table(
    tiles: np.ndarray, points: np.ndarray, which: np.ndarray, squares: np.ndarray, table: np.ndarray
) -> None:
    for tile in range(len(tiles)):
        measure_tile(tiles, tile, points, which, len(table), squares)
        for line in range(len(table)):
            store(table, (line, tile * LANES), load(squares, (line, 0)))


@kernel(_nrt=False)
def _offer_cells(
    tiles: np.ndarray,
    rows: np.ndarray,
    bounds: np.ndarray,
    visits: np.ndarray,
    probes: np.ndarray,
    queries: np.ndarray,
    angular: bool,
    waiting: np.ndarray,
    squares: np.ndarray,
    indices: np.ndarray,
    distances: np.ndarray,
) -> None:
    """Offer each cell, `rows[bounds[cell] : bounds[cell + 1]]`, to the queries that probe it."""
    for visit in range(len(visits)):
        cell, query = visits[visit], 0
        start, stop = bounds[cell], bounds[cell + 1]
        while query < len(queries):
            n_waiting = 0
            while query < len(queries) and n_waiting < QUERIES_PER_PASS:
                waiting[n_waiting] = query
                n_waiting += probes[cell, query]
                query += 1
            for tile in range(start // LANES, (stop + LANES - 1) // LANES if n_waiting else 0):
                top = tile * LANES
                lanes = (1 << min(LANES, stop - top)) - (1 << max(0, start - top))
                measure_tile(tiles, tile, queries, waiting, n_waiting, squares)
                for line in range(n_waiting):
                    offer_tile(
                        squares, line, lanes, rows, top, angular, indices, distances, waiting[line]
                    )
