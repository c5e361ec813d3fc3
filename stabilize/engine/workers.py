"""Spread tasks over threads, processes or a Dask cluster."""

import multiprocessing
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any, Protocol

import joblib
from joblib.parallel import get_active_backend

from stabilize.engine.isolation import isolated
from stabilize.errors import AnalysisError
from stabilize.memory import available_memory

# Long enough to hide the cost of sending a batch, short enough for Ctrl-C and checkpoints.
_BATCH_SECONDS = 0.3
_SECONDS_SURELY_WORTH_PROCESSES = 100
WORKER_DIED = (
    "A worker process died, most often because memory ran out. Try fewer workers (n_jobs). "
    "With a checkpoint, the finished runs are kept and the same call resumes."
)


class Work(Protocol):
    def run(self, task: Any) -> Any: ...


@dataclass(frozen=True)
class Workload:
    """What one task costs, which decides where tasks run. Results never depend on it."""

    seconds: float
    releases_gil: bool = False
    n_bytes: float = 0


def run_batch(work: Work, tasks: Sequence[Any]) -> list[Any]:
    """What a worker does."""
    with isolated():
        return [work.run(task) for task in tasks]


def run_tasks(
    work: Work,
    tasks: Sequence[Any],
    receive: Callable[[list[Any]], None],
    workload: Workload,
    *,
    n_jobs: int,
    progress: bool | str,
    n_done: int = 0,
) -> None:
    """Run all tasks, and hand each finished batch to `receive` in this thread."""
    bar = None
    if _is_interactive() if progress == "auto" else progress:
        from tqdm.auto import tqdm  # on import, it warns in notebooks without widgets

        bar = tqdm(total=n_done + len(tasks), initial=n_done, unit="run", leave=False)
    try:
        with closing(_finished_batches(work, tasks, workload, n_jobs)) as batches:
            for outcomes in batches:
                receive(outcomes)
                if bar is not None:
                    bar.update(len(outcomes))
    except BrokenExecutor as error:
        raise AnalysisError(WORKER_DIED) from error
    finally:
        if bar is not None:
            bar.close()


def _is_interactive() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


def _finished_batches(work: Work, tasks: Sequence[Any], workload: Workload, n_jobs: int) -> Any:
    backend, configured_jobs = get_active_backend()
    if not tasks:
        return
    if hasattr(backend, "client") and n_jobs != 1:
        from stabilize.engine.cluster import run_on_dask

        n_workers = max(1, sum(backend.client.nthreads().values()))  # more may yet join
        yield from run_on_dask(
            backend.client, run_batch, work, _batches(tasks, workload, n_workers)
        )
        return

    n_workers = joblib.effective_n_jobs(configured_jobs or -1 if n_jobs == -1 else n_jobs)
    if workload.n_bytes:
        n_workers = min(n_workers, max(1, int(0.8 * available_memory() / workload.n_bytes)))
    prefer = "threads" if workload.releases_gil else "processes"
    is_ours_to_decide = prefer == "processes" and n_jobs == -1 and not _has_chosen_backend()
    if is_ours_to_decide and workload.seconds * len(tasks) < _SECONDS_SURELY_WORTH_PROCESSES:
        # The estimate comes from a first fit, which pays for imports too. So time a real task.
        start = time.perf_counter()
        outcomes, tasks = run_batch(work, tasks[-1:]), tasks[:-1]
        workload = replace(workload, seconds=time.perf_counter() - start)
        yield outcomes
        n_workers = n_workers if workload.seconds * len(tasks) >= _cost_of_processes() else 1
    batches = _batches(tasks, workload, n_workers)
    if n_workers == 1:
        yield from (run_batch(work, batch) for batch in batches)
        return
    streams = get_active_backend(prefer=prefer)[0].supports_return_generator
    yield from joblib.Parallel(
        n_workers,
        prefer=prefer,
        batch_size=1,
        return_as="generator_unordered" if streams else "list",
    )(joblib.delayed(run_batch)(work, batch) for batch in batches)


def _has_chosen_backend() -> bool:
    """joblib follows a preference only when the user has not set a backend."""
    return len({type(get_active_backend(prefer=kind)[0]) for kind in ("threads", "processes")}) == 1


def _cost_of_processes() -> float:
    """The seconds of work from which they pay: new ones spend half of that on imports."""
    are_idle = any("Loky" in child.name for child in multiprocessing.active_children())
    return 0.2 if are_idle else 3.5


def _batches(tasks: Sequence[Any], workload: Workload, n_workers: int) -> Iterator[Sequence[Any]]:
    """Batches shrink towards the end, so that all workers finish together."""
    most = int(_BATCH_SECONDS / max(workload.seconds, 1e-6))
    start = 0
    while start < len(tasks):
        size = max(1, min(most, (len(tasks) - start) // (3 * n_workers)))
        yield tasks[start : start + size]
        start += size


def in_threads(function: Callable[[Any], Any], items: Sequence[Any], n_jobs: int) -> list[Any]:
    """Map over local threads, for the statistics, whose loops release the GIL."""
    n_threads = min(len(items), joblib.cpu_count() + 1 + n_jobs if n_jobs < 0 else n_jobs)
    if n_threads <= 1:
        return [function(item) for item in items]
    pool = ThreadPoolExecutor(min(n_threads, joblib.cpu_count()))
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
