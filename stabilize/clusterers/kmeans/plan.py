"""The specs as arrays, which is how the kernels take them, and the room that they need."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from stabilize.clusterers.kmeans.spec import KMeansSpec


class Plan(NamedTuple):
    """Each array has a value for each spec."""

    n_clusters: np.ndarray
    n_init: np.ndarray
    max_iter: np.ndarray
    n_trials: np.ndarray  # at each step of k-means++; 0 where the seeds are drawn at random
    n_skipped: np.ndarray
    tol: np.ndarray


class Needs(NamedTuple):
    """The most of each that any spec has, and the trials of all together."""

    n_clusters: int
    n_init: int
    n_trials: int
    n_uniforms: int
    all_trials: int


@lru_cache(maxsize=8)
def make_plan(specs: tuple[KMeansSpec, ...]) -> tuple[Plan, Needs]:
    k, init, n_init, max_iter, tol, n_skipped = map(np.array, zip(*specs, strict=True))
    n_trials = np.array([2 + int(math.log(own)) for own in k]) * (init != "random")
    most = k, n_init, n_trials, (n_skipped + n_init) * k * n_trials
    clusters, starts, trials, uniforms = (int(each.max()) for each in most)
    return (
        Plan(k, n_init, max_iter, n_trials, n_skipped, tol.astype(float)),
        Needs(clusters, starts, max(trials, 1), uniforms, int(n_init @ ((k - 1) * n_trials))),
    )
