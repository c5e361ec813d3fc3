"""Expectation and maximisation in turn, from one start until the likelihood settles."""

from typing import NamedTuple

import numpy as np

from stabilize.clusterers.kmeans.lanes import LANES
from stabilize.clusterers.kmeans.tiles import aligned_zeros
from stabilize.clusterers.mixture.components import Components, allocate_components
from stabilize.clusterers.mixture.expectation import expect
from stabilize.clusterers.mixture.maximisation import CHUNK, maximise
from stabilize.clusterers.mixture.spec import MixtureSpec
from stabilize.compiled import kernel


class Optimum(NamedTuple):
    """Where a start ended. As in scikit-learn, the likelihood is from before the last M step."""

    mixture: Components
    responsibilities: np.ndarray  # tiled, from after it
    log_likelihood: float
    has_converged: bool


class Climber:
    """Runs the starts on one table, in working space that they share."""

    def __init__(self, X: np.ndarray, tiles: np.ndarray, is_any_tied: bool) -> None:
        precise = np.asarray(X, float)
        self.tiles, self.n_rows, self.n_features = tiles, *X.shape
        self.products = precise.T @ precise if is_any_tied else np.empty((0, 0))
        self.least_size = 10 * float(np.finfo(X.dtype).eps)
        self.space = (
            np.empty(len(tiles) * LANES),
            aligned_zeros((self.n_features, LANES), float),
            aligned_zeros((self.n_features + 1, CHUNK, LANES), float),
        )

    def climb(self, responsibilities: np.ndarray, spec: MixtureSpec) -> Optimum:
        """From tiled `responsibilities`, which are overwritten."""
        mixture = allocate_components(spec.covariance_type, spec.n_components, self.n_features)
        log_likelihood, has_converged = _iterate(
            self.tiles,
            self.n_rows,
            responsibilities,
            self.products,
            spec.reg_covar,
            self.least_size,
            spec.tol,
            spec.max_iter,
            mixture,
            np.empty_like(mixture.means),
            *self.space,
        )
        if np.isnan(log_likelihood):
            raise ValueError("A component of the mixture has collapsed. Increase reg_covar.")
        return Optimum(mixture, responsibilities, log_likelihood, has_converged)


@kernel(_nrt=False)
def _iterate(
    tiles: np.ndarray,
    n_rows: int,
    responsibilities: np.ndarray,
    products: np.ndarray,
    regularisation: float,
    least_size: float,
    tolerance: float,
    max_iter: int,
    mixture: Components,
    centres: np.ndarray,
    likelihoods: np.ndarray,
    whitened: np.ndarray,
    centred: np.ndarray,
) -> tuple[float, bool]:
    """The mean log-likelihood, or NaN on a collapse. What follows `mixture` is working space."""
    previous = latest = -np.inf
    iteration = 0
    while maximise(tiles, responsibilities, products, regularisation, least_size, mixture, centred):
        has_converged = abs(latest - previous) < tolerance
        previous = latest
        latest = expect(tiles, n_rows, mixture, responsibilities, likelihoods, whitened, centres)
        if has_converged or iteration == max_iter:
            return previous, has_converged
        iteration += 1
    return np.nan, False
