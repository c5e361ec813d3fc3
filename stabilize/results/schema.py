"""Result format 2: every record that a file can hold, with the type and shape of each field.

A record or a field may be added, with a default in its class. Nothing here may be renamed,
removed or given another meaning without a new `VERSION` and a migration.
"""

from collections.abc import Hashable, Mapping
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np
import pandas as pd

FORMAT = "stabilize result"
VERSION = 2


class Array(NamedTuple):
    """An array of one of numpy's `kinds`. Axes of one name have one length throughout a result."""

    kinds: str
    axes: tuple[str | int, ...]
    # For codes that compiled loops look things up by: the lowest, and the axis that bounds them.
    lowest: int = 0
    below: str | None = None


class Names(NamedTuple):
    """A pandas index along an axis."""

    axis: str


# Otherwise a field is a class, None, the name of a record, [item], {key: value}, a tuple of
# alternatives, or `object` for a user's parameter, which is kept as text unless it is plain.
_TEXTS = [str]
_RESULT = {
    "rules": "Rules",
    "tables": {str: pd.DataFrame},
    "wording": "Wording",
    "origin": ("Origin", None),
}
_RECORDS = {str: {str: np.ndarray}}
_BY_CANDIDATE = Array("f", ("candidates",))

SCHEMA: dict[str, Mapping[str, object]] = {
    "Stability": {
        "index": Names("rows"),
        "names": Names("clusters"),
        "codes": Array("i", ("rows",), -1, "clusters"),
        "sample": Array("i", ("sampled",), 0, "rows"),
        "unlabelled": Array("i", ("unlabelled",), 0, "rows"),
        "runs": {str: "Runs"},
        "splits": "Splits",
        "settings": "Settings",
        "model": "Model",
        "geometry": ("Geometry", None),
        "truth": ("Truth", None),
        "group_support": (Array("i", ("clusters", 2)), None),
        "downstream": ("Downstream", None),
        "joining": ("JoinHistory", None),
        "records": _RECORDS,
        "run_notes": _TEXTS,
        "prediction_strength": Real,
        "index_values": {str: Real},
        **dict.fromkeys(["further_finding", "further_methods"], _TEXTS),
        **_RESULT,
    },
    "Comparison": {
        "candidates": [Hashable],
        "results": {Hashable: "Stability"},
        "failures": {Hashable: str},
        "grid": ({str: [Hashable]}, None),
        "parameters": {Hashable: {str: object}},
        "ranking": "Ranking",
        "algorithms": {Hashable: Hashable},
        **_RESULT,
    },
    "Branches": {
        "index": Names("rows"),
        "linkage": Array("f", ("branches", 4)),
        "resample": str,
        "n_resamples": Integral,
        "settings": "Settings",
        "model": "Model",
        "truth": ("Truth", None),
        **_RESULT,
    },
    "Replication": {"settings": "Settings", "model": "Model", "cohort_names": _TEXTS, **_RESULT},
    "Ranking": {
        "order": Array("i", ("candidates",), 0, "candidates"),
        "best": (Integral, None),
        "tied": Array("b", ("candidates",)),
        "n_passing": Array("i", ("candidates",)),
        **dict.fromkeys(["wins", "share", "score", "jaccard"], _BY_CANDIDATE),
    },
    "Runs": {
        "labels": Array("i", ("runs", "rows"), -2, "rows"),
        "numbers": Array("i", ("runs",)),
        "n_failed": Integral,
        "records": _RECORDS,
    },
    "Splits": {"records": _RECORDS, "n_splits": Integral, "n_failed": Integral},
    "Settings": {
        "n_rows": Integral,
        "columns": (_TEXTS, None),
        "holds": str,
        "perturbations": {str: str},
        "deciding": (str, None),
        "versions": {str: str},
        "splits_given": bool,
        "automatic": {str: Integral},
        "n_null": Integral,
        "strengths": {str: Real},
        **dict.fromkeys(["n_columns", "random_state", "n_groups", "n_strata"], (Integral, None)),
    },
    "Model": {
        **dict.fromkeys(["estimator", "metric", "assignment", "reference", "imitates"], str),
        **dict.fromkeys(["preprocessing", "scaled_counts", "steps"], _TEXTS),
        "method": str,
        "phrases": {str: str},
        **dict.fromkeys(["fast_path", "no_separation", "citation", "better_fit"], (str, None)),
        "divided_by": {Hashable: str},
        "copied_clusters": [Integral],
    },
    "Geometry": {
        "map": (Array("f", ("sampled", 2)), None),
        "map_name": str,
        "silhouettes": Array("f", ("sampled",)),
        **dict.fromkeys(["calinski_harabasz", "davies_bouldin"], Real),
    },
    "JoinHistory": {
        "names": Names("pieces"),
        "codes": Array("i", ("rows",), -1, "pieces"),
        "pairs": Array("i", ("joins", 2), 0, "pieces"),
        "separation": Array("f", ("joins",)),
        "p": (Array("f", ("joins",)), None),
    },
    "Truth": {"names": Names("classes"), "codes": Array("i", ("rows",), -2, "classes")},
    "Downstream": {"folds": Array("f", ("folds", 2)), "scoring": str, "model": str},
    "Origin": {"command": str, "file": str, "used": str, "left_out": _TEXTS, "notes": _TEXTS},
    "Rules": {
        **dict.fromkeys(["doubtful", "reproducible", "highly_stable", "dissolved"], Real),
        **dict.fromkeys(["recovered", "separated", "strength", "supported"], Real),
        **dict.fromkeys(["replicated", "depleted"], Real),
        **dict.fromkeys(["least_confirmed", "most_undivided", "decisive_p"], Real),
        "compares_by_share": bool,
        **dict.fromkeys(["fewest_rows", "fewest_groups"], Integral),
        **dict.fromkeys(["separation_test", "sweep_score", "version"], str),
    },
    "Wording": {
        **dict.fromkeys(["finding", "notes", "methods"], _TEXTS),
        "summary": [("Grid", _TEXTS)],
        "bibtex": str,
    },
    "Grid": {"columns": ["GridColumn"], "n_left_out": Integral, "marked_row": (Integral, None)},
    "GridColumn": {"header": str, "cells": _TEXTS, "is_words": bool},
}


