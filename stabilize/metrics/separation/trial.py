"""One trial of the test: from a training half's clusters to a z-score for each pair."""

import numpy as np

from stabilize.metrics.separation.curved import curved_gaps
from stabilize.metrics.separation.neighbours import Layout
from stabilize.metrics.separation.pieces import find_stand_ins, name_pieces
from stabilize.metrics.separation.profile import Half
from stabilize.metrics.separation.straight import straight_gaps
from stabilize.metrics.separation.valley import Tally, empty_tally


def try_gaps(
    train: Half, test: Half, pieces: np.ndarray, layout: Layout, with_counts: bool = False
) -> Tally:
    """Test the gaps between the halves' labels, as far as `pieces` finds those clusters again.

    `pieces` is a clustering of the training rows alone. Each array of the answer has a first
    axis for the straight view and, if the layout is curved, the curved one.
    """
    labels = name_pieces(train.points, pieces.astype(np.int64), train.labels, layout.n_clusters)
    tried = np.zeros(layout.pairs.shape, np.int64)
    find_stand_ins(labels, train.labels, layout.n_clusters, layout.pairs, tried)
    train = Half(train.points, labels, train.groups, train.within_groups)
    views = (straight_gaps, curved_gaps) if layout.is_curved else (straight_gaps,)
    tally = empty_tally(len(views), len(tried), with_counts=with_counts)
    for i, view in enumerate(views):
        own = Tally(tally.z[i], tally.gap[i], tally.beyond[i], tally.counts[i])
        view(train, test, tried, layout.n_clusters, own)
    return tally
