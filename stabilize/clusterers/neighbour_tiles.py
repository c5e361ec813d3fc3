"""The fast exact search for neighbours, in Euclidean distance, on the tiles of k-means."""

import numpy as np

from stabilize.clusterers.kmeans.lanes import LANES, at_most, first_lane, load, spread
from stabilize.clusterers.kmeans.tiles import BLOCK, aligned_zeros, measure_tile, tile_rows
from stabilize.clusterers.neighbour_lists import Neighbours, offer
from stabilize.compiled import inner_kernel, kernel

QUERIES_PER_PASS = 64


def search_tiles(points: np.ndarray, queries: np.ndarray, angular: bool, found: Neighbours) -> None:
    """Fill each query's list with rows of `points`. `angular` gives half the squared distances."""
    rows = np.arange(len(points))
    tiles = tile_rows(points, rows)
    # In sorted data, each row visited in order would displace the one before it.
    order = np.random.default_rng(0).permutation(len(tiles))
    which = padded(np.arange(len(queries)))
    squares = aligned_zeros((QUERIES_PER_PASS + BLOCK, LANES), points.dtype)
    for first in range(0, len(queries), QUERIES_PER_PASS):
        block = slice(first, first + QUERIES_PER_PASS)
        lists = found.indices[block], found.distances[block]
        _offer_tiles(tiles, rows, order, queries, which[first:], angular, squares, *lists)


def padded(rows: np.ndarray) -> np.ndarray:
    """Row numbers as `measure_tile` takes them."""
    return np.append(rows, np.zeros(BLOCK, int)).astype(np.uint32)


@kernel(_nrt=False)
def _offer_tiles(
    tiles: np.ndarray,
    rows: np.ndarray,
    order: np.ndarray,
    queries: np.ndarray,
    which: np.ndarray,
    angular: bool,
    squares: np.ndarray,
    indices: np.ndarray,
    distances: np.ndarray,
) -> None:
    """Offer each list all rows, tile by tile in the given order."""
    for visit in range(len(order)):
        top = order[visit] * LANES
        measure_tile(tiles, order[visit], queries, which, len(indices), squares)
        real = (1 << min(LANES, len(rows) - top)) - 1
        for query in range(len(indices)):
            offer_tile(squares, query, real, rows, top, angular, indices, distances, query)


@inner_kernel()
def offer_tile(
    squares: np.ndarray,
    line: int,
    lanes: int,
    rows: np.ndarray,
    top: int,
    angular: bool,
    indices: np.ndarray,
    distances: np.ndarray,
    query: int,
) -> None:
    """Offer a list those rows of a tile that are not clearly beyond its last entry.

    `squares[line]` is for `rows[top:]`, and `lanes` has a bit for each of those that counts.
    """
    last = distances[query, -1]
    bound = squares.dtype.type((2 * last if angular else last * last) * (1 + 1e-6))
    near = at_most(load(squares, (line, 0)), spread(bound)) & lanes
    while near:
        lane = first_lane(near)
        near &= near - 1
        square = np.float64(squares[line, lane])
        offer(
            indices, distances, query, rows[top + lane], square / 2 if angular else np.sqrt(square)
        )
