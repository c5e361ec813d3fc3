"""Every kind of clusterer, and the ways in which each has misled other tools."""

import copy
import random
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from kmedoids import KMedoids
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import cluster, mixture
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.impute import SimpleImputer
from sklearn.neighbors import KNeighborsClassifier, KNeighborsTransformer, kneighbors_graph
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import stabilize
from stabilize import AnalysisError, InputError

Agglomerative, KMeans = cluster.AgglomerativeClustering, cluster.KMeans


def by_thresholds(X):
    X = np.asarray(X)
    return (X[:, 0] > 6) + 2 * (X[:, 1] > 6)


def seeded(X, random_state):
    return KMeans(3, n_init=2, random_state=random_state).fit_predict(X)


class Bare:
    def fit_predict(self, X):
        return by_thresholds(X)


ON_FEATURES = [
    KMeans(3, n_init=3),
    KMeans(3, n_init=3, algorithm="elkan"),
    cluster.MiniBatchKMeans(3, n_init=3),
    cluster.BisectingKMeans(3, n_init=3),
    *(Agglomerative(3, linkage=name) for name in ("ward", "average", "complete", "single")),
    Agglomerative(None, distance_threshold=8, linkage="average", metric="manhattan"),
    cluster.AffinityPropagation(preference=-200, damping=0.8),
    cluster.Birch(n_clusters=3),
    cluster.DBSCAN(3),
    cluster.HDBSCAN(10, copy=True),
    cluster.OPTICS(cluster_method="dbscan", eps=3),
    cluster.MeanShift(bandwidth=4, bin_seeding=True),
    cluster.SpectralClustering(3, gamma=0.1, n_init=2),
    mixture.GaussianMixture(3),
    mixture.BayesianGaussianMixture(n_components=3),
    KMedoids(3, metric="euclidean"),
    stabilize.Leiden(0.3, 10),
    make_pipeline(StandardScaler(), PCA(2), KMeans(3, n_init=3)),
    make_pipeline(StandardScaler().set_output(transform="pandas"), make_pipeline(Agglomerative(3))),
    make_pipeline(KNeighborsTransformer(n_neighbors=20), cluster.DBSCAN(4, metric="precomputed")),
    by_thresholds,
    seeded,
    Bare(),
]
ON_DISTANCES = [
    Agglomerative(3, linkage="average", metric="precomputed"),
    Agglomerative(3, linkage="complete", metric="precomputed"),
    Agglomerative(3, linkage="single", metric="precomputed"),
    cluster.HDBSCAN(10, metric="precomputed", copy=False),
    cluster.OPTICS(cluster_method="dbscan", eps=3, metric="precomputed"),
    cluster.DBSCAN(3, metric="precomputed"),
    KMedoids(3),
    stabilize.Leiden(0.3, 10, metric="precomputed"),
]


def name_of(estimator):
    return getattr(estimator, "__name__", type(estimator).__name__)


def assert_three_confirmed(result):
    assert result.clusters["confirmed"].tolist() == [True] * 3, result
    assert result.prediction_strength > 0.85
    assert result.agreement["n_failed"].sum() == result.splits.n_failed == 0


@pytest.mark.parametrize("estimator", ON_FEATURES, ids=name_of)
def test_clear_blobs_are_confirmed(assess, blobs, estimator):
    assert_three_confirmed(assess(estimator, blobs, n_resamples=5, n_splits=3))


@pytest.mark.parametrize("estimator", ON_DISTANCES, ids=name_of)
def test_distances_are_sliced_both_ways_and_never_changed(assess, blobs, estimator):
    distances = cdist(blobs, blobs)
    distances[3, 7] *= 1 + 1e-7
    before = distances.copy()
    assert_three_confirmed(assess(estimator, distances, n_resamples=5, n_splits=3))
    np.testing.assert_array_equal(distances, before)


def test_a_function_is_told_that_x_holds_distances(assess, blobs):
    def average(distances):
        return Agglomerative(3, linkage="average", metric="precomputed").fit_predict(distances)

    assert_three_confirmed(assess(average, cdist(blobs, blobs), metric="precomputed"))


