"""Do held-out rows thin out between each cluster and its neighbours? See docs/separation.md."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from stabilize.clusterers.ground import Ground
from stabilize.clusterers.reference import Reference
from stabilize.clusterers.space import Space
from stabilize.draws import Population
from stabilize.evidence.pairing import Pairing, pair_up, why_not_tested
from stabilize.evidence.question import Answer, Question, Trial
from stabilize.evidence.recovery import nullable
from stabilize.metrics.separation import significance
from stabilize.metrics.separation.neighbours import Layout
from stabilize.metrics.separation.profile import Half
from stabilize.metrics.separation.significance import CRITICAL_Z, FEWEST_GROUPS, p_value
from stabilize.metrics.separation.trial import try_gaps
from stabilize.metrics.summary import se_of_known, weighted_means
from stabilize.results.observations import Observations
from stabilize.results.rules import Rules
from stabilize.runs import NOT_DRAWN, Columns, Records, named
from stabilize.text import quoted

_SPLITS_FOR_THE_FIGURE = 3
# Where clusters overlap, any cut leaves some rows on the wrong side. Fewer are not remarked on.
_BEYOND_WORTH_SAYING, _ROWS_WORTH_SAYING = 0.1, 5


class Sample(NamedTuple):
    """The rows of one half that are on the ground."""

    points: np.ndarray
    groups: np.ndarray
    places: np.ndarray  # on the ground
    positions: np.ndarray  # within the half


class _Entrant(NamedTuple):
    """A candidate in one trial, with the records to fill."""

    pairing: Pairing
    layout: Layout
    trial: Trial
    records: Records


class Separation(Question):
    position, asked_of = 10, "splits"

    def __init__(self, reference: Reference, population: Population) -> None:
        self.pairing = None if why_not_tested(reference) else pair_up(reference)
        self.groups, self.n_rows = population.groups, population.n_rows
        self.within_groups = self.groups is not None and population.n_units < FEWEST_GROUPS

    @classmethod
    def measure_each(cls, questions: Sequence[Self], trials: Sequence[Trial]) -> list[Records]:
        """The candidates that share their points are tested together."""
        teams: dict[tuple[int, Space], list[_Entrant]] = {}
        found: list[Records] = [{} for _ in trials]
        for question, trial, records in zip(questions, trials, found, strict=True):
            if (pairing := question.pairing) and pairing.layout:
                entrant = _Entrant(pairing, pairing.layout, trial, records)
                teams.setdefault((id(pairing.ground), trial.space), []).append(entrant)
        for team in teams.values():
            questions[0]._measure_team(team)
        return found

    def _measure_team(self, team: list[_Entrant]) -> None:
        ground, space, number = team[0].pairing.ground, team[0].trial.space, team[0].trial.number
        version, codes = number % len(ground.versions), np.array([e.pairing.codes for e in team])
        # Rows without a label cannot name a cluster. Held out, they still fill gaps.
        train = self._sample(ground, version, space.train_rows, codes[0] != NOT_DRAWN)
        test = self._sample(ground, version, space.test_rows, True)
        first, second = (
            Half(own.points, codes.take(own.places, axis=1), own.groups, self.within_groups)
            for own in (train, test)
        )
        pieces = np.array([each.trial.fit.labels[train.positions] for each in team], np.int64)
        is_drawn = number < _SPLITS_FOR_THE_FIGURE
        tallies = try_gaps(first, second, pieces, [each.layout for each in team], is_drawn)
        # Splits that share a version of the points also share its chance.
        batch = np.array([version if len(ground.versions) > 2 else number])
        for (_, layout, _, records), tally in zip(team, tallies, strict=True):
            records["gaps"] = {
                "pairs": layout.pairs[None],
                "z": tally.z[None],
                "beyond": tally.beyond[None],
                "batch": batch,
            }
            if is_drawn:
                counts = tally.counts[None].astype(np.float32)
                records["gap_counts"] = {"counts": counts, "gap": tally.gap[None]}

    def _sample(
        self, ground: Ground, version: int, half: np.ndarray, usable: np.ndarray | bool
    ) -> Sample:
        positions = np.full(self.n_rows, -1)
        positions[half] = np.arange(len(half))
        places = np.flatnonzero((positions[ground.rows] >= 0) & usable)
        rows = ground.rows[places]
        groups = places[:0] if self.groups is None else self.groups[rows].astype(np.int64)
        return Sample(ground.versions[version].take(places, 0), groups, places, positions[rows])

    @staticmethod
    def summarise(seen: Observations, rules: Rules, clusters: Columns) -> Answer:
        reproducible = pd.array(clusters["reproducible"], "boolean")
        gaps = _pair_figures(seen)
        # A large cluster's verdict should not turn on the luck of a small neighbour's Jaccard.
        is_firm = (reproducible & ~clusters["borderline"]).to_numpy(bool, na_value=False)
        unstable = clusters["jaccard"] < rules.doubtful
        weakest = significance.weakest_gaps(
            gaps.pairs, gaps.separation[None], seen.sizes, is_firm[None], unstable
        )
        is_judged = ~reproducible.isna()
        if (seen.settings.n_groups or FEWEST_GROUPS) < FEWEST_GROUPS:
            is_judged |= (
                seen.sizes >= rules.fewest_rows
            )  # too few groups to resample still show gaps
        is_judged &= seen.has_separation
        reasons, pair = np.array(clusters["reason"], object), weakest.pair[0]
        if copied := seen.model.copied_clusters:
            for cluster in np.flatnonzero(is_judged & (pair < 0)):
                whose = "its" if cluster in copied else "its only neighbour's"
                is_judged[cluster] = False
                reasons[cluster] = (
                    f"{whose} rows are copies of fewer than {rules.fewest_rows} distinct ones"
                )
        pair = np.where(is_judged, pair, -1)

        def of_weakest(figure: np.ndarray, otherwise: float) -> np.ndarray:
            return np.append(figure, otherwise)[pair]

        # A cluster without a neighbour has shown no gap.
        separation = np.where(is_judged, of_weakest(gaps.separation, 0.0), np.nan)
        error = of_weakest(gaps.error, np.nan)
        neighbour = np.where(
            pair < 0, -1, of_weakest(gaps.pairs.sum(axis=1), 0) - np.arange(len(pair))
        )
        separated = nullable(separation >= rules.separated, is_judged)
        for cluster in np.flatnonzero(reproducible.to_numpy(bool, na_value=False) & (pair >= 0)):
            if separation[cluster] < rules.separated:
                reasons[cluster] = _why_no_gap(seen, rules, gaps, int(cluster), pair[cluster])
        is_close = reproducible.fillna(False) & (np.abs(separation - rules.separated) <= 2 * error)
        columns = {
            "borderline": clusters["borderline"] | is_close,
            "separation": separation,
            "separation_se": error,
            "neighbour": named(neighbour, seen.names),
            "separated": separated,
            "confirmed": reproducible & separated,
            "reason": reasons,
            "separation_p": p_value(separation),
            "misplaced": of_weakest(gaps.misplaced, 0),
            "satellite_rows": weakest.passed_over[0]
            * (_weakest_of_all(gaps, len(pair)) < rules.separated),
        }
        return Answer(columns, tables={"gaps": _gap_table(seen, gaps)})


class PairFigures(NamedTuple):
    """Of each pair of neighbours."""

    pairs: np.ndarray
    separation: np.ndarray
    error: np.ndarray
    misplaced: np.ndarray  # the rows on the wrong side of a gap, if it is clear and they are many
    is_curved: np.ndarray


def _pair_figures(seen: Observations) -> PairFigures:
    if "gaps" not in seen.splits.records:
        empty = np.empty(0)
        return PairFigures(np.empty((0, 2), int), empty, empty, empty.astype(int), empty > 0)
    records = seen.splits.records["gaps"]
    pairs, pooled = records["pairs"][0], significance.pool_trials(records["z"], records["beyond"])
    mean_z = pooled.z.mean(axis=0)
    batches = records["batch"] == np.unique(records["batch"])[:, None]
    error = se_of_known(weighted_means(batches.astype(float), pooled.z)) / CRITICAL_Z
    misplaced = (pooled.beyond * seen.sizes[pairs]).sum(axis=1).round().astype(int)
    is_beside = (pooled.beyond.max(axis=1) >= _BEYOND_WORTH_SAYING) & (
        misplaced >= _ROWS_WORTH_SAYING
    )
    is_beside &= significance.separations(mean_z, np.zeros_like(pooled.beyond)) >= 1
    separation = significance.separations(mean_z, pooled.beyond)
    return PairFigures(pairs, separation, error, misplaced * is_beside, pooled.view > 0)


def _weakest_of_all(gaps: PairFigures, n_clusters: int) -> np.ndarray:
    weakest = np.full(n_clusters, np.inf)
    np.minimum.at(weakest, gaps.pairs, gaps.separation[:, None])
    return weakest


def _why_no_gap(
    seen: Observations, rules: Rules, gaps: PairFigures, cluster: int, weakest: int
) -> str | None:
    """Where there is more to say than that none was shown."""
    if gaps.misplaced[weakest]:
        other = quoted(seen.names[gaps.pairs[weakest].sum() - cluster])
        return (
            f"the clusterer cut beside the gap to cluster {other}, and left about "
            f"{gaps.misplaced[weakest]:,} rows on the wrong side"
        )
    for pair in np.argsort(gaps.separation):
        a, b = gaps.pairs[pair].tolist()
        is_gapless = cluster in (a, b) and gaps.separation[pair] < rules.separated
        if is_gapless and (value := seen.model.divided_by.get((a, b))):
            return f"one repeated value makes the cut, which is no evidence of a gap: {value}"
    return None


def _gap_table(seen: Observations, gaps: PairFigures) -> pd.DataFrame:
    columns = {
        "cluster": seen.names.to_numpy()[gaps.pairs[:, 0]],
        "neighbour": seen.names.to_numpy()[gaps.pairs[:, 1]],
        "separation": gaps.separation,
        "separation_se": gaps.error,
        "p": p_value(gaps.separation),
        "misplaced": gaps.misplaced,
        "curved": gaps.is_curved,
    }
    return pd.DataFrame(columns, copy=False)


def resampled_separation(
    seen: Observations, split_weights: np.ndarray, reproducible: np.ndarray, unstable: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each cluster's separation under each weighting of the splits, and the same unadjusted.

    The second is the bare evidence for its weakest gap, wherever exactly the clusterer cut.
    """
    if "gaps" not in seen.splits.records:
        return np.zeros(reproducible.shape), np.zeros(reproducible.shape)
    records = seen.splits.records["gaps"]
    pairs, pooled = records["pairs"][0], significance.pool_trials(records["z"], records["beyond"])
    mean_z = np.nan_to_num(weighted_means(split_weights[:, records["trial"] // 2], pooled.z))
    both = np.vstack([significance.separations(mean_z, pooled.beyond), mean_z / CRITICAL_Z])
    reproducible = np.tile(reproducible, (2, 1))
    weakest = significance.weakest_gaps(pairs, both, seen.sizes, reproducible, unstable)
    return weakest.separation[: len(mean_z)], weakest.separation[len(mean_z) :]
