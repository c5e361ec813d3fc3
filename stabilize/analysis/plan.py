"""Decide which runs to make, and refuse those that cannot be made, before anything is fitted."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from stabilize.analysis.inputs import Inputs
from stabilize.analysis.options import Options
from stabilize.clusterers.candidate import Candidate
from stabilize.draws import Draw, Population, as_positions
from stabilize.errors import InputError
from stabilize.memory import require_memory
from stabilize.perturbations import Indices, Perturbation, Seed, plan_draw, resolve

MOST_FITS = 10_000_000
# A bootstrap of few groups sometimes draws them all, so one run cannot tell.
_RUNS_TO_INSPECT = 20


@dataclass(frozen=True)
class Plan:
    """The runs of an analysis. In `n_runs`, None stands for the half splits."""

    perturbations: dict[str, Perturbation]
    first_draws: dict[str, Draw]
    n_runs: dict[str | None, int]
    deciding: str | None
    given_splits: list[tuple[np.ndarray, np.ndarray]]

    def why_not_applicable(self, name: str, candidate: Candidate, n_columns: int) -> str | None:
        """A perturbation that cannot change the fit would only report a perfect score."""
        draw = self.first_draws[name]
        if isinstance(self.perturbations[name], Seed) and not candidate.is_random:
            return "the estimator gives the same labels whatever the seed"
        if draw.init is not None and not candidate.single_starts:
            return "the estimator has no choice of random starts"
        if draw.columns is not None and n_columns == 1:
            return "there is only one column"
        return None


def make_plan(inputs: Inputs, options: Options, seed: int, n_candidates: int) -> Plan:
    perturbations, population = resolve(options.perturbations), inputs.population
    if not perturbations:
        raise InputError("Name at least one perturbation, such as 'bootstrap'.")
    is_given = hasattr(options.n_splits, "__iter__")
    given = [_checked_split(split, population) for split in options.n_splits] if is_given else []
    n_runs: dict[str | None, int] = {
        name: perturbation.n_runs(options.n_resamples)
        for name, perturbation in perturbations.items()
    }
    _check_size(sum(n_runs.values()) * n_candidates, population.n_rows)
    n_runs[None] = len(given) if is_given else int(options.n_splits)
    _check_size(2 * n_runs[None] * n_candidates, 0)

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
    return Plan(perturbations, first_draws, n_runs, deciding, given)


def _check_size(n_fits: int, n_rows: int) -> None:
    way_out = "Use fewer resamples, perturbations or candidates."
    if n_fits > MOST_FITS:
        raise InputError(
            f"This would take {n_fits:,} fits, and the limit is {MOST_FITS:,}. {way_out}"
        )
    require_memory(2 * n_fits * n_rows, f"Keeping {n_fits:,} runs of {n_rows:,} rows", way_out)


def _checked_split(split: Any, population: Population) -> tuple[np.ndarray, np.ndarray]:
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
    values = inputs.dataset.values
    if (draw.alter or draw.columns is not None) and values.kind != "features":
        raise InputError(f"The perturbation {name!r} needs features, but X holds {values.kind}.")
    is_text_array = values.matrix is None and isinstance(values.original, np.ndarray)
    if draw.alter and (sparse.issparse(values.matrix) or is_text_array):
        raise InputError(f"The perturbation {name!r} needs a dense table of numbers.")