def test_similarities_are_used_and_distances_in_their_place_are_refused(assess, blobs):
    spectral, distances = cluster.SpectralClustering(3, affinity="precomputed"), cdist(blobs, blobs)
    with pytest.raises(InputError, match="expects similarities"):
        assess(spectral, distances)
    similarities = np.exp(-(distances**2) / 20)
    np.fill_diagonal(similarities, 0)
    result = assess(spectral, similarities, n_resamples=3, n_splits=2)
    assert result.clusters["reproducible"].all() and result.prediction_strength == 1
    assert result.clusters["confirmed"].all()


@pytest.mark.parametrize(
    "container",
    [pd.DataFrame, pl.DataFrame, sparse.csr_matrix, sparse.coo_array, np.ndarray.tolist],
)
def test_every_container_gives_the_arrays_result(assess, blobs, container):
    found, expected = (assess(KMeans(4, n_init=2), X) for X in (container(blobs), blobs))
    pd.testing.assert_frame_equal(found.clusters, expected.clusters)
    pd.testing.assert_series_equal(found.indices, expected.indices)


def test_wide_sparse_counts(assess, classes):
    rates = np.where(np.arange(900) % 3 == classes[:, None], 0.3, 0.01)
    X = sparse.csr_array(np.random.default_rng(0).poisson(rates))
    for estimator in (KMeans(3, n_init=3), make_pipeline(TruncatedSVD(5), KMeans(3, n_init=3))):
        assert_three_confirmed(assess(estimator, X, n_resamples=5, n_splits=3))


@pytest.mark.parametrize("frame_type", [pd.DataFrame, pl.DataFrame])
def test_a_pipeline_can_read_a_frames_names_and_text(assess, blobs, frame_type):
    frame = frame_type({"x": blobs[:, 0], "y": blobs[:, 1], "kind": ["p", "q"] * 60})
    columns = make_column_transformer(("passthrough", ["x", "y"]), (OneHotEncoder(), ["kind"]))
    result = assess(
        make_pipeline(columns, KMeans(3, n_init=3)), frame, perturbations=["bootstrap", "jitter"]
    )
    assert_three_confirmed(result)


def test_an_imputer_or_hdbscan_can_take_missing_values(assess, blobs):
    blobs[5, 2] = np.nan
    assert_three_confirmed(assess(make_pipeline(SimpleImputer(), KMeans(3, n_init=3)), blobs))
    blobs[50, 0] = np.inf
    result = assess(cluster.HDBSCAN(10, copy=True), blobs, n_resamples=5)
    assert_three_confirmed(result)
    assert result.labels[[5, 50]].tolist() == [-1, -1]


def test_transforms_are_fitted_once_per_draw_and_only_on_it(sweep, blobs):
    seen = []

    class Spy(TransformerMixin, BaseEstimator):
        def fit(self, X, y=None):
            seen.append(len(X))
            return self

        def transform(self, X):
            return X

    result = sweep(make_pipeline(Spy(), KMeans()), blobs, {"n_clusters": [2, 3, 4]})
    assert sorted(seen) == sorted([120, *[60] * 12, *result[3].runs["bootstrap"].drawn.sum(axis=1)])
    assert result[3].model.fast_path == "k-means"


def test_the_users_data_and_estimator_are_unchanged(assess, blobs):
    estimator = make_pipeline(
        StandardScaler(copy=False), KMeans(3, copy_x=False, random_state=np.random.RandomState(1))
    )
    before, untouched = blobs.copy(), copy.deepcopy(estimator)
    result = assess(estimator, blobs, accelerate=False)
    np.testing.assert_array_equal(blobs, before)
    assert not hasattr(estimator[0], "mean_") and not hasattr(estimator[-1], "labels_")
    assert estimator[-1].random_state.rand() == copy.deepcopy(untouched)[-1].random_state.rand()
    np.testing.assert_array_equal(result.labels, untouched.fit_predict(before))


