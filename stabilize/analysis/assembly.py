"""Turn what the engine collected into results, with notes on what went wrong or was adapted."""

from dataclasses import replace
from typing import Any

import numpy as np

from stabilize.analysis.geometry import measure_geometry, sample_rows
from stabilize.analysis.identity import library_versions
from stabilize.analysis.inputs import Inputs
from stabilize.analysis.options import Options
from stabilize.analysis.plan import Plan
from stabilize.analysis.subjects import Subject
from stabilize.clusterers import parameters
from stabilize.clusterers.assignment import RULES
from stabilize.clusterers.candidate import describe
from stabilize.data.dataset import dominant_column_note
from stabilize.engine.collector import Collector
from stabilize.engine.workers import in_threads
from stabilize.errors import AnalysisError
from stabilize.results.context import Geometry, Model, Settings
from stabilize.results.stability import Stability
from stabilize.results.verdicts import group_support
from stabilize.runs import Runs, Splits
from stabilize.text import bare_name, count, listing

# Past this share of failures, the runs that remain are no longer a fair sample.
MOST_FAILURES = 0.2
_MOST_WARNINGS = 10


def shared_notes(subjects: list[Subject], inputs: Inputs, collector: Collector) -> list[str]:
    """The notes that concern the data or the whole analysis."""
    notes = list(inputs.notes)
    depends_on_units = any(
        not s.candidate.steps and not s.candidate.is_opaque and s.candidate.kind == "features"
        for s in subjects
    )
    if depends_on_units and (note := dominant_column_note(inputs.dataset)):
        notes.append(note)
    raised = list({text: None for subject in subjects for text in subject.reference.warnings})
    for text, times in collector.warnings(raised)[:_MOST_WARNINGS]:
        notes.append(f"A warning was raised in {count(times, 'run')}, which still count. {text}")
    return notes


def too_many_failures(
    collector: Collector, position: int, subject: Subject, plan: Plan
) -> AnalysisError | None:
    """The candidate's error, if too many runs failed overall or in the deciding perturbation."""
    taken = [name for name in plan.perturbations if name not in subject.skipped]
    for names in ([plan.deciding] if plan.deciding in taken else [], taken):
        failures = [text for name in names for text in collector.failures(position, name)]
        n_runs = sum(plan.n_runs[name] for name in names)
        if len(failures) > MOST_FAILURES * n_runs:
            return AnalysisError(
                f"{len(failures):,} of {count(n_runs, 'run')} failed, which is more than "
                f"{MOST_FAILURES:.0%}, so there is no verdict. The first cause: {failures[0]}"
            )
    return None


def build_results(
    subjects: list[Subject],
    failed: set[Any],
    collector: Collector,
    inputs: Inputs,
    plan: Plan,
    options: Options,
    seed: int,
    notes: list[str],
) -> dict[Any, Stability]:
    dataset, groups = inputs.dataset, inputs.population.groups
    kept = {i: subject for i, subject in enumerate(subjects) if subject.candidate.key not in failed}
    settings = _settings(subjects, inputs, plan, seed)
    sample = sample_rows(dataset.n_rows, seed)
    geometries = _geometries(kept, sample, inputs)
    no_runs = Runs(np.empty((0, dataset.n_rows), np.int8), np.arange(0))
    results = {}
    for position, subject in kept.items():
        model, splits = _model(subject, inputs, options), collector.splits(position)
        if splits.n_failed > MOST_FAILURES * plan.n_runs[None]:
            splits = Splits({}, 0, plan.n_runs[None] - splits.n_splits)
            model = replace(
                model, no_separation=f"more than {MOST_FAILURES:.0%} of the half splits failed"
            )
        codes = subject.target.codes
        results[subject.candidate.key] = Stability(
            index=dataset.index,
            codes=codes,
            names=subject.names,
            runs={
                name: no_runs if name in subject.skipped else collector.runs(position, name)
                for name in plan.perturbations
            },
            splits=splits,
            settings=settings,
            model=model,
            sample=sample,
            geometry=geometries[position],
            truth=inputs.truth,
            group_support=None if groups is None else group_support(codes, groups),
            downstream=subject.downstream,
            run_notes=[*notes, *subject.notes, *_run_notes(collector, position, plan, model)],
        )
    if len(results) > 1:  # a comparison reads these for every candidate, so share out the work
        in_threads(_read_ahead, list(results.values()), options.n_jobs)
    return results


def _read_ahead(result: Stability) -> tuple[Any, ...]:
    return result.agreements, result.index_values, result.matches


def _settings(subjects: list[Subject], inputs: Inputs, plan: Plan, seed: int) -> Settings:
    dataset, population = inputs.dataset, inputs.population
    parts = [part for s in subjects for part in (*s.candidate.steps, s.candidate.clusterer)]
    return Settings(
        n_rows=dataset.n_rows,
        n_columns=dataset.n_columns,
        columns=dataset.columns,
        holds=inputs.holds,
        perturbations={name: item.describe() for name, item in plan.perturbations.items()},
        deciding=plan.deciding,
        random_state=seed,
        versions=library_versions(parts),
        n_groups=None if population.groups is None else population.n_units,
        n_strata=len(population.strata) or None,
        splits_given=bool(plan.given_splits),
    )


def _geometries(
    kept: dict[int, Subject], sample: np.ndarray, inputs: Inputs
) -> dict[int, Geometry]:
    spaces: dict[Any, list[int]] = {}
    for position, subject in kept.items():
        spaces.setdefault(subject.candidate.geometry, []).append(position)
    geometries: dict[int, Geometry] = {}
    for positions in spaces.values():
        first, clusterings = kept[positions[0]], [kept[i].target.codes for i in positions]
        found = measure_geometry(
            first.candidate, first.reference.matrix, clusterings, sample, inputs.map
        )
        geometries.update(zip(positions, found, strict=True))
    return geometries


def _model(subject: Subject, inputs: Inputs, options: Options) -> Model:
    candidate = subject.candidate
    counts = parameters.row_counts(candidate.clusterer) if options.scale_counts else {}
    rule, metric = candidate.assign, candidate.metric
    return Model(
        estimator=describe(candidate.clusterer),
        preprocessing=[describe(step) for step in candidate.steps],
        metric=metric if isinstance(metric, str) else getattr(metric, "__name__", "custom"),
        assignment=RULES[rule] if isinstance(rule, str) else f"the classifier {describe(rule)}",
        scaled_counts=[bare_name(name) for name in counts],
        fast_path=candidate.fast_path and candidate.fast_path.name,
        reference="estimator" if inputs.labels is None else "user",
        no_separation=subject.no_separation,
    )


def _run_notes(collector: Collector, position: int, plan: Plan, model: Model) -> list[str]:
    notes = []
    failures = {name: collector.failures(position, name) for name in plan.n_runs}
    counts = [
        f"{len(found):,} of " + count(plan.n_runs[name], f"{name} run" if name else "half split")
        for name, found in failures.items()
        if found
    ]
    if counts:
        first = next(found[0] for found in failures.values() if found)
        notes.append(f"{listing(counts)} failed and were left out. The first cause: {first}")
    if model.scaled_counts:
        notes.append(
            f"{listing(model.scaled_counts)} shrank with the share of rows in each draw "
            "(scale_counts=False keeps it fixed)."
        )
    if plan.deciding is None:
        notes.append(
            "No perturbation left rows out, so there are no verdicts. Add 'bootstrap' or "
            "'subsample'."
        )
    return notes
