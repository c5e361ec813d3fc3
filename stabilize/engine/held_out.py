"""What is measured on a half split, while its data and models are still at hand.

A measurement is a function from a `Trial` to named rows of numbers. To add one, write it and
list it in `MEASUREMENTS`: the engine stores and stacks whatever it returns.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stabilize.clusterers.assignment import assign_rows, centres_of
from stabilize.clusterers.candidate import Candidate
from stabilize.clusterers.fast_paths import Fit
from stabilize.clusterers.preparation import own_copy
from stabilize.clusterers.reduction import find_reduction
from stabilize.data.dataset import as_numbers
from stabilize.engine.direction import Direction
from stabilize.metrics.prediction import strength_record
from stabilize.metrics.separation.pairs import gap_records

Records = dict[str, np.ndarray]


class Target(NamedTuple):
    """A candidate's reference clustering, as the measurements need it."""

    codes: np.ndarray
    n_clusters: int
    # For the separation test: the codes with tiny clusters as noise (None to skip the test), and
    # how many rows of a half it takes to see the smallest of the others.
    gap_codes: np.ndarray | None
    gap_rows: int


class Trial(NamedTuple):
    """One candidate, trained on one half and tested on the other."""

    candidate: Candidate
    target: Target
    direction: Direction
    trained: Fit
    tested: Fit  # the test half's own clustering


def prediction(trial: Trial) -> Records:
    """Prediction strength, and the reconstruction error that the same assignment gives."""
    direction, target = trial.direction, trial.target
    predicted, error = assign_rows(
        trial.candidate.assign,
        trial.trained,
        direction.space,
        lambda: own_copy(direction.test_input),
    )
    reference = target.codes[direction.test_rows]
    records = {
        "strength": strength_record(trial.tested.labels, predicted, reference, target.n_clusters)
    }
    if not math.isnan(error):
        records["reconstruction_error"] = np.array([error])
    return records | _reduction_errors(trial) if direction.data.steps else records


def _reduction_errors(trial: Trial) -> Records:
    """Through a reduction such as PCA, errors are measured in the space that it was given."""
    data, space = trial.direction.data, trial.direction.space
    reduction = find_reduction(data.steps, space.test)
    if reduction is None:
        return {}
    wanted = as_numbers(data.new_rows(trial.direction.test_rows, reduction.first_step))
    error = np.array([reduction.mean_squared_error(space.test, wanted)])
    records = {"reduction_error": error, "reconstruction_error": error}
    if (centres := centres_of(trial.candidate.assign, trial.trained, space)) is not None:
        nearest = centres[space.nearest_centre(centres)[0]]
        records["reconstruction_error"] = np.array([reduction.mean_squared_error(nearest, wanted)])
    return records


def likelihood(trial: Trial) -> Records:
    """The mean log-likelihood of the held-out rows under a density model."""
    if not hasattr(trial.trained.model, "score_samples"):
        return {}
    scores = trial.trained.model.score_samples(own_copy(trial.direction.test_input))
    return {"log_likelihood": np.array([np.mean(scores, dtype=float)])}


def separation(trial: Trial) -> Records:
    """The evidence for a gap between each pair of neighbouring clusters."""
    target = trial.target
    if target.gap_codes is None:
        return {}
    train, test = trial.direction.samples(target.gap_rows)
    gaps, recovered = gap_records(
        (train.half, test.half),
        trial.trained.labels[train.positions],
        target.gap_codes[train.rows],
        any_shape=trial.candidate.any_shape,
        n_clusters=target.n_clusters,
    )
    return {"gaps": gaps, "recovered": recovered}


MEASUREMENTS: tuple[Callable[[Trial], Records], ...] = (prediction, likelihood, separation)
