"""What the reruns leave behind, as plain data."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from stabilize.errors import InputError

NOISE = -1
NOT_DRAWN = -2


@dataclass(frozen=True, eq=False)
class Runs:
    """The labels that one candidate gave under one perturbation.

    Attributes
    ----------
    labels
        Runs x rows. Each run numbers its clusters from 0; -1 is noise and -2 is "not drawn".
    numbers
        The number of each run. Failed runs are left out, so this is what pairs two candidates.
    n_failed
        How many runs raised an error.
    """

    labels: np.ndarray
    numbers: np.ndarray
    n_failed: int = 0

    @property
    def drawn(self) -> np.ndarray:
        """Runs x rows: whether the run saw the row."""
        return self.labels != NOT_DRAWN

    @property
    def n_planned(self) -> int:
        """The runs that finished and those that failed."""
        return len(self) + self.n_failed

    def __len__(self) -> int:
        return len(self.labels)


@dataclass(frozen=True, eq=False)
class Splits:
    """What was measured on held-out halves.

    Attributes
    ----------
    records
        For each measurement, the rows that all splits returned. The first column says which
        trial a row is from: split `s` makes trials `2s` and `2s + 1`, one for each direction.
    n_splits, n_failed
        How many splits finished, and how many raised an error.
    """

    records: dict[str, np.ndarray]
    n_splits: int = 0
    n_failed: int = 0

    @property
    def n_planned(self) -> int:
        """The splits that finished and those that failed."""
        return self.n_splits + self.n_failed

    def values(self, name: str, column: int = 0) -> np.ndarray:
        """One column of a measurement; empty if it was not taken."""
        return self.records[name][:, column + 1] if name in self.records else np.empty(0)


def label_type(n_clusters: int) -> np.dtype:
    """The narrowest integer type for the codes of this many clusters."""
    return np.min_scalar_type(-max(int(n_clusters), 2))


def encode(labels: Any, *, from_estimator: bool = False) -> tuple[np.ndarray, pd.Index]:
    """Number the clusters from 0, and return these codes with the clusters' own names.

    Missing values and -1 are noise. So is any negative number from an estimator: HDBSCAN
    marks rows that it could not use with -2 and -3.
    """
    values = labels if isinstance(labels, pd.Series | pd.Categorical) else as_vector(labels)
    if values.dtype.kind in "iu" and isinstance(values, np.ndarray) and len(values):
        highest = int(values.max())  # the usual case, 0 to k - 1, is its own code
        if (
            values.min() >= 0
            and highest < len(values)
            and np.bincount(values.astype(np.intp)).all()
        ):
            return values.astype(label_type(highest + 1)), pd.Index(np.arange(highest + 1))
    codes, found = pd.factorize(values, sort=True)
    names = plain_names(found)
    if names.dtype.kind in "if":
        is_noise = np.asarray(names < 0 if from_estimator else names == NOISE)
    else:
        is_noise = np.asarray(names.isin([NOISE, str(NOISE)])) & (names.dtype.kind == "O")
    recode = np.append(np.where(is_noise, NOISE, np.cumsum(~is_noise) - 1), NOISE)
    return recode.astype(label_type(len(names)))[codes], names[~is_noise]


def plain_names(found: Any) -> pd.Index:
    """Distinct labels as an ordinary index, in which whole numbers are integers."""
    names = pd.Index(np.asarray(found)).infer_objects()
    is_whole = names.dtype.kind == "f" and (np.abs(names) < 2**53).all() and (names % 1 == 0).all()
    return names.astype(np.int64) if is_whole or names.dtype.kind in "iu" else names


def encode_runs(matrix: Any) -> np.ndarray:
    """Turn runs x rows of any labels into codes. A missing value means "not drawn"."""
    rows = matrix.to_numpy() if hasattr(matrix, "to_numpy") else matrix
    if any(np.ndim(run) != 1 for run in rows) or not len(rows):
        raise InputError("The labels must be a matrix with one row for each run.")
    if len(lengths := {len(run) for run in rows}) > 1:
        raise InputError(
            f"Every run needs a label for every row, but their lengths run from {min(lengths)} "
            f"to {max(lengths)}. Use NaN where a row was not drawn."
        )
    return np.stack([_encode_run(as_vector(run)) for run in rows])


def _encode_run(labels: np.ndarray) -> np.ndarray:
    codes = _encode_small_integers(labels)
    if codes is None:
        codes = encode(labels)[0]
        codes[pd.isna(labels)] = NOT_DRAWN
    return codes


def _encode_small_integers(labels: np.ndarray) -> np.ndarray | None:
    """The usual case by a look-up table, which is many times faster than hashing."""
    if labels.dtype.kind not in "iuf" or not len(labels):
        return None
    if not (np.fmin.reduce(labels) >= NOISE and np.fmax.reduce(labels) < 2**14):
        return None
    filled = np.fmax(labels, NOT_DRAWN) if labels.dtype.kind == "f" else labels
    whole = filled.astype(np.intp)
    if labels.dtype.kind == "f" and not np.array_equal(whole, filled):
        return None
    whole -= NOT_DRAWN
    used = np.bincount(whole)[-NOT_DRAWN:] > 0
    recode = np.concatenate([[NOT_DRAWN, NOISE], np.cumsum(used) - 1])
    return recode.astype(label_type(used.sum()))[whole]


def as_vector(values: Any) -> np.ndarray:
    """One value for each row, as an array. A list that mixes text and NaN keeps its NaN."""
    vector = np.asarray(values)
    if vector.dtype.kind in "US" and not isinstance(values, np.ndarray):
        vector = np.asarray(values, dtype=object)
    if vector.ndim == 2 and vector.shape[1] == 1:
        vector = vector[:, 0]
    if vector.ndim != 1:
        raise InputError(f"Expected one label for each row, but got shape {vector.shape}.")
    return vector
