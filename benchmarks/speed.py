"""A complete default analysis, every table read, against the bare scikit-learn refits.

The baseline makes the same number of fits on the same sizes of draw under joblib, on all cores
with warm workers and one inner thread, and computes no statistics.

    python benchmarks/speed.py            # everything: about 12 minutes
    python benchmarks/speed.py iris ward  # the cases with these words in their names
"""

import sys
import time
import warnings
from typing import NamedTuple

import joblib
import numpy as np
from joblib.externals.loky import get_reusable_executor
from measure import PeakMemory, read_every_table
from sklearn import datasets
from sklearn.base import clone
from sklearn.cluster import DBSCAN, HDBSCAN, AgglomerativeClustering, KMeans
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import ParameterGrid
from sklearn.preprocessing import scale

import stabilize
from stabilize.clusterers.families import family_of, for_draw
from stabilize.draws import Draw


class Case(NamedTuple):
    estimator: object
    data: object
    target: float
    grid: dict = {}  # noqa: RUF012  (a sweep over this, or else `assess`)
    options: dict = {}  # noqa: RUF012


def blobs(n_rows, n_columns, n_centres, spread, dtype=float):
    X, _ = datasets.make_blobs(
        n_rows, n_columns, centers=n_centres, cluster_std=spread, random_state=0
    )
    return X.astype(dtype)


def digits():
    return datasets.load_digits().data


KMEANS, TWO_TO_TEN = KMeans(n_init=10), {"n_clusters": range(2, 11)}
TWO_TO_SEVEN = {"n_components": range(2, 8)}
SHORT = {"perturbations": ["bootstrap"], "n_resamples": 20, "n_splits": 5}
CASES = {
    "gmm small 400 x 5": Case(GaussianMixture(), lambda: blobs(400, 5, 3, 3), 8, TWO_TO_SEVEN),
    "gmm large 6,000 x 12": Case(GaussianMixture(), lambda: blobs(6000, 12, 4, 5), 3, TWO_TO_SEVEN),
    "hdbscan 4,000 x 8": Case(
        HDBSCAN(min_samples=10, copy=True),
        lambda: blobs(4000, 8, 6, 2),
        3,
        {"min_cluster_size": [15, 30, 60]},
    ),
    "kmeans iris 150 x 4": Case(KMEANS, lambda: datasets.load_iris().data, 15, TWO_TO_TEN),
    "kmeans blobs 350 x 4": Case(KMEANS, lambda: blobs(350, 4, 3, 3), 15, TWO_TO_TEN),
    "kmeans cancer 569 x 30": Case(
        KMEANS, lambda: scale(datasets.load_breast_cancer().data), 4, TWO_TO_TEN
    ),
    "kmeans middle 1,000 x 32": Case(KMEANS, lambda: blobs(1000, 32, 5, 8), 8, TWO_TO_TEN),
    "kmeans digits 1,797 x 64": Case(KMEANS, digits, 8, TWO_TO_TEN),
    "kmeans large 150,000 x 24": Case(
        KMeans(8, n_init=10), lambda: blobs(150_000, 24, 8, 10), 4, {}, SHORT
    ),
    "ward digits 1,797 x 64": Case(AgglomerativeClustering(), digits, 10, TWO_TO_TEN),
    "average digits 1,797 x 64": Case(
        AgglomerativeClustering(linkage="average"), digits, 10, TWO_TO_TEN
    ),
    "other dbscan 5,000 x 10": Case(DBSCAN(6), lambda: blobs(5000, 10, 6, 2), 0.85),
    "untuned wide 128 x 1,000": Case(KMEANS, lambda: blobs(128, 1000, 3, 20), 1, TWO_TO_TEN),
    "untuned tall 20,000 x 20": Case(KMEANS, lambda: blobs(20_000, 20, 6, 6), 1, TWO_TO_TEN, SHORT),
    "untuned float32 5,000 x 50": Case(
        KMEANS, lambda: blobs(5000, 50, 5, 8, np.float32), 1, TWO_TO_TEN, SHORT
    ),
    "untuned k=30 3,000 x 10": Case(KMeans(30, n_init=10), lambda: blobs(3000, 10, 30, 2), 1),
}


def fit(estimator, X, rows):
    estimator.fit_predict(X[rows])


def bare_fits(case, X, result):
    """One (estimator, rows) for every fit that the analysis stands for."""
    first = result[next(iter(result))] if case.grid else result
    rng, everything = np.random.default_rng(0), np.arange(len(X))
    fits = []
    for parameters in ParameterGrid(case.grid):
        model = clone(case.estimator).set_params(**parameters)
        starts = family_of(model).single_starts()
        draws = [(model, everything)]
        for name, runs in first.runs.items():
            for number, drawn in enumerate(runs.drawn):
                own = starts[number % len(starts)] if name == "init" else model
                draws.append((own, everything[drawn]))
        for _ in range(2 * first.splits.n_splits):
            draws.append((model, np.sort(rng.permutation(len(X))[::2])))
        fits += [
            (for_draw(own, Draw(rows, seed=seed), len(X), scale=True), rows)
            for seed, (own, rows) in enumerate(draws)
        ]
    return fits


def baseline_seconds(X, fits):
    with joblib.parallel_config("loky", inner_max_num_threads=1), joblib.Parallel(-1) as parallel:
        parallel(joblib.delayed(fit)(fits[0][0], X, np.arange(100)) for _ in range(20))
        start = time.perf_counter()
        parallel(joblib.delayed(fit)(estimator, X, rows) for estimator, rows in fits)
        return time.perf_counter() - start


def analyse(case, X, **changes):
    options = {"random_state": 0, "progress": False} | case.options | changes
    start = time.perf_counter()
    if case.grid:
        result = stabilize.sweep(case.estimator, X, case.grid, **options)
    else:
        result = stabilize.assess(case.estimator, X, **options)
    read_every_table(result)
    return result, time.perf_counter() - start


def warm_up(case, X):
    analyse(case, X[:2000], n_resamples=4, n_splits=4, n_jobs=joblib.cpu_count())


def median_seconds(case, X):
    """Of as many analyses as fill two seconds."""
    warm_up(case, X)  # the baseline has replaced our workers
    seconds = []
    while sum(seconds) < 2:
        seconds.append(analyse(case, X)[1])
    return np.median(seconds)


def main(words):
    warnings.simplefilter("ignore")
    print(
        f"{'':28} {'fits':>5} {'bare s':>7} {'ours s':>7} {'ratio':>6} {'target':>6} "
        f"{'range':>13} {'peak MB':>8}"
    )
    for name, case in CASES.items():
        if words and not any(word in name for word in words):
            continue
        X = case.data()
        get_reusable_executor().shutdown()  # the last baseline's workers are not our memory
        warm_up(case, X)
        with PeakMemory() as memory:
            result, _ = analyse(case, X)  # not timed, as watching the memory takes a core's time
        fits = bare_fits(case, X, result)
        # The machine's speed drifts, so the sides take turns, and the middle ratio counts.
        rounds = [(baseline_seconds(X, fits), median_seconds(case, X)) for _ in range(3)]
        (lowest, *_), (_, bare, ours), (highest, *_) = sorted((b / o, b, o) for b, o in rounds)
        print(
            f"{name:28} {len(fits):5} {bare:7.2f} {ours:7.2f} {bare / ours:5.2f}x "
            f"{case.target:5}x {lowest:5.1f} to {highest:4.1f} "
            f"{memory.peak / 1e6:8.0f}{'' if bare / ours >= case.target else '  MISSED'}",
            flush=True,
        )


if __name__ == "__main__":
    main(sys.argv[1:])
