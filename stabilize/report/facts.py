"""What was analysed, and how to do it again: terms, each with its lines of text."""

from stabilize.results.comparison import Comparison
from stabilize.results.context import Origin
from stabilize.results.stability import Stability
from stabilize.text import bare_name, count, listing

Facts = dict[str, list[str]]
_MOST_LISTED = 30


def title(result: Stability | Comparison) -> str:
    if isinstance(result, Stability):
        return "Cluster stability"
    return f"Cluster stability: {'a parameter sweep' if result.grid else 'methods compared'}"


def analysed(result: Stability | Comparison) -> Facts:
    origin, settings = result.origin, result.settings
    results = [result] if isinstance(result, Stability) else list(result.results.values())
    n_splits = max(each.splits.n_splits for each in results)
    data = origin.used if origin else _shape(result)
    columns = listing(settings.columns or [], _MOST_LISTED)
    facts = {
        "File": [origin.file] if origin else [],
        "Data": [data],
        "Columns": [] if columns in data else [columns],
        "Left out": _left_out(origin) if origin else [],
        **_methods(result),
        "Reruns": [
            f"{_capitalised(description)}: {count(n_runs, 'run')}"
            for name, description in settings.perturbations.items()
            if (n_runs := max(len(each.runs[name]) for each in results))
        ],
        "Held out": [count(n_splits, "half split")] if n_splits else [],
        "Groups": [f"{settings.n_groups:,}, each drawn whole"] if settings.n_groups else [],
        "Strata": [f"{settings.n_strata:,}"] if settings.n_strata else [],
    }
    return {term: lines for term, lines in facts.items() if lines}


def _left_out(origin: Origin) -> list[str]:
    lines = [line.removeprefix("Left out ") for line in origin.left_out]
    return list(map(_capitalised, lines)) or ["Nothing"]


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def _shape(result: Stability | Comparison) -> str:
    settings = result.settings
    rows = count(settings.n_rows, "row")
    if settings.holds in ("features", "gower"):
        return f"{rows} and {count(settings.n_columns or 0, 'column')}"
    return f"The {settings.holds} of {rows}"


def _methods(result: Stability | Comparison) -> Facts:
    if isinstance(result, Stability):
        given = ["Given, not fitted here"] if result.model.reference == "user" else []
        return {"Clusters": given, "Method": [_steps(result)]}
    if result.grid is None:
        return {"Methods": [f"{key}: {_steps(each)}" for key, each in result.results.items()]}
    top = result[list(result)[result.ranking.order[0]]]
    varied = [
        f"{bare_name(name)} over {listing(values, _MOST_LISTED)}"
        for name, values in result.grid.items()
    ]
    return {"Method": [_steps(top)], "Varied": varied}


def _steps(result: Stability) -> str:
    return ", then ".join([*result.model.preprocessing, result.model.estimator])


def reproduction(result: Stability | Comparison) -> Facts:
    settings = result.settings
    seed = {} if settings.random_state is None else {"Seed": [str(settings.random_state)]}
    versions = ", ".join(f"{name} {version}" for name, version in settings.versions.items())
    return {**seed, "Versions": [versions]}
