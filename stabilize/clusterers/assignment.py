"""How rows that a clusterer has not seen join its clusters."""

import numpy as np
import pandas as pd

from stabilize.clusterers.families.base import Fit
from stabilize.clusterers.parameters import Estimator, distance_of, for_reference
from stabilize.clusterers.preparation import call_on_copy, own_copy
from stabilize.clusterers.space import Space
from stabilize.metrics.indices import centroids, cluster_sizes, sum_by_cluster
from stabilize.runs import NOISE, encode

# The names that `assign=` takes, and the words for the methods paragraph.
RULES = {
    "predict": "the fitted model's own prediction",
    "centroid": "the nearest centroid",
    "medoid": "the nearest medoid",
    "average": "the smallest mean distance",
    "farthest": "the smallest farthest distance",
    "nearest": "the nearest row",
    "neighbours": "a vote of the five nearest rows",
}


def assign_rows(rule: str | Estimator, fit: Fit, space: Space) -> tuple[np.ndarray, float]:
    """Code the new rows of `space` by the fit's clusters, by a rule's name or a classifier.

    Also returns their mean squared distance to the nearest centre; NaN if the model has none.
    """
    labels, n_new = fit.labels, len(space.test_rows)
    if labels.max() < 0:
        return np.full(n_new, NOISE), np.nan
    if fit.pieces is not None and fit.cluster_of is not None:
        pieces = assign_rows(rule, fit.pieces, space)[0]
        is_known = (pieces >= 0) & (pieces < len(fit.cluster_of))
        return np.where(is_known, fit.cluster_of[pieces * is_known], NOISE), np.nan
    centres = centres_of(rule, fit, space)
    nearest, error = (None, np.nan) if centres is None else space.nearest_centre(centres)
    if not isinstance(rule, str):
        if labels.min() == labels.max():  # classifiers refuse a single class
            return np.zeros(n_new, int), error
        classifier = for_reference(rule, 0).fit(own_copy(space.train), labels)
        return classifier.predict(own_copy(space.test)), error
    if rule == "predict" and fit.model is not None:
        predicted = call_on_copy(fit.model.predict, space.test_input)
        if fit.names is None and _are_codes(predicted, labels):  # spares pandas, which is slow
            return predicted, error
        codes, names = encode(predicted, from_estimator=True)
        known = pd.RangeIndex(labels.max() + 1) if fit.names is None else fit.names
        # A component without a fitted row may still attract new ones. It follows the others.
        return np.append(known.append(names).unique().get_indexer(names), NOISE)[codes], error
    if nearest is not None and rule in ("centroid", "predict"):
        return nearest, error
    return _BY_DISTANCE[rule](labels, space), error


def _are_codes(predicted: object, labels: np.ndarray) -> bool:
    """Whether all are among the clusters that `labels` numbers."""
    if not (isinstance(predicted, np.ndarray) and predicted.dtype.kind == "i"):
        return False
    lowest, highest = predicted.min(initial=0), predicted.max(initial=0)
    return bool(predicted.ndim == 1 and lowest >= 0 and highest <= labels.max())


def centres_of(rule: str | Estimator, fit: Fit, space: Space) -> np.ndarray | None:
    """The points that stand for the clusters in a centroid model."""
    if space.kind != "features" or space.test is None:
        return None
    if rule == "centroid":
        return centroids(space.train, fit.labels)
    centres = fit.centres
    is_usable = isinstance(centres, np.ndarray) and centres.shape[1:] == space.test.shape[1:]
    return centres if is_usable and distance_of(fit.model).metric == "euclidean" else None


def _closest(scores: list[np.ndarray]) -> np.ndarray:
    """The cluster with the lowest score, from blocks of clusters x rows."""
    stacked = np.hstack(scores)
    return np.where(np.isfinite(stacked).any(axis=0), stacked.argmin(axis=0), NOISE)


def _by_medoid(labels: np.ndarray, space: Space) -> np.ndarray:
    medoids = []
    for cluster in range(int(labels.max()) + 1):
        members = np.flatnonzero(labels == cluster)
        totals = [block.sum(axis=0) for block in space.between(members, space.train[members])]
        medoids.append(members[np.concatenate(totals).argmin()])
    return _closest(list(space.between(np.array(medoids), space.test)))


def _by_average(labels: np.ndarray, space: Space) -> np.ndarray:
    sizes = cluster_sizes(labels)[:, None]
    return _closest([sum_by_cluster(block, labels) / sizes for block in space.to_new_rows()])


def _by_farthest(labels: np.ndarray, space: Space) -> np.ndarray:
    return _closest([sum_by_cluster(block, labels, largest=True) for block in space.to_new_rows()])


def _by_nearest(labels: np.ndarray, space: Space) -> np.ndarray:
    nearest, counts = space.neighbours
    return np.where(counts[:, 0], labels[nearest[:, 0]], NOISE)


def _by_vote(labels: np.ndarray, space: Space) -> np.ndarray:
    """Noise votes too. Of equal tallies, the one with the nearest voter wins."""
    nearest, counts = space.neighbours
    votes = np.where(counts, labels[nearest], NOISE)
    tallies = ((votes[:, :, None] == votes[:, None, :]) & counts[:, None, :]).sum(axis=2)
    return votes[np.arange(len(votes)), tallies.argmax(axis=1)]


_BY_DISTANCE = {
    "medoid": _by_medoid,
    "average": _by_average,
    "farthest": _by_farthest,
    "nearest": _by_nearest,
    "neighbours": _by_vote,
}
