"""Fit many candidates to one draw, sharing whatever they have in common."""

import random
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from stabilize.clusterers import parameters
from stabilize.clusterers.candidate import Candidate
from stabilize.clusterers.fast_paths import Fit
from stabilize.clusterers.preparation import Prepared, own_copy
from stabilize.data.dataset import Values
from stabilize.draws import Draw
from stabilize.runs import encode

_GLOBAL_GENERATOR = threading.RLock()


class Failure(NamedTuple):
    """An error that one candidate raised on one draw."""

    message: str

    @classmethod
    def of(cls, error: Exception) -> "Failure":
        return cls(f"{type(error).__name__}: {' '.join(str(error).split())}")


@dataclass
class Fitter:
    """Fits candidates to draws of the data.

    `shared` holds what a fast path computed once on all rows, by that path's name.
    """

    values: Values
    n_rows: int
    scale_counts: bool = True
    shared: dict[str, Any] = field(default_factory=dict)

    def prepare(self, candidate: Candidate, draw: Draw) -> Prepared:
        """The draw as `candidate` and those with the same transforms see it."""
        return Prepared(
            self.values,
            draw,
            candidate.steps,
            candidate.wants_original,
            lambda step: self._for_run(step, draw),
        )

    def fit(
        self, candidates: Sequence[Candidate], draw: Draw
    ) -> tuple[list[Fit | Failure], dict[str, Prepared]]:
        """Each candidate's fit, and the prepared data by `Candidate.preparation`."""
        prepared: dict[str, Prepared] = {}
        batches: dict[tuple[str, Any], list[int]] = {}
        for position, candidate in enumerate(candidates):
            if candidate.preparation not in prepared:
                prepared[candidate.preparation] = self.prepare(candidate, draw)
            batches.setdefault((candidate.preparation, candidate.fast_path), []).append(position)

        fits: dict[int, Fit | Failure] = {}
        for (preparation, path), positions in batches.items():
            members, data = [candidates[position] for position in positions], prepared[preparation]
            batch = self._fit_fast(members, data) if path else None
            batch = batch or [self._fit_estimator(candidate, data) for candidate in members]
            fits.update(zip(positions, batch, strict=True))
        return [fits[position] for position in range(len(candidates))], prepared

    def known_distances(self, candidate: Candidate) -> np.ndarray | None:
        """The distances between all rows, where a fast path has them already."""
        path = None if candidate.steps else candidate.fast_path
        return path and path.distances(self.shared.get(path.name), candidate.metric)

    def _fit_fast(self, members: list[Candidate], data: Prepared) -> list[Fit | Failure] | None:
        """None when the path cannot take this draw; the estimator then gives the real answer."""
        path, draw = members[0].fast_path, data.draw
        specs = [candidate.fast_specs[_start_of(candidate, draw)] for candidate in members]
        try:
            if data.is_plain:
                X, rows, shared = self.values.matrix, draw.rows, self.shared.get(path.name)
            else:
                with seeded_globally(members[0], draw.seed):
                    X, rows, shared = data.matrix, None, None
                if not (isinstance(X, np.ndarray) and np.isfinite(X).all()):
                    return None
            return path.fit(X, rows, specs, draw.seed, shared)
        except Exception:
            return None

    def _fit_estimator(self, candidate: Candidate, data: Prepared) -> Fit | Failure:
        start = _start_of(candidate, data.draw)
        template = candidate.clusterer if start is None else candidate.single_starts[start]
        try:
            with seeded_globally(candidate, data.draw.seed):
                model = self._for_run(template, data.draw)
                return Fit(fit_labels(model, data.X)[0], model)
        except Exception as error:
            return Failure.of(error)

    def _for_run(self, estimator: Any, draw: Draw) -> Any:
        return parameters.for_run(estimator, draw.seed, draw.rows, self.n_rows, self.scale_counts)


def _start_of(candidate: Candidate, draw: Draw) -> int | None:
    return None if draw.init is None else draw.init % len(candidate.single_starts)


def fit_labels(model: Any, X: Any) -> tuple[np.ndarray, Any]:
    """Fit the model, and return the codes of its labels and their names."""
    labels = model.fit_predict(own_copy(X))
    if np.shape(labels) not in ((X.shape[0],), (X.shape[0], 1)):
        found = "None" if labels is None else f"shape {np.shape(labels)}"
        raise ValueError(f"expected a label for each of {X.shape[0]} rows, but got {found}")
    return encode(labels, from_estimator=True)


@contextmanager
def seeded_globally(candidate: Candidate, seed: int) -> Iterator[None]:
    """Make code that draws from the global generators repeatable, and leave them as they were."""
    if not candidate.uses_global_generator:
        yield
        return
    with _GLOBAL_GENERATOR:
        saved = np.random.get_state(), random.getstate()  # noqa: NPY002
        np.random.seed(seed)  # noqa: NPY002
        random.seed(seed)
        try:
            yield
        finally:
            np.random.set_state(saved[0])  # noqa: NPY002
            random.setstate(saved[1])


def global_generator_state() -> tuple[Any, ...]:
    """A value that changes when anything draws from numpy's or Python's global generator."""
    _, keys, *position = np.random.get_state()  # noqa: NPY002
    return np.asarray(keys).tobytes(), position, random.getstate()
