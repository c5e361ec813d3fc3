"""scikit-learn's `GaussianMixture`, reproduced from its seed at a fraction of the cost."""

import warnings
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from stabilize.clusterers.mixture.em import run_em
from stabilize.clusterers.mixture.model import FittedMixture
from stabilize.clusterers.mixture.spec import MixtureSpec, mixture_spec
from stabilize.clusterers.mixture.starts import first_responsibilities

__all__ = ["MixtureFit", "MixtureSpec", "fit_mixtures", "mixture_spec"]


class MixtureFit(NamedTuple):
    """Each row's most likely component, and the mixture."""

    labels: np.ndarray
    model: FittedMixture


def fit_mixtures(X: np.ndarray, specs: Sequence[MixtureSpec], seed: int) -> list[MixtureFit]:
    """`GaussianMixture(**spec, random_state=seed).fit(X)` for each spec, up to rounding.

    `X` is dense, finite, and float32 or float64. The starts are found in its precision, and
    the rest in float64.
    """
    if len(X) < (fewest := max(2, *(spec.n_components for spec in specs))):
        raise ValueError(f"The mixture needs {fewest} rows, but there are {len(X)}.")
    starts = first_responsibilities(X, specs, seed)
    optima = run_em(X, starts, any(spec.covariance_type == "tied" for spec in specs))
    fits = []
    for _, own in groupby(optima, lambda optimum: optimum.position):
        best = max(own, key=lambda optimum: optimum.log_likelihood)
        if not best.has_converged:
            warnings.warn(
                "Best performing initialization did not converge. Increase max_iter or tol.",
                ConvergenceWarning,
                stacklevel=2,
            )
        labels = best.responsibilities.argmax(axis=0)[: len(X)]
        fits.append(MixtureFit(labels, FittedMixture(best.mixture)))
    return fits
