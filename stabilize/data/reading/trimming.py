"""Removing what is not data: empty rows and columns, footnotes and totals."""

import re

import numpy as np
import pandas as pd

from stabilize.data.names import counted, listed
from stabilize.data.reading.cells import as_text, kind_of

_FOOTNOTE = re.compile(r"[#!*`©]|(sources?|notes?)\b|.*: |(\S+ ){4}", re.IGNORECASE)
_SUMMARY = re.compile(
    r"((grand|column|overall) )?(totals?|totale|totaal|sum|summe|suma|gesamt|insgesamt|mean|average"
    r"|avg|median|mittelwert|moyenne|promedio|média)( ?\(.*\))?:?",
    re.IGNORECASE,
)
# These are also names (Max, South Dakota), so they count only below a total or a mean.
_FURTHER_SUMMARY = re.compile(r"s\.?d\.?|sem?|std\.? ?(dev)?|min|max|n|count", re.IGNORECASE)


def without_empty_cells(cells: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Drop the rows and columns that hold nothing."""
    is_empty = cells.isna().to_numpy(copy=True)
    for at in np.flatnonzero(cells.dtypes == np.dtype(object)):
        is_empty[:, at] |= cells.iloc[:, at].to_numpy() == ""
    empty_rows, empty_columns = is_empty.all(axis=1), is_empty.all(axis=0)
    if n_between := np.trim_zeros(~empty_rows).tolist().count(False):
        notes.append(f"Dropped {counted(n_between, 'empty row')}.")
    if named := [name for name in cells.columns[empty_columns] if not name.startswith("Unnamed")]:
        notes.append(f"Dropped {counted(len(named), 'empty column')}: {listed(named)}.")
    if empty_rows.any() or empty_columns.any():
        return cells.loc[~empty_rows, ~empty_columns]
    return cells


def without_footer(cells: pd.DataFrame, line_noun: str, notes: list[str]) -> pd.DataFrame:
    """Drop the footnotes and labelled summary rows at the end of a table indexed by line."""
    tail = cells.iloc[max(1, len(cells) - 30) :]
    rows = [list(filter(None, map(as_text, row))) for row in tail.to_numpy(dtype=object)]
    after_gap = np.diff(cells.index[-len(tail) - 1 :]) > 1
    # A file with an empty line after every row has no gap that sets a footer off.
    after_gap &= after_gap.sum() < max(2, len(rows) / 2)
    start = len(rows)
    for at in reversed(range(len(rows))):
        label, n_filled = rows[at][0] if rows[at] else "", len(rows[at])
        is_sparse = n_filled <= min(2, cells.shape[1] // 2) and kind_of(label) != "number"
        is_words = all(kind_of(cell) == "text" for cell in rows[at])
        is_summary = _SUMMARY.fullmatch(label) and all(kind_of(c) != "text" for c in rows[at][1:])
        # "Average" is a category if other rows have it too.
        if is_summary and (cells.select_dtypes(object) == label).to_numpy().sum() > 1:
            break
        if is_summary or (is_sparse and is_words and (after_gap[at] or _FOOTNOTE.match(label))):
            start = at
        elif not (is_sparse and is_words) and not _FURTHER_SUMMARY.fullmatch(label):
            break
    if start == len(rows):
        return cells
    labels = listed((repr(row[0][:40]) for row in rows[start:] if row), 3)
    notes.append(f"Dropped the totals or notes from {line_noun} {tail.index[start]} on: {labels}.")
    return cells.iloc[: len(cells) - len(rows) + start]


def ends_with_sums(frame: pd.DataFrame) -> bool:
    """Tell whether the last row adds up the others, whatever it is labelled."""
    numeric = [at for at, dtype in enumerate(frame.dtypes) if dtype.kind in "iuf"]
    n_sums = 0
    for at in numeric:
        values = frame.iloc[:, at].to_numpy(dtype=float)
        if np.isnan(values[-1]):
            continue
        others = values[:-1][np.isfinite(values[:-1])]
        if not np.isclose(others.sum(), values[-1], rtol=1e-4, atol=0):
            return False
        n_sums += np.count_nonzero(others) >= 5
    return n_sums >= 2
