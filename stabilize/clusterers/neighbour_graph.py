"""Exact nearest neighbours, and the weights that scanpy puts on the edges between them.

A distance depends only on its two rows, to the last bit, and ties go to the lower row number.
That is what lets a subset's neighbours be read from the lists of the whole.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from stabilize.clusterers.kmeans.lanes import LANES, at_most, first_lane, load, spread
from stabilize.clusterers.kmeans.tiles import (
    BLOCK,
    aligned_zeros,
    measure_tile,
    tile_rows,
)
from stabilize.compiled import inner_kernel, kernel
from stabilize.errors import InputError

# Lists this many times `n_neighbors` long serve over 99% of the rows of a random half.
LIST_FACTOR = 3

_ANGULAR = ("cosine", "correlation")
_SCIPY_NAMES = {"manhattan": "cityblock", "l1": "cityblock"}
# Not `seuclidean` or `mahalanobis`, whose distances depend on all the other rows.
METRICS = (
    *("euclidean", "l2", *_ANGULAR, "precomputed", *_SCIPY_NAMES),
    *("cityblock", "sqeuclidean", "chebyshev", "canberra", "braycurtis", "hamming", "jaccard"),
)
_QUERIES_PER_PASS = 64
_DISTANCES_PER_BLOCK = 2**21


class Neighbours(NamedTuple):
    """For each row: itself, then the other rows from the nearest on."""

    indices: np.ndarray
    distances: np.ndarray


def check_metric(metric: str) -> None:
    """Refuse a metric that neighbours cannot be found by."""
    if metric not in METRICS:
        raise InputError(f"Leiden has no metric {metric!r}. Use one of: {', '.join(METRICS)}.")


def find_neighbours(X: np.ndarray, n_neighbors: int, metric: str) -> Neighbours:
    """The `n_neighbors` nearest rows of each row, itself included, or all if there are fewer."""
    rows = np.arange(len(X))
    return _search(X, rows, rows, min(n_neighbors, len(X)), metric)


def restrict_neighbours(
    neighbours: Neighbours, X: np.ndarray, rows: np.ndarray, n_neighbors: int, metric: str
) -> Neighbours:
    """`find_neighbours` among the distinct `rows`, read from longer lists for all of `X`."""
    rows = np.ascontiguousarray(rows, np.intp)
    positions = np.full(len(X), -1)
    positions[rows] = np.arange(len(rows))
    found = _empty_lists(np.arange(len(rows)), min(n_neighbors, len(rows)))
    _filter_lists(*neighbours, rows, positions, *found)
    # A row beyond the end of a list could tie with its last entry, so that one proves nothing.
    short = np.flatnonzero(found.distances[:, -1] >= neighbours.distances[rows, -1])
    if len(short) and neighbours.indices.shape[1] < len(X):
        again = _search(X, rows, short, found.indices.shape[1], metric)
        found.indices[short], found.distances[short] = again
    return found


def connectivities(neighbours: Neighbours) -> sparse.csr_array:
    """The symmetric edge weights of UMAP's fuzzy simplicial set, as in `scanpy.pp.neighbors`."""
    indices, distances = neighbours
    n_rows, n_others = len(indices), indices.shape[1] - 1
    weights = np.empty((n_rows, n_others))
    _fill_memberships(distances, distances.mean(), weights)
    directed = sparse.csr_array(
        (weights.ravel(), indices[:, 1:].ravel(), np.arange(n_rows + 1) * n_others),
        shape=(n_rows, n_rows),
    )
    directed.sort_indices()
    reverse = directed.T.tocsr()
    return directed + reverse - directed * reverse


def _empty_lists(queries: np.ndarray, length: int) -> Neighbours:
    """Lists that hold only the row itself, then places that any real row displaces."""
    indices = np.full((len(queries), length), np.iinfo(np.int32).max, np.int32)
    distances = np.full((len(queries), length), np.inf)
    indices[:, 0], distances[:, 0] = queries, 0
    return Neighbours(indices, distances)


def _search(
    X: np.ndarray, rows: np.ndarray, queries: np.ndarray, length: int, metric: str
) -> Neighbours:
    """The lists of `queries` among `rows`. Both queries and results are positions in `rows`."""
    check_metric(metric)
    found = _empty_lists(queries, length)
    if metric == "precomputed":
        for block in _blocks(len(queries), len(rows)):
            distances = X[np.ix_(rows[queries[block]], rows)].astype(float, order="C")
            _offer_all(distances, found.indices[block], found.distances[block])
        return found
    points = np.ascontiguousarray(X[rows], np.float32 if X.dtype == np.float32 else np.float64)
    if metric in _ANGULAR:
        _search_tiles(_directions(points, metric), queries, True, found)
    elif metric in ("euclidean", "l2"):
        _search_tiles(points, queries, False, found)
    else:
        for block in _blocks(len(queries), len(rows)):
            distances = cdist(points[queries[block]], points, _SCIPY_NAMES.get(metric, metric))
            # Bray-Curtis is 0 / 0 between two empty rows.
            distances[np.isnan(distances)] = 0
            _offer_all(distances, found.indices[block], found.distances[block])
    return found


