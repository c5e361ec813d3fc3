"""Validity indices, held-out fit and downstream evaluation."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import metrics
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler, scale

import stabilize

HALVES = [(range(75), range(75, 150))]


@pytest.mark.parametrize(
    ("estimator", "metric", "space"),
    [
        (KMeans(4), "euclidean", np.asarray),
        (make_pipeline(StandardScaler(), KMeans(40)), "euclidean", scale),
        (AgglomerativeClustering(4, linkage="average", metric="cosine"), "cosine", np.asarray),
        (DBSCAN(0.9, metric="manhattan"), "manhattan", np.asarray),
    ],
)
def test_internal_indices_equal_scikit_learns_in_the_estimators_space(
    assess, cloud, estimator, metric, space
):
    result = assess(estimator, cloud * [1, 2, 1])
    kept = result.labels >= 0
    X, labels = space(cloud * [1, 2, 1])[kept], result.labels[kept]
    widths = pd.Series(metrics.silhouette_samples(X, labels, metric=metric), labels.index)
    np.testing.assert_allclose(result.samples["silhouette"][kept], widths, atol=1e-9)
    np.testing.assert_allclose(
        result.clusters["silhouette"], widths.groupby(labels).mean(), atol=1e-9
    )
    expected = (
        widths.mean(),
        metrics.calinski_harabasz_score(X, labels),
        metrics.davies_bouldin_score(X, labels),
    )
    np.testing.assert_allclose(
        result.indices[["silhouette", "calinski_harabasz", "davies_bouldin"]], expected, rtol=1e-6
    )


def test_distances_have_a_silhouette_only(assess, cloud):
    result = assess(
        AgglomerativeClustering(3, linkage="complete", metric="precomputed"), cdist(cloud, cloud)
    )
    assert result.indices["silhouette"] == pytest.approx(
        metrics.silhouette_score(cloud, result.labels)
    )
    assert np.isnan(result.indices["calinski_harabasz"])


def test_external_indices_use_the_rows_with_a_class(assess, cloud):
    truth = pd.Series(np.where(cloud[:, 0] > 0, 1, -1)).mask(np.arange(150) % 4 == 0)
    result, known = assess(KMeans(3), cloud, truth=truth), truth.notna().to_numpy()
    runs = result.runs["bootstrap"]
    for name, oracle in (
        ("ari", metrics.adjusted_rand_score),
        ("homogeneity", metrics.homogeneity_score),
    ):
        assert result.indices[name] == pytest.approx(oracle(truth[known], result.labels[known]))
        by_run = [
            oracle(truth[rows], labels[rows])
            for labels, rows in zip(runs.labels, runs.drawn & known, strict=True)
        ]
        assert result.indices[f"{name}_sd"] == pytest.approx(np.std(by_run, ddof=1))
    table = pd.crosstab(result.labels, truth)
    np.testing.assert_array_equal(result.contingency, table)
    assert result.clusters["majority_class"].tolist() == table.idxmax(axis=1).tolist()
    np.testing.assert_allclose(result.clusters["purity"], table.max(axis=1) / table.sum(axis=1))


def test_held_out_errors_equal_refitting_by_hand(assess, cloud):
    def errors(train, test):
        pca = PCA(2).fit(train)
        reduced = pca.transform(train)
        labels = AgglomerativeClustering(3).fit_predict(reduced)
        centres = pca.inverse_transform(np.array([reduced[labels == c].mean(0) for c in range(3)]))
        projected = pca.inverse_transform(pca.transform(test))
        return cdist(test, centres, "sqeuclidean").min(1).mean(), ((test - projected) ** 2).sum(
            1
        ).mean()

    result = assess(make_pipeline(PCA(2), AgglomerativeClustering(3)), cloud, n_splits=HALVES)
    expected = np.mean([errors(cloud[:75], cloud[75:]), errors(cloud[75:], cloud[:75])], axis=0)
    np.testing.assert_allclose(
        result.indices[["reconstruction_error", "reduction_error"]], expected
    )


def test_one_component_has_the_held_out_fit_of_the_mean(assess, cloud):
    pairs = (cloud[:75], cloud[75:]), (cloud[75:], cloud[:75])
    error = np.mean([((test - train.mean(0)) ** 2).sum(1).mean() for train, test in pairs])
    likelihood = np.mean([GaussianMixture().fit(train).score(test) for train, test in pairs])
    assert assess(KMeans(1), cloud + 1e6, n_splits=HALVES).indices[
        "reconstruction_error"
    ] == pytest.approx(error)
    assert assess(GaussianMixture(), cloud, n_splits=HALVES).indices[
        "log_likelihood"
    ] == pytest.approx(likelihood)


def test_held_out_likelihood_peaks_at_the_true_number_of_components(sweep, blobs):
    table = sweep(GaussianMixture(), blobs, {"n_components": range(1, 7)}, n_resamples=2).table
    assert table["log_likelihood"].idxmax() == 3


@pytest.fixture
def checkerboard():
    """Four blobs whose class no straight line predicts."""
    rng, corner = np.random.default_rng(0), np.arange(240) % 4
    X = 10 * np.column_stack(np.divmod(corner, 2)) + rng.normal(size=(240, 2))
    return X, np.isin(corner, [0, 3])


@pytest.mark.parametrize("estimator", [KMeans(4, n_init=3), DBSCAN(2), GaussianMixture(4)])
@pytest.mark.parametrize("is_class", [True, False])
def test_clusters_that_carry_the_outcome_gain_and_a_shuffled_one_does_not(
    checkerboard, estimator, is_class
):
    (X, y), rng = checkerboard, np.random.default_rng(1)
    y = y if is_class else y + rng.normal(0, 0.1, 240)
    real = stabilize.downstream(estimator, X, y, random_state=0)
    assert real.scoring == ("accuracy" if is_class else "r2")
    assert real.table["mean"]["with"] > 0.9 and real.gain > 0.3
    assert stabilize.downstream(estimator, X, rng.permutation(y), random_state=0).gain < 0.05


def test_the_clusterer_sees_only_training_folds(checkerboard):
    (X, y), sizes = checkerboard, []

    def spy(X):
        sizes.append(len(X))
        return X[:, 0] > 5

    stabilize.downstream(spy, X, y, n_folds=4, groups=np.arange(240) // 20, random_state=0)
    assert sizes == [180] * 4


def test_a_representation_and_an_outcome_in_assess(assess, checkerboard):
    X, y = checkerboard
    assert stabilize.downstream(PolynomialFeatures(), X, y, random_state=0).gain > 0.3
    result = assess(KMeans(4, n_init=3), X, outcome=pd.Series(y).mask(np.arange(240) < 9))
    assert result.indices["downstream_gain"] == result.downstream.gain > 0.3


def test_sparse_rows_have_the_reduction_error_of_dense_ones(assess, cloud):
    estimator = make_pipeline(TruncatedSVD(2), StandardScaler(), KMeans(3))
    errors = []
    for train, test in ((cloud[:75], cloud[75:]), (cloud[75:], cloud[:75])):
        axes = np.linalg.svd(train)[2][:2]
        errors.append(((test - test @ axes.T @ axes) ** 2).sum(1).mean())
    for X in (cloud, sparse.csr_array(cloud)):
        found = assess(estimator, X, n_splits=HALVES).indices["reduction_error"]
        assert found == pytest.approx(np.mean(errors))
