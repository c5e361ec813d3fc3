"""The methods paragraph. Every sentence is conditional on what was really done."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from stabilize.metrics.agreement import MOST_RUNS_FOR_ALL_PAIRS, PARTNERS_WHEN_SAMPLED
from stabilize.metrics.separation.evidence import SEPARATED
from stabilize.results.context import Origin, Settings
from stabilize.results.references import cite
from stabilize.results.verdicts import FEWEST_GROUPS, FEWEST_ROWS, REPRODUCIBLE
from stabilize.text import bare_name, count, listing

if TYPE_CHECKING:
    from stabilize.results.comparison import Comparison
    from stabilize.results.stability import Stability

_ALL = 1000  # a methods section does not abbreviate its lists


def stability_methods(result: "Stability") -> str:
    model, settings = result.model, result.settings
    if settings.holds == "labels":
        source = "a given clustering" if model.reference == "user" else "their consensus clustering"
        opening = (
            f"Clusterings of {count(settings.n_rows, 'row')} were made elsewhere, and compared "
            f"with {source}."
        )
    else:
        verb = (
            "An existing clustering of {} was assessed by reclustering"
            if model.reference == "user"
            else "We clustered {}"
        )
        opening = f"{verb.format(_data(settings))} with {_estimator(result)}."
    return _paragraph(opening, result.origin, [result], "")


def comparison_methods(comparison: "Comparison") -> str:
    results, data = list(comparison.results.values()), _data(comparison.settings)
    if comparison.grid is None:
        named = (f"{key}, {_estimator(result)}" for key, result in comparison.results.items())
        opening = f"We clustered {data} with each of: {'; '.join(named)}."
        rule = "by the share of all rows in {0} clusters, then by size-weighted Jaccard"
    else:
        varied = (
            f"{bare_name(name)} over {listing(values, _ALL)}"
            for name, values in comparison.grid.items()
        )
        opening = (
            f"We clustered {data} with {_estimator(results[0])}, and varied {'; '.join(varied)}."
        )
        rule = "by the number of reproducible clusters less half the number of the others"
        if any(result.gap_evidence is not None for result in results):
            rule = (
                "by a score to which each reproducible cluster added its separation, limited to "
                "between -0.5 and 1, and each other cluster -0.5"
            )
        if any((result.codes < 0).any() for result in results):
            rule += " (if positive, times the share of rows that are not noise)"
        rule += ", with fewer clusters preferred on a tie"
    n_tested = sum(result.gap_evidence is not None for result in results)
    word = "confirmed" if n_tested else "reproducible"
    closing = "All candidates saw the same draws."
    if comparison.settings.deciding:
        closing += f" They were ranked {rule.format(word)}; none is chosen if no cluster is {word}."
    if n_tested and any(r.gap_evidence is None and len(r.names) > 1 for r in results):
        closing += (
            " Those whose separation could not be judged came after all with a confirmed cluster."
        )
    if comparison.failures:
        closing += (
            f" {listing(map(comparison.label, comparison.failures), _ALL)} failed, and had no "
            "verdict."
        )
    return _paragraph(opening, comparison.origin, results, closing)


def _paragraph(
    opening: str, origin: Origin | None, results: Sequence["Stability"], closing: str
) -> str:
    sentences = [
        opening,
        *(
            item.replace("Left out", "We left out", 1)
            for item in (origin.left_out if origin else ())
        ),
        *_perturbations(results),
        *_verdicts(results),
        *_held_out(results),
        *_further_evidence(results[0]),
        closing,
        _software(results),
    ]
    return " ".join(filter(None, sentences))


def _data(settings: Settings) -> str:
    rows = count(settings.n_rows, "row")
    if settings.holds == "gower":
        return (
            f"{rows} by Gower's distance {cite('gower1971')} on "
            f"{count(settings.n_columns or 0, 'column')}"
        )
    if settings.holds != "features":
        return f"{rows} from a matrix of their {settings.holds}"
    is_short = settings.columns is not None and len(settings.columns) <= 8
    names = f" ({listing(settings.columns or [], _ALL)})" if is_short else ""
    return f"{rows} on {count(settings.n_columns or 0, 'column')}{names}"


def _estimator(result: "Stability") -> str:
    model = result.model
    text = model.estimator + (
        f" {cite('traag2019')}" if model.estimator.startswith("Leiden(") else ""
    )
    if model.preprocessing:
        text += f" after {' then '.join(model.preprocessing)} (refitted on every draw)"
    return text


def _perturbations(results: Sequence["Stability"]) -> list[str]:
    settings = results[0].settings
    done, skipped, failures = [], [], []
    for name, description in settings.perturbations.items():
        runs = [result.runs[name] for result in results]
        planned = [run.n_planned for run in runs]
        if not any(planned):
            skipped.append(name)
            continue
        where = "" if all(planned) else " (for the estimators that these can affect)"
        done.append(f"{max(planned):,} {description}{where}")
        if n_failed := sum(run.n_failed for run in runs):
            failures.append(f"{n_failed:,} of {sum(planned):,} '{name}' runs")
    if n_failed := sum(result.splits.n_failed for result in results):
        failures.append(count(n_failed, "half split"))

    sentences = [f"The reruns were {listing(done, _ALL)}."] if done else []
    if skipped:
        sentences.append(f"Not applicable, and not run: {listing(map(repr, skipped))}.")
    if settings.n_groups:
        sentences.append(
            f"Random draws of rows took whole groups, of which there were {settings.n_groups:,}."
        )
    if settings.n_strata:
        sentences.append(
            f"Random draws of rows were made within each of {settings.n_strata:,} strata."
        )
    if scaled := sorted({name for result in results for name in result.model.scaled_counts}):
        sentences.append(
            f"Unlike in fpc, {listing(scaled)} shrank with the share of rows drawn (rounded down, "
            "to no less than 2)."
        )
    if failures:
        sentences.append(f"{listing(failures, _ALL)} failed and were left out.")
    return sentences


def _verdicts(results: Sequence["Stability"]) -> list[str]:
    settings = results[0].settings
    sampled = any(len(runs) > MOST_RUNS_FOR_ALL_PAIRS for r in results for runs in r.runs.values())
    pairs = f"each run and {PARTNERS_WHEN_SAMPLED} others" if sampled else "all pairs of runs"
    sentences = [
        f"Agreement was the mean adjusted Rand index {cite('hubert1985')} and adjusted mutual "
        f"information {cite('vinh2010')} between {pairs}, on the rows that both drew, with "
        "jackknife Monte Carlo errors."
    ]
    if settings.deciding is None:
        return [*sentences, "No run left rows out, so no cluster was given a verdict."]
    groups = (
        f", or with 95% of their rows in fewer than {FEWEST_GROUPS} groups,"
        if settings.n_groups
        else ""
    )
    return [
        *sentences,
        f"A cluster was called reproducible if its mean Jaccard coefficient with its best match "
        f"{cite('hennig2007')} over the {settings.perturbations[settings.deciding]} was at least "
        f"{REPRODUCIBLE}; runs that drew none of its rows were left out of that mean, and "
        f"clusters of fewer than {FEWEST_ROWS} rows{groups} were not judged.",
    ]


def _held_out(results: Sequence["Stability"]) -> list[str]:
    split = [result for result in results if result.splits.n_splits]
    if not split:
        return []
    rules = listing({result.model.assignment: None for result in split})
    n_splits = split[0].splits.n_planned
    kind = "given" if split[0].settings.splits_given else "random"
    sentences = [
        f"Prediction strength {cite('tibshirani2005')} was averaged over both directions of "
        f"{count(n_splits, f'{kind} half split')}, with held-out rows assigned by {rules}."
    ]
    if any(result.gap_evidence is not None for result in results):
        sentences.append(
            "On the same splits, stabilize's own, unpublished separation test counted held-out "
            "rows between and within neighbouring clusters; a reproducible cluster was called "
            f"confirmed if its mean z-score for a drop in density was at least {SEPARATED} "
            "towards every neighbour, a threshold calibrated by simulation."
        )
    return sentences


def _further_evidence(result: "Stability") -> list[str]:
    n_sampled = len(result.sample)
    sample = f" on a random {n_sampled:,} rows" if n_sampled < len(result.codes) else ""
    sentences = [
        f"Consensus {cite('monti2003')} was computed from the '{result.main_name}' runs{sample}."
    ]
    if result.truth is not None:
        n_known = int((result.truth.codes >= 0).sum())
        sentences.append(
            f"Known classes of {count(n_known, 'row')} were used only to score the clusters."
        )
    if (downstream := result.downstream) is not None:
        sentences.append(
            f"An outcome was predicted by {downstream.model} with and without the clusters "
            f"({downstream.scoring}, {len(downstream.folds)}-fold cross-validation), with the "
            "clustering refitted in each training fold."
        )
    return sentences


def _software(results: Sequence["Stability"]) -> str:
    settings = results[0].settings
    text = f"The analysis used stabilize {settings.versions['stabilize']}"
    if settings.holds == "labels":
        return f"{text}."
    text += (
        f" and scikit-learn {settings.versions['scikit-learn']} {cite('pedregosa2011')}, with the "
        f"seed {settings.random_state}"
    )
    if paths := sorted({r.model.fast_path for r in results if r.model.fast_path} - {"Leiden"}):
        text += (
            f"; reruns used stabilize's implementation of scikit-learn's {listing(paths)} "
            "clustering"
        )
    return f"{text}."
