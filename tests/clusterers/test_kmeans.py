"""The fast k-means against scikit-learn's."""

import os
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.cluster import KMeans, MiniBatchKMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

from stabilize.clusterers import kmeans
from stabilize.clusterers.kmeans import KMeansFits, KMeansSpec, kmeans_spec
from stabilize.clusterers.spread_starts import SpreadStarts
from stabilize.draws import Draw

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
INITS = ["k-means++", "random"]


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    with threadpool_limits(1):
        yield


def spec(n_clusters, **parameters):
    return kmeans_spec(KMeans(n_clusters, **{"n_init": 3, **parameters}))


def blobs(n_rows=200, n_features=4, seed=0):
    return make_blobs(n_rows, n_features, centers=4, cluster_std=4, random_state=seed)[0]


def fit_kmeans(X, specs, seed, rows=None):
    fits = KMeansFits(X, specs, [Draw(rows, seed=seed)])
    fits.run()
    labels, centers, inertia, _ = (each[0] for each in fits.best)
    return [
        SimpleNamespace(labels=labels[i], centers=centers[i, : own.n_clusters], inertia=inertia[i])
        for i, own in enumerate(specs)
    ]


def both_fits(X, specs, seed):
    references = [
        KMeans(k, init=init, n_init=n_init, max_iter=max_iter, tol=tol, random_state=seed).fit(X)
        for k, init, n_init, max_iter, tol, _ in specs
    ]
    return list(zip(fit_kmeans(X, specs, seed), references, strict=True))


def assert_same_fits(X, specs, seed=0):
    for fit, reference in both_fits(X, specs, seed):
        np.testing.assert_array_equal(fit.labels, reference.labels_)
        np.testing.assert_allclose(fit.centers, reference.cluster_centers_, rtol=1e-9, atol=1e-9)
        assert fit.inertia == pytest.approx(reference.inertia_, rel=1e-7)


