"""The parts of the separation test, each against an independent answer."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from stabilize.metrics.separation.curved import distances_to_clusters
from stabilize.metrics.separation.neighbours import Layout, find_layout
from stabilize.metrics.separation.pieces import find_stand_ins, name_pieces
from stabilize.metrics.separation.profile import Half
from stabilize.metrics.separation.significance import (
    p_value,
    pool_trials,
    separations,
    weaker_peak,
    weakest_gaps,
)
from stabilize.metrics.separation.trial import try_gaps

ONE_PAIR = Layout(2, np.array([[0, 1]]), False)


def tally_of(points, labels, layout=ONE_PAIR, groups=None):
    """Even rows train, and odd ones are held out."""
    labels = np.asarray(labels, np.int64)
    train, test = (
        Half(
            np.array(points[side::2], float),
            labels[side::2].copy(),
            labels[:0] if groups is None else groups[side::2].copy(),
            groups is not None,
        )
        for side in (0, 1)
    )
    train, test = (half._replace(labels=half.labels[None]) for half in (train, test))
    return try_gaps(train, test, train.labels, [layout], with_counts=True)[0]


def in_a_row(positions, n_each, rng):
    labels = rng.permutation(np.repeat(np.arange(len(positions)), n_each))
    return rng.normal(size=(len(labels), 2)) + np.outer(np.array(positions)[labels], [1, 0]), labels


def test_z_is_the_triangular_count_of_held_out_rows():
    x = np.repeat([0.0, 1.0], 80)
    assert tally_of(x[:, None], x).z.min() == pytest.approx(40 / np.sqrt(40))
    x[1:10:2] = 0.5  # five held-out rows move into the middle
    assert tally_of(x[:, None], x > 0.5).z.min() == pytest.approx((35 - 5) / np.sqrt(35 + 5))


def test_one_trial_is_a_valid_z_test_on_flat_data():
    samples = np.random.default_rng(0).random((1000, 200, 1))
    z = np.array([tally_of(x, x[:, 0] > 0.5).z.min() for x in samples])
    assert 0 < np.mean(z > stats.norm.isf(0.05)) <= 0.05


def test_the_axis_follows_the_clusters_shape():
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=600)
    points = rng.normal(size=(600, 2)) * [8, 0.25] + 3 * labels[:, None]
    assert tally_of(points, labels).z.min() > 6  # along the chord, they are half an sd apart


def test_a_thin_bridge_is_no_gap():
    rng = np.random.default_rng(0)
    angle = rng.uniform(0, 2 * np.pi, 3000)
    ring = np.column_stack([np.cos(angle), np.sin(angle)]) + rng.normal(0, 0.03, (3000, 2))
    assert tally_of(ring[:, :1], ring[:, 0] > 0).z.min() > 3  # its shadow has two peaks
    assert tally_of(ring, ring[:, 0] > 0).z.min() < 1


def test_a_cluster_in_between_does_not_hide_a_gap():
    points, labels = in_a_row([0, 16, 8], 100, np.random.default_rng(0))
    assert tally_of(points, labels, ONE_PAIR._replace(n_clusters=3)).z.min() > 3


def test_rows_beyond_the_gap_are_counted():
    points, labels = in_a_row([0, 12], 400, np.random.default_rng(0))
    cut = points[:, 0] > 1
    tally = tally_of(points, cut)
    strays = np.mean(labels[1::2][cut[1::2]] == 0)
    assert tally.beyond.ravel() == pytest.approx([0, strays])
    assert tally.counts.sum(axis=-1).ravel().tolist() == [np.sum(~cut[1::2]), np.sum(cut[1::2]), 0]


def test_within_groups_each_needs_both_peaks():
    rng = np.random.default_rng(0)
    points, labels = in_a_row([0, 8], 200, rng)
    assert tally_of(points, labels, groups=rng.integers(4, size=400)).z.min() > 4
    assert tally_of(points, labels, groups=2 * labels + rng.integers(2, size=400)).z.min() <= 0


@pytest.mark.parametrize("shape", [(900, 2), (300, 10)])
def test_distances_to_clusters_against_brute_force(shape):
    rng = np.random.default_rng(0)
    points, labels = rng.normal(size=shape), rng.integers(-1, 2, shape[0] - 50)
    between = cdist(points[:-50], points)
    np.fill_diagonal(between, np.inf)
    expected = [between[labels == cluster].min(axis=0) for cluster in (0, 1)]
    for unit, origin in ((1, 0), (1e30, 0), (1, 1e6)):
        found = distances_to_clusters(unit * points + origin, labels, 2)
        np.testing.assert_allclose(found / unit, expected, atol=1e-3)


def test_neighbours_are_adjacent_or_lie_behind_a_satellite():
    rng = np.random.default_rng(0)
    points, labels = in_a_row([0, 10, 20, 30], 100, rng)
    assert find_layout(points, labels, 4, False).pairs.tolist() == [[0, 1], [1, 2], [2, 3]]
    kept = (labels != 1) | (rng.random(400) < 0.1)
    layout = find_layout(points[kept], labels[kept], 4, False)
    assert [0, 2] in layout.pairs.tolist() and not layout.is_curved


def test_many_cells_of_k_means_are_round():
    points = np.random.default_rng(0).normal(size=(8000, 14))
    labels = KMeans(50, n_init=1, random_state=0).fit_predict(points).astype(np.int64)
    assert not find_layout(points, labels, 50, False).is_curved


def test_a_coarse_piece_is_cut_only_if_that_brings_a_cluster_back():
    points, labels = in_a_row([0, 10, 30], 50, np.random.default_rng(0))
    coarse = (labels == 2).astype(np.int64)
    np.testing.assert_array_equal(name_pieces(points, coarse, labels, 3), labels)
    sprinkled = labels.copy()
    sprinkled[np.flatnonzero(labels == 1)[:6]] = 3
    found = name_pieces(points, 2 - labels, sprinkled, 4)
    np.testing.assert_array_equal(found, labels)
    tried = np.zeros((2, 2), np.int64)
    find_stand_ins(found, sprinkled, 4, np.array([[2, 3], [1, 3]]), tried)
    assert tried.tolist() == [[2, 1], [1, 1]]


@given(st.lists(st.floats(-3, 6), min_size=1, max_size=12))
def test_pairs_are_adjusted_as_by_scipy(mean_z):
    mean_z, none = np.array(mean_z), np.zeros((len(mean_z), 2))
    alone = p_value(separations(mean_z[:, None], none[:1])[:, 0])
    expected = stats.false_discovery_control(alone)
    np.testing.assert_allclose(p_value(separations(mean_z, none)), expected, rtol=1e-6)


@given(st.floats(-10, 10) | st.sampled_from([1.0, np.nextafter(1, 0), np.nextafter(1, 2)]))
def test_the_verdict_and_the_p_value_never_disagree(separation):
    assert (p_value(np.array(separation)) <= 0.05) == (separation >= 1)


def test_the_peak_that_is_lower_over_all_trials_counts():
    z = np.array([[2.0, 2.5], [2.4, 2.0], [2.0, 3.0]])
    assert weaker_peak(z).tolist() == [2.0, 2.4, 2.0]
    # One peak in the middle, which the trials see now from the left and now from the right.
    assert weaker_peak(np.array([[0.0, 6.0], [6.0, 0.0]])).mean() == 0.5


@pytest.mark.parametrize("n_splits", [1, 8])
@pytest.mark.parametrize("peak", [0, 1 / 3])
def test_p_holds_on_a_flat_stretch_with_or_without_a_peak_beside_it(peak, n_splits):
    rng, p = np.random.default_rng(0), []
    for _ in range(600):
        x = rng.random((300, 1)) * np.where(rng.random((300, 1)) < peak, 0.25, 1)
        tallies = []
        for _ in range(n_splits):
            x = rng.permutation(x)
            tallies += [tally_of(own, own[:, 0] > 0.45) for own in (x, x[::-1])]
        pooled = pool_trials(np.array([t.z for t in tallies]), np.zeros((1, 1, 1, 2)))
        p.append(p_value(separations(pooled.z.mean(axis=0), pooled.beyond)).item())
    for level in (0.05, 0.01):
        assert np.sum(np.array(p) <= level) <= stats.binom.isf(0.02, len(p), level)
    assert np.mean(np.array(p) <= 0.05) >= 0.02 or not peak


@pytest.mark.parametrize(
    ("size", "jaccard", "own", "is_passed_over"),
    [
        (10, 0.7, -1, True),
        (10, 0.9, -1, False),
        (60, 0.5, -1, False),
        (60, 0.5, 0.7, True),
        (60, 0.7, 0.7, False),
        (60, 0.5, 2, False),
    ],
)
def test_which_neighbours_are_passed_over(size, jaccard, own, is_passed_over):
    pairs, separation = np.array([[0, 1], [0, 2]]), np.array([[own, 5.0]])
    jaccards = np.array([1, jaccard, 1])
    verdicts = np.array([100, size, 100]), jaccards[None] >= 0.75, jaccards < 0.6
    found = weakest_gaps(pairs, separation, *verdicts).separation[0, 0]
    assert found == (5 if is_passed_over else own)
    assert weakest_gaps(pairs[:1], separation[:, :1], *verdicts).separation[0, 0] == own
