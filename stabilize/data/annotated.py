"""Single-cell data: AnnData objects and .h5ad files."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from stabilize.errors import InputError, import_extra
from stabilize.text import listing

DEFAULT_EMBEDDING = "X_pca"
MAPS = {"X_umap": "UMAP", "X_tsne": "t-SNE"}


class Cells(NamedTuple):
    """The parts of an .h5ad file that an analysis needs."""

    embedding: pd.DataFrame
    obs: pd.DataFrame
    uns: dict[str, Any]
    map: np.ndarray | None


def is_anndata(X: Any) -> bool:
    """Recognise one without importing the optional package."""
    return hasattr(X, "obsm") and hasattr(X, "obs_names")


def embedding_of(adata: Any, key: str) -> Any:
    """The matrix to cluster. A backed file's counts are read only if `key` is "X"."""
    if key == "X" and adata.X is not None:
        return adata.X[:]
    _require_embedding(key, list(adata.obsm))
    return adata.obsm[key]


def obs_column(obs: pd.DataFrame, name: str, role: str) -> pd.Series:
    """The column that a user named for labels, groups or the like."""
    if name not in obs:
        raise InputError(
            f"{role}={name!r} is not a column of obs, which has {listing(map(repr, obs), 12)}."
        )
    return obs[name]


def _require_embedding(key: str, present: list[str]) -> None:
    if key not in present:
        raise InputError(
            f"There is no embedding {key!r} in obsm, which has "
            f"{listing(map(repr, present)) or 'none'}. Name another embedding, or 'X' for the "
            "main matrix."
        )


def read_cells(path: Path, key: str | None = None) -> Cells:
    """Read one embedding, `obs`, and the stored settings. The counts stay on disk."""
    read = import_extra("anndata.io", "singlecell").read_elem
    try:
        with import_extra("h5py", "singlecell").File(path, "r") as file:
            obs, present = read(file["obs"]), list(file.get("obsm", {}))
            key = key or DEFAULT_EMBEDDING
            _require_embedding(key, present + ["X"] * ("X" in file))
            matrix = read(file["X"] if key == "X" else file["obsm"][key])
            names = read(file["var"]).index if key == "X" else None
            maps = [read(file["obsm"][name]) for name in MAPS if name in present][:1]
            uns = {
                name: read(item["params"])
                for name, item in file.get("uns", {}).items()
                if hasattr(item, "keys") and "params" in item
            }
    except InputError:
        raise
    except (OSError, KeyError, ValueError, TypeError) as error:
        raise InputError(f"{path.name} cannot be read as an .h5ad file: {error}") from error
    values = matrix.toarray() if sparse.issparse(matrix) else np.asarray(matrix)
    if names is None:
        names = [f"{key.removeprefix('X_')}_{i + 1}" for i in range(values.shape[1])]
    return Cells(
        pd.DataFrame(values, obs.index, names),
        obs,
        uns,
        np.asarray(maps[0])[:, :2] if maps else None,
    )


def read_h5ad_table(path: Path) -> pd.DataFrame:
    """The principal components, or else the main matrix, beside the columns of `obs`."""
    with import_extra("h5py", "singlecell").File(path, "r") as file:
        key = DEFAULT_EMBEDDING if DEFAULT_EMBEDDING in file.get("obsm", {}) else "X"
    cells = read_cells(Path(path), key)
    return pd.concat([cells.obs, cells.embedding], axis=1)
