"""The E step: how likely each row is, and which component it came from."""

import numpy as np

from stabilize.clusterers.kmeans.lanes import (
    LANES,
    add,
    divide,
    exponential,
    load,
    multiply,
    multiply_add,
    only_lanes,
    spread,
    store,
    subtract,
    where_less,
)
from stabilize.clusterers.mixture.components import FULL, TIED, Components
from stabilize.compiled import kernel

# Smaller responsibilities change no sum, and their products would be slow, subnormal numbers.
_LEAST_LOG_RATIO = -200.0


@kernel(_nrt=False)
def expect(
    tiles: np.ndarray,
    n_rows: int,
    mixture: Components,
    responsibilities: np.ndarray,
    likelihoods: np.ndarray,
    whitened: np.ndarray,
    centres: np.ndarray,
) -> float:
    """Write each row's responsibilities and log-likelihood; return the mean of the latter.

    `responsibilities` is components x rows, padded like the tiles. `whitened` is working space for
    one tile, and `centres` for the means.
    """
    shape, _, means, factors, scales, peaks = mixture
    n_components, n_features = means.shape
    if shape == TIED:  # whiten the means here and each tile below, once for all components
        for c in range(n_components):
            for f in range(n_features):
                rest = means[c, f] - means[0, f]
                for earlier in range(f):
                    rest -= factors[0, f, earlier] * centres[c, earlier]
                centres[c, f] = rest * scales[0, f]
    total = 0.0
    for tile in range(len(tiles)):
        best = spread(-np.inf)
        for c in range(n_components):
            squares = spread(0.0)
            for f in range(n_features):
                if shape == TIED and c > 0:
                    gap = subtract(load(whitened, (f, 0)), spread(centres[c, f]))
                else:
                    gap = subtract(spread(means[c, f]), load(tiles, (tile, f, 0)))
                    if shape in (FULL, TIED):  # forward substitution
                        for earlier in range(f):
                            slope = spread(factors[c, f, earlier])
                            gap = multiply_add(slope, load(whitened, (earlier, 0)), gap)
                    gap = multiply(gap, spread(-scales[c, f]))
                    store(whitened, (f, 0), gap)
                squares = multiply_add(gap, gap, squares)
            density = multiply_add(squares, spread(-0.5), spread(peaks[c]))
            store(responsibilities, (c, tile * LANES), density)
            best = where_less(best, density, density, best)

        ratios, least = spread(0.0), spread(_LEAST_LOG_RATIO)
        for c in range(n_components):
            behind = subtract(load(responsibilities, (c, tile * LANES)), best)
            ratio = exponential(where_less(behind, least, least, behind))
            store(responsibilities, (c, tile * LANES), ratio)
            ratios = add(ratios, ratio)
        top = tile * LANES
        n_real = min(LANES, n_rows - top)
        share = only_lanes((1 << n_real) - 1, divide(spread(1.0), ratios))
        for c in range(n_components):
            ratio = load(responsibilities, (c, tile * LANES))
            store(responsibilities, (c, tile * LANES), multiply(ratio, share))
        store(likelihoods, (top,), best)
        store(whitened, (0, 0), ratios)
        for lane in range(n_real):
            likelihoods[top + lane] += np.log(whitened[0, lane])
            total += likelihoods[top + lane]
    return total / n_rows
