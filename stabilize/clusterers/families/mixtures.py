"""Gaussian mixtures."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from sklearn.mixture import BayesianGaussianMixture, GaussianMixture

from stabilize.clusterers.families.base import Family, FastDraw, FastPath, Fit
from stabilize.clusterers.parameters import Estimator, Parameters, named
from stabilize.runs import encode

if TYPE_CHECKING:
    from stabilize.clusterers.mixture.spec import MixtureSpec

_GIVEN_START = ("means_init", "weights_init", "precisions_init")


class MixturePath(FastPath):
    name, imitates = "Gaussian mixture", "scikit-learn's Gaussian mixture"

    def spec(self, estimator: Estimator, n_rows: int) -> "MixtureSpec | None":
        from stabilize.clusterers.mixture import mixture_spec

        return mixture_spec(estimator)

    def fit(self, draw: FastDraw, specs: Sequence["MixtureSpec"]) -> list[Fit]:
        from stabilize.clusterers.mixture import fit_mixtures

        X = draw.X if draw.rows is None else draw.X[draw.rows]
        fits = []
        for labels, model in fit_mixtures(X, specs, draw.seed):
            if np.count_nonzero(np.bincount(labels)) == len(model.components.means):
                fits.append(Fit(labels, model))
            else:
                codes, names = encode(labels, from_estimator=True)
                fits.append(Fit(codes, model, names=names))
        return fits


class MixtureFamily(Family):
    fast_path = MixturePath()

    @staticmethod
    def claims(estimator: Estimator) -> bool:
        return isinstance(estimator, GaussianMixture | BayesianGaussianMixture)

    @property
    def uses_seed(self) -> bool:
        return any(self.parameters.get(name) is None for name in _GIVEN_START)

    def start_methods(self) -> list[Parameters]:
        # The two other methods count only if the user chose them. From them EM stalls even on
        # clear clusters, which says nothing about an analysis that never starts that way.
        nothing_given = dict.fromkeys(named(self.parameters, *_GIVEN_START))
        methods = dict.fromkeys(["kmeans", "k-means++", self.estimator.init_params])
        return [nothing_given | {"init_params": method} for method in methods]
