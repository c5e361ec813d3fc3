"""What is measured on a half split, while its data and models are still at hand.

A measurement is a function from a `Trial` to named rows of numbers. To add one, write it and
list it in `MEASUREMENTS`: the engine stores and stacks whatever it returns.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from stabilize.clusterers.assignment import assign_rows, centres_of
from stabilize.clusterers.candidate import Candidate
from stabilize.clusterers.coordinates import smooth_coordinates
from stabilize.clusterers.fast_paths import Fit
from stabilize.clusterers.preparation import Prepared, own_copy, submatrix
from stabilize.clusterers.space import Space, complete_rows
from stabilize.data.dataset import as_numbers
from stabilize.lazy import lazy
from stabilize.metrics.prediction import strength_record
from stabilize.metrics.separation.pairs import gap_records
from stabilize.metrics.separation.profile import Half

Records = dict[str, np.ndarray]


class Target(NamedTuple):
    """A candidate's reference clustering, as the measurements need it."""

    codes: np.ndarray
    n_clusters: int
    # For the separation test: the codes with tiny clusters as noise (None to skip the test), and
    # how many rows of a half it takes to see the smallest of the others.
    gap_codes: np.ndarray | None
    gap_rows: int


class Direction:
    """One way round a split, for all candidates with the same transforms and metric."""

    def __init__(
        self,
        candidate: Candidate,
        data: Prepared,
        test_rows: np.ndarray,
        groups: np.ndarray | None,
        repeated: np.ndarray | None,
        distances: np.ndarray | None,
    ) -> None:
        self._candidate, self.data, self.test_rows = candidate, data, test_rows
        self._groups, self._repeated, self._distances = groups, repeated, distances
        self._halves: dict[int, tuple[tuple[Half, Half], np.ndarray, np.ndarray]] = {}

    @lazy
    def test_input(self) -> Any:
        """The held-out rows through the training half's transforms."""
        return self.data.new_rows(self.test_rows)

    @lazy
    def space(self) -> Space:
        candidate, test = self._candidate, as_numbers(self.test_input)
        test = self.test_input if test is None else test  # text, which only `predict` can use
        look_up = None
        if self._distances is not None:
            look_up = partial(
                submatrix, self._distances, np.asarray(self.data.draw.rows), self.test_rows
            )
        return Space(
            self.data.matrix,
            test,
            candidate.space,
            candidate.metric,
            candidate.metric_options,
            look_up,
        )

    def halves(self, n_rows: int) -> tuple[tuple[Half, Half], np.ndarray, np.ndarray]:
        """Up to `n_rows` random rows of each half, with the training ones' positions and rows."""
        if n_rows not in self._halves:
            self._halves[n_rows] = self._sample_halves(n_rows)
        return self._halves[n_rows]

    def _sample_halves(self, n_rows: int) -> tuple[tuple[Half, Half], np.ndarray, np.ndarray]:
        rng = np.random.default_rng(self.data.draw.seed)
        train_rows = np.asarray(self.data.draw.rows)
        picks = []
        for rows, X in ((train_rows, self.space.train), (self.test_rows, self.space.test)):
            usable = complete_rows(X)
            usable = usable if self._repeated is None else usable[~self._repeated[rows[usable]]]
            picks.append(rng.permutation(usable)[:n_rows])
        train, test = train_rows[picks[0]], self.test_rows[picks[1]]
        rows = np.concatenate([train, test])
        points = smooth_coordinates(self._candidate, self.data, rows, len(train), rng)
        points -= points[0].copy()
        groups = np.empty(0, np.int64) if self._groups is None else self._groups[rows]
        fitted, held_out = slice(len(train)), slice(len(train), None)
        halves = Half(points[fitted], groups[fitted]), Half(points[held_out], groups[held_out])
        return halves, picks[0], train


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
    first = None
    for position in reversed(range(len(data.steps))):
        step = data.steps[position]
        # Without an inverse function, a FunctionTransformer's inverse quietly does nothing.
        if not (hasattr(step, "inverse_transform") and getattr(step, "inverse_func", True)):
            break
        first = position if hasattr(step, "components_") else first
    if first is None:
        return {}
    wanted = as_numbers(data.new_rows(trial.direction.test_rows, first))

    def error_of(points: np.ndarray) -> np.ndarray:
        total, step = 0.0, max(1, 2**22 // wanted.shape[1])
        for start in range(0, len(points), step):
            restored = points[start : start + step].copy()
            for transform in reversed(data.steps[first:]):
                restored = transform.inverse_transform(restored)
            total += np.square(np.asarray(restored) - wanted[start : start + step]).sum(dtype=float)
        return np.array([total / len(points)])

    records = dict.fromkeys(("reduction_error", "reconstruction_error"), error_of(space.test))
    if (centres := centres_of(trial.candidate.assign, trial.trained, space)) is not None:
        records["reconstruction_error"] = error_of(centres[space.nearest_centre(centres)[0]])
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
    halves, positions, rows = trial.direction.halves(target.gap_rows)
    gaps, recovered = gap_records(
        halves,
        trial.trained.labels[positions],
        target.gap_codes[rows],
        any_shape=trial.candidate.any_shape,
        n_clusters=target.n_clusters,
    )
    return {"gaps": gaps, "recovered": recovered}


MEASUREMENTS: tuple[Callable[[Trial], Records], ...] = (prediction, likelihood, separation)
