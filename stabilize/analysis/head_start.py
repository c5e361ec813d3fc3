"""Begin the reruns on a second core, while the first is busy with the fits on all rows.

Those hold the GIL for most of their time, so only one long call of a kernel can run beside them.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice

from stabilize.analysis.options import Options
from stabilize.analysis.plan import Plan
from stabilize.clusterers.candidate import Candidate
from stabilize.clusterers.families.base import ManyFits
from stabilize.clusterers.fitting import is_dense_and_finite
from stabilize.compiled import is_compiled
from stabilize.data.dataset import Dataset
from stabilize.engine.job import SPLITS, Begun, Head, Stage
from stabilize.engine.workers import count_threads
from stabilize.perturbations import Bootstrap, Subsample

# Larger fits on all rows keep every core busy by themselves.
_MOST_VALUES = 500_000
# Draws are planned before the head start, and their labels and centres kept until their turn.
_MOST_ROWS_PLANNED, _MOST_TASKS, _MOST_VALUES_KEPT = 500_000, 200, 2**23


@contextmanager
def head_start(
    candidates: list[Candidate], dataset: Dataset, plan: Plan, options: Options
) -> Iterator[Head]:
    """Gives what `Job.head` takes, complete by the end of the block. No result depends on it."""
    head: Head = {}
    is_wanted = options.accelerate and not options.checkpoint and count_threads(options.n_jobs) > 1
    if not is_wanted or (fits := _prepare(candidates, dataset, plan, head)) is None:
        yield head
        return
    with ThreadPoolExecutor(1) as pool:
        n_done = pool.submit(fits.run)
        try:
            yield head
        finally:
            fits.stop()
    keys = [candidate.key for candidate in candidates]
    for number, begun in enumerate(islice(_all_of(head), n_done.result())):
        begun.fits.update(zip(keys, fits.of_draw(number), strict=True))


def _prepare(
    candidates: list[Candidate], dataset: Dataset, plan: Plan, head: Head
) -> ManyFits | None:
    """Plan the first tasks in `head`, and make their fits ready if the fast path allows it."""
    path, X = candidates[0].family.fast_path, dataset.matrix
    if path is None or any(c.steps or c.family.fast_path is not path for c in candidates):
        return None
    if dataset.n_rows * dataset.n_columns > _MOST_VALUES or not is_dense_and_finite(X):
        return None
    n_kept = sum(dataset.n_rows + 2 * c.n_clusters * dataset.n_columns for c in candidates)
    n_tasks = min(_MOST_TASKS, _MOST_ROWS_PLANNED // len(X), _MOST_VALUES_KEPT // (2 * n_kept))
    if not (tasks := list(islice(_tasks_of_rows(plan), n_tasks))):
        return None
    try:
        specs = [path.spec(candidate.clusterer, len(X)) for candidate in candidates]
        if None in specs or not (trial := path.many_fits(X, plan.recipes.draws(*tasks[0]), specs)):
            return None
        trial.stop()
        if not is_compiled(trial.run):  # or a refusal of the data would wait for the compiler
            return None
        head |= {task: [Begun(draw, {}) for draw in plan.recipes.draws(*task)] for task in tasks}
        return path.many_fits(X, [begun.draw for begun in _all_of(head)], specs)
    except Exception:  # the steps that follow meet the same error, and report it
        return None


def _tasks_of_rows(plan: Plan) -> Iterator[tuple[Stage, int]]:
    """Those of the first round that only choose rows, by no code of the user's."""
    stages: list[Stage] = [SPLITS]
    stages += [name for name, p in plan.perturbations.items() if type(p) in (Bootstrap, Subsample)]
    for stage in stages:
        n_first = plan.rounds[stage][0] if stage in plan.rounds else plan.n_runs[stage]
        yield from ((stage, number) for number in range(n_first))


def _all_of(head: Head) -> Iterator[Begun]:
    return (begun for task in head.values() for begun in task)
