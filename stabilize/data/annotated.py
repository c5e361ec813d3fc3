"""Single-cell data: AnnData objects and .h5ad files."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from stabilize.errors import InputError, import_extra
from stabilize.text import listing

DEFAULT_EMBEDDING = "X_pca"
MAPS = {"X_umap": "UMAP", "X_tsne": "t-SNE"}


@dataclass(frozen=True)
class Cells:
    """The parts of an .h5ad file that an analysis needs, in the shape of an AnnData."""

    obs: pd.DataFrame
    obsm: dict[str, Any]  # the main matrix too, under "X", if it was asked for
    uns: dict[str, dict[str, Any]]  # each tool's stored parameters
    genes: list[str]

    @property
    def obs_names(self) -> pd.Index:
        return self.obs.index

    def column_names(self, key: str) -> list[str]:
        """Genes for the main matrix; pca_1, pca_2, ... for X_pca."""
        numbered = [f"{key.removeprefix('X_')}_{i + 1}" for i in range(self.obsm[key].shape[1])]
        return self.genes if key == "X" else numbered


def is_anndata(X: Any) -> bool:
    """Recognise one without importing the optional package."""
    return hasattr(X, "obsm") and hasattr(X, "obs_names")


def embedding_of(adata: Any, key: str) -> Any:
    """The matrix to cluster. A backed file's counts are read only if `key` is "X"."""
    if key == "X" and getattr(adata, "X", None) is not None:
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
    """Read one embedding, the maps, `obs` and the stored settings. The counts stay on disk.

    Without a `key`, the embedding is the principal components, or else the main matrix.
    """
    read = import_extra("anndata.io", "singlecell").read_elem
    if not path.is_file():
        raise InputError(f"'{path}' does not exist. Give the path of a file.")
    try:
        with import_extra("h5py", "singlecell").File(path, "r") as file, warnings.catch_warnings():
            warnings.simplefilter(
                "ignore"
            )  # about the age of the format, which is read all the same
            present = list(file.get("obsm", {}))
            key = key or (DEFAULT_EMBEDDING if DEFAULT_EMBEDDING in present else "X")
            _require_embedding(key, present + ["X"] * ("X" in file))
            obsm = {key: read(file["X"] if key == "X" else file["obsm"][key])}
            obsm |= {name: read(file["obsm"][name]) for name in MAPS if name in present}
            uns = {
                name: read(item["params"])
                for name, item in file.get("uns", {}).items()
                if hasattr(item, "keys") and "params" in item
            }
            genes = list(read(file["var"]).index) if key == "X" else []
            obsm = {name: X if sparse.issparse(X) else np.asarray(X) for name, X in obsm.items()}
            return Cells(read(file["obs"]), obsm, uns, genes)
    except InputError:
        raise
    except (OSError, KeyError, ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{path.name} cannot be read as an .h5ad file: {error}") from error


def read_h5ad_table(path: Path) -> pd.DataFrame:
    """The columns of `obs`, beside the principal components or else the main matrix."""
    cells = read_cells(path)
    key, X = next(iter(cells.obsm.items()))
    values = pd.DataFrame(
        X.toarray() if sparse.issparse(X) else X, cells.obs_names, cells.column_names(key)
    )
    return pd.concat([cells.obs, values], axis=1)
