"""What a question is given, and what it gives back."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, Self

import numpy as np
import pandas as pd

from stabilize.clusterers.candidate import Candidate
from stabilize.clusterers.families.base import Fit
from stabilize.clusterers.reference import Reference
from stabilize.clusterers.space import Space
from stabilize.data.covariates import Covariates
from stabilize.data.variables import Variables
from stabilize.draws import Population
from stabilize.grids import Block
from stabilize.results.observations import Observations
from stabilize.results.rules import Rules
from stabilize.runs import Columns, Records


class Trial(NamedTuple):
    """A candidate's fit on some rows, with other rows to test it on.

    For a split, those are the other half. For a draw, they are the rows that it left out, if any.
    """

    candidate: Candidate
    fit: Fit
    space: Space
    test_fit: Fit | None  # the test rows' own clustering, which a split has
    number: int = 0  # of the run or the split


class Material(NamedTuple):
    """What is at hand when a clustering is judged, but is not kept in its result."""

    reference: Reference
    groups: np.ndarray | None
    clustered: Variables | None  # the columns of `X` as they were given, if it has any
    profiled: Variables | None  # the same, unless the user chose others or none
    covariates: Covariates


class Answer(NamedTuple):
    """What a question adds to a result. The tables are saved with it, under their names.

    Its words follow those on the verdicts. A comparison repeats the `finding` and the `methods`
    of the candidate that it describes.
    """

    clusters: Mapping[str, np.ndarray] = {}
    indices: Mapping[str, float] = {}
    tables: Mapping[str, pd.DataFrame] = {}
    finding: Sequence[str] = ()
    notes: Sequence[str] = ()
    methods: Sequence[str] = ()
    summary: Sequence[Block] = ()


class Question:
    """Measured in the workers, while data and models are at hand, and summarised once at the end.

    One is made for each candidate, and sent to the workers: it should keep no more than it needs.
    """

    position = 100
    asked_of: Literal["draws", "splits"] | None = None  # None if the runs' labels are enough

    def __init__(self, reference: Reference, population: Population) -> None:
        pass

    def measure(self, trial: Trial) -> Records:
        """Tables of named columns. Those of all trials are stacked in the result's `records`."""
        raise NotImplementedError

    @classmethod
    def measure_each(cls, questions: Sequence[Self], trials: Sequence[Trial]) -> list[Records]:
        """Of all candidates on the same rows. Write this instead where they can share work."""
        return [question.measure(trial) for question, trial in zip(questions, trials, strict=True)]

    @staticmethod
    def summarise(seen: Observations, rules: Rules, clusters: Columns) -> Answer:
        """`clusters` has the columns that earlier questions gave."""
        return Answer()

    @staticmethod
    def examine(seen: Observations, rules: Rules, clusters: Columns, material: Material) -> Answer:
        """As `summarise`, for what needs the data. The answer is saved: it must reveal no row."""
        return Answer()
