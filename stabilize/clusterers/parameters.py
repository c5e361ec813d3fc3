"""What estimators' parameters mean, and how they must change from run to run."""

import copy
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import cluster, mixture
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from stabilize.clusterers.function import FunctionClusterer
from stabilize.data.dataset import Kind
from stabilize.text import bare_name

MIXTURES = (mixture.GaussianMixture, mixture.BayesianGaussianMixture)
_KMEANS = (cluster.KMeans, cluster.MiniBatchKMeans, cluster.BisectingKMeans)
_ROW_COUNTS = ("min_samples", "min_cluster_size")
_MIXTURE_STARTS = ("means_init", "weights_init", "precisions_init")


def parameters_of(estimator: Any) -> dict[str, Any]:
    """All parameters, nested ones too. An object without `get_params` may still have a seed."""
    if hasattr(estimator, "get_params"):
        return estimator.get_params(deep=True)
    return {"random_state": estimator.random_state} if hasattr(estimator, "random_state") else {}


def with_parameters(estimator: Any, changes: dict[str, Any]) -> Any:
    """A new copy with some parameters changed."""
    return _set(clone(estimator, safe=False), changes)


def _set(estimator: Any, changes: dict[str, Any]) -> Any:
    if hasattr(estimator, "set_params"):
        estimator.set_params(**changes)
    else:
        for name, value in changes.items():
            setattr(estimator, name, value)
    return estimator


def _named(parameters: dict[str, Any], *names: str) -> dict[str, Any]:
    return {key: value for key, value in parameters.items() if bare_name(key) in names}


def seeds_of(estimator: Any) -> dict[str, Any]:
    """Every nested `random_state`."""
    return _named(parameters_of(estimator), "random_state")


def private_copy(estimator: Any) -> Any:
    """A copy to work on. It keeps a fitted state only where the estimator would start from it."""
    warm = any(_named(parameters_of(estimator), "warm_start").values())
    return copy.deepcopy(estimator) if warm else clone(estimator, safe=False)


def for_reference(estimator: Any, seed: int) -> Any:
    """A copy as the user set it up, with `seed` only where they left the seed open."""
    unset = [name for name, value in seeds_of(estimator).items() if value is None]
    return _set(private_copy(estimator), dict.fromkeys(unset, seed))


def for_run(estimator: Any, seed: int, rows: np.ndarray | None, n_rows: int, scale: bool) -> Any:
    """A copy with a fresh seed, and with its row-bound parameters fitted to the drawn `rows`."""
    parameters = parameters_of(estimator)
    changes: dict[str, Any] = dict.fromkeys(_named(parameters, "random_state"), seed)
    if rows is not None:
        for name, value in row_counts(estimator, parameters).items() if scale else ():
            changes[name] = max(2, int(value) * len(rows) // n_rows)
        for name, value in _named(parameters, "connectivity").items():
            if value is not None and not callable(value):
                changes[name] = sparse.csr_array(value)[rows][:, rows]
        for name, value in _named(parameters, "preference").items():
            if np.shape(value) == (n_rows,):
                changes[name] = np.asarray(value)[rows]
    return with_parameters(estimator, changes)


def row_counts(estimator: Any, parameters: dict[str, Any] | None = None) -> dict[str, int]:
    """The parameters that count rows, and so shrink with a draw. A 1 stays 1."""
    if isinstance(estimator, FunctionClusterer):
        return {}  # what a function's arguments mean is its own business
    named = _named(parameters or parameters_of(estimator), *_ROW_COUNTS)
    return {name: int(n) for name, n in named.items() if isinstance(n, Integral) and int(n) > 1}


def single_starts(clusterer: Any) -> list[Any]:
    """Copies that fit from one start, one for each random initialisation method."""
    parameters = parameters_of(clusterer)
    one_start: dict[str, Any] = dict.fromkeys(_named(parameters, "n_init"), 1)
    methods: list[dict[str, Any]] = [{}] if one_start else []
    if isinstance(clusterer, _KMEANS):
        methods = [{"init": method} for method in ("k-means++", "random")]
    elif isinstance(clusterer, MIXTURES):
        one_start |= dict.fromkeys(_named(parameters, *_MIXTURE_STARTS))
        names = ("kmeans", "k-means++", "random", "random_from_data")
        methods = [{"init_params": method} for method in names]
    elif isinstance(clusterer, cluster.SpectralClustering) and clusterer.assign_labels != "kmeans":
        methods = []
    return [with_parameters(clusterer, one_start | method) for method in methods]


def uses_its_seed(clusterer: Any) -> bool:
    """Whether there is a `random_state`, and the start is not given outright."""
    if isinstance(clusterer, cluster.KMeans):
        return isinstance(clusterer.init, str) or callable(clusterer.init)
    if isinstance(clusterer, mixture.GaussianMixture):
        return any(getattr(clusterer, name) is None for name in _MIXTURE_STARTS)
    if is_medoid_model(clusterer) and getattr(clusterer, "init", "random") in ("build", "first"):
        return "faster" in getattr(clusterer, "method", "")  # those visit the rows in random order
    return bool(seeds_of(clusterer))


def is_medoid_model(clusterer: Any) -> bool:
    """By name, because the packages that have one are optional."""
    return "medoid" in type(clusterer).__name__.lower()


def final_step(estimator: Any) -> Any:
    """The estimator itself, or what its pipeline ends in."""
    return final_step(estimator[-1]) if isinstance(estimator, Pipeline) else estimator


def cluster_count_parameter(estimator: Any) -> str | None:
    """The name of the parameter that sets the number of clusters, if there is one."""
    if isinstance(estimator, MIXTURES):
        return "n_components"
    return "n_clusters" if "n_clusters" in parameters_of(estimator) else None


def requested_clusters(clusterer: Any) -> int | None:
    """The number of clusters that the estimator is told to find."""
    last = final_step(clusterer)
    value = parameters_of(last).get(cluster_count_parameter(last) or "")
    return int(value) if isinstance(value, Integral) else None


def expected_input(step: Any) -> Kind:
    """What `X` must hold. scikit-learn's `pairwise` tag is not set reliably for clusterers."""
    for name, marker, kind in (
        ("metric", "precomputed", "distances"),
        ("dissimilarity", "precomputed", "distances"),
        ("affinity", "precomputed_nearest_neighbors", "distances"),
        ("affinity", "precomputed", "similarities"),
        ("kernel", "precomputed", "similarities"),
    ):
        if isinstance(value := getattr(step, name, None), str) and value == marker:
            return kind  # type: ignore[return-value]
    return "features"


def metric_of(clusterer: Any) -> tuple[Any, dict[str, Any]]:
    """The metric in which the estimator compares features, and that metric's options."""
    metric = getattr(clusterer, "metric", None) or "euclidean"
    options = dict(getattr(clusterer, "metric_params", None) or {})
    if metric == "minkowski":
        options.setdefault("p", getattr(clusterer, "p", None) or 2)
    if metric == "l2" or (metric == "minkowski" and options == {"p": 2}):
        return "euclidean", {}
    return metric, options


def is_scikit_learn(estimator: Any) -> bool:
    """Whether the class is scikit-learn's own, whose habits are known."""
    return type(estimator).__module__.startswith("sklearn.")