def test_row_counts_shrink_with_the_draw(assess, blobs):
    X, estimator = blobs[np.arange(120) % 40 < 30], cluster.HDBSCAN(25, copy=True)
    result = assess(estimator, X)
    assert result.clusters["reproducible"].tolist() == [True] * 3
    assert "min_cluster_size shrank" in result.methods()
    assert not assess(estimator, X, scale_counts=False).clusters["reproducible"].any()


def test_row_bound_parameters_are_sliced(assess, blobs):
    graph = kneighbors_graph(blobs, 60)
    propagation = cluster.AffinityPropagation(preference=np.full(120, -200.0), damping=0.8)
    for estimator in (Agglomerative(3, connectivity=graph), propagation):
        assert_three_confirmed(assess(estimator, blobs, n_resamples=5, n_splits=3))


@pytest.mark.parametrize(
    "estimator",
    [KMeans(6, random_state=7), mixture.GaussianMixture(6, random_state=7, warm_start=True)],
    ids=name_of,
)
def test_a_fixed_seed_gives_the_reference_and_reruns_still_differ(assess, cloud, estimator):
    estimator.fit(cloud[:50])
    result = assess(estimator, cloud, n_splits=0)
    np.testing.assert_array_equal(result.labels, estimator.fit_predict(cloud))
    assert (result.agreement.loc[["seed", "init"], "ari"] < 0.9).all()


@pytest.mark.parametrize(
    "estimator",
    [
        Agglomerative(3),
        by_thresholds,
        KMeans(3, init=np.eye(3)),
        make_pipeline(PCA(2), Agglomerative(3)),
    ],
    ids=name_of,
)
def test_seeds_that_cannot_matter_are_not_a_perfect_score(assess, blobs, estimator):
    result = assess(estimator, blobs, n_splits=0)
    assert result.agreement.loc["seed", "n_runs"] == 0
    assert np.isnan(result.agreement.loc["seed", "ari"])
    assert any("Not applicable" in note for note in result.notes)


def test_init_runs_have_one_start_and_cycle_through_the_methods(assess, cloud):
    seen = []

    class Spy(KMeans):
        def fit(self, X, y=None, sample_weight=None):
            seen.append((self.init, self.n_init))
            return super().fit(X)

    assess(
        Spy(3, init="random", n_init="auto"), cloud, perturbations="init", n_resamples=4, n_splits=0
    )
    assert seen == [("random", "auto"), *[("k-means++", 1), ("random", 1)] * 2]


def test_a_poor_reference_fit_is_pointed_out(assess, blobs):
    def unlucky(X, random_state=5):
        return (X[:, 0] > 0).astype(int) if random_state == 5 else by_thresholds(X)

    assert any("more than with the reference" in note for note in assess(unlucky, blobs).notes)


def test_global_generators_are_seeded_for_a_function_and_left_untouched(assess, cloud):
    def careless(X):
        return KMeans(4).fit_predict(X) + random.randrange(2)

    states = np.random.get_state()[1].copy(), random.getstate()  # noqa: NPY002
    first, second = assess(careless, cloud), assess(careless, cloud)
    assess(KMeans(3), cloud, random_state=None)
    np.testing.assert_array_equal(np.random.get_state()[1], states[0])  # noqa: NPY002
    assert random.getstate() == states[1]
    pd.testing.assert_frame_equal(first.agreement, second.agreement)
    assert first.agreement.loc["seed", "ari"] < 0.9


@pytest.mark.parametrize(
    "labels", [lambda n: [-1] * n, lambda n: [0] * n, lambda n: [0] * (n - 9) + [-1] * 9]
)
def test_finding_nothing_again_and_again_is_not_stability(assess, blobs, labels):
    result = assess(lambda X: labels(len(X)), blobs)
    assert result.clusters["reproducible"].isna().all()
    assert result.agreement[["ari", "ami", "ari_reference"]].isna().all(axis=None)
    assert np.isnan(result.prediction_strength)
    assert any("no evidence" in note for note in result.notes)
    assert "stable" not in str(result)


