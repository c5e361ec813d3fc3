"""One trial of the test: from a training half's clusters to a z-score for each pair."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from stabilize.metrics.separation.curved import curved_gaps
from stabilize.metrics.separation.neighbours import Layout
from stabilize.metrics.separation.pieces import find_stand_ins, name_pieces
from stabilize.metrics.separation.profile import Half
from stabilize.metrics.separation.straight import straight_gaps_of_each
from stabilize.metrics.separation.valley import Tally, empty_tally


def try_gaps(
    train: Half, test: Half, pieces: np.ndarray, layouts: Sequence[Layout], with_counts: bool
) -> list[Tally]:
    """Test the gaps between the halves' labels, as far as `pieces` finds those clusters again.

    The labels and `pieces` have a row for each layout. `pieces` clusters the training rows alone.
    Each array of an answer has a first axis for the straight view and any curved one.
    """
    spans = list(pairwise(accumulate((len(layout.pairs) for layout in layouts), initial=0)))
    labels, tried = np.empty_like(train.labels), np.zeros((spans[-1][1], 2), np.int64)
    for i, ((n_clusters, pairs, _), (start, stop)) in enumerate(zip(layouts, spans, strict=True)):
        labels[i] = found = name_pieces(train.points, pieces[i], train.labels[i], n_clusters)
        find_stand_ins(found, train.labels[i], n_clusters, pairs, tried[start:stop])
    train = train._replace(labels=labels)
    tally = empty_tally(2, len(tried), with_counts=with_counts)
    shares = np.column_stack([[layout.n_clusters for layout in layouts], spans])
    straight_gaps_of_each(train, test, tried, shares, _part(tally, 0, slice(None)))
    tallies = []
    for i, (layout, span) in enumerate(zip(layouts, spans, strict=True)):
        own = slice(*span)
        if layout.is_curved:
            first, second = (half._replace(labels=half.labels[i]) for half in (train, test))
            curved_gaps(first, second, tried[own], layout.n_clusters, _part(tally, 1, own))
        tallies.append(_part(tally, slice(1 + layout.is_curved), own))
    return tallies


def _part(tally: Tally, views: int | slice, pairs: slice) -> Tally:
    z, gap, beyond, counts = tally
    return Tally(z[views, pairs], gap[views, pairs], beyond[views, pairs], counts[views, pairs])
