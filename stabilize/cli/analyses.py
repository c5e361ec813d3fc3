"""What `assess`, `sweep` and `compare` do between reading the file and printing."""

from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from functools import partial

from stabilize import analysis
from stabilize.analysis.merged import STARTS_FOR_PIECES, Merged, n_pieces_for
from stabilize.cli import algorithms
from stabilize.cli.flags import Request
from stabilize.cli.running import carry_out, origin_of, running_keywords
from stabilize.cli.source import Source, count_labels
from stabilize.cli.values import (
    parse_params,
    parse_values,
    single_values,
    split_names,
    split_perturbations,
)
from stabilize.clusterers.families import family_of
from stabilize.clusterers.parameters import Estimator, parameters_of, with_parameters
from stabilize.errors import InputError
from stabilize.results.comparison import Comparison
from stabilize.results.stability import Stability
from stabilize.text import listing

# An analysis that has its estimators and its data, and awaits the options of running.
Analyse = Callable[..., Stability | Comparison]

_DEFAULT_GRIDS: dict[str, list[object]] = {
    "n_clusters": list(range(2, 11)),
    "resolution": [0.1, 0.2, 0.5, 1.0, 2.0],
}


def assess(request: Request, name: str | None, k: int | None, param: Sequence[str]) -> None:
    _run(request, partial(_assessment, request, name, k, single_values(parse_params(param))))


def sweep(request: Request, name: str | None, k: str | None, param: Sequence[str]) -> None:
    _run(request, partial(_sweep, request, name, k, parse_params(param)))


def compare(request: Request, given: Sequence[str], k: str | None, param: Sequence[str]) -> None:
    _run(request, partial(_comparison, request, given, k, parse_params(param)))


def explore(request: Request) -> None:
    _run(request, partial(_exploration, request))


def _exploration(request: Request, source: Source) -> Analyse:
    metric = "precomputed" if source.is_precomputed else request.data.metric
    source.keywords.setdefault("metric", algorithms.known_metric(metric))
    steps = algorithms.preprocessing(source, request.data, metric)
    return partial(analysis.explore, source.X, preprocessing=steps)


def _assessment(
    request: Request, name: str | None, k: int | None, params: dict[str, object], source: Source
) -> Analyse:
    return partial(analysis.assess, chosen_estimator(request, name, k, params, source), source.X)


def chosen_estimator(
    request: Request, name: str | None, k: int | None, params: dict[str, object], source: Source
) -> Estimator:
    """The one that --algorithm, -k and --param describe, behind its preprocessing."""
    name = name or algorithms.default_algorithm(source, request.data, has_k=k is not None)
    clusterer = algorithms.find_clusterer(name, source)
    if k is not None:
        algorithms.count_parameter(name, clusterer)
    params = _with_count(request, name, clusterer, k, params, source)
    return _build(request, name, clusterer, params, source)


def _sweep(
    request: Request,
    name: str | None,
    k: str | None,
    params: dict[str, list[object]],
    source: Source,
) -> Analyse:
    name = name or algorithms.default_algorithm(source, request.data, has_k=k is not None)
    clusterer = algorithms.find_clusterer(name, source)
    if k is not None:
        params = {algorithms.count_parameter(name, clusterer): _counts(k)} | params
    grid = {key: values for key, values in params.items() if len(values) > 1}
    if not grid:
        first = dict(list(params.items())[:1])
        grid = first if k is not None else _default_grid(name, clusterer, params)
    estimator = _first_of_grid(request, name, clusterer, params | grid, source)
    return partial(analysis.sweep, estimator, source.X, grid)


def _counts(k: str) -> list[object]:
    counts = parse_values(k)
    if not counts or not all(type(n) is int and n >= 1 for n in counts):
        raise InputError(f"-k takes whole numbers, as 3, 2:10 or 2,4,8, not {k!r}.")
    return counts


def _first_of_grid(
    request: Request, name: str, clusterer: object, params: dict[str, list[object]], source: Source
) -> Estimator:
    """With the first of each value, so that names are checked and the estimator is whole."""
    first = {key: own[0] for key, own in params.items()}
    first = _with_count(request, name, clusterer, None, first, source)
    for metric in params.get("metric", [])[1:]:  # each must suit the preprocessing
        _build(request, name, clusterer, first | {"metric": metric}, source)
    return _build(request, name, clusterer, first, source)


