"""The steps of every analysis, in order."""

from collections.abc import Hashable
from typing import NamedTuple

from scipy import sparse

from stabilize.analysis.assembly import (
    Study,
    judge_all,
    observe_runs,
    shared_notes,
    too_many_failures,
)
from stabilize.analysis.first_use import compiling_beside
from stabilize.analysis.head_start import head_start
from stabilize.analysis.identity import analysis_identity, has_own_code
from stabilize.analysis.inputs import Data, Inputs, read_inputs
from stabilize.analysis.look_alikes import check_look_alikes, run_look_alikes
from stabilize.analysis.options import Options
from stabilize.analysis.outcome import check_outcome, evaluate_outcomes
from stabilize.analysis.plan import Plan, make_plan
from stabilize.analysis.references import fit_references
from stabilize.clusterers.acceleration import accelerate
from stabilize.clusterers.candidate import make_candidate
from stabilize.clusterers.fingerprint import fingerprint
from stabilize.clusterers.fitting import Fitter
from stabilize.clusterers.parameters import Estimator
from stabilize.clusterers.reference import Reference
from stabilize.engine.checkpoint import Checkpoint, choose_seed
from stabilize.engine.collector import Collector
from stabilize.engine.isolation import isolated
from stabilize.engine.job import SPLITS, Head, Job, Outcome
from stabilize.engine.workers import Workload, run_tasks
from stabilize.evidence import questions, stopping
from stabilize.evidence.recovery import Recovery
from stabilize.evidence.separation import Separation
from stabilize.metrics.rehearsal import FOR_JUDGING, FOR_RERUNS
from stabilize.results import rules
from stabilize.results.stability import Stability
from stabilize.runs import Columns


class Analysis(NamedTuple):
    """Each key has a result or an error. The notes are about no candidate in particular."""

    results: dict[Hashable, Stability]
    errors: dict[Hashable, Exception]
    notes: list[str]


def analyse(estimators: dict[Hashable, Estimator], X: Data, options: Options) -> Analysis:
    """Check everything, fit the references, make the reruns, and judge them."""
    inputs = read_inputs(X, estimators.values(), options)
    checkpoint = None if options.checkpoint is None else Checkpoint(options.checkpoint)
    seed = choose_seed(options.random_state, checkpoint)
    plan = make_plan(inputs, options, seed, len(estimators))
    if inputs.outcome is not None:
        check_outcome(inputs)
    if options.n_null:
        check_look_alikes(inputs, plan)
    kind, n_rows = inputs.dataset.kind, inputs.dataset.n_rows
    candidates = [
        make_candidate(key, estimator, kind, inputs.metric, options.assign, n_rows)
        for key, estimator in estimators.items()
    ]
    identity = analysis_identity(estimators, inputs, plan, options) if checkpoint else {}
    if checkpoint:
        checkpoint.refuse_if_different(identity)

    is_worth_help = options.n_jobs != 1 and plan.n_runs[SPLITS] > 0
    with isolated(), compiling_beside(is_wanted=is_worth_help) as finish_compiling:
        with head_start(candidates, inputs.dataset, plan, options) as head:
            references, errors = fit_references(candidates, inputs, options, seed)
            if not references:
                return Analysis({}, errors, [])
            dataset = inputs.dataset.for_workers(any(c.reads_original for c in candidates))
            fitter = Fitter(dataset, options.scale_counts, groups=inputs.population.groups)
            fitter, path_notes = accelerate(fitter, references if options.accelerate else [])
            finish_compiling(FOR_RERUNS)
            job = _make_job(fitter, references, inputs, plan, head)
        outcomes = evaluate_outcomes(references, inputs, options, seed)
        null = run_look_alikes(references, fitter, inputs, plan, options) if options.n_null else {}
        study = Study(inputs, options, plan, references, fitter, path_notes, null, outcomes)
        collector = _rerun(study, job, checkpoint, identity)
        finish_compiling(FOR_JUDGING)

        for position, reference in enumerate(references):
            if error := too_many_failures(study, collector, position):
                errors[reference.candidate.key] = error
        notes = shared_notes(study, collector)
        return Analysis(judge_all(study, collector, set(errors), notes), errors, notes)


def _make_job(
    fitter: Fitter, references: list[Reference], inputs: Inputs, plan: Plan, head: Head
) -> Job:
    asked = [question for question in questions() if question.asked_of]
    return Job(
        fitter,
        plan.recipes,
        [reference.candidate for reference in references],
        [[question(each, inputs.population) for question in asked] for each in references],
        inputs.unlabelled,
        head,
    )


def _rerun(
    study: Study, job: Job, checkpoint: Checkpoint | None, identity: dict[str, object]
) -> Collector:
    references, plan = study.references, study.plan
    collector = Collector(study.inputs.population.n_rows, plan.n_runs)
    if checkpoint:
        fitted = [(r.codes, list(plan.skipped(r))) for r in references]
        identity = identity | {"the fit on all rows": fingerprint(fitted)}
        if has_own_code(job):
            checkpoint.refuse_unless_repeated(identity, job, references)
        for outcome in checkpoint.open(identity):
            collector.add(outcome)

    def receive(outcomes: list[Outcome]) -> None:
        if checkpoint:
            checkpoint.store(outcomes)
        for outcome in outcomes:
            collector.add(outcome)

    rounds = [(0, 0)] * len(references)
    while True:
        collector.wanted = [plan.wanted(r, *own) for r, own in zip(references, rounds, strict=True)]
        tasks = plan.tasks(collector.wanted)
        left = collector.unfinished(tasks)
        run_tasks(
            job,
            left,
            receive,
            _workload(study),
            n_jobs=study.options.n_jobs,
            progress=study.options.progress,
            n_done=len(tasks) - len(left),
        )
        following = [_next_rounds(study, collector, i, *own) for i, own in enumerate(rounds)]
        if following == rounds:
            return collector
        rounds = following


def _next_rounds(
    study: Study, collector: Collector, position: int, run_round: int, split_round: int
) -> tuple[int, int]:
    """Each candidate stops by itself, so it has the figures that it would have alone."""
    rounds = study.plan.rounds
    if not rounds or too_many_failures(study, collector, position):
        return run_round, split_round
    seen = observe_runs(study, collector, position)
    clusters: Columns = {}
    for question in (Recovery, Separation):
        clusters |= question.summarise(seen, rules.RULES, clusters).clusters
    if run_round + 1 < len(rounds.get(study.plan.deciding or "", ())):
        run_round += stopping.needs_more_runs(seen, rules.RULES, clusters)
    if split_round + 1 < len(rounds.get(SPLITS, ())):
        split_round += stopping.needs_more_splits(rules.RULES, clusters)
    return run_round, split_round


def _workload(study: Study) -> Workload:
    candidates, dataset = [r.candidate for r in study.references], study.inputs.dataset
    releases_gil = all(
        (path := study.fitter.fast_path(c)) and path.releases_gil and not (c.is_opaque or c.joining)
        for c in candidates
    )
    is_sparse = sparse.issparse(dataset.matrix)
    quadratic = max(c.quadratic_bytes(dataset.n_rows, is_sparse=is_sparse) for c in candidates)
    linear = dataset.n_rows * max(c.family.bytes_per_row for c in candidates)
    seconds = sum(reference.seconds for reference in study.references)
    return Workload(
        seconds / 4 if releases_gil else seconds,
        releases_gil,
        quadratic + linear + 3 * getattr(dataset.matrix, "nbytes", 0),
    )
