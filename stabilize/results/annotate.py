"""Write a result back into an AnnData."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from stabilize.errors import InputError

if TYPE_CHECKING:
    from stabilize.results.stability import Stability


def annotate(result: "Stability", adata: Any, key: str) -> None:
    """Everything is written in types that an .h5ad file can hold."""
    cells = result.samples[["cluster", "stability", "alternative"]].copy()
    for column in ("verdict", "reproducible", "confirmed"):
        cells[column] = result.clusters[column].array.take(result.codes, allow_fill=True)
    cells = _matched(cells, adata.obs_names)
    for name, values in _storable(cells).items():
        adata.obs[f"{key}_{name}"] = values.array
    clusters = _storable(result.clusters)
    clusters.index = pd.Index([str(name) for name in clusters.index], dtype=object, name="cluster")
    adata.uns[key] = {
        "clusters": clusters,
        "prediction_strength": result.prediction_strength,
        "methods": result.methods(),
    }


def _matched(cells: pd.DataFrame, names: pd.Index) -> pd.DataFrame:
    is_unnamed = cells.index.equals(pd.RangeIndex(len(names)))
    if is_unnamed or cells.index.equals(names):
        return cells
    if cells.index.is_unique and names.isin(cells.index).any():
        return cells.reindex(names)
    raise InputError("The cells of this AnnData are not those that were analysed: no name matches.")


def _storable(table: pd.DataFrame) -> pd.DataFrame:
    """Text and cluster names become categories, as scanpy keeps them."""
    table = table.copy()
    for name, values in table.items():
        if name == "cluster" or values.dtype.kind == "O" or values.dtype == "Int64":
            codes, found = pd.factorize(values, sort=values.dtype.kind != "O")
            table[name] = pd.Categorical.from_codes(codes, pd.Index(map(str, found), dtype=object))
    return table
