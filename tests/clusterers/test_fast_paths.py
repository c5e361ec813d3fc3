"""A fast path must give what `accelerate=False` gives."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import HDBSCAN, AgglomerativeClustering, KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import stabilize
from stabilize.analysis import references
from stabilize.clusterers.families import family_of
from stabilize.perturbations import Bootstrap

EVERY_KIND = ["bootstrap", "init", "order", "jitter", "features"]


def share_equal(sweep, estimator, X, grid, **options):
    fast, slow = (sweep(estimator, X, grid, accelerate=on, **options) for on in (True, False))
    assert not any("fast path" in note for note in fast.notes)
    equal = []
    for key in slow:
        assert fast[key].model.fast_path and not slow[key].model.fast_path
        np.testing.assert_array_equal(fast[key].labels, slow[key].labels)
        np.testing.assert_allclose(fast[key].prediction_strength, slow[key].prediction_strength)
        if "log_likelihood" in slow[key].indices:
            likelihood = slow[key].indices["log_likelihood"]
            assert fast[key].indices["log_likelihood"] == pytest.approx(likelihood)
        for name, runs in slow[key].runs.items():
            pairs = zip(runs.labels, fast[key].runs[name].labels, strict=True)
            equal += [adjusted_rand_score(a, b) == 1 and all((a < 0) == (b < 0)) for a, b in pairs]
    return np.mean(equal)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(
    "estimator", [KMeans(n_init=4), make_pipeline(StandardScaler(), KMeans(init="random"))]
)
def test_kmeans(sweep, cloud, estimator, dtype):
    grid = {"n_clusters": [2, 5, 9]}
    assert (
        share_equal(
            sweep, estimator, cloud.astype(dtype), grid, perturbations=EVERY_KIND, n_resamples=8
        )
        >= 0.98
    )


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "precomputed"])
def test_trees(sweep, cloud, metric):
    linkages = ["average", "complete", "single", *["ward"] * (metric == "euclidean")]
    X, kinds = (
        (cdist(cloud, cloud), ["bootstrap"])
        if metric == "precomputed"
        else (cloud, ["bootstrap", "jitter"])
    )
    grid = {"linkage": linkages, "n_clusters": [1, 2, 7, 30]}
    assert (
        share_equal(
            sweep,
            AgglomerativeClustering(metric=metric),
            X,
            grid,
            perturbations=kinds,
            n_resamples=4,
            n_splits=2,
        )
        == 1
    )


def test_trees_cut_at_a_height(sweep, cloud):
    assert (
        share_equal(sweep, AgglomerativeClustering(None), cloud, {"distance_threshold": [3.0, 8.0]})
        == 1
    )


@pytest.mark.parametrize("steps", [[], [StandardScaler(), PCA(2)]], ids=["plain", "reduced"])
def test_mixtures(sweep, cloud, steps):
    estimator = make_pipeline(*steps, GaussianMixture(3, n_init=2))
    grid = {"covariance_type": ["full", "tied", "diag", "spherical"]}
    options = {"perturbations": EVERY_KIND[:4], "n_resamples": 2, "n_splits": 2}
    assert share_equal(sweep, estimator, cloud, grid, **options) == 1


@pytest.mark.parametrize("scale_counts", [True, False])
def test_hdbscan(sweep, cloud, scale_counts):
    grid = {"min_cluster_size": [4, 9], "min_samples": [None, 3]}
    kinds = {"dropped": "bootstrap", "kept": Bootstrap(True), "jitter": "jitter"}
    options = {"perturbations": kinds, "n_resamples": 3, "n_splits": 2}
    estimator = HDBSCAN(cluster_selection_method="leaf", copy=True)
    assert share_equal(sweep, estimator, cloud, grid, scale_counts=scale_counts, **options) == 1


def test_missing_values_go_through_the_estimator(assess, blobs):
    blobs[3, 1] = np.nan
    result = assess(HDBSCAN(copy=True), blobs, n_resamples=2, n_splits=0)
    assert result.model.fast_path is None and not any("fast path" in n for n in result.notes)


def test_counts_above_the_checked_sample_keep_the_path(assess):
    X = np.random.default_rng(0).normal(size=(900, 2))
    assert assess(HDBSCAN(420, copy=True), X, n_resamples=2, n_splits=0).model.fast_path


def test_leiden(sweep, cloud):
    kinds = {"dropped": "bootstrap", "kept": Bootstrap(True), "order": "order", "jitter": "jitter"}
    grid = {"n_neighbors": [5, 12], "resolution": [0.5, 1.5]}
    assert (
        share_equal(sweep, stabilize.Leiden(), cloud, grid, perturbations=kinds, n_resamples=4) == 1
    )


@pytest.mark.parametrize("estimator", [KMeans(5, random_state=3), AgglomerativeClustering(5)])
def test_the_reference_is_the_estimators_own_labels(sweep, cloud, estimator):
    result = sweep(estimator, cloud, {"n_clusters": [3, 5]})
    np.testing.assert_array_equal(result[5].labels, estimator.fit_predict(cloud))


def test_subclasses_and_unsupported_parameters_go_through_the_estimator(assess, cloud):
    class Mine(KMeans):
        pass

    for estimator in (
        Mine(3),
        KMeans(3, algorithm="elkan"),
        AgglomerativeClustering(linkage="average", metric="chebyshev"),
        HDBSCAN(alpha=2.0, copy=True),
        HDBSCAN(metric="cosine", copy=True),
    ):
        assert assess(estimator, cloud, n_resamples=2, n_splits=0).model.fast_path is None


def test_a_path_that_disagrees_with_the_estimator_is_dropped(assess, blobs, monkeypatch):
    monkeypatch.setattr(KMeans, "fit_predict", lambda self, X: np.asarray(X)[:, 2] > 0)
    result = assess(KMeans(3), blobs, n_splits=0)
    assert any("fast path" in note and "disagreed" in note for note in result.notes)
    assert result.agreement["n_clusters"].eq(2).all()


EACH_PATH = [
    KMeans(3, n_init=2),
    AgglomerativeClustering(3),
    stabilize.Leiden(0.3),
    GaussianMixture(3),
]


@pytest.mark.parametrize("steps", [[], [StandardScaler()]], ids=["plain", "scaled"])
@pytest.mark.parametrize("estimator", EACH_PATH, ids=type)
def test_no_rerun_goes_through_the_estimator(assess, blobs, monkeypatch, estimator, steps):
    sizes, fit = [], type(estimator).fit_predict
    monkeypatch.setattr(
        type(estimator), "fit_predict", lambda *a: sizes.append(len(a[1])) or fit(*a)
    )
    assess(make_pipeline(*steps, estimator), blobs, perturbations=EVERY_KIND)
    assert sizes == [120, 120]  # the reference, and the check of the path


@pytest.mark.parametrize("estimator", EACH_PATH, ids=type)
def test_a_path_that_fails_is_seen_and_not_credited(assess, blobs, monkeypatch, estimator):
    path = type(family_of(estimator).fast_path)
    fit = path.fit
    monkeypatch.setattr(path, "fit", lambda *a: fit(*a) if a[1].rows is None else 1 / 0)
    result = assess(estimator, blobs, perturbations="bootstrap")
    assert result.clusters["confirmed"].all() and result.model.fast_path is None
    assert any("fast path failed in 18 runs" in n and "ZeroDivision" in n for n in result.notes)
    assert "implementation" not in result.methods()


def test_too_many_clusters_for_a_draw_are_no_fault_of_the_path(sweep, blobs):
    result = sweep(KMeans(), blobs, {"n_clusters": [3, 100]})
    assert result[3].model.fast_path and not any("fast path" in note for note in result.notes)


def test_a_large_reference_fits_its_starts_side_by_side(assess, cloud, monkeypatch):
    estimator = KMeans(7, n_init=5, random_state=2)
    expected, starts, fit = estimator.fit_predict(cloud), [], KMeans.fit
    monkeypatch.setattr(references, "_FEWEST_VALUES_TO_SPREAD", 0)
    monkeypatch.setattr(references, "count_threads", lambda n_jobs: 2)
    monkeypatch.setattr(KMeans, "fit", lambda *a, **k: starts.append(a[0].n_init) or fit(*a, **k))
    result = assess(estimator, cloud, n_resamples=2, n_splits=0)
    np.testing.assert_array_equal(result.labels, expected)
    assert starts == [1] * 5 + [3]  # the last is the check of the path
