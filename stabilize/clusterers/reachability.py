"""The costly part of HDBSCAN: core distances, and the spanning tree of mutual reachability.

Reachabilities tie all the time, and the ties decide where border rows go. So distances are summed
in scikit-learn's order, without fused operations, and edges are found in its order too.
"""

from typing import NamedTuple

import numpy as np
from sklearn.neighbors import KDTree

from stabilize.clusterers.kmeans.lanes import (
    LANES,
    Lanes,
    add,
    at_most,
    first_lane,
    load,
    multiply,
    pick,
    spread,
    square_root,
    store,
    subtract,
    where_less,
)
from stabilize.clusterers.kmeans.tiles import aligned_zeros, tile_rows
from stabilize.compiled import inner_kernel, kernel

_ROWS_PER_PASS = 32
# What each row outside the tree carries after its features.
_CORE, _REACH, _SOURCE, _ROW = range(4)


class SpanningTree(NamedTuple):
    """Edges in the order that Prim's algorithm adds them."""

    sources: np.ndarray
    targets: np.ndarray
    lengths: np.ndarray


def nearest_distances(X: np.ndarray, count: int) -> np.ndarray:
    """Each row's `count` smallest distances in order, from that to itself on."""
    n_rows, n_features = X.shape
    if n_rows > count * 5**n_features:  # a tree can then rule out most rows
        return KDTree(X).query(X, count)[0]
    tiles = tile_rows(X, np.arange(n_rows))
    tiles[-1, :, n_rows - (len(tiles) - 1) * LANES :] = np.inf
    nearest = np.empty((n_rows, count))
    squares = aligned_zeros((_ROWS_PER_PASS, len(tiles) * LANES), float)
    n_groups = -(-2 * count // LANES) * LANES
    for first in range(0, n_rows, _ROWS_PER_PASS):
        block = squares[: n_rows - first]
        minima = np.full((len(block), n_groups), np.inf)
        _fill_squares(tiles, X, first, block, minima)
        # Each group's nearest row is another one, so they bound the distances that matter.
        minima.partition(count - 1)
        kept = block[:, : _keep_below(block, minima, count)]
        kept.partition(count - 1)
        nearest[first : first + _ROWS_PER_PASS] = kept[:, :count]
    return np.sqrt(np.sort(nearest))


def spanning_tree(X: np.ndarray, core: np.ndarray) -> SpanningTree:
    """The minimum spanning tree, where no row is closer to another than its `core` distance."""
    n_rows = len(X)
    rows = np.arange(n_rows)
    carried = np.column_stack([X, core, np.full(n_rows, np.inf), np.zeros(n_rows), rows])
    tiles = tile_rows(carried, rows)
    tiles[-1, X.shape[1] :, n_rows - (len(tiles) - 1) * LANES :] = np.inf
    tree = SpanningTree(np.empty(n_rows - 1, int), np.empty(n_rows - 1, int), np.empty(n_rows - 1))
    _grow(tiles, X, np.ascontiguousarray(core), *tree)
    return tree


@inner_kernel()
def _squares_to(tiles: np.ndarray, tile: int, X: np.ndarray, row: int) -> Lanes:
    squares = spread(0.0)
    for f in range(X.shape[1]):
        gap = subtract(load(tiles, (tile, f, 0)), spread(X[row, f]))
        squares = add(squares, multiply(gap, gap))
    return squares


@kernel(_nrt=False)
def _fill_squares(
    tiles: np.ndarray, X: np.ndarray, first: int, squares: np.ndarray, minima: np.ndarray
) -> None:
    """From the rows `first` and on to all rows, which are dealt into the groups of `minima`."""
    for tile in range(len(tiles)):
        group = tile * LANES % minima.shape[1]
        for line in range(len(squares)):
            found, least = _squares_to(tiles, tile, X, first + line), load(minima, (line, group))
            store(squares, (line, tile * LANES), found)
            store(minima, (line, group), where_less(found, least, found, least))


@kernel(_nrt=False)
def _keep_below(squares: np.ndarray, minima: np.ndarray, count: int) -> int:
    """Start each line with its values up to `minima[line, count - 1]`, and fill it with that.

    Returns the width of those starts, which is at least `count`.
    """
    width = count
    for line in range(len(squares)):
        bound, n_kept = minima[line, count - 1], 0
        for top in range(0, squares.shape[1], LANES):
            values = load(squares, (line, top))
            store(squares, (line, top), spread(bound))
            below = at_most(values, spread(bound))
            while below:
                squares[line, n_kept] = pick(values, first_lane(below))
                below &= below - 1
                n_kept += 1
        width = max(width, n_kept)
    return width


@kernel(_nrt=False)
def _grow(
    outside: np.ndarray,
    X: np.ndarray,
    core: np.ndarray,
    sources: np.ndarray,
    targets: np.ndarray,
    lengths: np.ndarray,
) -> None:
    """Add the row that is easiest to reach, and of equals the first, until none is `outside`."""
    extra = X.shape[1]
    newest = place = 0
    for edge in range(len(lengths)):
        last = len(lengths) - edge
        for f in range(outside.shape[1]):  # the last row takes the place of the newest
            outside[place // LANES, f, place % LANES] = outside[last // LANES, f, last % LANES]
            outside[last // LANES, f, last % LANES] = np.inf

        least, first, where = spread(np.inf), spread(np.inf), spread(0)
        for tile in range((last + LANES - 1) // LANES):
            reach = square_root(_squares_to(outside, tile, X, newest))
            floor = load(outside, (tile, extra + _CORE, 0))
            floor = where_less(floor, spread(core[newest]), spread(core[newest]), floor)
            reach = where_less(reach, floor, floor, reach)
            before = load(outside, (tile, extra + _REACH, 0))
            source = load(outside, (tile, extra + _SOURCE, 0))
            source = where_less(reach, before, spread(np.float64(newest)), source)
            reach = where_less(reach, before, reach, before)
            store(outside, (tile, extra + _SOURCE, 0), source)
            store(outside, (tile, extra + _REACH, 0), reach)

            # Only rows at the least reach compete by their numbers.
            row = where_less(least, reach, spread(np.inf), load(outside, (tile, extra + _ROW, 0)))
            first = where_less(reach, least, spread(np.inf), first)
            where = where_less(row, first, spread(tile), where)
            first = where_less(row, first, row, first)
            least = where_less(reach, least, reach, least)

        best = 0
        for lane in range(1, LANES):
            if (pick(least, lane), pick(first, lane)) < (pick(least, best), pick(first, best)):
                best = lane
        place, newest = pick(where, best) * LANES + best, int(pick(first, best))
        sources[edge] = outside[place // LANES, extra + _SOURCE, best]
        targets[edge], lengths[edge] = newest, pick(least, best)
