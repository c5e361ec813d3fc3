"""A result's tables as CSV files that are safe to open in a spreadsheet."""

import re
from collections.abc import Iterator
from typing import Any

import pandas as pd

from stabilize.report.subject import featured
from stabilize.results.comparison import Comparison
from stabilize.results.stability import Stability

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@].", re.DOTALL)
_NUMBER = re.compile(r"[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def tables_of(result: Stability | Comparison) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each table under its file's name. The index is written too, unless it has no name."""
    if isinstance(result, Comparison):
        yield from _comparison_tables(result)
    if (clustering := featured(result)) is not None:
        yield from _stability_tables(clustering)


def _stability_tables(result: Stability) -> Iterator[tuple[str, pd.DataFrame]]:
    yield "clusters", result.clusters
    yield "assignments", _with_identifiers(result.samples)
    yield "agreement", result.agreement
    figures = {"prediction_strength": result.prediction_strength, **result.index_values}
    yield "indices", pd.Series(figures).rename_axis("index").to_frame("value")
    yield "flow", result.flow
    if result.contingency is not None:
        yield "contingency", result.contingency
    if result.downstream is not None:
        yield "downstream", result.downstream.scores


def _comparison_tables(result: Comparison) -> Iterator[tuple[str, pd.DataFrame]]:
    yield "candidates", result.table
    yield "differences", result.differences
    yield "choices", result.choices.to_frame()
    yield "recurring", result.recurring
    names, candidates = [result.label(key) for key in result], list(result.results.values())
    # As objects, so that one candidate's missing values do not turn another's counts into floats.
    clusters = [candidate.clusters.astype(object) for candidate in candidates]
    yield "all_clusters", pd.concat(clusters, keys=names, names=["candidate"])
    labels = pd.DataFrame(dict(enumerate(candidate.labels.array for candidate in candidates)))
    yield (
        "all_labels",
        _with_identifiers(labels.set_axis(names, axis=1).set_axis(candidates[0].index)),
    )


def _with_identifiers(table: pd.DataFrame) -> pd.DataFrame:
    names = table.index.names
    defaults = ["row"] if len(names) == 1 else [f"row_{level}" for level in range(len(names))]
    return table.rename_axis([d if n is None else n for n, d in zip(names, defaults, strict=True)])


def as_csv(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    has_index = any(name is not None for name in table.index.names)
    flat = table.reset_index(drop=not has_index, allow_duplicates=True)
    for position, dtype in enumerate(flat.dtypes):
        if dtype.kind not in "biufmM":
            # Built as objects: `map` would turn whole numbers beside missing values into floats.
            cells = [_as_text(value) for value in flat.iloc[:, position].tolist()]
            flat.isetitem(position, pd.Series(cells, dtype=object))
    # With this line ending, a cell that holds either of its characters is quoted.
    return flat.to_csv(index=False, header=list(map(_as_text, flat.columns)), lineterminator="\r\n")


def _as_text(value: Any) -> Any:
    is_formula = isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value)
    return f"'{value}" if is_formula else value
