"""Expectation and maximisation in turn, from each start until the likelihood settles."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from stabilize.clusterers.kmeans.batch import SMALL_ARRAY
from stabilize.clusterers.kmeans.lanes import LANES
from stabilize.clusterers.kmeans.tiles import aligned_zeros
from stabilize.clusterers.mixture.components import (
    FULL,
    SHAPES,
    TIED,
    Components,
    allocate_components,
    part_of,
)
from stabilize.clusterers.mixture.expectation import expect
from stabilize.clusterers.mixture.maximisation import CHUNK, maximise
from stabilize.clusterers.mixture.model import as_tiles
from stabilize.clusterers.mixture.spec import MixtureSpec
from stabilize.compiled import inner_kernel, kernel

_part_of = inner_kernel()(part_of)


class Start(NamedTuple):
    position: int  # of its spec
    spec: MixtureSpec
    responsibilities: np.ndarray  # components x rows, padded like the tiles


class Optimum(NamedTuple):
    """Where a start ended. As in scikit-learn, the likelihood is from before the last M step."""

    position: int
    mixture: Components
    responsibilities: np.ndarray  # from after that step
    log_likelihood: float
    has_converged: bool


def run_em(X: np.ndarray, starts: Iterable[Start], is_any_tied: bool) -> Iterator[Optimum]:
    """Small starts run in one call, which is long enough for another thread to gain from it."""
    tiles, precise = as_tiles(X), np.asarray(X, float)
    products = precise.T @ precise if is_any_tied else np.empty((0, 0))
    batch: list[Start] = []
    for start in starts:
        batch.append(start)
        if len(batch) * start.responsibilities.size > SMALL_ARRAY:
            yield from _run_batch(X, tiles, products, batch)
            batch = []
    if batch:
        yield from _run_batch(X, tiles, products, batch)


def _run_batch(
    X: np.ndarray, tiles: np.ndarray, products: np.ndarray, starts: list[Start]
) -> Iterator[Optimum]:
    plan, n_components, n_factors, n_features = [], 0, 0, X.shape[1]
    for _, spec, _ in starts:
        shape, first, first_factor = SHAPES[spec.covariance_type], n_components, n_factors
        n_components += spec.n_components
        n_factors += {FULL: spec.n_components, TIED: 1}.get(shape, 0)
        plan.append((shape, first, n_components, first_factor, n_factors, spec.max_iter))
    every = allocate_components(n_components, n_factors, n_features)
    responsibilities = aligned_zeros((n_components, len(tiles) * LANES), float)
    np.concatenate([start.responsibilities for start in starts], out=responsibilities)
    ends = np.empty((len(starts), 2))
    _iterate(
        tiles,
        len(X),
        responsibilities,
        products,
        np.array(plan, np.intp),
        np.array([(start.spec.reg_covar, start.spec.tol) for start in starts], float),
        10 * float(np.finfo(X.dtype).eps),
        every,
        ends,
        np.empty(len(tiles) * LANES),
        aligned_zeros((n_features, LANES), float),
        np.empty_like(every.means),
        aligned_zeros((n_features + 1, CHUNK, LANES), float),
    )
    if np.isnan(ends).any():
        raise ValueError("A component of the mixture has collapsed. Increase reg_covar.")
    for start, line, (likelihood, change) in zip(starts, plan, ends.tolist(), strict=True):
        own = slice(*line[1:3])
        mixture = part_of(every, line[0], own, slice(*line[3:5]))
        has_converged = change < start.spec.tol
        yield Optimum(start.position, mixture, responsibilities[own], likelihood, has_converged)


@kernel(_nrt=False)
def _iterate(
    tiles: np.ndarray,
    n_rows: int,
    responsibilities: np.ndarray,
    products: np.ndarray,
    plan: np.ndarray,
    limits: np.ndarray,
    least_size: float,
    every: Components,
    ends: np.ndarray,
    likelihoods: np.ndarray,
    whitened: np.ndarray,
    centres: np.ndarray,
    centred: np.ndarray,
) -> None:
    """Write in `ends` each start's mean log-likelihood, NaN on a collapse, and its last change.

    What follows `ends` is working space.
    """
    for start in range(len(plan)):
        line, regularisation, tolerance = plan[start], limits[start, 0], limits[start, 1]
        mixture = _part_of(every, line[0], slice(line[1], line[2]), slice(line[3], line[4]))
        shares = responsibilities[line[1] : line[2]]
        latest, change, iteration = -np.inf, np.inf, 0
        ends[start, 0] = np.nan
        while maximise(tiles, shares, products, regularisation, least_size, mixture, centred):
            following = expect(tiles, n_rows, mixture, shares, likelihoods, whitened, centres)
            if change < tolerance or iteration == line[5]:
                ends[start, 0], ends[start, 1] = latest, change
                break
            latest, change, iteration = following, abs(following - latest), iteration + 1
