"""Labels, groups, strata, classes and outcomes: one value for each row of the data."""

from typing import Any

import numpy as np
import pandas as pd

from stabilize.data.dataset import Dataset
from stabilize.errors import InputError
from stabilize.runs import as_vector
from stabilize.text import count, listing


def per_row(values: Any, name: str, dataset: Dataset, *, partial: bool = False) -> pd.Series:
    """Line `values` up with the rows: by index when both have one, else by position.

    With `partial`, a Series may cover only some of the rows.
    """
    if isinstance(values, str):
        raise InputError(
            f"{name}={values!r} is a column name, which works only when X is a frame or an "
            "AnnData. Pass the values themselves."
        )
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if isinstance(values, pd.Series):
        if dataset.has_own_index and not values.index.equals(dataset.index):
            values = _aligned(values, name, dataset.index, partial)
    else:
        values = pd.Series(values if isinstance(values, pd.Categorical) else as_vector(values))
    if len(values) != dataset.n_rows:
        raise InputError(
            f"{name} has {count(len(values), 'value')}, but X has {count(dataset.n_rows, 'row')}."
        )
    return values.set_axis(dataset.index)


def _aligned(values: pd.Series, name: str, index: pd.Index, partial: bool) -> pd.Series:
    covered = index.isin(values.index)
    is_unnamed = values.index.equals(pd.RangeIndex(len(values)))
    if is_unnamed and len(values) == len(index):
        if covered.all():
            raise InputError(
                f"{name} and X have the same index in different orders, so it is unclear whether "
                f"to match them by index or by position. Pass {name}.loc[X.index] for the first, "
                f"or {name}.to_numpy() for the second."
            )
        return values
    if values.index.is_unique and (covered.all() or (partial and covered.any())):
        return values.reindex(index)
    raise InputError(
        f"The index of {name} does not match that of X. To match them by position, pass "
        f"{name}.to_numpy()."
    )


def complete_codes(values: Any, name: str, dataset: Dataset) -> np.ndarray:
    """Codes from 0 for groups or strata, of which every row needs one."""
    series = per_row(values, name, dataset)
    if (missing := series.isna().to_numpy()).any():
        raise InputError(
            f"{name} is missing for {count(missing.sum(), 'row')} "
            f"({listing(dataset.index[missing], 3)}). Give every row a value, or drop those rows."
        )
    return pd.factorize(series)[0].astype(np.int64)
