"""The work of an analysis, as tasks that any worker can do in any order."""

from dataclasses import dataclass, field
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from stabilize.clusterers.candidate import Candidate
from stabilize.clusterers.fitting import Failure, Fitter
from stabilize.draws import Draw, Population, generator, new_seed
from stabilize.engine.direction import Direction
from stabilize.engine.held_out import MEASUREMENTS, Records, Target, Trial
from stabilize.engine.isolation import collected_warnings
from stabilize.perturbations import Perturbation, plan_draw
from stabilize.runs import NOT_DRAWN, label_type


class Task(NamedTuple):
    """One draw of a perturbation, or one half split if that is None."""

    perturbation: str | None
    number: int


class Outcome(NamedTuple):
    """A task's arrays or error for each candidate that took part, by position."""

    task: Task
    results: dict[int, Records | Failure]
    warnings: list[str]


@dataclass
class Job:
    """All that a worker needs. Draws are rebuilt from their seeds, so they are never sent.

    `takers` lists the candidates of each perturbation, and under None those of the splits.
    """

    fitter: Fitter
    population: Population
    random_state: int
    candidates: list[Candidate]
    perturbations: dict[str, Perturbation]
    takers: dict[str | None, list[int]]
    targets: list[Target]
    given_splits: list[tuple[np.ndarray, np.ndarray]] = field(default_factory=list)
    repeated_rows: np.ndarray | None = None

    def run(self, task: Task) -> Outcome:
        takers = self.takers[task.perturbation]
        with collected_warnings() as warnings:
            if task.perturbation is None:
                results = self._run_split(takers, task.number)
            else:
                results = self._run_draw(takers, self.perturbations[task.perturbation], task.number)
        return Outcome(task, dict(zip(takers, results, strict=True)), warnings)

    def _run_draw(
        self, takers: list[int], perturbation: Perturbation, number: int
    ) -> list[Records | Failure]:
        draw = plan_draw(perturbation, self.population, self.random_state, number)
        fits, _ = self.fitter.fit([self.candidates[taker] for taker in takers], draw)
        results: list[Records | Failure] = []
        for fit in fits:
            if isinstance(fit, Failure):
                results.append(fit)
                continue
            labels = np.full(
                self.population.n_rows, NOT_DRAWN, label_type(int(fit.labels.max()) + 1)
            )
            labels[slice(None) if draw.rows is None else draw.rows] = fit.labels
            if draw.unscored is not None:
                labels[draw.unscored] = NOT_DRAWN
            results.append({"labels": labels})
        return results

    def _run_split(self, takers: list[int], number: int) -> list[Records | Failure]:
        rng = generator(self.random_state, "half splits", number)
        seeds = new_seed(rng), new_seed(rng)
        halves = self.given_splits[number] if self.given_splits else self.population.halves(rng)
        candidates = [self.candidates[taker] for taker in takers]
        fitted = [
            self.fitter.fit(candidates, Draw(rows, seed=seed))
            for rows, seed in zip(halves, seeds, strict=True)
        ]
        directions: dict[tuple[int, Any], Direction] = {}
        results: list[Records | Failure] = [{} for _ in takers]
        for side, (i, candidate) in product((0, 1), enumerate(candidates)):
            (fits, prepared), other_fits = fitted[side], fitted[1 - side][0]
            records, trained, tested = results[i], fits[i], other_fits[i]
            if isinstance(trained, Failure):
                results[i] = trained
            if (
                isinstance(trained, Failure)
                or isinstance(tested, Failure)
                or isinstance(records, Failure)
            ):
                continue
            if (side, candidate.geometry) not in directions:
                directions[side, candidate.geometry] = Direction(
                    candidate,
                    prepared[candidate.preparation],
                    halves[1 - side],
                    self.population.groups,
                    self.repeated_rows,
                    self.fitter.known_distances(candidate),
                    opposite=directions.get((1 - side, candidate.geometry)),
                )
            direction = directions[side, candidate.geometry]
            trial = Trial(candidate, self.targets[takers[i]], direction, trained, tested)
            results[i] = _measure(trial, side, records)
        return results


def _measure(trial: Trial, side: int, records: Records) -> Records | Failure:
    try:
        for measurement in MEASUREMENTS:
            for name, values in measurement(trial).items():
                records[f"{side}{name}"] = values
    except Exception as error:
        return Failure.of(error)
    return records
