import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.impute import SimpleImputer
from sklearn.metrics import adjusted_rand_score, pairwise_distances

import stabilize
from stabilize import InputError

FEW = {"n_resamples": 6, "n_splits": 3, "random_state": 0, "n_jobs": 1}


def chosen(result):
    return result[result.best]


def test_it_finds_the_three_penguin_species_in_their_own_units(penguins):
    X = penguins.filter(regex="_mm|_g")
    result = stabilize.explore(X, random_state=0, n_jobs=1)
    assert adjusted_rand_score(penguins["species"], chosen(result).labels) > 0.9
    assert list(chosen(result).clusters["confirmed"]) == [True] * 3
    assert "standardised" in result.notes[0]
    assert "from 20 to at most 30" in result.methods()


def test_one_population_has_no_clusters():
    X = np.random.default_rng(0).random((300, 2)) * [3, 1]
    result = stabilize.explore(X, **FEW)
    assert result.best is None
    assert result.finding[0].startswith("No candidate")


def test_the_panel_suits_the_kind_of_data(blobs, classes):
    mixed = pd.DataFrame(blobs, columns=list("xyz")).assign(kind=np.array(list("abc"))[classes])
    for X, metric in [(mixed, None), (pairwise_distances(blobs), "precomputed")]:
        result = stabilize.explore(X, metric=metric, **FEW)
        assert "PAM" in result.by_algorithm.index
        assert adjusted_rand_score(classes, chosen(result).labels) == 1
    wide = sparse.csr_array(np.repeat(blobs, 100, axis=1))
    result = stabilize.explore(wide, **FEW)
    assert not result.failures
    assert adjusted_rand_score(classes, chosen(result).labels) == 1


def test_missing_values_are_named_and_can_be_filled(blobs):
    blobs[3, 1] = np.nan
    with pytest.raises(InputError, match=r"Column 1 has 1 missing value \(row 3\)"):
        stabilize.explore(blobs, **FEW)
    assert len(chosen(stabilize.explore(blobs, preprocessing=SimpleImputer(), **FEW)).names) == 3


def test_compare_and_sweep_rank_alike(sweep, compare):
    """Two pairs of blobs: the coarse clustering is as confirmed as the fine one, and says less."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(240, 2)) + np.repeat([[0, 0], [0, 8], [40, 0], [40, 8]], 60, axis=0)
    swept = sweep(AgglomerativeClustering(), X, {"n_clusters": [2, 4, 6]})
    compared = compare(
        {k: AgglomerativeClustering(k) for k in (2, 4, 6)}, X, perturbations="bootstrap"
    )
    assert swept.best == 4
    assert compared.ranked_keys == swept.ranked_keys


def test_the_score_is_the_one_in_the_manual(sweep):
    X = np.random.default_rng(0).normal(size=(400, 2))
    X[::2, 0] += 3
    result = sweep(KMeans(n_init=10), X, {"n_clusters": [2]})
    clusters = result[2].clusters  # with one pair, no separation is adjusted
    assert 0 < clusters["separation"].min() < 1
    points = (2 * clusters["separation"]).clip(-2, 0.75) - (1 - clusters["jaccard"])
    assert result.table["score"].item() == pytest.approx(points.sum())


def test_many_weak_gaps_earn_little_more_than_two(sweep):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(480, 2)) + 3.6 * (np.arange(480) % 6)[:, None] * [1, 0]
    result = sweep(KMeans(n_init=10), X, {"n_clusters": [6]})
    clusters = result[6].clusters
    n_weak = (clusters["separation"].between(0.4, 1) & ~clusters["confirmed"]).sum()
    earned = result.table["score"].item() + (1 - clusters["jaccard"]).sum()
    assert n_weak >= 3
    assert (
        earned
        <= clusters["confirmed"].sum()
        + 1.5
        + (0.75 * (~clusters["confirmed"]).sum() - 1.5) / 4
        + 1e-9
    )


def test_a_sparse_long_cluster_beside_a_dense_one_is_not_joined_to_it(sweep):
    rng = np.random.default_rng(0)
    shapes = [((-10, 5), (4.5, 1), 70), ((2, -2), (0.8, 0.7), 300), ((12, 0), (1.3, 2), 400)]
    X = np.vstack([rng.normal(centre, sd, (n, 2)) for centre, sd, n in shapes])
    assert sweep(KMeans(n_init=10), X, {"n_clusters": range(2, 7)}).best == 3


def test_one_small_cluster_does_not_recommend_slicing_the_rest(sweep):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(630, 2)) * [4, 1]
    X[:30] = rng.normal([0, 16], 0.5, (30, 2))
    result = sweep(KMeans(n_init=10), X, {"n_clusters": [3, 4]})
    assert result[3].clusters["confirmed"].sum() == 1
    assert result.best is None
    assert "1 confirmed cluster with 4.8% of the rows" in result.best_reason


def test_a_large_cluster_is_not_found_again_by_runs_that_divide_nothing():
    labels = np.repeat([0, 1], [90, 10])
    runs = np.where(np.random.default_rng(0).random((20, 100)) < 0.6, 0.0, np.nan)
    clusters = stabilize.from_labels(runs, labels=labels).clusters
    assert clusters["jaccard"][0] > 0.85
    assert list(clusters["verdict"]) == ["not judged", "unstable"]
    assert "100% of the runs put all rows in one cluster" in clusters["reason"][0]


def test_a_weak_gap_wins_a_comparison_and_not_a_survey(compare):
    from stabilize.judging.ranking import rank

    rng = np.random.default_rng(0)
    X = rng.normal(size=(160, 2)) + np.repeat([[0, 0], [4.5, 0]], 80, axis=0)
    result = compare({"two": KMeans(2, n_init=3)}, X, perturbations="bootstrap")
    p = result["two"].clusters["separation_p"].min()
    assert result.best == "two"
    assert rank([result["two"]], p * 1.01).best == 0
    assert rank([result["two"]], p * 0.99).best is None
