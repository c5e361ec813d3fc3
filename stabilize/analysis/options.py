"""The keywords that all analyses share, checked once at the door. `assess` explains them."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Integral
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypedDict, TypeVar

import joblib
from numpy.typing import ArrayLike

from stabilize.clusterers.parameters import Estimator, MetricName
from stabilize.data.covariates import Described
from stabilize.data.dataset import Table
from stabilize.errors import InputError
from stabilize.perturbations import Perturbation
from stabilize.runs import Labels

MOST_RUNS = 100_000

Function = TypeVar("Function", bound=Callable[..., Any])
PerRow: TypeAlias = Labels | str | None  # or the name of a column
Perturbations: TypeAlias = (
    str | Perturbation | Iterable[str | Perturbation] | Mapping[str, str | Perturbation]
)


class Keywords(TypedDict, total=False):
    """`Options`, as editors and type checkers need them."""

    n_resamples: int | Literal["auto"]
    n_splits: int | Literal["auto"] | Sequence[tuple[ArrayLike, ArrayLike]]
    n_null: int
    groups: PerRow
    strata: PerRow
    metric: MetricName | None
    assign: str | Estimator | None
    scale_counts: bool
    embedding: str | None
    truth: PerRow
    outcome: PerRow
    describe: Described | None
    survival: tuple[PerRow, PerRow] | None
    profile: bool | str | Table
    coordinates: ArrayLike | None
    random_state: int | None
    n_jobs: int
    progress: bool | str
    checkpoint: str | Path | None
    accelerate: bool


@dataclass(frozen=True)
class Options:
    """The defaults."""

    perturbations: Perturbations
    labels: PerRow
    n_resamples: int | Literal["auto"] = 100
    n_splits: int | Literal["auto"] | Sequence[tuple[ArrayLike, ArrayLike]] = 50
    n_null: int = 0
    groups: PerRow = None
    strata: PerRow = None
    metric: MetricName | None = None
    assign: str | Estimator | None = None
    scale_counts: bool = True
    embedding: str | None = None
    truth: PerRow = None
    outcome: PerRow = None
    describe: Described | None = None
    survival: tuple[PerRow, PerRow] | None = None
    profile: bool | str | Table = True
    coordinates: ArrayLike | None = None
    random_state: int | None = None
    n_jobs: int = -1
    progress: bool | str = "auto"
    checkpoint: str | Path | None = None
    accelerate: bool = True
    most_rounds: int | None = None  # after which "auto" gives up on a close call

    def __post_init__(self) -> None:
        if self.n_jobs is None:  # joblib's word for "one, unless the backend says otherwise"
            object.__setattr__(self, "n_jobs", joblib.effective_n_jobs(None))
        if self.n_resamples != "auto":
            check_range("n_resamples", self.n_resamples, 2, MOST_RUNS)
        if self.given_splits is None and self.n_splits != "auto":
            check_range("n_splits", self.n_splits, 0, MOST_RUNS)
        check_range("n_null", self.n_null, 0, 1000)
        if self.random_state is not None:
            check_range("random_state", self.random_state, 0, 2**32 - 1)
        if not isinstance(self.n_jobs, Integral) or self.n_jobs == 0:
            raise InputError(
                f"n_jobs must be a number of workers, or -1 for all; not {self.n_jobs!r}."
            )
        is_pair = isinstance(self.survival, tuple | list) and len(self.survival) == 2
        if self.survival is not None and (not is_pair or any(v is None for v in self.survival)):
            raise InputError("survival must be a pair, (time, event), of names or of values.")
        if self.progress not in ("auto", True, False):
            raise InputError(f"progress must be 'auto', True or False, not {self.progress!r}.")

    @property
    def given_splits(self) -> Iterable[Sequence[ArrayLike]] | None:
        splits = self.n_splits
        return splits if isinstance(splits, Iterable) and not isinstance(splits, str) else None


def showing_keywords(function: Function) -> Function:
    """Let `help` list each keyword with its default, in place of `**options`."""
    signature = inspect.signature(function)
    *own, _ = signature.parameters.values()
    shared = [
        inspect.Parameter(field.name, inspect.Parameter.KEYWORD_ONLY, default=field.default)
        for field in fields(Options)
        if field.name in Keywords.__annotations__
    ]
    vars(function)["__signature__"] = signature.replace(parameters=own + shared)
    return function


def check_range(name: str, value: object, lowest: int, highest: int) -> None:
    """Refuse anything but a whole number within the limits."""
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not lowest <= int(value) <= highest
    ):
        raise InputError(
            f"{name} must be a whole number from {lowest} to {highest:,}, not {value!r}."
        )
