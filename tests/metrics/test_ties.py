"""Repeated values are redrawn; other values keep their gaps."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from stabilize.metrics.ties.columns import find_ties
from stabilize.metrics.ties.copies import later_copies
from stabilize.metrics.ties.latent import Latent
from stabilize.metrics.ties.redraw import redraw_ties

NORMAL = np.random.default_rng(0).normal(size=2000)
SOME = np.arange(2000) % 5 == 0
RATINGS = np.clip((4 + 1.5 * NORMAL).round(), 1, 7)


def redrawn(X):
    return next(redraw_ties(X, 1, np.random.default_rng(0)))


EITHER = NORMAL > 0
COLUMNS = {  # each with its step, piles and fillers
    "measured": (NORMAL, 0, [], []),
    "ratings": (RATINGS, 1, [], []),
    "code": (np.where(SOME, 99, RATINGS), 1, [], [99]),
    "floor": (np.maximum(NORMAL, -0.5), 0, [-0.5], []),
    "zero": (np.where(SOME, 0, (240 + 40 * NORMAL).round()), 1, [0], []),
    "filled": (np.where(SOME, 0.01, NORMAL), 0, [], [0.01]),
    "yes/no with a slip": (np.r_[0.5, EITHER], 0, [0, 1], []),
    "several slips": (np.r_[[0.5] * 3, EITHER[:170]], 0, [0, 1], []),
    "code just below": (np.where(SOME, -1, RATINGS), 1, [-1], []),
    "code that comes next": (np.where(SOME, 8, RATINGS), 1, [8], []),
    "two codes": (np.where(SOME, 98 + EITHER, RATINGS), 1, [], [98, 99]),
    "two negative codes": (np.where(SOME, -2 + EITHER, RATINGS), 1, [-2, -1], []),
    "two codes in measurements": (np.where(SOME, 888 + 111 * EITHER, NORMAL), 0, [888, 999], []),
    "codes beside a thin tail": (np.r_[[-8] * 90, [-7] * 70, -6, -5, NORMAL], 0, [-8, -7], []),
    "yes/no with two codes": (np.where(SOME, 8, 1) + EITHER, 1, [1, 2, 8, 9], []),
    "full ends": (np.clip((4 + 3 * NORMAL).round(), 1, 7), 1, [1, 7], []),
    "rare middle category": (np.digitize(NORMAL, [-0.15, 0.15]), 1, [0, 1, 2], []),
    "three grades": (np.digitize(NORMAL, [0, 1]), 1, [], []),
    "falling counts": ((2 * np.abs(NORMAL)).astype(int), 1, [], []),
    "two rounded hills": (np.digitize(NORMAL, [-0.65, 0.65]) + 9 * SOME, 1, [], []),
}


@pytest.mark.parametrize(("column", "step", "piles", "fillers"), COLUMNS.values(), ids=COLUMNS)
def test_what_the_repeated_values_stand_for(column, step, piles, fillers):
    ties = find_ties(column)
    assert (ties.step, ties.piles.tolist(), ties.fillers.tolist()) == (step, piles, fillers)


@pytest.mark.parametrize("seed", range(5))
def test_any_few_values_have_ties(seed):
    rng = np.random.default_rng(seed)
    for _ in range(200):
        levels = rng.choice(40, rng.integers(1, 26), replace=False)
        column = rng.choice(levels, rng.integers(3, 400), p=rng.dirichlet(np.ones(len(levels))))
        ties = find_ties(column)
        assert set(ties.piles) | set(ties.fillers) <= set(column)
        assert len(ties.fillers) < len(set(column)) and not set(ties.piles) & set(ties.fillers)


@pytest.mark.parametrize("is_echoed", [False, True])
def test_a_valley_in_a_short_scale_needs_another_column(is_echoed):
    scale = np.random.default_rng(1).choice(6, 2000, p=[0.15, 0.3, 0.04, 0.06, 0.3, 0.15])
    found = redrawn(np.column_stack([scale, NORMAL + is_echoed * scale]))[:, 0]
    assert (np.mean(np.abs(stats.zscore(found)) < 0.4) < 0.15) == is_echoed


def test_measurements_are_left_alone():
    X = NORMAL.reshape(-1, 4)
    (version,) = redraw_ties(X, 5, np.random.default_rng(0))
    np.testing.assert_array_equal(version, X)


@pytest.mark.parametrize("recorded", [np.maximum(NORMAL, 0), 1.0 * (NORMAL > 0)])
def test_a_floored_or_halved_normal_becomes_normal_again(recorded):
    found = redrawn(recorded[:, None])[:, 0]
    before, after = (stats.kstest(stats.zscore(x), "norm").statistic for x in (recorded, found))
    assert after < before / 3
    assert found[NORMAL <= 0].max() < found[NORMAL > 0].min()


def test_a_real_gap_outlasts_a_floor():
    found = redrawn(np.maximum(NORMAL + 9 * SOME, 0)[:, None])[:, 0]
    counts = np.histogram(found, 12)[0]
    assert counts[7:9].min() < 0.4 * counts[9:].max()


def test_the_latent_correlation_of_a_yes_no_column_is_recovered():
    rng = np.random.default_rng(1)
    X = np.column_stack([NORMAL, 0.9 * NORMAL + np.sqrt(0.19) * rng.normal(size=2000) > 0])
    assert np.corrcoef(Latent(X, np.array([1]), rng).draw())[0, 1] == pytest.approx(0.9, abs=0.03)


@settings(max_examples=40)
@given(arrays(float, (30, 3), elements=st.sampled_from([0, 1, 2, 99, 0.5, np.nan])))
def test_any_table_comes_back_finite_and_is_not_changed(X):
    before = X.copy()
    found = redrawn(X)
    assert found.shape == X.shape and np.isfinite(found).all()
    np.testing.assert_array_equal(X, before)


def test_copies_are_told_from_coincidences():
    rng = np.random.default_rng(0)
    for rows in (rng.normal(size=(100, 2)).round(1), 1.0 * rng.integers(2, size=(100, 25))):
        copied = np.repeat(rows, 10, axis=0)
        kept = copied[~later_copies(copied)]
        assert len(kept) == len(np.unique(kept, axis=0)) == len(np.unique(rows, axis=0))
    two_classes = 1.0 * (rng.random((600, 10)) < np.tile([[0.1], [0.9]], (300, 1)))
    assert not later_copies(two_classes).any()
    assert not later_copies(RATINGS.reshape(-1, 2)).any()
