"""The data of one draw, with a pipeline's transforms fitted to it."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from stabilize.clusterers.memo import Memo
from stabilize.compiled import kernel, read_only
from stabilize.data.dataset import Values, as_numbers
from stabilize.data.gower import is_category
from stabilize.draws import Draw
from stabilize.errors import import_extra
from stabilize.lazy import lazy


class Prepared:
    """What the clusterers see of a draw. All candidates with the same transforms share one.

    `configure` makes the copy of a step that is fitted here.
    """

    def __init__(
        self,
        values: Values,
        draw: Draw,
        steps: list[Any],
        wants_original: bool,
        configure: Callable[[Any], Any],
    ) -> None:
        self.values, self.draw, self.wants_original = values, draw, wants_original
        self.steps = [configure(step) for step in steps]
        # With nothing but rows chosen, a fast path can read them straight from the whole matrix.
        self.is_plain = not steps and draw.columns is None and draw.alter is None
        self.drew_globally = False
        self.memo = Memo()

    @lazy
    def X(self) -> Any:
        """The input to the clusterer. It may be the user's own array: copy before use."""
        X = self._take(self.draw.rows)
        for step in self.steps:
            X = own_copy(X)
            X = (
                step.fit_transform(X)
                if hasattr(step, "fit_transform")
                else step.fit(X).transform(X)
            )
        return X

    @lazy
    def matrix(self) -> Any:
        """The same as floats; None if it is not numeric."""
        return as_numbers(self.X)

    def new_rows(self, rows: np.ndarray, stop: int | None = None) -> Any:
        """Other rows, passed through the fitted steps before `stop`."""
        return self.apply(self._take(rows), 0, stop)

    def apply(self, X: Any, start: int, stop: int | None = None) -> Any:
        """Pass `X` through some of the fitted steps."""
        for step in self.steps[start:stop]:
            X = step.transform(own_copy(X))
        return X

    def _take(self, rows: np.ndarray | None) -> Any:
        values, draw = self.values, self.draw
        X = values.original if self.wants_original else values.matrix
        # In a square matrix, the columns are the rows that were fitted.
        columns = draw.columns if values.kind == "features" else draw.rows
        if isinstance(X, pd.DataFrame):
            X = X.iloc[
                slice(None) if rows is None else rows, slice(None) if columns is None else columns
            ]
        elif values.kind != "features" and rows is not None and not sparse.issparse(X):
            X = submatrix(X, rows, np.arange(len(X)) if columns is None else columns)
        else:
            X = X if rows is None else X[rows]
            X = X if columns is None else X[:, columns]
        if draw.alter is not None:
            X = _altered(X, draw.alter, np.random.default_rng(draw.seed))
        if self.wants_original and values.was_polars:
            return import_extra("polars", "test").from_pandas(X)
        return X


def _altered(X: Any, alter: Callable[..., np.ndarray], rng: np.random.Generator) -> Any:
    if not isinstance(X, pd.DataFrame):
        numbers = as_numbers(X)
        return np.asarray(alter(numbers.copy(), rng), numbers.dtype)
    numeric = [i for i in range(X.shape[1]) if not is_category(X.iloc[:, i])]
    X = X.copy()
    X.isetitem(numeric, _altered(as_numbers(X.iloc[:, numeric]), alter, rng))
    return X


def submatrix(X: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """`X[np.ix_(rows, columns)]` for positions that are known to be valid, several times faster."""
    part = np.empty((len(rows), len(columns)), X.dtype)
    _gather(read_only(X), np.array(rows, np.uint64), np.array(columns, np.uint64), part)
    return part


@kernel()
def _gather(X: np.ndarray, rows: np.ndarray, columns: np.ndarray, part: np.ndarray) -> None:
    for i in range(len(rows)):
        source, target = X[rows[i]], part[i]
        for j in range(len(columns)):
            target[j] = source[columns[j]]


def own_copy(X: Any) -> Any:
    """Some estimators overwrite their input, which may be the user's or another candidate's."""
    if isinstance(X, np.ndarray):
        return np.array(X, subok=False)
    return X.copy() if hasattr(X, "copy") else X
