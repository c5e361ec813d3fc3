import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import KMeans

from stabilize.perturbations import Bootstrap, Draw, Perturbation, Population, Subsample, plan_draw


def inputs_seen(assess, X, perturbation):
    seen = []

    def spy(X, random_state):
        seen.append(X)
        return X[:, 0] > 0

    result = assess(spy, X, perturbations=perturbation, n_splits=0)
    return seen[1:], next(iter(result.runs.values()))


def test_row_draws(assess, cloud):
    for name, share in (("bootstrap", 0.632), ("subsample", 0.8)):
        seen, runs = inputs_seen(assess, cloud, name)
        assert runs.drawn.mean() == pytest.approx(share, abs=0.02)
        for X, drawn in zip(seen, runs.drawn, strict=True):
            np.testing.assert_array_equal(X, cloud[drawn])
    seen, runs = inputs_seen(assess, cloud, Bootstrap(keep_repeats=True))
    assert len(seen[0]) == 150 > len(np.unique(seen[0], axis=0)) == runs.drawn[0].sum()


def test_order_is_undone_in_the_labels(assess, cloud):
    seen, runs = inputs_seen(assess, cloud, "order")
    assert not np.array_equal(seen[0], cloud)
    assert (runs.labels == (cloud[:, 0] > 0)).all()


def test_jitter_noise_and_features(assess, cloud):
    X = cloud * [1, 10, 100]
    jittered = np.array(inputs_seen(assess, X, "jitter")[0])
    np.testing.assert_allclose((jittered - X).std(axis=(0, 1)), 0.1 * X.std(axis=0), rtol=0.06)
    seen, runs = inputs_seen(assess, X, "noise")
    np.testing.assert_array_equal((np.array(seen) == X).all(axis=2), runs.drawn)
    assert 0.03 < 1 - runs.drawn.mean() < 0.07
    assert {part.shape for part in inputs_seen(assess, X, "features")[0]} == {(150, 2)}


@given(st.integers(0, 10**6), st.integers(4, 15))
def test_groups_stay_whole_and_strata_keep_their_share(seed, n_groups):
    rng = np.random.default_rng(seed)
    groups = rng.permutation(np.arange(90) % n_groups)
    strata = (np.arange(2), np.arange(2, n_groups))
    population = Population(90, 1, groups, strata)
    halves = population.halves(rng)
    assert sorted(np.concatenate(halves)) == list(range(90))
    for rows in (*halves, plan_draw(Subsample(0.5), population, seed, 0).rows):
        drawn = np.unique(groups[rows])
        np.testing.assert_array_equal(rows, np.flatnonzero(np.isin(groups, drawn)))
        assert all(
            abs(np.isin(stratum, drawn).sum() - len(stratum) / 2) <= 0.5 for stratum in strata
        )


def test_strata_reach_the_draws(assess, blobs):
    strata = np.arange(120) < 20
    runs = assess(KMeans(3), blobs, strata=strata).runs["subsample"]
    assert (runs.drawn[:, strata].sum(axis=1) == 16).all()


def test_a_draw_depends_only_on_seed_perturbation_and_number(assess, cloud):
    few = assess(KMeans(4), cloud, perturbations="subsample", n_resamples=5, n_splits=0)
    many = assess(KMeans(4), cloud)
    np.testing.assert_array_equal(few.runs["subsample"].labels, many.runs["subsample"].labels[:5])
    other = assess(KMeans(4), cloud, random_state=1).runs["subsample"].drawn
    assert not (other[:, None] == many.runs["subsample"].drawn).all(axis=2).any()


def test_an_unseeded_analysis_records_its_seed(assess, cloud):
    first = assess(KMeans(4), cloud, random_state=None)
    again = assess(KMeans(4), cloud, random_state=first.settings.random_state)
    pd.testing.assert_frame_equal(first.clusters, again.clusters)


def test_a_new_perturbation_is_one_method(assess, blobs):
    class LeaveBlockOut(Perturbation):
        def draw(self, population, rng, run):
            return Draw(rows=np.arange(population.n_rows) // 10 != run)

    result = assess(KMeans(3, n_init=3), blobs, perturbations=[LeaveBlockOut()])
    assert result.settings.deciding == "leaveblockout"
    assert not result.runs["leaveblockout"].drawn[2, 20:30].any()