def _blocks(n_queries: int, n_rows: int) -> list[slice]:
    step = max(1, _DISTANCES_PER_BLOCK // n_rows)
    return [slice(first, first + step) for first in range(0, n_queries, step)]


def _directions(points: np.ndarray, metric: str) -> np.ndarray:
    """Unit vectors, between which half the squared distance is the angular distance."""
    if metric == "correlation":
        points = points - points[:, :1]  # so that a constant row becomes exactly zero
        points -= points.mean(axis=1, keepdims=True)
    # Rows without a direction get an axis of their own, at distance 1 from all others.
    points = np.column_stack([points, ~points.any(axis=1)])
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def _search_tiles(
    points: np.ndarray, queries: np.ndarray, angular: bool, found: Neighbours
) -> None:
    tiles = tile_rows(points, np.arange(len(points)), centre=False).tiles
    # In sorted data, each row visited in order would displace the one before it.
    order = np.random.default_rng(0).permutation(len(tiles))
    which = np.zeros(len(queries) + BLOCK, np.uint32)
    which[: len(queries)] = queries
    squares = aligned_zeros((_QUERIES_PER_PASS + BLOCK, LANES), points.dtype)
    for first in range(0, len(queries), _QUERIES_PER_PASS):
        block = slice(first, first + _QUERIES_PER_PASS)
        lists = found.indices[block], found.distances[block]
        _offer_tiles(tiles, order, points, which[first:], angular, squares, *lists)


@inner_kernel()
def _offer(
    indices: np.ndarray, distances: np.ndarray, query: int, row: int, distance: float
) -> None:
    """Insert a row in a query's sorted list, if it is near enough and not the query itself."""
    if row == indices[query, 0]:
        return
    length = place = indices.shape[1]
    while place > 1 and (
        distance < distances[query, place - 1]
        or (distance == distances[query, place - 1] and row < indices[query, place - 1])
    ):
        if place < length:
            indices[query, place] = indices[query, place - 1]
            distances[query, place] = distances[query, place - 1]
        place -= 1
    if place < length:
        indices[query, place], distances[query, place] = row, distance


@kernel(_nrt=False)
def _offer_tiles(
    tiles: np.ndarray,
    order: np.ndarray,
    points: np.ndarray,
    queries: np.ndarray,
    angular: bool,
    squares: np.ndarray,
    indices: np.ndarray,
    distances: np.ndarray,
) -> None:
    """Offer each list the rows that are not clearly beyond its last entry."""
    for visit in range(len(order)):
        tile = order[visit]
        measure_tile(tiles, tile, points, queries, len(indices), squares)
        real = (1 << min(LANES, len(points) - tile * LANES)) - 1
        for query in range(len(indices)):
            last = distances[query, -1]
            bound = tiles.dtype.type((2 * last if angular else last * last) * (1 + 1e-6))
            near = at_most(load(squares, (query, 0)), spread(bound)) & real
            while near:
                lane = first_lane(near)
                near &= near - 1
                square = np.float64(squares[query, lane])
                distance = square / 2 if angular else np.sqrt(square)
                _offer(indices, distances, query, tile * LANES + lane, distance)


@kernel(_nrt=False)
def _offer_all(block: np.ndarray, indices: np.ndarray, distances: np.ndarray) -> None:
    """Offer each list every row, given a block of distances from the queries to all rows."""
    for query in range(len(block)):
        for row in range(block.shape[1]):
            _offer(indices, distances, query, row, block[query, row])


@kernel(_nrt=False)
def _filter_lists(
    all_indices: np.ndarray,
    all_distances: np.ndarray,
    rows: np.ndarray,
    positions: np.ndarray,
    indices: np.ndarray,
    distances: np.ndarray,
) -> None:
    """Offer each drawn row those of its neighbours that were drawn too."""
    for query in range(len(rows)):
        for place in range(1, all_indices.shape[1]):
            position = positions[all_indices[rows[query], place]]
            if position >= 0:
                _offer(indices, distances, query, position, all_distances[rows[query], place])


@kernel(_nrt=False)
def _fill_memberships(distances: np.ndarray, overall_mean: float, weights: np.ndarray) -> None:
    """Weights that are 1 up to a row's nearest distinct neighbour, then fall off exponentially.

    The rate makes them sum to log2 of the list's length (McInnes, Healy and Melville, 2018).
    """
    length = distances.shape[1]
    target = np.log2(length)
    for row in range(len(distances)):
        nearest = mean = 0.0
        for place in range(length):
            mean += distances[row, place] / length
            if nearest == 0:
                nearest = distances[row, place]
        # UMAP's limit, which applies when ties alone exceed the target.
        steepest = 1e3 / max(mean if nearest > 0 else overall_mean, 1e-300)
        # The log of the sum is convex in the rate, so Newton's steps from 0 rise to the root.
        rate = 0.0
        while True:
            total = slope = 0.0
            for place in range(1, length):
                excess = max(distances[row, place] - nearest, 0.0)
                weights[row, place - 1] = weight = np.exp(-rate * excess)
                total += weight
                slope += weight * excess
            if not (total - target > 1e-6 and slope > 0 and rate < steepest):
                break
            rate = min(rate + np.log(total / target) * total / slope, steepest)
