"""The statistics of stabilize on plain label arrays.

Labels may be numbers or text. -1 is noise, and a missing value means that the row was not drawn.
"""

from stabilize.metrics.public import (
    ami,
    ari,
    cluster_jaccard,
    compare_labels,
    consensus_matrix,
    pac,
    pairwise,
    pairwise_ari_ami,
    prediction_strength,
    row_stability,
)

__all__ = [
    "ami",
    "ari",
    "cluster_jaccard",
    "compare_labels",
    "consensus_matrix",
    "pac",
    "pairwise",
    "pairwise_ari_ami",
    "prediction_strength",
    "row_stability",
]
