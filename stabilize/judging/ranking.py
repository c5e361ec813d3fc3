"""Which candidate wins, and how surely."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stabilize.evidence.separation import resampled_separation
from stabilize.metrics.separation.significance import p_value
from stabilize.metrics.summary import replicate_weights, weighted_jaccard, weighted_means
from stabilize.results.comparison import Ranking
from stabilize.results.stability import Stability

N_REPLICATES = 200
# A candidate is a near-tie when it does as well as the winner in this share of the replicates.
_NEAR_TIE = 0.05
_SCORE_MARGIN = 0.1
# `Rules.sweep_score` has these in words.
_SEPARATION_FOR_A_POINT, _LEAST_POINTS, _MOST_IF_UNCONFIRMED = 0.5, -2.0, 0.75
_POINTS_WITHOUT_EVIDENCE = -0.5
_MOST_ON_CREDIT, _SHARE_BEYOND = 1.5, 0.25
# Below these mean points, a division counts as rejected.
_REJECTED = -0.25


class Standing(NamedTuple):
    """A candidate's figures in `Ranking`: as observed, then with its runs and splits resampled."""

    n_passing: np.ndarray
    share: np.ndarray
    score: np.ndarray
    jaccard: np.ndarray
    can_win: np.ndarray


def rank(results: Sequence[Stability], decisive_p: float = 1.0) -> Ranking:
    """Order the candidates, and repeat that on bootstrap replicates of the shared runs.

    A winner needs a confirmed cluster whose p-value is at most `decisive_p`.
    """
    rng = np.random.default_rng(0)
    n_runs = max(result.main_runs.n_planned for result in results)
    n_splits = max(result.splits.n_planned for result in results)
    run_weights = replicate_weights(n_runs, N_REPLICATES, rng)
    split_weights = replicate_weights(n_splits, N_REPLICATES, rng)
    standings = [_standing(result, run_weights, split_weights, decisive_p) for result in results]
    every = Standing(*map(np.array, zip(*standings, strict=True)))

    # A gap that was shown outranks one that could not be looked for.
    tier = every.can_win * np.array([[1 + result.has_separation] for result in results])
    jaccard = np.nan_to_num(every.jaccard, nan=-1.0).round(12)
    fewer = np.broadcast_to([[-len(result.names)] for result in results], tier.shape)
    orders = np.lexsort([-jaccard, -fewer, -every.score, -tier], axis=0)
    if not tier[:, 0].any():  # with none to choose, the most reproducible is the one to describe
        steady = [
            r.clusters["reproducible"].to_numpy(bool, na_value=False) @ r.sizes for r in results
        ]
        orders[:, 0] = np.lexsort([-jaccard[:, 0], -np.array(steady)])
    winners = orders[0, 1:][tier[:, 1:].any(axis=0)]
    wins = np.bincount(winners, minlength=len(results)) / N_REPLICATES

    best = int(orders[0, 0]) if tier[:, 0].any() else None
    tied = np.zeros(len(results), bool)
    if best is not None:
        lead = every.score - every.score[best]
        # Among equal scores, Jaccard tells apart only the clusterings that are equally fine.
        is_level = (fewer != fewer[best]) | (jaccard >= jaccard[best]) | (lead > 0)
        does_as_well = np.where(np.abs(lead) < _SCORE_MARGIN, is_level, lead > 0)
        does_as_well = np.where(tier == tier[best], does_as_well, tier > tier[best])
        tied = (does_as_well & (tier > 0))[:, 1:].mean(axis=1) >= _NEAR_TIE
        tied[best] = False
    return Ranking(orders[:, 0], best, wins, tied, *(figure[:, 0].copy() for figure in every[:4]))


def _standing(
    result: Stability, run_weights: np.ndarray, split_weights: np.ndarray, decisive_p: float
) -> Standing:
    rules, verdicts = result.rules, result.clusters["reproducible"].array
    judged = ~verdicts.isna()
    jaccard = np.full((len(run_weights), len(result.names)), np.nan)
    if result.settings.deciding:
        jaccard = weighted_means(run_weights[:, result.main_runs.numbers], result.matches.jaccard)
    reproducible = (jaccard >= rules.reproducible) & judged
    # Exactly the table's verdicts, whatever the order of summation does at a threshold.
    reproducible[0] = verdicts.to_numpy(bool, na_value=False)
    gaps = strength = np.full(jaccard.shape, rules.separated)
    if result.has_separation:
        unstable = jaccard[0] < rules.doubtful
        gaps, strength = resampled_separation(result, split_weights, reproducible, unstable)
        gaps[0] = result.clusters["separation"]
    passing = reproducible & (gaps >= rules.separated)
    # A weak gap earns a part of a point, so that clusters which overlap a little still count.
    points = np.nan_to_num(strength) / _SEPARATION_FOR_A_POINT
    points = np.where(passing, 1, points.clip(_LEAST_POINTS, _MOST_IF_UNCONFIRMED))
    is_tested = judged & result.has_separation
    points = np.where(reproducible | is_tested, points, _POINTS_WITHOUT_EVIDENCE)
    score = (points - np.nan_to_num(1 - jaccard) * is_tested).sum(axis=1)
    # Among many fine pieces, some always lean towards a gap.
    on_credit = (points.clip(0) * ~passing).sum(axis=1)
    score -= (1 - _SHARE_BEYOND) * (on_credit - _MOST_ON_CREDIT).clip(0)
    # Scaled by the rows that are clustered, so that nothing wins by calling the rest noise.
    score = np.minimum(score, score * (result.sizes.sum() / len(result.codes)))
    share = passing @ result.sizes / len(result.codes)
    # A few rows that stand apart are no reason to recommend slicing all the others.
    clustered = max(result.sizes.sum(), 1)
    is_sound = passing @ result.sizes >= rules.least_confirmed * clustered
    is_sound |= points @ result.sizes >= _REJECTED * clustered
    is_decisive = passing & (p_value(gaps) <= decisive_p) if result.has_separation else passing
    return Standing(
        passing.sum(axis=1),
        share,
        score,
        weighted_jaccard(jaccard, result.sizes, judged),
        is_decisive.any(axis=1) & is_sound,
    )
