"""From the z-scores of all trials to a separation and a p-value, which are one figure twice."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from stabilize.metrics.separation.neighbours import SATELLITE
from stabilize.metrics.summary import mean_of_known

ALPHA = 0.05
# With fewer, too few are held out to say how groups vary, so each must show the gap by itself.
FEWEST_GROUPS = 6
# No single trial counts for more, so that a few cannot carry the rest.
_MOST_Z = 6.0
# Nor may one peak count for so much more than the other, or trials that each find only one of
# them would add up to a gap.
_MOST_LEAD = 1.0
# A gap is not between two clusters if it leaves a larger share of either on the wrong side.
_MOST_BEYOND = 0.25
# Of all densities without a valley, a flat stretch beside a peak is the likeliest to show one: it
# needs a chance hump on one side only. There, a pair's mean z-score has about the upper tail
# of this normal distribution: `python benchmarks/accuracy.py calibration`.
_NULL_MEAN, _NULL_SD = -0.05, 0.69
CRITICAL_Z = _NULL_MEAN - _NULL_SD * float(ndtri(ALPHA))
# The variance of a mean over few trials is larger by this share, divided by their number.
_FROM_SPLITTING = 1.0
# Pieces of one population seldom reach this separation, least of all the unstable ones.
_LEANING = 0.5


class Pooled(NamedTuple):
    """Each pair in the view that shows its gap better."""

    view: np.ndarray
    z: np.ndarray  # trials x pairs
    beyond: np.ndarray  # pairs x 2


def weaker_peak(z: np.ndarray) -> np.ndarray:
    """From trials x ... x 2, each trial's z-score of the peak that is lower over all trials."""
    z = np.minimum(z, z[..., ::-1] + _MOST_LEAD).clip(-_MOST_Z, _MOST_Z)
    means = z.mean(axis=0)
    return np.where(means[..., 0] <= means[..., 1], z[..., 0], z[..., 1])


def pool_trials(z: np.ndarray, beyond: np.ndarray) -> Pooled:
    """From the fields of the trials' tallies, stacked along a first axis."""
    z = weaker_peak(z) / np.sqrt(1 + _FROM_SPLITTING / len(z))
    view, pair = z.mean(axis=0).argmax(axis=0), np.arange(z.shape[2])
    return Pooled(view, z[:, view, pair], np.nan_to_num(mean_of_known(beyond))[view, pair])


def p_value(separation: np.ndarray) -> np.ndarray:
    """At most `ALPHA` exactly where the separation is at least 1."""
    p = ndtr((_NULL_MEAN - CRITICAL_Z * separation) / _NULL_SD)
    return np.where(separation >= 1, np.minimum(p, ALPHA), np.maximum(p, ALPHA * (1 + 1e-9)))


def separations(mean_z: np.ndarray, beyond: np.ndarray) -> np.ndarray:
    """Of the pairs of one clustering, along the last axis, adjusted by Benjamini and Hochberg.

    So a lone gap among many slices needs more evidence than one among other gaps.
    """
    mean_z = np.where(beyond.max(axis=1) > _MOST_BEYOND, np.minimum(mean_z, 0), mean_z)
    order = np.argsort(mean_z, axis=-1)
    p = ndtr((_NULL_MEAN - np.take_along_axis(mean_z, order, -1)) / _NULL_SD)
    n_pairs = p.shape[-1]
    adjusted = np.minimum.accumulate(p * n_pairs / np.arange(n_pairs, 0, -1), axis=-1)
    separation = np.empty_like(p)
    z = _NULL_MEAN - _NULL_SD * ndtri(np.minimum(adjusted, 1 - 1e-12))
    np.put_along_axis(separation, order, (z / CRITICAL_Z).round(9), -1)
    return separation + 1e-12 * mean_z  # the adjustment makes ties: keep the pairs in order


class Weakest(NamedTuple):
    """Replicates x clusters."""

    separation: np.ndarray
    pair: np.ndarray  # -1 for a cluster that is in no pair
    passed_over: np.ndarray  # the rows of satellites with a weaker gap


def weakest_gaps(
    pairs: np.ndarray,
    separation: np.ndarray,
    sizes: np.ndarray,
    reproducible: np.ndarray,
    unstable: np.ndarray,
) -> Weakest:
    """Each cluster's weakest gap, for replicates of the pairs' `separation` and the verdicts.

    Neighbours that are not reproducible are passed over, weakest first, if another remains. They
    may be the rest of the cluster's own population, so together they must be no more than a
    satellite, unless they are `unstable` and lean towards a gap.
    """
    weakest = Weakest(
        np.full(reproducible.shape, np.nan),
        np.full(reproducible.shape, -1),
        np.zeros(reproducible.shape, int),
    )
    replicates = np.arange(len(separation))
    for cluster in np.unique(pairs):
        own = np.flatnonzero((pairs == cluster).any(axis=1))
        ranked = own[np.argsort(separation[:, own], axis=1, kind="stable")]
        others = pairs.sum(axis=1)[ranked] - cluster
        counts = reproducible[replicates[:, None], others]
        rows_so_far = sizes[others].cumsum(axis=1)
        figures = np.take_along_axis(separation, ranked, axis=1)
        is_leaning = unstable[others] & (figures >= _LEANING) & (figures < 1)
        counts |= (rows_so_far > SATELLITE * sizes[cluster]) & ~is_leaning
        first = counts.argmax(axis=1)
        weakest.pair[:, cluster] = pair = ranked[replicates, first]
        weakest.passed_over[:, cluster] = (rows_so_far - sizes[others])[replicates, first]
        weakest.separation[:, cluster] = separation[replicates, pair]
    return weakest
