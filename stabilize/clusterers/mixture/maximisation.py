"""The M step: each component takes the size, mean and covariance of its share of the rows."""

import numpy as np

from stabilize.clusterers.kmeans.lanes import (
    LANES,
    add,
    load,
    multiply,
    multiply_add,
    spread,
    store,
    subtract,
    sum_lanes,
)
from stabilize.clusterers.mixture.components import DIAGONAL, FULL, SPHERICAL, TIED, Components
from stabilize.compiled import REORDER_SUMS, inner_kernel, kernel

# Tiles that are summed at a time: few enough to stay in the processor's first cache.
CHUNK = 8
_LOG_ROOT_TWO_PI = 0.5 * np.log(2 * np.pi)


@kernel(no_cpython_wrapper=True, _nrt=False)
def maximise(
    tiles: np.ndarray,
    responsibilities: np.ndarray,
    products: np.ndarray,
    regularisation: float,
    least_size: float,
    mixture: Components,
    centred: np.ndarray,
) -> bool:
    """Update `mixture`, and say whether all its covariances are positive definite.

    `products` is `X.T @ X`, if they are tied. `centred` is working space for `CHUNK` tiles.
    """
    shape, sizes, means, factors, scales, peaks = mixture
    n_components, n_features = means.shape
    total_size = 0.0
    for c in range(n_components):
        sizes[c] = least_size
        for f in range(n_features):
            means[c, f] = scales[c, f] = 0.0
        for first in range(0, len(tiles), CHUNK):
            chunk = range(first, min(first + CHUNK, len(tiles)))
            sums = spread(0.0)
            for tile in chunk:
                sums = add(sums, load(responsibilities, (c, tile * LANES)))
            sizes[c] += sum_lanes(sums)
            for f in range(n_features):
                sums = spread(0.0)
                for tile in chunk:
                    weights = load(responsibilities, (c, tile * LANES))
                    sums = multiply_add(weights, load(tiles, (tile, f, 0)), sums)
                means[c, f] += sum_lanes(sums)
        for f in range(n_features):
            means[c, f] /= sizes[c]
        total_size += sizes[c]

    for c in range(n_components):
        if c < len(factors):
            for f in range(n_features):
                for g in range(f + 1):
                    factors[c, f, g] = 0.0
                    if shape == TIED:
                        factors[c, f, g] = products[f, g]
                        for each in range(n_components):
                            factors[c, f, g] -= sizes[each] * means[each, f] * means[each, g]
        if shape != TIED:
            _scatter(tiles, responsibilities, mixture, c, centred)
        if c < len(factors):
            size = total_size if shape == TIED else sizes[c]
            _factorise(factors, scales, c, size, regularisation)
        pooled = 0.0
        for f in range(n_features if shape == SPHERICAL else 0):
            pooled += scales[c, f] / n_features
        peaks[c] = np.log(sizes[c] / total_size) - n_features * _LOG_ROOT_TWO_PI
        for f in range(n_features):
            if shape == TIED:
                scales[c, f] = scales[0, f]
            elif shape != FULL:
                squares = scales[c, f] if shape == DIAGONAL else pooled
                scales[c, f] = 1 / np.sqrt(squares / sizes[c] + regularisation)
            peaks[c] += np.log(scales[c, f])
        if not peaks[c] < np.inf:
            return False
    return True


@inner_kernel()
def _scatter(
    tiles: np.ndarray,
    responsibilities: np.ndarray,
    mixture: Components,
    c: int,
    centred: np.ndarray,
) -> None:
    """Add the weighted squares about a mean to `scales`, or if full, all products to `factors`."""
    n_features, factors = tiles.shape[1], mixture.factors
    for first in range(0, len(tiles), CHUNK):
        n_tiles = min(CHUNK, len(tiles) - first)
        for f in range(n_features):
            mean, squares = spread(mixture.means[c, f]), spread(0.0)
            for tile in range(n_tiles):
                gap = subtract(load(tiles, (first + tile, f, 0)), mean)
                weighted = multiply(gap, load(responsibilities, (c, (first + tile) * LANES)))
                squares = multiply_add(weighted, gap, squares)
                store(centred, (f, tile, 0), gap)
                store(centred, (n_features, tile, 0), weighted)
            if mixture.shape != FULL:
                mixture.scales[c, f] += sum_lanes(squares)
                continue
            factors[c, f, f] += sum_lanes(squares)
            # Two at a time, for fewer loads. A last one too many is the square, and is dropped.
            for g in range(0, f, 2):
                this = following = spread(0.0)
                for tile in range(n_tiles):
                    weighted = load(centred, (n_features, tile, 0))
                    this = multiply_add(weighted, load(centred, (g, tile, 0)), this)
                    following = multiply_add(weighted, load(centred, (g + 1, tile, 0)), following)
                factors[c, f, g] += sum_lanes(this)
                if g + 1 < f:
                    factors[c, f, g + 1] += sum_lanes(following)


@inner_kernel(fastmath=REORDER_SUMS)
def _factorise(
    factors: np.ndarray, scales: np.ndarray, c: int, size: float, regularisation: float
) -> None:
    """Replace a scatter matrix by its covariance's Cholesky factor. Without one, scales are NaN."""
    for f in range(factors.shape[1]):
        for g in range(f + 1):
            rest = factors[c, f, g] / size
            for earlier in range(g):
                rest -= factors[c, f, earlier] * factors[c, g, earlier]
            if g < f:
                factors[c, f, g] = rest * scales[c, g]
            else:
                factors[c, f, f] = np.sqrt(rest + regularisation)
                scales[c, f] = 1 / factors[c, f, f]
