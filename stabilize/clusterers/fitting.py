"""Fit many candidates to one draw, sharing whatever they have in common."""

import random
import threading
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple, TypeGuard

import numpy as np
import pandas as pd

from stabilize.clusterers.candidate import Candidate
from stabilize.clusterers.families import for_draw
from stabilize.clusterers.families.base import FastDraw, FastPath, Fit
from stabilize.clusterers.joining import join_clusters, joined_fit
from stabilize.clusterers.parameters import Estimator
from stabilize.clusterers.preparation import Prepared, call_on_copy, own_copy
from stabilize.clusterers.space import Space
from stabilize.data.dataset import Dataset, Table
from stabilize.draws import Draw
from stabilize.runs import encode

# What a user's code can end in. Only an interruption is left to stop the analysis.
FIT_ERRORS = (Exception, SystemExit)
_GLOBAL_GENERATOR = threading.RLock()


class Failure(NamedTuple):
    """An error that one candidate raised on one draw."""

    message: str

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        text = f"it called sys.exit({error})" if isinstance(error, SystemExit) else str(error)
        return cls(f"{type(error).__name__}: {' '.join(text.split())}")


@dataclass(frozen=True)
class Fitter:
    """Fits candidates to draws of the data.

    Attributes
    ----------
    specs
        For each candidate on a fast path, by key: the spec of its clusterer (under None), and
        that of each single start.
    shared
        What each fast path computed once on all rows, by its name.
    groups
        Each row's, for the candidates that join clusters.
    """

    dataset: Dataset
    scale_counts: bool = True
    specs: dict[Hashable, dict[int | None, Any]] = field(default_factory=dict)
    shared: dict[str, dict[str, Any]] = field(default_factory=dict)
    groups: np.ndarray | None = None

    def fast_path(self, candidate: Candidate) -> FastPath | None:
        """The path that the candidate is on."""
        return candidate.family.fast_path if candidate.key in self.specs else None

    def prepare(self, candidate: Candidate, draw: Draw) -> Prepared:
        """The draw as `candidate` and those with the same transforms see it."""
        steps = [self._for_draw(step, draw) for step in candidate.steps]
        return Prepared(self.dataset, draw, steps, candidate.wants_original)

    def space(self, candidate: Candidate, fitted: Prepared, test_rows: np.ndarray) -> Space:
        """Other rows of the same data, with the distances that a fast path has already."""
        path = self.fast_path(candidate) if fitted.is_plain else None
        shared, metric = self.shared.get(path.name, {}) if path else {}, candidate.distance.metric
        known = path.distances(shared, metric) if path else None
        return Space(fitted, candidate.distance, self.dataset, test_rows, known)

    def fit(
        self, candidates: Sequence[Candidate], draw: Draw, made: Mapping[Hashable, Fit] = {}
    ) -> tuple[list[Fit | Failure], dict[str, Prepared]]:
        """Each candidate's fit, and the prepared data by `Candidate.preparation`.

        `made` has what their fast path has found on this draw already, by their keys.
        """
        n_drawn = self.dataset.n_rows if draw.rows is None else len(draw.rows)
        prepared: dict[str, Prepared] = {}
        batches: dict[tuple[str, FastPath | None], list[int]] = {}
        fits: dict[int, Fit | Failure] = {}
        for position, candidate in enumerate(candidates):
            if candidate.preparation not in prepared:
                prepared[candidate.preparation] = self.prepare(candidate, draw)
            # The estimator itself is left to refuse more clusters than there are rows.
            path = self.fast_path(candidate) if candidate.n_clusters <= n_drawn else None
            if path and candidate.key in made:
                fits[position] = made[candidate.key]
            else:
                batches.setdefault((candidate.preparation, path), []).append(position)

        for (preparation, path), positions in batches.items():
            members = [candidates[position] for position in positions]
            batch = self._fit_batch(path, members, prepared[preparation], n_drawn)
            fits.update(zip(positions, batch, strict=True))
        return [
            self._joined(candidate, fits[position], prepared[candidate.preparation])
            for position, candidate in enumerate(candidates)
        ], prepared

    def _joined(self, candidate: Candidate, fit: Fit | Failure, data: Prepared) -> Fit | Failure:
        if candidate.joining is None or isinstance(fit, Failure):
            return fit
        rows, seed = data.draw.rows, data.draw.seed
        groups = self.groups if self.groups is None or rows is None else self.groups[rows]
        share = len(fit.labels) / self.dataset.n_rows if self.scale_counts else 1.0
        try:
            return joined_fit(fit, join_clusters(candidate, data, fit.labels, seed, groups, share))
        except FIT_ERRORS as error:
            return Failure.of(error)

    def _fit_batch(
        self, path: FastPath | None, members: list[Candidate], data: Prepared, n_drawn: int
    ) -> Sequence[Fit | Failure]:
        error = None
        try:
            if path and (draw := self._fast_draw(path, members[0], data, n_drawn)):
                specs = [self.specs[member.key][_start(member, data.draw)] for member in members]
                return path.fit(draw, specs)
        except FIT_ERRORS as raised:  # the estimator gives the answer, and the result says so
            error = Failure.of(raised).message
        return [self._fit_estimator(member, data, error) for member in members]

    def _fast_draw(
        self, path: FastPath, candidate: Candidate, data: Prepared, n_drawn: int
    ) -> FastDraw | None:
        """None if the transforms give what only the estimator can take, or refuse."""
        draw = data.draw
        share = Fraction(n_drawn, self.dataset.n_rows) if self.scale_counts else Fraction(1)
        if data.is_plain:
            X = np.asarray(self.dataset.matrix)
            return FastDraw(X, draw.rows, draw.seed, share, self.shared.get(path.name))
        with seeded_globally(candidate, draw.seed):
            matrix = data.matrix
        return FastDraw(matrix, None, draw.seed, share) if is_dense_and_finite(matrix) else None

    def _fit_estimator(
        self, candidate: Candidate, data: Prepared, fast_path_error: str | None
    ) -> Fit | Failure:
        start = _start(candidate, data.draw)
        template = candidate.clusterer if start is None else candidate.single_starts[start]
        try:
            with seeded_globally(candidate, data.draw.seed):
                model = self._for_draw(template, data.draw)
                codes, names = fit_labels(model, data.X)
                fit = candidate.family.as_fit(codes, model)
        except FIT_ERRORS as error:
            return Failure.of(error)
        return fit._replace(fast_path_error=fast_path_error, names=names)

    def _for_draw(self, estimator: Estimator, draw: Draw) -> Estimator:
        return for_draw(estimator, draw, self.dataset.n_rows, scale=self.scale_counts)


def is_dense_and_finite(matrix: object) -> TypeGuard[np.ndarray]:
    """Whether a fast path can take it."""
    return isinstance(matrix, np.ndarray) and bool(np.isfinite(matrix).all())


def _start(candidate: Candidate, draw: Draw) -> int | None:
    return None if draw.init is None else draw.init % len(candidate.single_starts)


def fit_labels(model: Estimator, X: Table) -> tuple[np.ndarray, pd.Index]:
    """Fit the model, and return the codes of its labels and their names."""
    if hasattr(model, "fit_predict"):
        labels = call_on_copy(model.fit_predict, X)
    else:
        model.fit(own_copy(X))
        labels = call_on_copy(model.predict, X)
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


def global_generator_state() -> tuple[object, ...]:
    """A value that changes when anything draws from numpy's or Python's global generator."""
    _, keys, *position = np.random.get_state()  # noqa: NPY002
    return np.asarray(keys).tobytes(), position, random.getstate()
