"""Recognising columns that are not measurements: row numbers, identifiers, years and dates."""

import re

import numpy as np
import pandas as pd
from pandas.api import types

# What pandas, R, readr, polars, SAS and spreadsheets call a saved row number.
_COUNTER_NAME = re.compile(
    r"|unnamed: ?\d+(\.\d+)?|(\.\.\.|column )\d+|level_0|_*index(_level_\d+)?_*|idx|#|nr|no\.?|n[°º]"
    r"|s\.? ?no\.?|obs|row[ ._]?(names?|n|nr|no|num|number|id|index)?",
    re.IGNORECASE,
)
_IDENTIFIER_WORDS = frozenset({"id", "ids", "identifier", "uuid", "barcode", "accession"})
_UNIT_WORDS = frozenset(
    {"sample", "subject", "patient", "participant", "respondent", "specimen", "individual", "case"}
    | {"record", "customer", "donor", "student", "site", "plot", "station", "serial", "animal"}
)
_NUMBER_WORDS = frozenset({"no", "nr", "num", "number", "code", "name"})
_YEAR_WORDS = frozenset(
    {"year", "yr", "jahr", "année", "annee", "año", "ano", "anno", "jaar", "år"}
)
_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](\d\d?|[^\W\d]{3,9})[-/. ]\d{2,4})([ T].*)?"
    r"|[^\W\d]{3,9}\.? \d\d?, \d{4}|\d\d?:\d\d(:\d\d)?"
)
# Fewer consecutive whole numbers than this can be measurements by chance.
_SHORTEST_UNNAMED_COUNTER = 8


def is_measurement_type(column: pd.Series) -> bool:
    """Tell whether a column holds real numbers, as opposed to text, booleans or dates."""
    return types.is_integer_dtype(column.dtype) or types.is_float_dtype(column.dtype)


def is_row_counter(column: pd.Series) -> bool:
    """Tell whether a column is a saved row number.

    Parameters
    ----------
    column : Series
        A column of a table, with its name.

    Returns
    -------
    bool
        True for 0, 1, 2, ... or 1, 2, 3, ... in row order. Under a name such as ``Unnamed: 0``
        or ``index``, also for distinct whole numbers that were since filtered or shuffled.
    """
    if len(column) < 3 or not is_measurement_type(column):
        return False
    name = column.name.strip() if isinstance(column.name, str) else None
    if name is not None and _COUNTER_NAME.fullmatch(name):
        return _is_whole(column) and column.min() >= 0 and not column.hasnans and column.is_unique
    if len(column) < _SHORTEST_UNNAMED_COUNTER:
        return False
    values = column.to_numpy(dtype=float, na_value=np.nan)
    if values[0] not in (0, 1) or values[-1] != values[0] + len(values) - 1:
        return False
    return bool((np.diff(values) == 1).all())


def has_identifier_name(name: object) -> bool:
    """Tell whether a name says "identifier", as ``PatientID`` and ``Sample Number`` do."""
    words = _words(name)
    if not words:
        return False
    if words[0] in _IDENTIFIER_WORDS or words[-1] in _IDENTIFIER_WORDS:
        return True
    if words[-1].removesuffix("id") in (_UNIT_WORDS | {"gene", "cell", "user"}) - {words[-1]}:
        return True
    return len(words) == 2 and words[0] in _UNIT_WORDS and words[1] in _NUMBER_WORDS


def is_numeric_identifier(column: pd.Series) -> bool:
    """Tell whether a column of numbers names things instead of measuring them."""
    words = _words(column.name)
    names_a_unit = len(words) == 1 and words[0] in _UNIT_WORDS
    return (names_a_unit or has_identifier_name(column.name)) and _is_whole(column)


def is_year(column: pd.Series) -> bool:
    """Tell whether both the name and the values of a column of numbers say "calendar year"."""
    if _YEAR_WORDS.isdisjoint(_words(column.name)):
        return False
    return _is_whole(column) and bool(column.dropna().between(1500, 2200).all())


def is_date(column: pd.Series) -> bool:
    """Tell whether a column holds dates or times, typed or written as text."""
    if column.dtype.kind in "mM":
        return True
    first_values = column.dropna().head(50)
    return len(first_values) > 0 and all(_DATE.fullmatch(str(value)) for value in first_values)


def is_category(column: pd.Series) -> bool:
    """Tell whether the values of a column repeat enough to be groups, not names or free text."""
    return bool(column.nunique() <= max(2, column.count() // 2))


def _is_whole(column: pd.Series) -> bool:
    values = column.dropna().to_numpy(dtype=float)
    return bool((values == np.floor(values)).all())


def _words(name: object) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))
    return re.findall(r"[^\W_]+", spaced.lower())
