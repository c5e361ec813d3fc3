"""Calls on a few rows, with the types that an analysis passes, to have the kernels compiled."""

from collections.abc import Callable
from functools import partial

import numpy as np

from stabilize.metrics.consensus import consensus_distribution
from stabilize.metrics.indices import sum_by_cluster
from stabilize.metrics.jaccard import match_clusters
from stabilize.metrics.prediction import strength_record
from stabilize.metrics.separation.pieces import find_stand_ins, name_pieces
from stabilize.metrics.separation.profile import Half
from stabilize.metrics.separation.straight import straight_gaps, straight_gaps_of_each
from stabilize.metrics.separation.valley import empty_tally
from stabilize.metrics.table_sums import table_sums

Rehearsals = tuple[Callable[[], object], ...]
_POINTS, _LABELS = np.zeros((4, 2)), np.array([0, 0, 1, 1], np.int64)
_PAIRS = np.array([[0, 1]], np.int64)


def has_cache() -> bool:
    """Whether one process can leave its compiled kernels to another."""
    return bool(getattr(getattr(straight_gaps_of_each, "stats", None), "cache_path", None))


def rehearse_gaps() -> None:
    """Over a third of what a first analysis compiles, in one piece."""
    half = Half(_POINTS, _LABELS, _LABELS[:0], False)
    straight_gaps(half, half, _PAIRS, 2, empty_tally(1))


def _rehearse_pieces() -> None:
    labels = name_pieces(_POINTS, _LABELS, _LABELS, 2)
    find_stand_ins(labels, _LABELS, 2, _PAIRS, _PAIRS.copy())


# Nearly all but the fast paths. In each, what takes longest to compile comes first.
FOR_RERUNS: Rehearsals = (
    rehearse_gaps,
    _rehearse_pieces,
    partial(strength_record, _LABELS, _LABELS, _LABELS, 2),
)
FOR_JUDGING: Rehearsals = (
    partial(table_sums, _LABELS[None], _LABELS[:1], _LABELS[:1]),
    partial(match_clusters, _LABELS, _LABELS[None]),
    partial(consensus_distribution, _LABELS[None]),
    partial(sum_by_cluster, _POINTS, _LABELS),
)
IN_ORDER = FOR_RERUNS + FOR_JUDGING


def rehearse_all() -> None:
    for rehearse in IN_ORDER:
        rehearse()