def check(value: object, spec: object, where: str, lengths: dict[str, int]) -> None:
    """Raise a ValueError that names the field, unless `value` is what `spec` says.

    `lengths` has the axes that are known. A record sees those of the records around it.
    """
    if isinstance(spec, Array | Names):
        _check_axes(value, spec, where, lengths)
    elif isinstance(spec, tuple):
        fitting = next((choice for choice in spec if _is_kind(value, choice)), spec[0])
        check(value, fitting, where, lengths)
    elif not _is_kind(value, spec):
        raise ValueError(f"{where} cannot be a {type(value).__name__}")
    elif isinstance(spec, str):
        check_fields(value, SCHEMA[spec], where, dict(lengths))
    elif isinstance(spec, list) and isinstance(value, list):
        for item in value:
            check(item, spec[0], where, lengths)
    elif isinstance(spec, dict) and isinstance(value, dict):
        ((key_spec, item_spec),) = spec.items()
        for key, item in value.items():
            check(key, key_spec, where, lengths)
            check(item, item_spec, f"{where}[{key!r}]", lengths)


def check_fields(
    record: object, fields: Mapping[str, object], where: str, lengths: dict[str, int]
) -> None:
    """`check` for some of a record's fields."""
    for name, spec in fields.items():
        check(getattr(record, name), spec, f"{where}.{name}", lengths)


def _is_kind(value: object, spec: object) -> bool:
    if isinstance(spec, str):
        return type(value).__name__ == spec
    if isinstance(spec, Array):
        return isinstance(value, np.ndarray)
    return isinstance(value, spec if isinstance(spec, type) else type(spec))


def _check_axes(value: object, spec: Array | Names, where: str, lengths: dict[str, int]) -> None:
    if isinstance(spec, Names) and isinstance(value, pd.Index):
        axes: tuple[str | int, ...] = (spec.axis,)
    elif (
        isinstance(spec, Array) and isinstance(value, np.ndarray) and value.dtype.kind in spec.kinds
    ):
        axes = spec.axes
    else:
        raise ValueError(f"{where} is not the kind of array that it should be")
    expected = tuple(
        lengths.setdefault(axis, length) if isinstance(axis, str) else axis
        for axis, length in zip(axes, value.shape, strict=False)
    )
    if value.ndim != len(axes) or value.shape != expected:
        raise ValueError(f"{where} has the shape {value.shape}, which does not fit the rest")
    if not (isinstance(spec, Array) and spec.below and value.size):
        return
    if not spec.lowest <= value.min() <= value.max() < lengths[spec.below]:
        raise ValueError(f"{where} has values that are out of range")