def test_warnings_are_reported_once_and_the_runs_count(assess, blobs):
    def chatty(X):
        warnings.warn(f"only {len(X)} rows", stacklevel=1)
        return by_thresholds(X)

    with warnings.catch_warnings():
        warnings.simplefilter("error")
        result = assess(chatty, blobs)
    assert result.agreement.loc["bootstrap", "n_runs"] == 12
    assert sum("UserWarning: only" in note for note in result.notes) == 1


def failing_on(divisor):
    def sometimes(X):
        if 60 < len(X) < 120 and len(X) % divisor == 0:
            raise RuntimeError("no luck")
        return by_thresholds(X)

    return sometimes


def test_a_few_failures_are_counted_and_many_end_the_analysis(assess, blobs):
    options = {"perturbations": "bootstrap", "n_resamples": 60}
    sizes = assess(by_thresholds, blobs, **options).runs["bootstrap"].drawn.sum(axis=1)
    result = assess(failing_on(10), blobs, **options)
    n_failed = int((sizes % 10 == 0).sum())
    assert result.agreement.loc["bootstrap", ["n_runs", "n_failed"]].tolist() == [
        60 - n_failed,
        n_failed,
    ]
    assert result.jaccard().index.tolist() == np.flatnonzero(sizes % 10).tolist()
    assert sum(f"{n_failed} of 60" in note and "no luck" in note for note in result.notes) == 1
    assert f"{n_failed} of 60" in result.methods()
    with pytest.raises(AnalysisError, match=r"more than 20%.*RuntimeError: no luck"):
        assess(failing_on(2), blobs, **options)


@pytest.mark.parametrize(
    "rule", ["centroid", "medoid", "average", "farthest", "nearest", KNeighborsClassifier(1)]
)
def test_assignment_rules_equal_brute_force(assess, cloud, rule):
    def assigned(train, labels, test):
        distances, members = cdist(test, train), [labels == c for c in range(4)]
        if rule == "centroid":
            return cdist(test, [train[m].mean(0) for m in members]).argmin(1)
        if rule == "medoid":
            return cdist(
                test, [train[m][cdist(train[m], train[m]).sum(0).argmin()] for m in members]
            ).argmin(1)
        reduce = {"average": np.mean, "farthest": np.max}.get(rule, np.min)
        return np.argmin([reduce(distances[:, m], axis=1) for m in members], axis=0)

    halves = [cloud[:75], cloud[75:]]
    labels = [Agglomerative(4).fit_predict(half) for half in halves]
    expected = [
        stabilize.metrics.prediction_strength(
            labels[1 - i], assigned(halves[i], labels[i], halves[1 - i])
        )
        for i in (0, 1)
    ]
    result = assess(Agglomerative(4), cloud, assign=rule, n_splits=[(range(75), range(75, 150))])
    np.testing.assert_allclose(result.splits.values("strength"), expected)


def test_a_prediction_that_fills_too_few_clusters_is_flagged(assess, cloud):
    result = assess(Agglomerative(3, linkage="single"), cloud, n_splits=20)
    assert result.prediction_strength > 0.8
    assert any("filled fewer clusters" in note for note in result.notes)


def test_text_and_unknown_metrics_still_get_verdicts(assess, blobs, classes):
    class Exotic(Bare):
        metric = "dtw"

    words = np.array(["red", "green", "blue"])[classes, None]
    for result in (assess(Exotic(), blobs), assess(lambda X: X[:, 0], words)):
        assert result.clusters["reproducible"].tolist() == [True] * 3
        assert result.clusters["reason"].str.contains("not numeric, or").all()
        assert np.isnan(result.prediction_strength)


def test_a_candidate_that_cannot_predict_fails_alone(compare, blobs):
    class Broken(cluster.KMeans):
        def predict(self, X):
            raise RuntimeError("no luck")

    sound = {"three": cluster.KMeans(3), "four": cluster.KMeans(4)}
    alone, beside = (compare(own, blobs) for own in (sound, sound | {"broken": Broken(3)}))
    for name in sound:
        assert not any("no luck" in note for note in beside[name].notes)
        pd.testing.assert_frame_equal(beside[name].clusters, alone[name].clusters)
    assert "no luck" in str(beside)
