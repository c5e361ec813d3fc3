"""A fitted mixture, as new rows meet it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from stabilize.clusterers.kmeans.lanes import LANES
from stabilize.clusterers.kmeans.tiles import aligned_zeros, tile_rows
from stabilize.clusterers.mixture.components import Components
from stabilize.clusterers.mixture.expectation import expect


class Posterior(NamedTuple):
    """What a mixture says of each row."""

    responsibilities: np.ndarray
    log_likelihood: np.ndarray


class FittedMixture:
    """Answers as a fitted `GaussianMixture` does."""

    def __init__(self, components: Components) -> None:
        self.components = components

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self.predict_proba(X).argmax(axis=1)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        return self._posterior(X).responsibilities

    def score_samples(self, X: ArrayLike) -> np.ndarray:
        return self._posterior(X).log_likelihood

    def _posterior(self, X: ArrayLike) -> Posterior:
        X, means = np.asarray_chkfinite(X, float), self.components.means
        n_components, n_features = means.shape
        if X.shape[1:] != (n_features,):
            raise ValueError(f"The mixture has {n_features} columns, but X has shape {X.shape}.")
        tiles, whitened = as_tiles(X), aligned_zeros((n_features, LANES), float)
        shares = aligned_zeros((n_components, len(tiles) * LANES), float)
        likelihoods = np.empty(len(tiles) * LANES)
        expect(tiles, len(X), self.components, shares, likelihoods, whitened, np.empty_like(means))
        return Posterior(shares.T[: len(X)], likelihoods[: len(X)])


def as_tiles(X: np.ndarray) -> np.ndarray:
    """In float64, and not centred, since scikit-learn's starts from single rows depend on that."""
    return tile_rows(np.ascontiguousarray(X, float), np.arange(len(X)))
