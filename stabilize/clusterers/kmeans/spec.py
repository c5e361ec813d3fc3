"""Which `KMeans` estimators the fast path can stand in for."""

import math
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np
from sklearn.cluster import KMeans

# Labels are held as int16 while the starts run.
MAX_CLUSTERS = np.iinfo(np.int16).max
_AUTOMATIC_STARTS = {"k-means++": 1, "random": 10}
_KNOWN_PARAMETERS = {
    *("n_clusters", "init", "n_init", "max_iter", "tol"),
    *("verbose", "random_state", "copy_x", "algorithm"),
}
# A parameter from a later scikit-learn could change the result in a way that is not reproduced.
_ALL_PARAMETERS_KNOWN = KMeans().get_params().keys() <= _KNOWN_PARAMETERS


class KMeansSpec(NamedTuple):
    """The parameters of `KMeans` that decide its result, apart from the seed."""

    n_clusters: int
    init: str
    n_init: int
    max_iter: int
    tol: float
    n_skipped: int = 0  # starts of k-means++ that have drawn from the random stream before


def kmeans_spec(estimator: KMeans) -> KMeansSpec | None:
    """Describe a plain `KMeans`; None for what scikit-learn must fit, or refuse, itself."""
    if type(estimator) is not KMeans or not _ALL_PARAMETERS_KNOWN:
        return None
    init, n_init, tol = estimator.init, estimator.n_init, estimator.tol
    if not _is_one_of(init, *_AUTOMATIC_STARTS):
        return None
    if _is_one_of(n_init, "auto"):
        n_init = _AUTOMATIC_STARTS[init]
    supported = (
        _is_count(estimator.n_clusters, MAX_CLUSTERS)
        and _is_count(n_init)
        and _is_count(estimator.max_iter)
        and isinstance(tol, Real)
        and 0 <= float(tol) < math.inf
        and _is_one_of(estimator.algorithm, "lloyd")
        and isinstance(estimator.verbose, Integral)
        and estimator.verbose == 0
        and isinstance(estimator.copy_x, bool | np.bool_)
    )
    if not supported:
        return None
    return KMeansSpec(
        int(estimator.n_clusters), init, int(n_init), int(estimator.max_iter), float(tol)
    )


def _is_one_of(value: object, *names: str) -> bool:
    return isinstance(value, str) and value in names


def _is_count(value: object, most: int = np.iinfo(np.intp).max) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and 1 <= int(value) <= most
