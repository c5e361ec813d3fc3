"""The figures in fpc.json were computed with R's fpc 2.2-10."""

import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.cluster import AgglomerativeClustering, KMeans

import stabilize
from stabilize.perturbations import Indices, Subsample

FPC = json.loads((Path(__file__).parents[1] / "fixtures" / "fpc.json").read_text())
pytestmark = pytest.mark.parametrize("fpc", FPC.values(), ids=FPC)


def ward(fpc, **options):
    estimator = AgglomerativeClustering(fpc["k"])
    return stabilize.assess(
        estimator, fpc["X"], labels=fpc["ward_labels"], random_state=0, **options
    )


@pytest.mark.parametrize("accelerate", [True, False])
def test_the_same_draws_and_halves_give_the_same_figures(fpc, accelerate):
    draws = Indices(fpc["ward_draws"])
    result = ward(fpc, perturbations=draws, n_splits=fpc["ward_halves"], accelerate=accelerate)
    assert not result.notes
    np.testing.assert_allclose(result.jaccard(), fpc["ward_jaccard_by_draw"], atol=1e-9, rtol=0)
    by_split = result.splits.values("strength").reshape(-1, 2).mean(axis=1)
    np.testing.assert_allclose(by_split, fpc["ward_strength_by_split"], atol=1e-9, rtol=0)
    assert result.prediction_strength == pytest.approx(
        np.mean(fpc["ward_strength_by_split"]), abs=1e-9
    )


def test_long_run_means_agree_within_monte_carlo_error(fpc):
    perturbations = {"boot": "bootstrap", "subset": Subsample(0.5), "noise": "noise"}
    result = ward(fpc, perturbations=perturbations, n_resamples=1500, n_splits=0)
    for name in perturbations:
        runs = result.jaccard(name).fillna(0)  # fpc scores an absent cluster as 0
        error = runs.std() * np.sqrt(1 / 1500 + 1 / 3000)
        assert (abs(runs.mean() - fpc["ward_mean_jaccard"][name]) <= 3.5 * error + 1e-3).all(), name


def test_kmeans_prediction_strength(fpc):
    options = {"n_resamples": 2, "n_splits": 400, "random_state": 0}
    found = stabilize.sweep(KMeans(n_init=10), fpc["X"], {"n_clusters": range(2, 6)}, **options)
    np.testing.assert_allclose(
        found.table["prediction_strength"], fpc["kmeans_strength_k2_to_5"], atol=0.03
    )
