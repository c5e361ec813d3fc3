"""Saving a result as one versioned file, and opening it again. See docs/results.md."""

import json
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from stabilize.archive import DAMAGE, read_archive, write_archive
from stabilize.errors import InputError
from stabilize.results import context
from stabilize.results.comparison import Comparison
from stabilize.results.stability import Stability
from stabilize.runs import Runs, Splits

FORMAT = "stabilize result"
VERSION = 1

# The only classes that a file can name.
_RECORDS = {
    record.__name__: record
    for record in (
        Stability,
        Comparison,
        Runs,
        Splits,
        context.Settings,
        context.Model,
        context.Geometry,
        context.Truth,
        context.Origin,
        context.Downstream,
    )
}


def save(result: Stability | Comparison, path: str | Path) -> None:
    """Write atomically: a failure leaves any earlier file as it was."""
    content = {"format": FORMAT, "version": VERSION, "result": _encode(result, {})}
    write_archive(Path(path), content)


def load(path: str | Path) -> Stability | Comparison:
    """Open a result that `.save` or `--out` wrote. No code in the file is ever run.

    Parameters
    ----------
    path
        The file, or the folder that holds `result.stabilize`.
    """
    path = Path(path)
    path = path / "result.stabilize" if path.is_dir() else path
    if not path.exists():
        raise InputError(f"There is no file {path}.")
    try:
        content = read_archive(path)
        if content["format"] != FORMAT:
            raise ValueError("another format")
        if content["version"] > VERSION:
            raise InputError(
                f"{path} was saved by a newer stabilize (format version {content['version']}; "
                f"this one reads up to {VERSION}). Upgrade stabilize to open it."
            )
        result = _decode(content["result"])
        if not isinstance(result, Stability | Comparison):
            raise ValueError("no result inside")
    except InputError:
        raise
    except (*DAMAGE, TypeError, OSError) as error:
        raise InputError(
            f"{path} is not a stabilize result, or it is damaged or cut short ({error})."
        ) from error
    return result


def _encode(value: Any, indexes: dict[int, Any]) -> Any:
    """`indexes` lets the candidates of a comparison share one copy of the rows' names."""
    if isinstance(value, str | int | float | np.number | np.bool_ | None):
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return value
    if isinstance(value, pd.Index):
        if id(value) not in indexes:
            indexes[id(value)] = value, _encode_index(value)
        return indexes[id(value)][1]
    if isinstance(value, list):
        return [_encode(item, indexes) for item in value]
    if isinstance(value, tuple):
        return {"tuple": _encode(list(value), indexes)}
    if isinstance(value, dict):
        return {"dict": [_encode(list(item), indexes) for item in value.items()]}
    if _RECORDS.get(type(value).__name__) is type(value):
        parts = {part.name: _encode(getattr(value, part.name), indexes) for part in fields(value)}
        return {"record": type(value).__name__, "fields": parts}
    return None if value is pd.NA else str(value)  # such as an estimator among a grid's values


def _encode_index(index: pd.Index) -> dict[str, Any]:
    parts: Any
    if isinstance(index, pd.RangeIndex):
        kind, parts = "range", [index.start, index.stop, index.step]
    elif isinstance(index, pd.MultiIndex):
        kind, parts = (
            "levels",
            [_encode_index(index.get_level_values(i)) for i in range(index.nlevels)],
        )
    elif isinstance(index, pd.CategoricalIndex):
        kind, parts = "categories", [index.codes, _encode_index(index.categories), index.ordered]
    elif isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex):
        kind, parts = (
            "times",
            [index.asi8, f"{index.dtype.kind}8[{index.unit}]", str(getattr(index, "tz", None))],
        )
    elif isinstance(index.dtype, np.dtype) and index.dtype.kind in "biuf":
        kind, parts = "numbers", index.to_numpy()
    else:
        text = json.dumps(_encode(index.tolist(), {}), default=np.generic.item)
        kind, parts = "values", [np.frombuffer(text.encode(), np.uint8), str(index.dtype)]
    return {"index": kind, "parts": parts, "names": _encode(list(index.names), {})}


def _decode(value: Any) -> Any:
    if isinstance(value, list):
        return [_decode(item) for item in value]
    if not isinstance(value, dict):
        return value
    if "tuple" in value:
        return tuple(_decode(value["tuple"]))
    if "dict" in value:
        return dict(_decode(value["dict"]))
    if "index" in value:
        return _decode_index(value["index"], _decode(value["parts"])).set_names(
            _decode(value["names"])
        )
    return _RECORDS[value["record"]](
        **{name: _decode(part) for name, part in value["fields"].items()}
    )


def _decode_index(kind: str, parts: Any) -> pd.Index:
    if kind == "range":
        return pd.RangeIndex(*parts)
    if kind == "levels":
        return pd.MultiIndex.from_arrays(parts)
    if kind == "categories":
        return pd.CategoricalIndex(pd.Categorical.from_codes(*parts))
    if kind == "times":
        times = pd.Index(parts[0].view(parts[1]))
        return times if parts[2] == "None" else times.tz_localize("UTC").tz_convert(parts[2])
    if kind == "numbers":
        return pd.Index(parts)
    # pandas 2 and 3 keep text differently, and intervals were saved as their text.
    dtype = None if parts[1] == "str" or parts[1].startswith("interval") else parts[1]
    return pd.Index(_decode(json.loads(parts[0].tobytes())), dtype=dtype, tupleize_cols=False)
