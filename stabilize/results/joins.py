"""The record of how clusters were joined."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from stabilize.runs import NOISE, named


@dataclass(frozen=True, eq=False)
class JoinHistory:
    """The clusters before joining, which are called pieces, and each step from there."""

    codes: np.ndarray  # each row's piece, or -1
    names: pd.Index  # of the pieces
    pairs: np.ndarray  # steps x 2; a cluster goes by the lowest code of its pieces
    separation: np.ndarray  # at each step; NaN where a piece was too small to test
    p: np.ndarray | None = None  # the same, by the calibration of its day

    @property
    def labels(self) -> np.ndarray | pd.arrays.IntegerArray:
        return named(self.codes, self.names, NOISE)

    @property
    def table(self) -> pd.DataFrame:
        """One row for each step."""
        members = [[piece] for piece in range(len(self.names))]
        sizes = np.bincount(self.codes[self.codes >= 0], minlength=len(members))
        lines = []
        for a, b in self.pairs:
            lines.append((self.name_of(members[a]), self.name_of(members[b]), sizes[a], sizes[b]))
            members[a], sizes[a] = sorted(members[a] + members[b]), sizes[a] + sizes[b]
        steps = pd.RangeIndex(1, len(lines) + 1, name="step")
        table = pd.DataFrame(lines, steps, ["first", "second", "size_first", "size_second"])
        return table.assign(
            separation=self.separation,
            p=np.nan if self.p is None else self.p,
            reason=np.where(np.isnan(self.separation), "too small to test", "no gap"),
        )

    @property
    def members(self) -> list[list[int]]:
        """The pieces of each final cluster, in the order of the clusters' codes."""
        found = {piece: [piece] for piece in range(len(self.names))}
        for a, b in self.pairs.tolist():
            found[a] += found.pop(b)
        return [sorted(pieces) for pieces in found.values()]

    @property
    def joined_names(self) -> pd.Index:
        """For the final clusters: "T1+T2". If nothing was joined, the names keep their type."""
        return pd.Index(map(self.name_of, self.members)) if len(self.pairs) else self.names

    def name_of(self, pieces: list[int]) -> str:
        return "+".join(map(str, self.names[pieces]))
