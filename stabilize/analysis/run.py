"""The steps of every analysis, in order."""

import secrets
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from stabilize.analysis import assembly
from stabilize.analysis.identity import analysis_identity
from stabilize.analysis.inputs import Inputs, read_inputs
from stabilize.analysis.options import Options
from stabilize.analysis.outcome import check_outcome, evaluate_outcome
from stabilize.analysis.plan import Plan, make_plan
from stabilize.analysis.reference import Reference, fit_references
from stabilize.analysis.subjects import Subject, make_subject
from stabilize.clusterers.acceleration import accelerate
from stabilize.clusterers.candidate import make_candidate
from stabilize.clusterers.fingerprint import fingerprint
from stabilize.clusterers.fitting import Fitter
from stabilize.clusterers.footprint import quadratic_bytes
from stabilize.engine.checkpoint import Checkpoint
from stabilize.engine.collector import Collector
from stabilize.engine.isolation import isolated
from stabilize.engine.job import Job, Outcome, Task
from stabilize.engine.workers import Workload, run_tasks
from stabilize.errors import InputError
from stabilize.metrics.separation.lattice import repeated_rows
from stabilize.results.stability import Stability


@dataclass(frozen=True)
class Analysis:
    """Each key has a result or an error. The notes are about no candidate in particular."""

    results: dict[Any, Stability]
    errors: dict[Any, Exception]
    notes: list[str]


def analyse(estimators: dict[Any, Any], X: Any, options: Options) -> Analysis:
    """Check everything, fit the references, make the reruns, and build the results."""
    inputs = read_inputs(X, estimators.values(), options)
    checkpoint = None if options.checkpoint is None else Checkpoint(options.checkpoint)
    seeds = (
        options.random_state,
        checkpoint.seed if checkpoint else None,
        secrets.randbelow(2**31),
    )
    seed = int(next(seed for seed in seeds if seed is not None))
    plan = make_plan(inputs, options, seed, len(estimators))
    if inputs.outcome is not None:
        check_outcome(inputs)
    kind = inputs.dataset.values.kind
    candidates = [
        make_candidate(key, estimator, kind, inputs.metric, options.assign)
        for key, estimator in estimators.items()
    ]
    identity = analysis_identity(estimators, inputs, plan, options, seed) if checkpoint else {}
    if checkpoint:
        checkpoint.refuse_if_different(identity)

    with isolated():
        references = fit_references(
            candidates, inputs.dataset, seed, accelerate=options.accelerate, n_jobs=options.n_jobs
        )
        errors: dict[Any, Exception] = {}
        subjects = []
        for candidate, reference in zip(candidates, references, strict=True):
            if isinstance(reference, Reference):
                subjects.append(make_subject(candidate, reference, inputs, plan))
            else:
                errors[candidate.key] = reference
        if not subjects:
            return Analysis({}, errors, [])

        job = _make_job(subjects, inputs, plan, options, seed)
        if inputs.outcome is not None:
            _add_downstream(subjects, inputs, options, seed)
        collector = Collector(inputs.dataset.n_rows, plan.n_runs)
        if checkpoint:
            identity["the fit on all rows"] = fingerprint(
                [[t.codes for t in job.targets], job.takers]
            )
            for outcome in checkpoint.open(identity):
                collector.add(outcome)
        _rerun(job, subjects, plan, options, collector, checkpoint)

        notes = assembly.shared_notes(subjects, inputs, collector)
        for position, subject in enumerate(subjects):
            if error := assembly.too_many_failures(collector, position, subject, plan):
                errors[subject.candidate.key] = error
        results = assembly.build_results(
            subjects, set(errors), collector, inputs, plan, options, seed, notes
        )
    return Analysis(results, errors, notes)


def _make_job(
    subjects: list[Subject], inputs: Inputs, plan: Plan, options: Options, seed: int
) -> Job:
    candidates = [subject.candidate for subject in subjects]
    values = inputs.dataset.values.for_workers(any(c.wants_original for c in candidates))
    fitter = Fitter(values, inputs.dataset.n_rows, options.scale_counts)
    if options.accelerate:
        seen = [subject.reference.data for subject in subjects]
        for position, note in accelerate(candidates, seen, fitter).items():
            subjects[position].notes.append(note)
    takers = {
        name: [i for i, subject in enumerate(subjects) if name not in subject.skipped]
        for name in plan.n_runs
    }
    is_table = values.kind == "features" and isinstance(values.matrix, np.ndarray)
    return Job(
        fitter,
        inputs.population,
        seed,
        candidates,
        plan.perturbations,
        takers,
        [subject.target for subject in subjects],
        plan.given_splits,
        repeated_rows(values.matrix) if is_table and plan.n_runs[None] else None,
    )


def _add_downstream(subjects: list[Subject], inputs: Inputs, options: Options, seed: int) -> None:
    """Before the reruns, so that an outcome that no candidate can predict is a prompt error."""
    for subject in subjects:
        try:
            subject.downstream = evaluate_outcome(subject.candidate, inputs, options, seed)
        except InputError as error:
            subject.notes.append(f"There is no downstream evaluation. {error}")
            if subject is subjects[-1] and not any(other.downstream for other in subjects):
                raise


def _rerun(
    job: Job,
    subjects: list[Subject],
    plan: Plan,
    options: Options,
    collector: Collector,
    checkpoint: Checkpoint | None,
) -> None:
    def receive(outcomes: list[Outcome]) -> None:
        if checkpoint:
            checkpoint.store(outcomes)
        for outcome in outcomes:
            collector.add(outcome)

    # Splits take longest, so they go first and the short runs fill the end.
    names = [name for name in (None, *plan.perturbations) if job.takers[name]]
    tasks = [Task(name, number) for name in names for number in range(plan.n_runs[name])]
    run_tasks(
        job,
        [task for task in tasks if task not in collector.done],
        receive,
        _workload(subjects, job),
        n_jobs=options.n_jobs,
        progress=options.progress,
        n_done=len(collector.done),
    )


def _workload(subjects: list[Subject], job: Job) -> Workload:
    candidates, matrix, n_rows = job.candidates, job.fitter.values.matrix, job.fitter.n_rows
    releases_gil = all(
        c.fast_path and c.fast_path.releases_gil and not c.is_opaque for c in candidates
    )
    quadratic = max(
        quadratic_bytes(c.clusterer, n_rows, is_sparse=sparse.issparse(matrix)) for c in candidates
    )
    seconds = sum(subject.reference.seconds for subject in subjects)
    return Workload(
        seconds / 4 if releases_gil else seconds,
        releases_gil,
        quadratic + 3 * getattr(matrix, "nbytes", 0),
    )
