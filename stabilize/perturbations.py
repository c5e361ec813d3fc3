"""The ways in which an analysis is disturbed before it is run again.

To add one, subclass `Perturbation` and write `draw`.
"""

import zlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from stabilize.errors import InputError


@dataclass(frozen=True)
class Draw:
    """The recipe for one run. By default it changes only the seed.

    Attributes
    ----------
    rows, columns
        Positions to keep, or None for all.
    alter
        `alter(values, rng)` returns changed copies of the numeric values that were kept.
    unscored
        Positions of rows that are clustered, but count as not drawn.
    init
        Fit from a single start, with the estimator's initialisation method of this number.
    seed
        For the estimator. It is filled in for you.
    """

    rows: np.ndarray | None = None
    columns: np.ndarray | None = None
    alter: Callable[[np.ndarray, np.random.Generator], np.ndarray] | None = None
    unscored: np.ndarray | None = None
    init: int | None = None
    seed: int = 0


@dataclass(frozen=True)
class Population:
    """What there is to draw from. Its methods respect `groups` and `strata`."""

    n_rows: int
    n_columns: int
    groups: np.ndarray | None = None  # a code for each row
    strata: tuple[np.ndarray, ...] = ()  # the units of each stratum; a unit is a group or a row

    @property
    def n_units(self) -> int:
        """The number of groups, or of rows when there are none."""
        return self.n_rows if self.groups is None else int(self.groups.max()) + 1

    def sample(self, rng: np.random.Generator, fraction: float, *, replace: bool) -> np.ndarray:
        """Sorted rows of a random `fraction` of the units; a unit drawn twice appears twice."""
        units = []
        for stratum in self.strata or [np.arange(self.n_units)]:
            # A subsample must leave something out, however small the stratum.
            size = min(round(fraction * len(stratum)), len(stratum) - (not replace))
            units.append(rng.choice(stratum, max(size, 1), replace=replace))
        return self._rows_of(np.concatenate(units))

    def halves(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Split the units in two, each stratum as evenly as it can be."""
        strata = self.strata or (np.arange(self.n_units),)
        units = np.concatenate([rng.permutation(strata[i]) for i in rng.permutation(len(strata))])
        return self._rows_of(units[::2]), self._rows_of(units[1::2])

    def _rows_of(self, units: np.ndarray) -> np.ndarray:
        times = np.bincount(units, minlength=self.n_units)
        return np.repeat(
            np.arange(self.n_rows), times if self.groups is None else times[self.groups]
        )


class Perturbation:
    """Base class. One that leaves rows out can decide the verdicts."""

    def draw(self, population: Population, rng: np.random.Generator, run: int) -> Draw:
        """The recipe for run number `run`. All randomness must come from `rng`."""
        raise NotImplementedError

    def describe(self) -> str:
        """What a run is, in words for the methods paragraph."""
        return f"the custom perturbation {type(self).__name__}"

    def n_runs(self, n_resamples: int) -> int:
        """How many runs to make when `n_resamples` are asked for."""
        return n_resamples


@dataclass(frozen=True)
class Bootstrap(Perturbation):
    """Draw with replacement. Repeats are dropped, since density methods take them for clusters."""

    keep_repeats: bool = False

    def draw(self, population: Population, rng: np.random.Generator, run: int) -> Draw:
        rows = population.sample(rng, 1.0, replace=True)
        return Draw(rows if self.keep_repeats else rows[np.append(True, rows[1:] != rows[:-1])])

    def describe(self) -> str:
        return f"bootstrap resamples (repeats {'kept' if self.keep_repeats else 'dropped'})"


@dataclass(frozen=True)
class Subsample(Perturbation):
    """Draw a fraction of the rows without replacement."""

    fraction: float = 0.8

    def __post_init__(self) -> None:
        _check_fraction("Subsample", self.fraction)

    def draw(self, population: Population, rng: np.random.Generator, run: int) -> Draw:
        return Draw(population.sample(rng, self.fraction, replace=False))

    def describe(self) -> str:
        return f"subsamples of {100 * self.fraction:g}%"


@dataclass(frozen=True)
class Seed(Perturbation):
    """Use all rows, with a new seed for every nested `random_state`."""

    def draw(self, population: Population, rng: np.random.Generator, run: int) -> Draw:
        return Draw()

    def describe(self) -> str:
        return "new random seeds on all rows"


@dataclass(frozen=True)
class Init(Perturbation):
    """Use all rows and one start, cycling through the random initialisation methods."""

    def draw(self, population: Population, rng: np.random.Generator, run: int) -> Draw:
        return Draw(init=run)

    def describe(self) -> str:
        return "single random starts on all rows"


@dataclass(frozen=True)
class Order(Perturbation):
    """Shuffle the rows, which shows dependence on ties."""

    def draw(self, population: Population, rng: np.random.Generator, run: int) -> Draw:
        return Draw(rng.permutation(population.n_rows))

    def describe(self) -> str:
        return "random orders of the rows"


@dataclass(frozen=True)
class Jitter(Perturbation):
    """Add Gaussian noise of `scale` times each column's standard deviation."""

    scale: float = 0.1

    def __post_init__(self) -> None:
        if not 0 < self.scale < np.inf:
            raise InputError(f"Jitter needs a scale above 0, not {self.scale}.")

    def draw(self, population: Population, rng: np.random.Generator, run: int) -> Draw:
        def add_noise(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
            return values + rng.normal(size=values.shape) * self.scale * np.nanstd(values, axis=0)

        return Draw(alter=add_noise)

    def describe(self) -> str:
        return f"copies with Gaussian jitter of {self.scale:g} standard deviations"


@dataclass(frozen=True)
class Noise(Perturbation):
    """Replace each row, with probability `fraction`, by uniform noise; score the other rows.

    The noise spans `spread` standard deviations either way on each principal axis.
    """

    fraction: float = 0.05
    spread: float = 4.0

    def __post_init__(self) -> None:
        _check_fraction("Noise", self.fraction)

    def draw(self, population: Population, rng: np.random.Generator, run: int) -> Draw:
        replaced = np.flatnonzero(rng.random(population.n_rows) < self.fraction)

        def replace_rows(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
            mean = np.nanmean(values, axis=0)
            _, lengths, axes = np.linalg.svd(np.nan_to_num(values - mean), full_matrices=False)
            box = rng.uniform(-self.spread, self.spread, (len(replaced), len(axes)))
            altered = values.copy()
            altered[replaced] = mean + box * (lengths / np.sqrt(len(values) - 1)) @ axes
            return altered

        return Draw(alter=replace_rows, unscored=replaced)

    def describe(self) -> str:
        return f"copies with about {100 * self.fraction:g}% of the rows replaced by uniform noise"


@dataclass(frozen=True)
class Features(Perturbation):
    """Keep a fraction of the columns, and always drop at least one."""

    fraction: float = 0.8

    def __post_init__(self) -> None:
        _check_fraction("Features", self.fraction)

    def draw(self, population: Population, rng: np.random.Generator, run: int) -> Draw:
        n_columns = population.n_columns
        n_kept = max(1, min(round(self.fraction * n_columns), n_columns - 1))
        return Draw(columns=np.sort(rng.choice(n_columns, n_kept, replace=False)))

    def describe(self) -> str:
        return f"random subsets of {100 * self.fraction:g}% of the columns"


class Indices(Perturbation):
    """Make one run for each given array of row positions, whatever `n_resamples` is."""

    def __init__(self, rows: Iterable[Any]) -> None:
        self.rows = [as_positions(draw, "Each draw in Indices") for draw in rows]
        if not self.rows:
            raise InputError("Indices needs at least one array of rows.")

    def draw(self, population: Population, rng: np.random.Generator, run: int) -> Draw:
        return Draw(self.rows[run])

    def describe(self) -> str:
        return "given subsets of the rows"

    def n_runs(self, n_resamples: int) -> int:
        return len(self.rows)


def as_positions(rows: Any, what: str) -> np.ndarray:
    """Sorted row positions, from positions or a boolean mask."""
    positions = np.asarray(rows)
    if positions.dtype.kind == "b" and positions.ndim == 1:
        positions = np.flatnonzero(positions)
    if positions.ndim != 1 or positions.dtype.kind not in "iu" or len(positions) < 2:
        raise InputError(f"{what} must list at least two row positions, as whole numbers.")
    if positions.min() < 0:
        raise InputError(f"{what} must count rows from 0, but one holds {positions.min()}.")
    return np.sort(positions).astype(np.intp)


def _check_fraction(name: str, fraction: float) -> None:
    if not 0 < fraction < 1:
        raise InputError(f"{name} needs a fraction between 0 and 1, not {fraction}.")


def _name(perturbation: Perturbation) -> str:
    return type(perturbation).__name__.lower()


_BY_NAME = {
    _name(perturbation): perturbation
    for perturbation in (
        Bootstrap(),
        Subsample(),
        Seed(),
        Init(),
        Order(),
        Jitter(),
        Noise(),
        Features(),
    )
}


def resolve(perturbations: Any) -> dict[str, Perturbation]:
    """Name the perturbations that a user gave as names, objects or a dict."""
    if isinstance(perturbations, Mapping):
        return {str(name): _resolve_one(item) for name, item in perturbations.items()}
    is_single = isinstance(perturbations, str) or not isinstance(perturbations, Iterable)
    named = {}
    for item in map(_resolve_one, [perturbations] if is_single else perturbations):
        if _name(item) in named:
            raise InputError(
                f"Two perturbations are called {_name(item)!r}. Name them with a dict, such as "
                "{'half': Subsample(0.5), 'most': Subsample(0.9)}."
            )
        named[_name(item)] = item
    return named


def _resolve_one(item: Any) -> Perturbation:
    if isinstance(item, Perturbation):
        return item
    if isinstance(item, str) and item in _BY_NAME:
        return _BY_NAME[item]
    raise InputError(
        f"Unknown perturbation {item!r}. Use a Perturbation object or: {', '.join(_BY_NAME)}."
    )


def generator(random_state: int, stream: str, run: int) -> np.random.Generator:
    """The random numbers of one run. Nothing but these three values affects them."""
    key = (zlib.crc32(stream.encode()), run)
    return np.random.default_rng(np.random.SeedSequence(random_state, spawn_key=key))


def new_seed(rng: np.random.Generator) -> int:
    """A seed that every library accepts."""
    return int(rng.integers(2**31 - 1))


def plan_draw(
    perturbation: Perturbation, population: Population, random_state: int, run: int
) -> Draw:
    """Build one run's recipe, with its fresh seed."""
    rng = generator(random_state, _name(perturbation), run)
    seed = new_seed(rng)
    draw = perturbation.draw(population, rng, run)
    if not isinstance(draw, Draw):
        raise InputError(f"{type(perturbation).__name__}.draw must return a Draw.")
    rows = None if draw.rows is None else np.asarray(draw.rows)
    if rows is not None and rows.dtype.kind == "b":
        rows = np.flatnonzero(rows)
    if rows is not None and len(rows) and not 0 <= rows.min() <= rows.max() < population.n_rows:
        raise InputError(
            f"Run {run} of {type(perturbation).__name__} asks for rows {rows.min()} to "
            f"{rows.max()}, but the rows of X run from 0 to {population.n_rows - 1}."
        )
    return replace(draw, rows=rows, seed=seed)
