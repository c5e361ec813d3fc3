"""Which candidate wins, how surely, and what the classical rules would pick."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from stabilize.metrics.separation.evidence import SEPARATED, weakest_gaps
from stabilize.metrics.summary import ratio, weighted_means
from stabilize.results.stability import Stability
from stabilize.results.verdicts import REPRODUCIBLE, STRENGTH_THRESHOLD

N_REPLICATES = 200
# A candidate is a near-tie when it does as well as the winner in this share of the replicates.
_NEAR_TIE = 0.05
_LEAST_POINTS = -0.5


class Standing(NamedTuple):
    """A candidate's figures: first as observed, then with its runs and splits resampled."""

    n_passing: np.ndarray  # confirmed clusters; reproducible ones if separation was not judged
    share: np.ndarray  # of all rows, in those clusters
    score: np.ndarray
    jaccard: np.ndarray  # weighted by size


class Ranking(NamedTuple):
    """Positions among the candidates that finished."""

    standings: list[Standing]
    order: np.ndarray
    best: int | None
    wins: np.ndarray
    tied: np.ndarray


def weighted_jaccard(result: Stability, jaccard: np.ndarray) -> np.ndarray:
    """The size-weighted mean of rows of Jaccard values. Clusters that are not judged count as 0."""
    judged = result.judged
    if not judged.any():
        return np.full(len(jaccard), np.nan)
    weights = result.sizes * (~np.isnan(jaccard) | ~judged)
    return ratio((np.nan_to_num(jaccard) * judged * weights).sum(axis=1), weights.sum(axis=1))


def rank(results: list[Stability], *, is_sweep: bool) -> Ranking:
    """Order the candidates, and repeat that on bootstrap replicates of the shared runs."""
    rng = np.random.default_rng(0)
    first = results[0]
    run_weights = _replicate_weights(first.main_runs.n_planned, rng)
    n_splits = max(result.splits.n_planned for result in results)
    split_weights = _replicate_weights(n_splits, rng)
    standings = [_standing(result, run_weights, split_weights) for result in results]
    n_passing, share, score, jaccard = (np.array(figure) for figure in zip(*standings, strict=True))

    # A gap that was shown outranks one that could not be looked for.
    was_tested = np.array([[result.gap_evidence is not None] for result in results])
    tier = (n_passing > 0) * (1 + was_tested)
    jaccard = np.nan_to_num(jaccard, nan=-1.0).round(12)
    fewer = np.broadcast_to([[-len(result.names)] for result in results], tier.shape)
    keys = np.array([tier, score, fewer, jaccard] if is_sweep else [tier, share, jaccard])
    orders = np.lexsort(-keys[::-1], axis=0)
    winners = orders[0][tier.max(axis=0) > 0]
    best = int(orders[0, 0]) if tier[:, 0].any() else None
    wins = np.bincount(winners[best is not None :], minlength=len(results)) / N_REPLICATES

    tied = np.zeros(len(results), bool)
    if best is not None:
        # A sweep's last two keys only break ties, so they do not end a near-tie.
        lead = keys[: 2 if is_sweep else 3] - keys[: 2 if is_sweep else 3, best : best + 1]
        lead[1][np.abs(lead[1]) < (0.1 if is_sweep else 1e-12)] = 0
        decisive = np.take_along_axis(lead, (lead != 0).argmax(axis=0)[None], axis=0)[0]
        tied = ((decisive >= 0) & (tier > 0))[:, 1:].mean(axis=1) >= _NEAR_TIE
        tied[best] = False
    return Ranking(standings, orders[:, 0], best, wins, tied)


def _replicate_weights(n: int, rng: np.random.Generator) -> np.ndarray:
    draws = rng.integers(max(n, 1), size=(N_REPLICATES, n)) + n * np.arange(N_REPLICATES)[:, None]
    counts = np.bincount(draws.ravel(), minlength=N_REPLICATES * n).reshape(N_REPLICATES, n)
    return np.vstack([np.ones(n), counts])


def _standing(result: Stability, run_weights: np.ndarray, split_weights: np.ndarray) -> Standing:
    figures = result.cluster_figures
    jaccard = np.full((len(run_weights), len(result.names)), np.nan)
    if result.settings.deciding:
        jaccard = weighted_means(run_weights[:, result.main_runs.numbers], result.matches.jaccard)
    reproducible = (jaccard >= REPRODUCIBLE) & ~figures["reproducible"].isna()
    # Exactly the table's verdicts, whatever the order of summation does at a threshold.
    reproducible[0] = figures["reproducible"].to_numpy(bool, na_value=False)
    gaps = np.full(jaccard.shape, SEPARATED)
    if (evidence := result.gap_evidence) is not None:
        gaps = weakest_gaps(evidence, split_weights[:, evidence.trials // 2])[0]
        gaps[0] = figures["separation"]
    passing = reproducible & (gaps >= SEPARATED)
    n_passing, n_rows = passing.sum(axis=1), len(result.codes)
    # A weak gap earns a part of a point, so that the choice does not jump at the threshold.
    points = np.clip(gaps / SEPARATED, _LEAST_POINTS, 1)
    score = np.where(reproducible, points, _LEAST_POINTS).sum(axis=1)
    # Scaled by the rows that are clustered, so that nothing wins by calling the rest noise.
    score = np.minimum(score, score * (result.sizes.sum() / n_rows))
    return Standing(
        n_passing, passing @ result.sizes / n_rows, score, weighted_jaccard(result, jaccard)
    )


def classical_choices(table: pd.DataFrame) -> dict[str, int | None]:
    """The position in a comparison's table that each classical rule picks."""
    n_clusters = table["n_clusters"].to_numpy(float, na_value=np.nan)

    def figure(name: str) -> np.ndarray:
        return np.where(n_clusters >= 2, table[name].to_numpy(float), np.nan)

    def highest(values: np.ndarray) -> int | None:
        return None if np.isnan(values).all() else int(np.nanargmax(values))

    ari = figure("pairwise_ari")
    top = highest(ari)
    floor = np.nan if top is None else ari[top] - np.nan_to_num(figure("pairwise_ari_se")[top])
    strong = figure("prediction_strength") > STRENGTH_THRESHOLD
    return {
        "prediction_strength": highest(np.where(strong, n_clusters, np.nan)),
        "ari_1se": highest(np.where(ari >= floor, n_clusters, np.nan)),
        "pac": highest(-figure("pac")),
        "silhouette": highest(figure("silhouette")),
        "calinski_harabasz": highest(figure("calinski_harabasz")),
        "davies_bouldin": highest(-figure("davies_bouldin")),
    }
