"""Take whatever is to be clustered, once, into the forms that the analysis needs."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import sparse

from stabilize.data.columns import is_row_counter
from stabilize.errors import InputError
from stabilize.text import count, listing

Kind = Literal["features", "distances", "similarities"]
FEWEST_ROWS = 4


@dataclass(frozen=True)
class Values:
    """The data as fits receive it.

    Attributes
    ----------
    matrix
        Floats, dense or CSR; None when some columns are not numbers.
    original
        The pandas frame or array as given, for pipelines and functions that may depend on it.
    """

    matrix: Any
    original: Any
    kind: Kind = "features"
    was_polars: bool = False

    def for_workers(self, wants_original: bool) -> "Values":
        """Without a second copy of the data, unless something reads it."""
        return self if wants_original else Values(self.matrix, None, self.kind)


@dataclass(frozen=True)
class Dataset:
    """The values, and what is known about their rows and columns."""

    values: Values
    index: pd.Index
    columns: list[str] | None
    n_columns: int
    has_own_index: bool = False

    @property
    def n_rows(self) -> int:
        return len(self.index)

    def column_name(self, position: int) -> str:
        """How messages refer to a column."""
        return repr(self.columns[position]) if self.columns else str(position)


def as_dataset(X: Any) -> Dataset:
    """Accept an array, a sparse matrix, or a pandas or polars frame. Nothing is changed."""
    was_polars = type(X).__module__.startswith("polars") and hasattr(X, "to_pandas")
    X = X.to_pandas() if was_polars else X
    if isinstance(X, str) or hasattr(X, "__fspath__"):
        raise InputError("X must be the data, not a path. Read the file with stabilize.read_table.")
    if not (sparse.issparse(X) or isinstance(X, pd.DataFrame)):
        try:
            X = np.ma.filled(X.astype(float), np.nan) if np.ma.isMaskedArray(X) else np.asarray(X)
        except ValueError as error:
            raise InputError("The rows of X differ in length.") from error
    if X.ndim != 2:
        hint = " For a single measurement, use X.reshape(-1, 1)." if X.ndim == 1 else ""
        raise InputError(f"X must be a table of rows and columns, not of shape {X.shape}.{hint}")
    if X.shape[0] < FEWEST_ROWS or X.shape[1] == 0:
        raise InputError(
            f"X has {count(X.shape[0], 'row')} and {count(X.shape[1], 'column')}. "
            f"Resampling needs at least {FEWEST_ROWS} rows and 1 column."
        )
    if sparse.issparse(X):
        matrix = as_numbers(X).copy()  # SciPy sorts and sums entries in place
        matrix.sum_duplicates()
        return Dataset(Values(matrix, matrix), pd.RangeIndex(X.shape[0]), None, X.shape[1])
    if isinstance(X, np.ndarray):
        return Dataset(Values(as_numbers(X), X), pd.RangeIndex(len(X)), None, X.shape[1])
    values = Values(as_numbers(X), X, was_polars=was_polars)
    return Dataset(values, X.index, [str(name) for name in X.columns], X.shape[1], not was_polars)


def _float_type(dtypes: Any) -> type:
    return np.float32 if all(dtype == np.float32 for dtype in dtypes) else np.float64


def as_numbers(X: Any) -> Any:
    """Floats, C-ordered or CSR, copied only if need be; None if some values are not numbers."""
    if sparse.issparse(X):
        return X.tocsr().astype(_float_type([X.dtype]), copy=False)
    if isinstance(X, np.ndarray) and X.dtype.kind in "biuf":
        return np.ascontiguousarray(X, _float_type([X.dtype]))
    frame = X.to_pandas() if hasattr(X, "to_pandas") else pd.DataFrame(X)
    if _text_columns(frame):
        return None
    return np.ascontiguousarray(frame.to_numpy(_float_type(frame.dtypes), na_value=np.nan))


def _text_columns(frame: pd.DataFrame) -> list[int]:
    numeric = ("integer", "floating", "mixed-integer-float", "boolean", "decimal", "empty")
    return [
        position
        for position, dtype in enumerate(frame.dtypes)
        if dtype.kind not in "biuf"
        and pd.api.types.infer_dtype(frame.iloc[:, position]) not in numeric
    ]


def refuse_row_counters(dataset: Dataset) -> None:
    """A saved row number gives perfectly stable clusters of nothing."""
    frame = dataset.values.original
    if not isinstance(frame, pd.DataFrame):
        return
    # A counter holds distinct whole numbers, so most columns of a wide table need no closer look.
    matrix = dataset.values.matrix
    suspects = np.ones(dataset.n_columns, bool)
    if matrix is not None:
        first = np.sort(matrix[:FEWEST_ROWS], axis=0)
        suspects = (first == first.round()).all(axis=0) & (first[1:] > first[:-1]).all(axis=0)
    for position in np.flatnonzero(suspects).tolist():
        if is_row_counter(frame.iloc[:, position]):
            raise InputError(
                f"Column {dataset.column_name(position)} counts the rows, and would be clustered "
                "as if it were a measurement. Drop it, or make it the index."
            )


def unusable_values(dataset: Dataset) -> str | None:
    """Name the text, missing and infinite values, for an estimator that cannot take them."""
    matrix = dataset.values.matrix
    if matrix is None:
        frame = pd.DataFrame(dataset.values.original)
        found = [
            f"{dataset.column_name(position)} ({count(frame.iloc[:, position].count(), 'value')})"
            for position in _text_columns(frame)
        ]
        subject = "Column {} holds" if len(found) == 1 else "Columns {} hold"
        return (
            f"{subject.format(listing(found))} text or other values that are not numbers. "
            "Drop such columns, or put an encoder in the pipeline."
        )
    entries = matrix.tocoo() if sparse.issparse(matrix) else None
    for test, noun, remedy in (
        (np.isnan, "missing value", "Drop those rows or put an imputer in the pipeline."),
        (np.isinf, "infinite value", "Drop those rows or replace the values."),
    ):
        if entries is None:
            rows, columns = np.nonzero(test(matrix))
        else:
            rows, columns = entries.row[test(entries.data)], entries.col[test(entries.data)]
        affected = np.unique(columns)
        found = []
        for column in affected[:6]:
            names = dataset.index[rows[columns == column]]
            found.append(
                f"Column {dataset.column_name(column)} has {count(len(names), noun)} "
                f"({'row' if len(names) == 1 else 'rows'} {listing(names, 3)})."
            )
        if len(affected) > 6:
            found.append(f"In all, {len(affected):,} columns have {count(len(rows), noun)}.")
        if found:
            return " ".join([*found, remedy])
    return None


def count_distinct_rows(matrix: Any, enough: int) -> int:
    """The number of different rows, counted no further than `enough`."""
    seen: set[bytes] = set()
    for row in range(matrix.shape[0]):
        values = matrix[[row]].toarray() if sparse.issparse(matrix) else matrix[row]
        seen.add((values + 0.0).tobytes())  # adding zero turns -0.0 into 0.0
        if len(seen) >= enough:
            break
    return len(seen)


def dominant_column_note(dataset: Dataset) -> str | None:
    """Warn when one column's units decide the distances nearly alone."""
    matrix = dataset.values.matrix
    if not isinstance(matrix, np.ndarray) or dataset.n_columns < 2:
        return None
    sample = matrix[:: max(1, len(matrix) // 5000)]
    sample = sample[np.isfinite(sample).all(axis=1)]
    variances = np.var(sample, axis=0, dtype=float) if len(sample) else np.zeros(1)
    if not variances.max() > 0.95 * variances.sum():
        return None
    return (
        f"Column {dataset.column_name(int(variances.argmax()))} has "
        f"{variances.max() / variances.sum():.1%} of the variance, so it decides the clusters "
        "nearly alone. If the columns have different units, standardise them (StandardScaler)."
    )