@pytest.mark.parametrize("init", INITS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_partitions_match_on_continuous_data(dtype, init):
    specs = [spec(k, init=init) for k in (2, 3, 5, 8, 9, 22)]
    shapes = [(95, 4), (128, 1), (257, 33), (600, 10), (70, 300)] * 4
    same = []
    for seed, shape in enumerate(shapes):
        for fit, reference in both_fits(blobs(*shape, seed).astype(dtype), specs, seed):
            assert (fit.labels.dtype, fit.centers.dtype) == (np.int32, dtype)
            same.append(adjusted_rand_score(fit.labels, reference.labels_) == 1)
    assert np.mean(same) >= 0.98


@pytest.mark.parametrize("init", INITS)
def test_inertia_is_no_worse_on_tied_data(init):
    specs = [spec(k, init=init, n_init=10) for k in (2, 4, 7)]
    ratios = []
    for seed in range(25):
        X = np.random.default_rng(seed).integers(4, size=(150, 3)).astype(float)
        ratios += [fit.inertia / reference.inertia_ for fit, reference in both_fits(X, specs, seed)]
    assert np.mean(ratios) < 1.002


def test_mixed_specs_each_get_their_own_result():
    specs = [spec(6, n_init=23), spec(1), spec(4, init="random", n_init=11), spec(3, n_init=1)]
    assert_same_fits(blobs(), specs, seed=2**32 - 1)


@pytest.mark.parametrize(
    "limit", [{"max_iter": 1}, {"max_iter": 2}, {"max_iter": 4}, {"tol": 0.05}, {"tol": 1e6}]
)
def test_early_stops_are_respected(limit):
    X = blobs(1000)
    early, converged = spec(9, **limit), spec(9, tol=0)
    assert_same_fits(X, [early, converged])
    stopped, finished = fit_kmeans(X, [early, converged], 0)
    assert stopped.inertia > finished.inertia


def test_empty_clusters_take_the_farthest_rows():
    # Most rows coincide, so random seeds do too, and all but one of them start empty.
    X = np.vstack([np.full((60, 4), 3.0), blobs(40)])
    specs = [spec(k, init="random", n_init=1, max_iter=m) for k in (3, 6) for m in (1, 300)]
    for seed in range(15):
        for fit, reference in both_fits(X, specs, seed):
            assert adjusted_rand_score(fit.labels, reference.labels_) == 1
            assert fit.inertia == pytest.approx(reference.inertia_)


@pytest.mark.parametrize("init", INITS)
@pytest.mark.parametrize("n_distinct", [1, 3])
def test_more_clusters_than_distinct_rows(n_distinct, init):
    truth = np.arange(45) % n_distinct
    (fit,) = fit_kmeans(blobs()[truth], [spec(5, init=init)], 0)
    assert adjusted_rand_score(fit.labels, truth) == 1
    assert fit.inertia == pytest.approx(0, abs=1e-20)
    assert np.isfinite(fit.centers).all()


@pytest.mark.parametrize("init", INITS)
@pytest.mark.parametrize("n_rows", [1, 2, 32, 33])
def test_one_cluster_and_one_cluster_per_row(n_rows, init):
    X = blobs()[:n_rows]
    whole, singles = fit_kmeans(X, [spec(1, init=init), spec(n_rows, init=init)], 0)
    assert not whole.labels.any()
    np.testing.assert_allclose(whole.centers[0], X.mean(axis=0))
    assert whole.inertia == pytest.approx(n_rows * X.var(axis=0).sum())
    np.testing.assert_allclose(singles.centers[singles.labels], X)


@pytest.mark.parametrize(
    ("scale", "offset"), [(1, 1e8), (1e-12, 0), (1e12, 0), (1e-30, 0), (1e40, 0)]
)
def test_position_and_scale_do_not_matter(scale, offset):
    assert_same_fits(blobs() * scale + offset, [spec(3), spec(7)])


@pytest.mark.parametrize("n_rows", [400, 30_000])
def test_rows_that_float32_cannot_place_are_placed_exactly(n_rows):
    # Two far groups, in which float32 has only a digit or two for the clusters.
    X = blobs(n_rows, 11)
    X[::2] += 1e6
    specs = [spec(6, init="random", n_init=4, tol=0, max_iter=m) for m in (1, 5)]
    for fit in fit_kmeans(X, specs, 0):
        squares = ((X[:, None] - fit.centers) ** 2).sum(axis=2)
        np.testing.assert_array_equal(fit.labels, squares.argmin(axis=1))
        assert fit.inertia == pytest.approx(squares.min(axis=1).sum(), rel=1e-9)


def test_large_tables_match_although_no_distances_are_kept():
    assert_same_fits(blobs(21_000, 20), [spec(7, n_init=12)])


def test_rows_of_any_layout_are_gathered_without_compiling_again():
    X, rows = blobs(), np.random.default_rng(0).integers(200, size=120)
    (expected,) = fit_kmeans(X[rows], [spec(4)], 0)
    n_compiled = len(kmeans._fit_draws.signatures)
    strided = np.repeat(X, 2, axis=1)[:, ::2]
    strided.flags.writeable = False
    (fit,) = fit_kmeans(strided, [spec(4)], 0, rows.astype(np.int32))
    np.testing.assert_array_equal(fit.labels, expected.labels)
    np.testing.assert_array_equal(fit.centers, expected.centers)
    np.testing.assert_array_equal(strided, X)
    assert len(kmeans._fit_draws.signatures) == n_compiled


def test_draws_that_share_their_working_space_do_not_affect_each_other():
    X, rng, specs = blobs(400, 11), np.random.default_rng(0), [spec(3), spec(8, init="random")]
    draws = [Draw(rng.integers(400, size=n), seed=n) for n in (300, 9, 64, 400, 33, 97)]
    fits = KMeansFits(X, specs, draws)
    assert fits.run() == len(draws)
    for number, draw in enumerate(draws):
        alone = KMeansFits(X, specs, [draw])
        alone.run()
        for fit, expected in zip(fits.of_draw(number), alone.of_draw(0), strict=True):
            np.testing.assert_array_equal(fit.labels, expected.labels)
            np.testing.assert_array_equal(fit.centres, expected.centres)
    fits.stop()
    assert fits.run() == 0


def test_threads_do_not_share_a_random_stream():
    X, specs = blobs(), [spec(8, init=init) for init in INITS]

    def inertias(seed):
        return [fit.inertia for fit in fit_kmeans(X, specs, seed)]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(inertias, range(100))) == [inertias(seed) for seed in range(100)]


