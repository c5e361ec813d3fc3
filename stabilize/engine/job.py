"""The work of an analysis, as tasks that any worker can do in any order."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from stabilize.clusterers.candidate import Candidate
from stabilize.clusterers.families.base import Fit
from stabilize.clusterers.fitting import FIT_ERRORS, Failure, Fitter
from stabilize.clusterers.preparation import Prepared
from stabilize.clusterers.space import Space
from stabilize.draws import Draw, Population, generator, new_seed
from stabilize.engine.isolation import collected_warnings
from stabilize.evidence.question import Question, Trial
from stabilize.perturbations import Perturbation, plan_draw
from stabilize.runs import NOT_DRAWN, Records, label_type

# Stands where a perturbation's name would. No name can equal it.
SPLITS = 0
Stage = str | int


class Task(NamedTuple):
    """One draw of a perturbation or one half split, for the candidates at some positions."""

    stage: Stage
    number: int
    takers: tuple[int, ...]


class Measured(NamedTuple):
    """What a task found of one candidate."""

    labels: np.ndarray | None  # of a draw
    trials: list[Records]  # one for a draw, and two for a split
    fast_path_error: str | None


class Outcome(NamedTuple):
    """A finished task, with a result for each of its takers."""

    task: Task
    results: list[Measured | Failure]
    warnings: list[str]


@dataclass(frozen=True)
class Recipes:
    """Draws are rebuilt from their seeds, so they are never sent to a worker."""

    population: Population
    random_state: int
    perturbations: dict[str, Perturbation]
    given_splits: list[tuple[np.ndarray, np.ndarray]]

    def draws(self, stage: Stage, number: int) -> list[Draw]:
        """That of a perturbation's run, or the two halves of a split."""
        if stage != SPLITS:
            perturbation = self.perturbations[str(stage)]
            return [plan_draw(perturbation, self.population, self.random_state, number)]
        rng = generator(self.random_state, "half splits", number)
        seeds = new_seed(rng), new_seed(rng)
        halves = self.given_splits[number] if self.given_splits else self.population.halves(rng)
        return [Draw(rows, seed=seed) for rows, seed in zip(halves, seeds, strict=True)]


class Begun(NamedTuple):
    """A draw, with any fits that were made of it ahead of its task, by the candidates' keys."""

    draw: Draw
    fits: dict[Hashable, Fit]


# By stage and number.
Head = dict[tuple[Stage, int], list[Begun]]


@dataclass(frozen=True)
class Job:
    """All that a worker needs."""

    fitter: Fitter
    recipes: Recipes
    candidates: list[Candidate]
    questions: list[list[Question]]  # for each candidate
    unlabelled: np.ndarray  # rows that are clustered, but never scored
    head: Head = field(default_factory=dict)

    def __getstate__(self) -> dict[str, Any]:
        """Another process gets a copy with each batch, and is quicker to begin anew."""
        return vars(self) | {"head": {}}

    def run(self, task: Task) -> Outcome:
        candidates = [self.candidates[taker] for taker in task.takers]
        with collected_warnings() as warnings:
            begun = self.head.pop(task[:2], None) or [
                Begun(draw, {}) for draw in self.recipes.draws(*task[:2])
            ]
            fits, data = zip(*(self.fitter.fit(candidates, *own) for own in begun), strict=True)
            results: dict[int, Measured | Failure] = {}
            fitted: dict[int, list[Fit]] = {}
            for taker, *own in zip(task.takers, *fits, strict=True):
                if failures := [fit for fit in own if isinstance(fit, Failure)]:
                    results[taker] = failures[-1]
                else:
                    fitted[taker] = own
            draws = [own.draw for own in begun]
            for taker, records in self._measure(task, fitted, draws, data).items():
                results[taker] = self._result(records, fitted[taker], draws)
        return Outcome(task, [results[taker] for taker in task.takers], warnings)

    def _measure(
        self,
        task: Task,
        fitted: dict[int, list[Fit]],
        draws: list[Draw],
        data: Sequence[dict[str, Prepared]],
    ) -> dict[int, list[Records] | Failure]:
        """For each candidate, the records of a draw's trial or of a split's two."""
        kind = "splits" if task.stage == SPLITS else "draws"
        by_class = zip(*(self.questions[taker] for taker in fitted), strict=True)
        asked = [questions for questions in by_class if questions[0].asked_of == kind]
        found: dict[int, list[Records]] = {taker: [{} for _ in draws] for taker in fitted}
        try:
            for side in range(len(draws) if asked else 0):
                trials = self._trials(task, fitted, draws, side, data[side])
                for questions in asked:
                    answers = questions[0].measure_each(questions, trials)
                    for records, answer in zip(found.values(), answers, strict=True):
                        records[side] |= answer
        except FIT_ERRORS as raised:
            if len(fitted) == 1:
                return dict.fromkeys(fitted, Failure.of(raised))
            # One at a time, so that only the candidate at fault fails.
            return {t: self._measure(task, {t: fitted[t]}, draws, data)[t] for t in fitted}
        return dict(found)

    def _trials(
        self,
        task: Task,
        fitted: dict[int, list[Fit]],
        draws: list[Draw],
        side: int,
        data: dict[str, Prepared],
    ) -> list[Trial]:
        """Each candidate's fit on one side, with the other half or the rows that were left out."""
        is_split, everything = task.stage == SPLITS, np.arange(self.recipes.population.n_rows)
        rows = everything[_rows_of(draws[side - 1])]
        test_rows = rows if is_split else np.delete(everything, rows)
        spaces: dict[Hashable, Space] = {}
        trials = []
        for taker, fits in fitted.items():
            candidate = self.candidates[taker]
            prepared = data[candidate.preparation]
            if (key := (prepared, candidate.geometry)) not in spaces:
                spaces[key] = self.fitter.space(candidate, prepared, test_rows)
            test_fit = fits[side - 1] if is_split else None
            trials.append(Trial(candidate, fits[side], spaces[key], test_fit, task.number))
        return trials

    def _result(
        self, records: list[Records] | Failure, fits: list[Fit], draws: list[Draw]
    ) -> Measured | Failure:
        if isinstance(records, Failure):
            return records
        error = fits[0].fast_path_error or fits[-1].fast_path_error
        if len(draws) > 1:
            return Measured(None, records, error)
        kind = label_type(int(fits[0].labels.max()) + 1)
        labels = np.full(self.recipes.population.n_rows, NOT_DRAWN, kind)
        labels[_rows_of(draws[0])] = fits[0].labels
        labels[self.unlabelled] = NOT_DRAWN
        if draws[0].unscored is not None:
            labels[draws[0].unscored] = NOT_DRAWN
        return Measured(labels, records, error)


def _rows_of(draw: Draw) -> np.ndarray | slice:
    return slice(None) if draw.rows is None else draw.rows