def _build(
    request: Request, name: str, clusterer: object, params: dict[str, object], source: Source
) -> Estimator:
    """Parameters such as pca__n_components belong to the steps that other flags put in front."""
    known = parameters_of(clusterer)
    of_steps = {key: value for key, value in params.items() if "__" in key and key not in known}
    own = {key: value for key, value in params.items() if key not in of_steps}
    estimator = algorithms.build_estimator(name, clusterer, own, source, request.data)
    if unknown := sorted(of_steps.keys() - parameters_of(estimator).keys()):
        steps = [step for step, _ in getattr(estimator, "steps", [])[:-1]]
        raise InputError(
            f"No step of the preprocessing has the parameter {unknown[0]!r}. The steps are: "
            f"{listing(steps) or 'none'}. --pca and the like add them."
        )
    estimator = with_parameters(estimator, of_steps)
    return Merged(estimator, random_state=None) if request.merge else estimator


def _default_grid(name: str, clusterer: object, params: Container[str]) -> dict[str, list[object]]:
    parameter = family_of(clusterer).count_parameter or (
        "resolution" if hasattr(clusterer, "resolution") else None
    )
    if parameter is None or parameter in params:
        raise InputError(f"Say what to vary for {name}: -k 2:10, or --param NAME=1,2,3.")
    return {parameter: _DEFAULT_GRIDS.get(parameter, _DEFAULT_GRIDS["n_clusters"])}


def _comparison(
    request: Request,
    given: Sequence[str],
    k: str | None,
    params: dict[str, list[object]],
    source: Source,
) -> Analyse:
    names = split_names(given) or (
        ["average", "complete", "hdbscan"]
        if algorithms.needs_distances(source, request.data)
        else ["kmeans", "ward", "gmm", "hdbscan"]
    )
    if len(set(names)) < len(names):
        raise InputError("--algorithms names an algorithm twice. Give it a grid with --param.")
    own: dict[str, dict[str, list[object]]] = {name: {} for name in names}
    for key, values in params.items():
        owner, _, parameter = key.rpartition(".")
        if owner not in own and (owner or "__" not in key):
            raise InputError(
                f"--param {key} must start with one of the algorithms, as in "
                f"{names[-1]}.{parameter}=..."
            )
        for name in [owner] if owner else names:  # the preprocessing is common to all
            own[name][parameter] = values
    estimators = {}
    for name, settings in own.items():
        clusterer = algorithms.find_clusterer(name, source)
        counted = family_of(clusterer).count_parameter
        if k is not None and counted and "distance_threshold" not in settings:
            settings = {counted: _counts(k)} | settings
        grid = {key: values for key, values in settings.items() if len(values) > 1}
        estimators[name] = _first_of_grid(request, name, clusterer, settings, source), grid
    return partial(analysis.compare, estimators, source.X)


def _with_count(
    request: Request,
    name: str,
    clusterer: object,
    k: int | None,
    params: dict[str, object],
    source: Source,
) -> dict[str, object]:
    """An algorithm that takes a number of clusters never runs with its arbitrary default."""
    parameter = family_of(clusterer).count_parameter
    if parameter is None or parameter in params or "distance_threshold" in params:
        return params
    if k is None:
        k = count_labels(source) or None
    if k is None and request.merge:  # as `Merged` starts
        k = n_pieces_for(source.shape[0])
        if name.lower() == "kmeans":
            params = {"n_init": STARTS_FOR_PIECES} | params
    if k is None:
        raise InputError(
            f"{name} needs the number of clusters: give -k, or find it with stabilize sweep."
        )
    if k < 1:
        raise InputError(f"-k must be at least 1, not {k}.")
    return {parameter: k} | params


def _run(request: Request, prepare: Callable[[Source], Analyse]) -> None:
    carry_out(request, lambda source: _analysed(request, source, prepare(source)))


def _analysed(request: Request, source: Source, analyse: Analyse) -> Stability | Comparison:
    running = request.running
    chosen = (
        {"perturbations": split_perturbations(running.perturbations)}
        if running.perturbations
        else {}
    )
    result = analyse(
        n_splits=running.splits,
        n_null=running.null,
        **running_keywords(running),
        **chosen,
        **source.keywords,
    )
    return replace(result, origin=origin_of(request, source))
