"""k-means and its variants."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from sklearn.cluster import BisectingKMeans, KMeans, MiniBatchKMeans

from stabilize.clusterers.families.base import Family, FastDraw, FastPath, Fit, ManyFits, Spread
from stabilize.clusterers.parameters import Estimator, Parameters
from stabilize.clusterers.spread_starts import SpreadStarts
from stabilize.draws import Draw

if TYPE_CHECKING:
    from stabilize.clusterers.kmeans import KMeansSpec


class KMeansPath(FastPath):
    name, imitates = "k-means", "scikit-learn's k-means"

    def spec(self, estimator: Estimator, n_rows: int) -> "KMeansSpec | None":
        from stabilize.clusterers.kmeans import kmeans_spec

        return kmeans_spec(estimator)

    def fit(self, draw: FastDraw, specs: Sequence["KMeansSpec"]) -> list[Fit]:
        fits = self.many_fits(draw.X, [Draw(draw.rows, seed=draw.seed)], specs)
        fits.run()
        return fits.of_draw(0)

    def many_fits(
        self, X: np.ndarray, draws: Sequence[Draw], specs: Sequence["KMeansSpec"]
    ) -> ManyFits:
        from stabilize.clusterers.kmeans import KMeansFits

        return KMeansFits(X, specs, draws)


class KMeansFamily(Family):
    fast_path = KMeansPath()
    reference_releases_gil = True

    @staticmethod
    def claims(estimator: Estimator) -> bool:
        return isinstance(estimator, KMeans | MiniBatchKMeans | BisectingKMeans)

    @property
    def uses_seed(self) -> bool:
        starts_at_given_centres = np.ndim(self.estimator.init) > 0
        return not (isinstance(self.estimator, KMeans) and starts_at_given_centres)

    def start_methods(self) -> list[Parameters]:
        return [{"init": "k-means++"}, {"init": "random"}]

    def on_threads(self, model: Estimator, spread: Spread) -> Estimator:
        return SpreadStarts(model, spread) if SpreadStarts.suits(model) else model
