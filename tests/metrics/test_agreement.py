import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy
from sklearn import metrics as oracle

import stabilize
from stabilize import InputError, metrics
from stabilize.metrics.agreement import jackknife


def variation_of_information(a, b):
    sizes = (np.unique(labels, return_counts=True)[1] for labels in (a, b))
    return sum(map(entropy, sizes)) - 2 * oracle.mutual_info_score(a, b)


def element_centric(a, b):
    same_a, same_b = a[:, None] == a, b[:, None] == b
    return np.mean((same_a & same_b).sum(1) / np.maximum(same_a.sum(1), same_b.sum(1)))


ORACLES = {
    "rand": oracle.rand_score,
    "ari": oracle.adjusted_rand_score,
    "nmi": oracle.normalized_mutual_info_score,
    "ami": oracle.adjusted_mutual_info_score,
    "homogeneity": oracle.homogeneity_score,
    "completeness": oracle.completeness_score,
    "v_measure": oracle.v_measure_score,
    "fowlkes_mallows": oracle.fowlkes_mallows_score,
    "variation_of_information": variation_of_information,
    "element_centric": element_centric,
}


@st.composite
def partial_runs(draw):
    """Three related runs with noise and rows not drawn, on either side of 16 labels."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    shape, k = (3, draw(st.integers(60, 400))), draw(st.sampled_from([1, 2, 3, 8, 15, 16, 40]))
    base, other = rng.integers(-1, k, shape[1]), rng.integers(-1, k, shape)
    runs = np.where(rng.random(shape) < draw(st.floats(0, 1)), other, base)
    return np.where(rng.random(shape) < draw(st.sampled_from([0, 0.4])), np.nan, runs)


@given(partial_runs(), st.sampled_from(["ari", "ami"] * 4 + list(ORACLES)))
def test_every_index_equals_its_oracle_on_the_rows_both_drew(runs, name):
    found = metrics.pairwise(runs, name)
    for a, b in [(0, 1), (1, 0), (0, 2), (2, 1)]:
        pair = runs[[a, b]][:, ~np.isnan(runs[a] + runs[b])].astype(int)
        assert found[a, b] == pytest.approx(ORACLES[name](*pair), abs=1e-9)


@pytest.mark.parametrize("name", ORACLES)
@pytest.mark.parametrize(
    "pair",
    [
        ([0, 1, 2, 3], [3, 2, 1, 0]),
        ([0, 0, 0, 0], [1, 1, 1, 1]),
        ([0, 0, 0, 0], [0, 1, 2, 3]),
        ([0, 0, 1, 1], [0, 0, 0, 0]),
        ([0, 0, 0, 1, 1, 1], [0, 0, 0, 1, 2, 2]),
        ([0, 1, 0, 1, 2, 2, 1], [0, 1, 1, 1, 2, 0, 1]),
    ],
)
def test_small_and_degenerate_labelings(pair, name):
    a, b = map(np.array, pair)
    assert metrics.compare_labels(a, b, name) == pytest.approx(ORACLES[name](a, b), abs=1e-9)


def test_homogeneity_and_completeness_are_the_right_way_round():
    truth, found = [0, 0, 0, 1, 1, 1], [0, 0, 0, 1, 2, 2]
    assert metrics.compare_labels(truth, found, "homogeneity") == 1.0
    assert metrics.compare_labels(truth, found, "completeness") == pytest.approx(0.685, abs=5e-4)


def test_pair_counts_do_not_overflow():
    a = np.arange(200_000) % 2
    b = np.where(np.arange(200_000) < 20_000, 1 - a, a)
    assert metrics.ari(a, b) == pytest.approx(0.64, abs=1e-4)
    assert metrics.ami(a, b) == pytest.approx(oracle.adjusted_mutual_info_score(a, b), abs=1e-9)


def test_hundreds_of_clusters_do_not_wrap():
    rng = np.random.default_rng(0)
    a = rng.integers(300, size=20_000)
    b = np.where(rng.random(20_000) < 0.3, rng.integers(300, size=20_000), a)
    assert metrics.ami(a, b) == pytest.approx(oracle.adjusted_mutual_info_score(a, b), abs=1e-9)
    assert stabilize.from_labels([a, b], a).runs["runs"].labels.max() == 299


def test_labels_can_be_anything():
    assert metrics.ari(["x", "x", "y", "y", None], [2.5, 2.5, 10**9, 10**9, 2.5]) == 1.0
    assert np.isnan(metrics.ari([0, 1, np.nan, np.nan], [np.nan, np.nan, 0, 1]))


def test_a_function_can_be_the_metric():
    runs = np.array([[0, 0, 1, 1, np.nan], [0, 1, 1, 1, 0]])
    assert metrics.pairwise(runs, lambda a, b: len(a)).tolist() == [[4, 4], [4, 5]]
    with pytest.raises(InputError, match="Unknown metric 'f1'"):
        metrics.pairwise(runs, "f1")


def test_the_jackknife_equals_leaving_each_run_out():
    first, second = np.triu_indices(9, 1)
    values = np.random.default_rng(0).random(len(first))
    without = np.array([values[(first != run) & (second != run)].mean() for run in range(9)])
    error = np.sqrt(8 / 9 * ((without - without.mean()) ** 2).sum())
    assert jackknife(values, first, second) == pytest.approx((values.mean(), error))


def test_sampled_pairs_give_nearly_the_mean_of_all_and_say_so():
    rng = np.random.default_rng(0)
    base = np.arange(80) % 3
    runs = np.where(
        rng.random((260, 80)) < rng.random((260, 1)) / 2, rng.integers(3, size=(260, 80)), base
    )
    result = stabilize.from_labels(runs, base)
    first, second = np.triu_indices(260, 1)
    mean, error = jackknife(result.pairwise()[first, second], first, second)
    assert result.agreement["ari"].item() == pytest.approx(mean, abs=error / 3)
    assert result.agreement["ari_se"].item() == pytest.approx(error, rel=0.1)
    assert any("100 others" in note for note in result.notes)
