"""The parameters of a mixture, in the form that its kernels work on."""

from typing import NamedTuple

import numpy as np

FULL, TIED, DIAGONAL, SPHERICAL = range(4)
SHAPES = {"full": FULL, "tied": TIED, "diag": DIAGONAL, "spherical": SPHERICAL}


class Components(NamedTuple):
    """Gaussians with one shape of covariance. If that is tied, all use the first one's factor."""

    shape: int
    sizes: np.ndarray  # the sums of the rows' responsibilities
    means: np.ndarray
    factors: np.ndarray  # lower Cholesky factors of full or tied covariances
    scales: np.ndarray  # 1 / each factor's diagonal, or 1 / the standard deviations
    peaks: np.ndarray  # the log of each weighted density at its mean


def allocate_components(n_components: int, n_factors: int, n_features: int) -> Components:
    """Room for those of several mixtures, one after the other."""
    return Components(
        FULL,
        sizes=np.empty(n_components),
        means=np.empty((n_components, n_features)),
        factors=np.zeros((n_factors, n_features, n_features)),
        scales=np.empty((n_components, n_features)),
        peaks=np.empty(n_components),
    )


def part_of(every: Components, shape: int, own: slice, own_factors: slice) -> Components:
    """One of those mixtures."""
    _, sizes, means, factors, scales, peaks = every
    return Components(shape, sizes[own], means[own], factors[own_factors], scales[own], peaks[own])
