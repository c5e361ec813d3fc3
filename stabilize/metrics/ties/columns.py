"""What the repeated values of one column stand for."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import ndtri

from stabilize.compiled import read_only

FEWEST_REPEATS = 3
# A scale has few values that hold nearly all of the rows: ratings, small counts, yes and no.
_MOST_LEVELS, _ON_THE_SCALE = 20, 0.9
# A space this many times as wide as both beside it is a hole, and no step.
_HOLE = 2.5
# Less sets a few codes off a scale, as -2 and -1 from ratings of 1 to 7.
_HOLE_AT_AN_END, _MOST_CODES = 1.9, 3
_CLIFF = 10
# Between two levels, a value with so small a share of either's rows is a slip, and no level.
_SLIPS = 0.1
_FEWEST_LEVELS_TO_CONTINUE = 5  # or the inner ones cannot say how a full end would spread
_MOST_CATEGORIES = 8
_LEAST_PILE = 0.03
_MARGIN = 0.05


class Ties(NamedTuple):
    """The repeated values of a column."""

    step: float  # of its rounding: a value stands for anything within half a step
    piles: np.ndarray  # floors, ceilings, heaps, yes and no: they tell only the order
    fillers: np.ndarray  # codes and filled-in values: they tell nothing
    is_ordinal: bool  # whether too few other values remain to say how the piles would spread
    may_be_categories: bool = False  # a short scale with a valley


def find_ties(column: np.ndarray) -> Ties:
    """Of a column without missing values."""
    values, counts = np.unique(column, return_counts=True)
    is_common = counts >= max(FEWEST_REPEATS, 0.01 * len(column))
    is_scale = is_common.sum() <= _MOST_LEVELS and is_common @ counts >= _ON_THE_SCALE * len(column)
    towers = counts > 2 * _larger_beside(counts) + 2 * np.sqrt(counts)
    is_heaped = towers[1:-1].sum() > 1 and counts[towers].sum() < _ON_THE_SCALE * len(column)
    if is_scale and not is_heaped:
        return _ties_of_a_scale(values[is_common], counts[is_common])
    spaces = np.diff(values)
    is_hole = spaces > _HOLE * _larger_beside(spaces)
    # In a thin tail, every space is wide. There, codes are set off by being so much commoner.
    for holes, inwards in ((is_hole, counts), (is_hole[::-1], counts[::-1])):
        for n in range(1, min(_MOST_CODES, len(holes)) + 1):
            holes[n - 1] |= inwards[:n].min() > _CLIFF * inwards[n : n + _MOST_CODES].max()
    stretch = np.append(0, np.cumsum(is_hole))
    totals, least = np.bincount(stretch, counts)[stretch], max(_LEAST_PILE * len(column), 5)
    is_pile = (counts >= least) & (towers | (counts > 0.8 * totals))
    is_code = _may_be_codes(counts, stretch) & (totals >= least) & (counts >= FEWEST_REPEATS)
    is_step = ~is_hole & (np.minimum(counts[1:], counts[:-1]) >= FEWEST_REPEATS) & ~is_code[1:]
    piles = values[is_pile | is_code]
    # One pile amid the other values is their mean or median, put in for missing ones.
    is_filler = (piles > values[0]) & (piles < values[-1])
    is_filler &= is_filler.sum() == 1 and is_code.sum() < 2
    return Ties(float(spaces[is_step].max(initial=0)), piles[~is_filler], piles[is_filler], False)


def _ties_of_a_scale(values: np.ndarray, counts: np.ndarray) -> Ties:
    is_level = np.ones(len(values), bool)
    is_level[1:-1] = counts[1:-1] >= _SLIPS * np.minimum(counts[:-2], counts[2:])
    values, counts = values[is_level], counts[is_level]
    spaces = np.diff(values)
    is_hole = spaces > _HOLE * _larger_beside(spaces)
    if len(spaces) >= _MOST_CODES:
        near_an_end = np.r_[:_MOST_CODES, -_MOST_CODES:0]
        is_hole[near_an_end] |= spaces[near_an_end] > _HOLE_AT_AN_END * np.median(spaces)
    step = float(spaces[~is_hole].max(initial=0))
    is_apart = _may_be_codes(counts, np.append(0, np.cumsum(is_hole)))
    if is_apart.all():
        is_smooth = len(values) == 3 and not (is_hole.any() or _has_valley(counts))
        return Ties(step, values[:0] if is_smooth else values, values[:0], True)
    levels, counts = values[~is_apart], counts[~is_apart]
    is_far = np.abs(values - values.clip(levels[0], levels[-1])) > max(np.ptp(levels), 5 * step)
    # A full end holds all who would have gone further, and so can be a peak of the scale's making.
    is_full = counts[[0, -1]] - np.sqrt(counts[[0, -1]]) > counts[[1, -2]]
    is_full &= _has_valley(counts) and len(levels) >= _FEWEST_LEVELS_TO_CONTINUE
    piles = np.union1d(levels[[0, -1]][is_full], values[is_apart & ~is_far])
    is_dipped = bool(is_hole.any() and not is_apart.any()) or _has_valley(counts)
    return Ties(step, piles, values[is_far], False, is_dipped and len(levels) <= _MOST_CATEGORIES)


def _may_be_codes(counts: np.ndarray, stretch: np.ndarray) -> np.ndarray:
    """Whether a value's stretch between holes has few values, which form no rounded hill."""
    n_values = np.bincount(stretch)[stretch]
    is_middle = np.r_[False, stretch[2:] == stretch[:-2], False][: len(counts)]
    is_top = is_middle & (counts > 1.5 * _larger_beside(counts))
    return (n_values <= _MOST_CODES) & ~np.isin(stretch, stretch[is_top])


def _has_valley(counts: np.ndarray) -> bool:
    rim = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    return bool((rim - np.sqrt(rim) > counts).any())


def _larger_beside(values: np.ndarray) -> np.ndarray:
    padded = np.concatenate([[0], values, [0]])
    return np.maximum(padded[:-2], padded[2:])


@lru_cache(maxsize=1)
def normal_scores(n_rows: int) -> np.ndarray:
    """What so many sorted draws from a standard normal distribution are like."""
    return read_only(ndtri((np.arange(n_rows) + 0.5) / n_rows))


def spread_out(ordered: np.ndarray, ties: Ties, rng: np.random.Generator) -> np.ndarray:
    """A column's sorted values without their ties, with the same mean and about the same spread.

    Against normal scores, a pile is a flat stretch with a cliff at each end. It is given the slope
    of the values beside it, so that it continues their density and forms no peak of its own.
    """
    is_free = ~np.isin(ordered, ties.piles)
    values = ordered.copy()
    values[is_free] = np.sort(ordered[is_free] + ties.step * (rng.random(is_free.sum()) - 0.5))
    if is_free.all():
        return values
    scores, free = normal_scores(len(values)), np.flatnonzero(is_free[1:] & is_free[:-1])
    if not ties.is_ordinal and len(free) > (window := max(int(_MARGIN * len(values)), 10)):
        slopes = uniform_filter1d((np.diff(values) / np.diff(scores))[free], window)
        spaces = np.interp(np.arange(len(values) - 1), free, slopes) * np.diff(scores)
        scores = np.append(0, np.cumsum(spaces))
    return ordered.mean() + ordered.std() * (scores - scores.mean()) / (scores.std() or 1.0)
