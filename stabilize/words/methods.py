"""The methods paragraph. Every sentence is conditional on what was really done."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from stabilize.metrics.agreement import MOST_RUNS_FOR_ALL_PAIRS, PARTNERS_WHEN_SAMPLED
from stabilize.results.comparison import Lineup
from stabilize.results.context import Model
from stabilize.results.observations import Observations
from stabilize.results.rules import Rules
from stabilize.results.stability import Stability
from stabilize.text import count, listing
from stabilize.words.estimators import parameter_in_words, value_in_words
from stabilize.words.featured import described_key
from stabilize.words.references import cite
from stabilize.words.shared import ALL, data_of, method_of, preparation_of


def stability_methods(result: Observations, rules: Rules, further: Sequence[str]) -> list[str]:
    """`further` are the sentences that questions brought."""
    is_given, settings = result.model.reference == "user", result.settings
    if settings.holds == "labels":
        source = "a given clustering" if is_given else "their consensus clustering"
        opening = (
            f"Clusterings of {count(settings.n_rows, 'row')} were made elsewhere, and compared "
            f"with {source}."
        )
    elif is_given:
        opening = (
            f"An existing clustering of {data_of(settings)} was assessed by reclustering with "
            f"{method_of(result.model)}."
        )
    else:
        opening = f"We clustered {data_of(settings)} using {method_of(result.model)}."
    opening += _preparation([result.model])
    if n_unlabelled := len(result.unlabelled):
        opening += f" The {count(n_unlabelled, 'row')} without a label took no part in the scores."
    return [opening, *_procedure([result], rules), *further, _software([result])]


def comparison_methods(comparison: Lineup, rules: Rules) -> list[str]:
    results, data = list(comparison.results.values()), data_of(comparison.settings)
    is_tested = any(result.has_separation for result in results)
    word = "confirmed" if is_tested else "reproducible"
    top = described_key(comparison)
    choice = "The choice"
    if comparison.ranking.best is None:
        several = "" if top == comparison.ranked_keys[0] else " with several clusters"
        choice = f"None was chosen. The top-ranked{several}, which is described as unconfirmed,"
    choice += f" was {_candidate(comparison, top)}"
    models = [result.model for result in results]
    if comparison.grid is None:
        opening = f"We clustered {data} using each of: {'; '.join(_algorithms(comparison))}."
    else:
        opening = f"We clustered {data} using {_with_grid(models, comparison.grid)}."
    if comparison.grid is None and rules.compares_by_share:
        rule = f"by the share of all rows in {word} clusters, then by size-weighted Jaccard"
    else:
        rule = "by the number of reproducible clusters less half the number of the others"
        rule = rules.sweep_score if is_tested else rule
        if any((result.codes < 0).any() for result in results):
            rule += " (if positive, times the share of rows that are not noise)"
        rule += ", with fewer clusters preferred on a tie"
    opening += _preparation(models)
    closing = ["All candidates saw the same draws."]
    if comparison.settings.deciding:
        closing.append(f"They were ranked {rule}; none is chosen if no cluster is {word}.")
        if is_tested and rules.decisive_p < 1:
            closing.append(
                "As many candidates were tried, the choice also needed a confirmed cluster with "
                f"p <= {rules.decisive_p}."
            )
        if rules.least_confirmed:
            closing.append(
                f"Nor is one chosen whose {word} clusters hold under {rules.least_confirmed:.0%} "
                "of its rows, if its clusters' points for separation, weighted by size, average "
                "below -0.25."
            )
    if is_tested and any(not r.has_separation and len(r.names) > 1 for r in results):
        closing.append(
            "Those whose separation could not be judged came after all with a confirmed cluster."
        )
    if comparison.failures:
        failed = listing(map(comparison.label, comparison.failures), ALL)
        closing.append(f"{failed} failed, and had no verdict.")
    procedure = [*_procedure(results, rules), *closing, f"{choice}."]
    further = comparison[top].further_methods
    return [opening, *procedure, *further, _software(results)]


def _procedure(results: Sequence[Observations], rules: Rules) -> list[str]:
    return [
        *_perturbations(results),
        *_verdicts(results, rules),
        *_held_out(results, rules),
        *_further_evidence(results[0]),
    ]


def _preparation(models: Sequence[Model]) -> str:
    """A sentence, if all had the same steps. Otherwise each candidate's are given with it."""
    steps = {preparation_of(model) for model in models}
    if steps == {""}:
        return ""
    if len(steps) > 1:
        return " Every step of preparation was refitted on every draw."
    return f" The data were first {steps.pop()}, which was done anew on every draw."


def _own_steps(model: Model, among: Iterable[Stability]) -> str:
    is_shared = all(preparation_of(other.model) == preparation_of(model) for other in among)
    return (
        ""
        if is_shared or not preparation_of(model)
        else f", on data that were {preparation_of(model)}"
    )


def _with_grid(models: Sequence[Model], grid: Mapping[str, Iterable[object]]) -> str:
    methods = {method_of(model, models): None for model in models}
    varied = (
        f"{parameter_in_words(name)} over {listing(map(value_in_words, values), ALL)}"
        for name, values in grid.items()
    )
    return f"{listing(methods, ALL)}, varying {', and '.join(varied)}"


