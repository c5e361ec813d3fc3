"""One way round a half split: the data that its measurements share."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from stabilize.clusterers.candidate import Candidate
from stabilize.clusterers.coordinates import smooth_coordinates
from stabilize.clusterers.preparation import Prepared, submatrix
from stabilize.clusterers.space import Space, complete_rows
from stabilize.data.dataset import as_numbers
from stabilize.lazy import lazy
from stabilize.metrics.separation.profile import Half


class Sample(NamedTuple):
    """Random rows of one half, for the separation test."""

    half: Half
    positions: np.ndarray  # within the half
    rows: np.ndarray  # within the data


@dataclass
class Direction:
    """Serves all candidates with the same transforms and metric as `candidate`."""

    candidate: Candidate
    data: Prepared  # the training half
    test_rows: np.ndarray
    groups: np.ndarray | None
    repeated_rows: np.ndarray | None
    distances: np.ndarray | None  # between all rows, if they are at hand
    opposite: "Direction | None"
    _samples: dict[int, tuple[Sample, Sample]] = field(default_factory=dict)

    @property
    def train_rows(self) -> np.ndarray:
        return np.asarray(self.data.draw.rows)

    @lazy
    def test_input(self) -> Any:
        """The held-out rows through the training half's transforms."""
        return self.data.new_rows(self.test_rows)

    @lazy
    def space(self) -> Space:
        candidate, test = self.candidate, as_numbers(self.test_input)
        test = self.test_input if test is None else test  # text, which only `predict` can use
        look_up = None
        if self.distances is not None:
            look_up = partial(submatrix, self.distances, self.train_rows, self.test_rows)
        metric = candidate.metric, candidate.metric_options
        return Space(self.data.matrix, test, candidate.space, *metric, look_up)

    def samples(self, n_rows: int) -> tuple[Sample, Sample]:
        """Up to `n_rows` of the training half, and of the held-out half."""
        if self.opposite and self._owes_nothing_to_training:
            return self.opposite.samples(n_rows)[::-1]
        if n_rows not in self._samples:
            self._samples[n_rows] = self._draw_samples(n_rows)
        return self._samples[n_rows]

    @lazy
    def _owes_nothing_to_training(self) -> bool:
        """Whether the coordinates are the data's own, and so the same both ways round."""
        is_table = self.candidate.space == "features" and isinstance(self.data.matrix, np.ndarray)
        return is_table and self.data.is_plain and not callable(self.candidate.metric)

    def _draw_samples(self, n_rows: int) -> tuple[Sample, Sample]:
        rng = np.random.default_rng(self.data.draw.seed)
        picks = []
        for rows, X in ((self.train_rows, self.space.train), (self.test_rows, self.space.test)):
            usable = complete_rows(X)
            if self.repeated_rows is not None:
                usable = usable[~self.repeated_rows[rows[usable]]]
            picks.append(rng.permutation(usable)[:n_rows])
        rows = np.concatenate([self.train_rows[picks[0]], self.test_rows[picks[1]]])
        n_train = len(picks[0])
        points = smooth_coordinates(self.candidate, self.data, rows, n_train, rng)
        points -= points[0].copy()
        groups = np.empty(0, np.int64) if self.groups is None else self.groups[rows]
        train, test = (
            Sample(Half(points[part], groups[part]), positions, rows[part])
            for part, positions in zip((slice(n_train), slice(n_train, None)), picks, strict=True)
        )
        return train, test
