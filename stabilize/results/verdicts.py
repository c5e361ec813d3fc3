"""From figures to words: which clusters can be judged, and how each one fares."""

from typing import Any

import numpy as np
import pandas as pd

from stabilize.metrics.jaccard import RECOVERED, Fate, Matches
from stabilize.text import count, quoted

REPRODUCIBLE = 0.75
STRENGTH_THRESHOLD = 0.8
NOT_JUDGED = "not judged"
# Hennig's bands: each verdict, with the mean Jaccard at which it starts.
BANDS = {"unstable": 0.0, "doubtful": 0.6, "stable": REPRODUCIBLE, "highly stable": 0.85}
FEWEST_ROWS = 5
FEWEST_GROUPS = 3
_FATE_WORTH_NAMING = 0.1
_FATE_WORDS = {
    Fate.MERGES: "merges with cluster {}",
    Fate.SPLITS: "splits",
    Fate.SCATTERS: "scatters",
    Fate.BECOMES_NOISE: "turns into noise",
    Fate.ABSORBS_NOISE: "takes in noise",
}


def group_support(codes: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each cluster: how many groups it has rows in, and how many it takes to hold 95%."""
    counts = pd.DataFrame({"cluster": codes, "group": groups})[codes >= 0].value_counts()
    by_cluster = counts.groupby(level="cluster")
    is_needed = by_cluster.cumsum() - counts < 0.95 * by_cluster.transform("sum")
    return np.column_stack([by_cluster.size(), is_needed.groupby(level="cluster").sum()])


def reasons_not_to_judge(
    sizes: np.ndarray, support: np.ndarray | None, jaccard: np.ndarray, resampled: bool
) -> list[str | None]:
    """Why a cluster's Jaccard would mean nothing, or None where it can be judged."""
    reasons: list[str | None] = []
    for cluster, size in enumerate(sizes):
        if not resampled:
            reasons.append("no perturbation left rows out")
        elif len(sizes) == 1:
            reasons.append("it is the only cluster")
        elif size < FEWEST_ROWS:
            reasons.append(f"it has fewer than {FEWEST_ROWS} rows")
        elif support is not None and support[cluster, 1] < FEWEST_GROUPS:
            reasons.append(f"it rests on {count(int(support[cluster, 1]), 'group')}")
        else:
            reasons.append("no run drew any of its rows" if np.isnan(jaccard[cluster]) else None)
    return reasons


def verdict(jaccard: float) -> str:
    """Hennig's word for a mean Jaccard."""
    return [word for word, start in BANDS.items() if jaccard >= start][-1]


def fates(matches: Matches, names: pd.Index) -> tuple[list[str | None], np.ndarray]:
    """How each cluster fails, in words, and the code of the cluster that it merges with or -1."""
    words: list[str | None] = []
    partners = np.full(len(names), -1)
    for cluster, (jaccard, fate, partner) in enumerate(
        zip(matches.jaccard.T, matches.fate.T, matches.partner.T, strict=True)
    ):
        n_present, failed = np.count_nonzero(~np.isnan(jaccard)), jaccard <= RECOVERED
        holds = np.nansum(jaccard) >= REPRODUCIBLE * n_present
        if not n_present or (holds and np.count_nonzero(failed) < _FATE_WORTH_NAMING * n_present):
            words.append("holds together" if n_present else None)
            continue
        counts = np.bincount(fate[failed], minlength=len(Fate))
        merges = np.bincount(partner[failed & (fate == Fate.MERGES)], minlength=1)
        order = np.argsort(-counts, kind="stable")
        named = [
            way
            for way in order[:2]
            if way == order[0] or counts[way] >= _FATE_WORTH_NAMING * n_present
        ]
        if Fate.MERGES in named:
            partners[cluster], counts[Fate.MERGES] = merges.argmax(), merges.max()
        other = quoted(names[merges.argmax()])
        first, *second = (
            f"{_FATE_WORDS[way].format(other)} in {counts[way] / n_present:.0%}" for way in named
        )
        words.append(" and ".join([f"{first} of runs", *second]))
    return words, partners


def nullable(values: np.ndarray, known: np.ndarray) -> Any:
    """Booleans in which missing means "not judged"."""
    return pd.arrays.BooleanArray(values & known, ~known)


def named(codes: np.ndarray, names: pd.Index, otherwise: Any = None) -> Any:
    """The clusters' own names for their codes, and `otherwise` (or missing) for negative codes."""
    if names.dtype.kind != "i":
        lookup = np.append(names.to_numpy(object), [otherwise])
        return lookup[np.maximum(codes, -1)]
    values = np.append(names.to_numpy(np.int64), otherwise or 0)[np.maximum(codes, -1)]
    return pd.arrays.IntegerArray(values, codes < 0) if otherwise is None else values
