"""The work of an analysis, as tasks that any worker can do in any order."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from stabilize.clusterers.candidate import Candidate
from stabilize.clusterers.families.base import Fit
from stabilize.clusterers.fitting import FIT_ERRORS, Failure, Fitter
from stabilize.clusterers.preparation import Prepared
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


class _Fitted(NamedTuple):
    draw: Draw
    fits: list[Fit | Failure]
    data: dict[str, Prepared]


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
            fitted = [_Fitted(own.draw, *self.fitter.fit(candidates, *own)) for own in begun]
            if task.stage == SPLITS:
                return Outcome(task, self._score_split(task, *fitted), warnings)
            return Outcome(task, self._score_draw(task, *fitted), warnings)

    def _score_draw(self, task: Task, fitted: _Fitted) -> list[Measured | Failure]:
        draw, fits, prepared = fitted
        shared: dict[Hashable, Any] = {}
        results: list[Measured | Failure] = []
        for taker, fit in zip(task.takers, fits, strict=True):
            if isinstance(fit, Failure):
                results.append(fit)
                continue
            labels = np.full(
                self.recipes.population.n_rows, NOT_DRAWN, label_type(int(fit.labels.max()) + 1)
            )
            labels[slice(None) if draw.rows is None else draw.rows] = fit.labels
            trials = []
            if any(question.asked_of == "draws" for question in self.questions[taker]):
                left_out = np.flatnonzero(labels == NOT_DRAWN)
                trials = [self._trial(taker, fit, prepared, left_out, None, shared)]
            labels[self.unlabelled] = NOT_DRAWN
            if draw.unscored is not None:
                labels[draw.unscored] = NOT_DRAWN
            results.append(self._measure(taker, trials, labels, fit.fast_path_error))
        return results

    def _score_split(self, task: Task, one: _Fitted, other: _Fitted) -> list[Measured | Failure]:
        assert one.draw.rows is not None and other.draw.rows is not None
        shared: dict[Hashable, Any] = {}
        results: list[Measured | Failure] = []
        for taker, first, second in zip(task.takers, one.fits, other.fits, strict=True):
            if isinstance(first, Failure) or isinstance(second, Failure):
                results.append(next(fit for fit in (second, first) if isinstance(fit, Failure)))
                continue
            trials = [
                self._trial(taker, first, one.data, other.draw.rows, second, shared, task.number),
                self._trial(taker, second, other.data, one.draw.rows, first, shared, task.number),
            ]
            error = first.fast_path_error or second.fast_path_error
            results.append(self._measure(taker, trials, None, error))
        return results

    def _trial(
        self,
        taker: int,
        fit: Fit,
        prepared: dict[str, Prepared],
        test_rows: np.ndarray,
        test_fit: Fit | None,
        shared: dict[Hashable, Any],
        number: int = 0,
    ) -> Trial:
        candidate = self.candidates[taker]
        data = prepared[candidate.preparation]
        if (key := (data, candidate.geometry)) not in shared:
            shared[key] = self.fitter.space(candidate, data, test_rows)
        return Trial(candidate, fit, shared[key], test_fit, shared, number)

    def _measure(
        self, taker: int, trials: Sequence[Trial], labels: np.ndarray | None, error: str | None
    ) -> Measured | Failure:
        kind = "splits" if labels is None else "draws"
        found: list[Records] = [{} for _ in trials]
        try:
            for trial, records in zip(trials, found, strict=True):
                for question in self.questions[taker]:
                    records |= question.measure(trial) if question.asked_of == kind else {}
        except FIT_ERRORS as raised:
            return Failure.of(raised)
        return Measured(labels, found, error)