def _candidate(comparison: Lineup, key: Hashable) -> str:
    model = comparison[key].model
    own = method_of(replace(model, citation=None))
    return own + _own_steps(model, comparison.results.values())


def _algorithms(comparison: Lineup) -> Iterator[str]:
    """Each once, under the name that the tables give it, with what was varied."""
    members: dict[Hashable, list[Hashable]] = {}
    for key in comparison.candidates:
        members.setdefault(comparison.algorithms.get(key, key), []).append(key)
    for name, keys in members.items():
        if not (models := [comparison[key].model for key in keys if key in comparison.results]):
            continue
        text = method_of(models[0])
        if keys[0] in comparison.algorithms:
            settings = [comparison.parameters[key] for key in keys]
            grid = {
                p: dict.fromkeys(value_in_words(own[p]) for own in settings) for p in settings[0]
            }
            text = _with_grid(models, grid)
        if len({preparation_of(model) for model in models}) == 1:
            text += _own_steps(models[0], comparison.results.values())
        if any(comparison[key].joining for key in keys if key in comparison.results):
            text += ", with clusters joined where they showed no gap"
        yield f"{text} ('{name}')"


def _span(counts: Iterable[int]) -> str:
    """'100', or '20 to 100' where the candidates needed different numbers."""
    ordered = sorted(set(counts))
    return f"{ordered[0]:,}" + (f" to {ordered[-1]:,}" if len(ordered) > 1 else "")


def _perturbations(results: Sequence[Observations]) -> list[str]:
    settings = results[0].settings
    done, skipped, failures = [], [], []
    for name, description in settings.perturbations.items():
        runs = [result.runs[name] for result in results]
        planned = [run.n_planned for run in runs]
        if not any(planned):
            skipped.append(name)
            continue
        where = "" if all(planned) else " (for the estimators that these can affect)"
        done.append(f"{_span(filter(None, planned))} {description}{where}")
        if n_failed := sum(run.n_failed for run in runs):
            failures.append(f"{n_failed:,} of {sum(planned):,} '{name}' runs")
    if n_failed := sum(result.splits.n_failed for result in results):
        failures.append(count(n_failed, "half split"))

    sentences = [f"The reruns were {listing(done, ALL)}."] if done else []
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
        sentences.append(f"Unlike in fpc, {listing(scaled)} shrank with the share of rows drawn.")
    if failures:
        sentences.append(f"{listing(failures, ALL)} failed and were left out.")
    return sentences


def _verdicts(results: Sequence[Observations], rules: Rules) -> list[str]:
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
        f", or with 95% of their rows in fewer than {rules.fewest_groups} groups,"
        if settings.n_groups
        else ""
    )
    return [
        *sentences,
        f"A cluster was called reproducible if its mean Jaccard coefficient with its best match "
        f"{cite('hennig2007')} over the {settings.perturbations[settings.deciding]} was at least "
        f"{rules.reproducible}; runs that drew none of its rows were left out of that mean, and "
        f"clusters of fewer than {rules.fewest_rows} rows{groups} were not judged.",
    ]


def _held_out(results: Sequence[Observations], rules: Rules) -> list[str]:
    split = [result for result in results if result.splits.n_splits]
    if not split:
        return []
    assigned = listing({result.model.assignment: None for result in split})
    n_splits = _span(result.splits.n_planned for result in split)
    kind = "given" if split[0].settings.splits_given else "random"
    sentences = [
        f"Prediction strength {cite('tibshirani2005')} was averaged over both directions of "
        f"{n_splits} {kind} half split{'s' * (n_splits != '1')}, with held-out rows assigned by "
        f"{assigned}."
    ]
    if any(result.has_separation for result in results):
        sentences.append(rules.separation_test.format(rules=rules))
    return sentences


def _further_evidence(result: Observations) -> list[str]:
    n_sampled = len(result.sample)
    sample = f" on a random {n_sampled:,} rows" if n_sampled < result.n_labelled else ""
    sentences = [
        f"Consensus {cite('monti2003')} and the proportion of ambiguous clustering, PAC "
        f"{cite('senbabaoglu2014')}, were computed from the '{result.main_name}' runs{sample}."
    ]
    if result.truth is not None:
        n_known = int((result.truth.codes >= 0).sum())
        sentences.append(
            f"Known classes of {count(n_known, 'row')} were used only to score the clusters."
        )
    if (downstream := result.downstream) is not None:
        sentences.append(
            f"With and without the clusters, an outcome was predicted by {downstream.model} "
            f"({downstream.scoring}, {len(downstream.folds)}-fold cross-validation), with the "
            "clustering refitted in each training fold."
        )
    return sentences


def _software(results: Sequence[Observations]) -> str:
    settings = results[0].settings
    text = f"The analysis used stabilize {settings.versions['stabilize']}"
    if settings.holds == "labels":
        return f"{text}."
    text += (
        f" and scikit-learn {settings.versions['scikit-learn']} {cite('pedregosa2011')}, with the "
        f"seed {settings.random_state}"
    )
    if paths := sorted({result.model.imitates for result in results} - {""}):
        text += f"; reruns used stabilize's implementation of {listing(paths)} clustering"
    return f"{text}."
