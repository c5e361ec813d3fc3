"""Decide which runs to make, and refuse those that cannot be made, before anything is fitted."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from stabilize.analysis.inputs import Inputs
from stabilize.analysis.options import Options
from stabilize.clusterers.reference import Reference
from stabilize.draws import Draw, Population, as_positions
from stabilize.engine.job import SPLITS, Recipes, Stage, Task
from stabilize.errors import InputError
from stabilize.evidence.pairing import NO_DISTANCES
from stabilize.evidence.stopping import MOST_OTHER_RUNS, RUN_ROUNDS, SPLIT_ROUNDS
from stabilize.memory import require_memory
from stabilize.perturbations import Indices, Perturbation, Seed, plan_draw, resolve

MOST_FITS = 10_000_000
# A bootstrap of few groups sometimes draws them all, so one run cannot tell.
_RUNS_TO_INSPECT = 20


@dataclass(frozen=True)
class Plan:
    """The runs of an analysis. Of the stages that have `rounds`, `n_runs` is only the limit."""

    seed: int
    perturbations: dict[str, Perturbation]
    first_draws: dict[str, Draw]
    n_runs: dict[Stage, int]
    rounds: dict[Stage, tuple[int, ...]]
    deciding: str | None
    given_splits: list[tuple[np.ndarray, np.ndarray]]
    population: Population

    @property
    def recipes(self) -> Recipes:
        return Recipes(self.population, self.seed, self.perturbations, self.given_splits)

    def skipped(self, reference: Reference) -> dict[Stage, str]:
        """What a candidate takes no part in, and why. An idle perturbation would score 1.0."""
        reasons: dict[Stage, str] = {}
        for name, draw in self.first_draws.items():
            if isinstance(self.perturbations[name], Seed) and not reference.is_random:
                reasons[name] = "the estimator gives the same labels whatever the seed"
            elif draw.init is not None and not reference.candidate.single_starts:
                reasons[name] = "the estimator has no choice of random starts"
            elif draw.columns is not None and reference.data.dataset.n_columns == 1:
                reasons[name] = "there is only one column"
        if reference.matrix is None and reference.candidate.assign != "predict":
            reasons[SPLITS] = NO_DISTANCES
        return reasons

    def wanted(self, reference: Reference, run_round: int, split_round: int) -> dict[Stage, int]:
        """How many of each a candidate has made by the end of these rounds, counted from 0."""
        skipped, wanted = self.skipped(reference), dict(self.n_runs)
        for stage, counts in self.rounds.items():
            wanted[stage] = min(
                counts[split_round if stage == SPLITS else run_round], wanted[stage]
            )
        return {stage: 0 if stage in skipped else n for stage, n in wanted.items()}

    def tasks(self, wanted: list[dict[Stage, int]]) -> list[Task]:
        """Splits take longest, so they go first and the short runs fill the end."""
        stages: list[Stage] = [SPLITS, *self.perturbations]
        return [
            Task(stage, number, tuple(i for i, own in enumerate(wanted) if number < own[stage]))
            for stage in stages
            for number in range(max(own[stage] for own in wanted))
        ]


def make_plan(inputs: Inputs, options: Options, seed: int, n_candidates: int) -> Plan:
    perturbations, population = resolve(options.perturbations), inputs.population
    if not perturbations:
        raise InputError("Name at least one perturbation, such as 'bootstrap'.")
    halves = None if options.given_splits is None else list(options.given_splits)
    given = [_checked_split(split, population) for split in halves or ()]
    is_auto = options.n_resamples == "auto"
    run_rounds, split_rounds = (
        RUN_ROUNDS[: options.most_rounds],
        SPLIT_ROUNDS[: options.most_rounds],
    )
    n_resamples = run_rounds[-1] if options.n_resamples == "auto" else options.n_resamples
    n_runs: dict[Stage, int] = {name: p.n_runs(n_resamples) for name, p in perturbations.items()}
    # Some perturbations have a number of runs of their own.
    rounds: dict[Stage, tuple[int, ...]] = {
        name: run_rounds
        for name, p in perturbations.items()
        if is_auto and p.n_runs(2) != n_runs[name]
    }

    first_draws: dict[str, Draw] = {}
    deciding = None
    for name, perturbation in perturbations.items():
        is_listed = isinstance(perturbation, Indices)  # then every draw can be checked now
        for run in range(n_runs[name] if is_listed else min(n_runs[name], _RUNS_TO_INSPECT)):
            draw = plan_draw(perturbation, population, seed, run)
            first_draws.setdefault(name, draw)
            leaves_out = (
                draw.rows is not None
                and not np.bincount(draw.rows, minlength=population.n_rows).all()
            )
            deciding = deciding or (name if leaves_out else None)
            if not is_listed and (deciding or draw.rows is None):
                break
        _check_suits_data(name, first_draws[name], inputs)
    for stage in rounds.keys() - {deciding}:
        n_runs[stage] = min(n_runs[stage], MOST_OTHER_RUNS)
    _check_size(sum(n_runs.values()) * n_candidates, population.n_rows)
    n_runs[SPLITS] = int(options.n_splits) if isinstance(options.n_splits, Integral) else len(given)
    if isinstance(options.n_splits, str):
        rounds[SPLITS], n_runs[SPLITS] = split_rounds, split_rounds[-1]
    _check_size(2 * n_runs[SPLITS] * n_candidates, 0)
    return Plan(seed, perturbations, first_draws, n_runs, rounds, deciding, given, population)


def _check_size(n_fits: int, n_rows: int) -> None:
    way_out = "Use fewer resamples, perturbations or candidates."
    if n_fits > MOST_FITS:
        raise InputError(
            f"This would take {n_fits:,} fits, and the limit is {MOST_FITS:,}. {way_out}"
        )
    require_memory(2 * n_fits * n_rows, f"Keeping {n_fits:,} runs of {n_rows:,} rows", way_out)


def _checked_split(
    split: Sequence[ArrayLike], population: Population
) -> tuple[np.ndarray, np.ndarray]:
    if not hasattr(split, "__len__") or len(split) != 2:
        raise InputError("n_splits must be a number, or a list of (rows, rows) pairs.")
    first, second = (as_positions(rows, "Each half in n_splits") for rows in split)
    if (last := max(first[-1], second[-1])) >= population.n_rows:
        raise InputError(
            f"A half in n_splits has row {last}, but the last row is {population.n_rows - 1}."
        )
    units = np.arange(population.n_rows) if population.groups is None else population.groups
    if np.isin(units[first], units[second]).any():
        noun = "rows" if population.groups is None else "groups"
        raise InputError(
            f"The two halves of a split in n_splits share {noun}, so nothing is held out."
        )
    return first, second


def _check_suits_data(name: str, draw: Draw, inputs: Inputs) -> None:
    dataset = inputs.dataset
    if (draw.alter or draw.columns is not None) and dataset.kind != "features":
        raise InputError(f"The perturbation {name!r} needs features, but X holds {dataset.kind}.")
    is_text_array = dataset.matrix is None and isinstance(dataset.original, np.ndarray)
    if draw.alter and (sparse.issparse(dataset.matrix) or is_text_array):
        raise InputError(f"The perturbation {name!r} needs a dense table of numbers.")
