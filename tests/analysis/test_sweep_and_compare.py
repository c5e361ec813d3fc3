import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.cluster import DBSCAN, HDBSCAN, AgglomerativeClustering, KMeans
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from stabilize import AnalysisError, InputError

KMEANS = KMeans(n_init=3)


@pytest.mark.parametrize(
    "estimator", [KMEANS, AgglomerativeClustering(), make_pipeline(StandardScaler(), KMEANS)]
)
def test_a_sweeps_candidate_has_the_figures_of_assess(assess, sweep, cloud, estimator):
    swept = sweep(estimator, cloud, {"n_clusters": range(2, 9)})
    parameter = next(iter(swept.grid))
    alone = assess(estimator.set_params(**{parameter: 3}), cloud)
    for table in ("clusters", "samples"):
        pd.testing.assert_frame_equal(
            getattr(swept[3], table), getattr(alone, table), check_exact=True
        )
    pd.testing.assert_frame_equal(swept[3].agreement, alone.agreement[:1], check_exact=True)
    pd.testing.assert_series_equal(swept[3].indices, alone.indices, check_exact=True)


def test_the_true_k_wins_and_the_classical_rules_are_shown(sweep, blobs):
    result = sweep(KMEANS, blobs, {"n_clusters": np.arange(1, 7)})
    table = result.table
    assert (result.best, result.best_params) == (3, {"n_clusters": 3})
    assert table["wins"][3] == 1 and not table["tied"].any()
    assert result.choices["silhouette"] == table["silhouette"].idxmax() == 3
    assert result.choices["davies_bouldin"] == table["davies_bouldin"].idxmin()
    assert result.choices["prediction_strength"] == result.choices["ari_1se"] == 3
    assert result.choices["pac"] == table["pac"].loc[2:].idxmin()
    area = table["consensus_area"]
    assert table["delta_area"][3] == pytest.approx((area[3] - area[2]) / area[2])
    assert not any("edge" in note for note in result.notes)
    assert any("edge" in note for note in sweep(KMEANS, blobs, {"n_clusters": [2, 3]}).notes)


def test_prediction_strength_says_one_when_no_k_passes(sweep, cloud):
    assert sweep(KMEANS, cloud, {"n_clusters": [3, 4]}).choices["prediction_strength"] == 1


def test_several_parameters_have_tuple_keys_and_equal_partitions_tie(sweep, blobs):
    result = sweep(DBSCAN(), blobs, {"min_samples": [4, 6], "eps": [0.1, 3.0, 4.0, 50.0]})
    assert result.table.index[1] == (4, 3.0) == result.best
    assert result.best_params == {"min_samples": 4, "eps": 3.0}
    assert result.table["tied"].tolist() == [False, False, True, False, False, True, True, False]
    assert "tied" in str(result)


def test_a_functions_arguments_can_be_swept(sweep, blobs):
    def cut(X, k):
        return AgglomerativeClustering(k).fit_predict(X)

    assert sweep(cut, blobs, {"k": [2, 3, 4]}).best == 3


def test_only_the_impossible_k_is_lost(sweep, blobs):
    result = sweep(KMEANS, blobs, {"n_clusters": [3, 100, 500]})
    assert result.best == 3 and list(result) == [3]
    assert "120 distinct rows" in result.table["error"][500]
    assert "more than 20%" in result.table["error"][100]
    with pytest.raises(AnalysisError, match="n_clusters=500 has no result"):
        result[500]


def test_not_judged_never_turns_into_no_clusters(sweep, blobs):
    result = sweep(KMEANS, blobs, {"n_clusters": [2, 3, 9]}, n_splits=0)
    assert result.best == 3
    assert "reproducibility alone" in result.best_reason


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({"k": [2]}, "no parameter 'k'"),
        ({"n_clusters": 3}, "list of values"),
        ({"n_clusters": []}, "no values"),
        ({"n_clusters": [2, 2]}, "twice"),
        ({"n_clusters": range(2, 10**12)}, "limit is 1,000"),
        ({"n_clusters": [500]}, "Every candidate failed"),
    ],
)
def test_bad_grids(sweep, blobs, grid, message):
    with pytest.raises(InputError, match=message):
        sweep(KMEANS, blobs, grid)


def test_nothing_wins_by_discarding_rows_or_finding_one_cluster(compare, blobs):
    def cores(X):
        distances = np.linalg.norm(X[:, None] - [[0, 0, 0], [12, 0, 6], [0, 12, 12]], axis=2)
        return np.where(distances.min(axis=1) < 1.05, distances.argmin(axis=1), -1)

    def broken(X):
        raise RuntimeError("no")

    result = compare(
        {"cores": cores, "one": KMeans(1), "broken": broken, "kmeans": KMeans(3, n_init=3)}, blobs
    )
    assert result.best == "kmeans"
    assert result.table.index.tolist() == ["kmeans", "cores", "one", "broken"]
    assert result.table["noise_share"]["cores"] > 0.7
    assert "RuntimeError: no" in result.table["error"]["broken"]
    assert "broken failed" in result.methods()


def test_differences_are_paired_on_identical_draws(compare, cloud):
    result = compare(
        [KMeans(3), GaussianMixture(3)], cloud, n_resamples=30, perturbations="bootstrap"
    )
    row = result.differences.iloc[0]
    first, second = result[row["first"]], result[row["second"]]
    np.testing.assert_array_equal(first.runs["bootstrap"].drawn, second.runs["bootstrap"].drawn)
    a, b = (r.jaccard() @ r.clusters["size"] / 150 for r in (first, second))
    assert row["difference"] == pytest.approx((a - b).mean())
    assert (row["low"], row["high"]) == pytest.approx(stats.ttest_rel(a, b).confidence_interval())
    assert row["won"] == (a > b).mean()


def test_clusters_that_recur_across_algorithms(compare, blobs):
    result = compare(
        {
            "three": KMeans(3, n_init=3),
            "two": KMeans(2, n_init=3),
            "hdbscan": HDBSCAN(10, copy=True),
        },
        blobs,
    )
    recurring = result.recurring
    assert recurring[["size", "n_candidates"]].to_numpy().tolist() == [
        [40, 3],
        [40, 2],
        [40, 2],
        [80, 1],
    ]
    rows = [result[key].labels == recurring[key][0] for key in result]
    assert rows[0].equals(rows[1]) and rows[0].equals(rows[2])