def test_memory_stays_below_two_copies_of_the_rows():
    X, specs = blobs(50_000, 20).astype(np.float32), [spec(10, n_init=30, max_iter=2)]
    fit_kmeans(X[:100], specs, 0)
    tracemalloc.start()
    fit_kmeans(X, specs, 0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * X.nbytes


def test_processors_with_narrow_registers_give_the_same_labels():
    script = (
        "import numpy as np; from stabilize.clusterers.kmeans import *;"
        "from stabilize.draws import Draw;"
        "X = np.random.default_rng(0).normal(size=(301, 11));"
        "fits = KMeansFits(X, [KMeansSpec(7, 'k-means++', 10, 300, 1e-4)], [Draw()]); fits.run();"
        "print(*fits.of_draw(0)[0].labels)"
    )
    environment = {**os.environ, "NUMBA_CPU_NAME": "generic"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    X = np.random.default_rng(0).normal(size=(301, 11))
    expected = KMeans(7, n_init=10, random_state=0).fit_predict(X)
    assert [int(label) for label in printed.split()] == expected.tolist()


def test_too_few_rows_are_refused():
    with pytest.raises(ValueError, match="n_samples=2 should be >= n_clusters=3"):
        fit_kmeans(blobs(), [spec(3)], 0, np.arange(2))


def test_spec_resolves_the_number_of_starts():
    assert kmeans_spec(KMeans(np.int64(3))) == KMeansSpec(3, "k-means++", 1, 300, 1e-4)
    assert kmeans_spec(KMeans(3, init="random", tol=0)) == KMeansSpec(3, "random", 10, 300, 0)


class Subclass(KMeans):
    pass


@pytest.mark.parametrize(
    "estimator",
    [
        MiniBatchKMeans(),
        Subclass(),
        KMeans(2, init=np.eye(2)),
        KMeans(init=lambda X, k, random_state: X[:k]),
        KMeans(init="best"),
        KMeans(algorithm="elkan"),
        KMeans(verbose=1),
        KMeans(0),
        KMeans(2.0),
        KMeans(40_000),
        KMeans(n_init=0),
        KMeans(max_iter=0),
        KMeans(tol=-1),
        KMeans(tol=np.nan),
        KMeans(copy_x="yes"),
    ],
)
def test_other_estimators_have_no_spec(estimator):
    assert kmeans_spec(estimator) is None


@pytest.mark.parametrize("draws_otherwise", [False, True])
def test_starts_side_by_side_give_the_estimators_labels(monkeypatch, draws_otherwise):
    if draws_otherwise:
        monkeypatch.setattr(
            SpreadStarts, "_stream_after", lambda self, n: np.random.RandomState(n + 99)
        )
    for seed, (k, dtype) in enumerate([(2, float), (4, float), (9, np.float32), (21, float)]):
        model, X = KMeans(k, n_init=6, random_state=seed), blobs(seed=seed).round().astype(dtype)
        assert SpreadStarts.suits(model)
        labels = SpreadStarts(model, lambda fit, starts: list(map(fit, starts))).fit_predict(X)
        assert hasattr(model, "labels_") == draws_otherwise
        np.testing.assert_array_equal(labels, model.fit_predict(X))
