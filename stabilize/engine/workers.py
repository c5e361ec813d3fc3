"""Spread tasks over threads, processes or a Dask cluster."""

import multiprocessing
import sys
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from multiprocessing.pool import ThreadPool
from pickle import PicklingError
from typing import Protocol, TypeVar

import joblib
import sklearn
from joblib.externals.loky.process_executor import TerminatedWorkerError
from joblib.parallel import get_active_backend

from stabilize.engine.isolation import isolated
from stabilize.engine.processes import worker_options
from stabilize.errors import AnalysisError, InputError
from stabilize.memory import available_memory

# Long enough to hide the cost of sending a batch, short enough for Ctrl-C and checkpoints.
_BATCH_SECONDS = 0.3
_SECONDS_SURELY_WORTH_PROCESSES = 100
WORKER_DIED = (
    "A worker process died, most often because memory ran out. Try fewer workers (n_jobs). "
    "With a checkpoint, the finished runs are kept and the same call resumes."
)

Given = TypeVar("Given", contravariant=True)
Made = TypeVar("Made", covariant=True)


class Work(Protocol[Given, Made]):
    def run(self, task: Given, /) -> Made: ...


@dataclass(frozen=True)
class Workload:
    """What one task costs, which decides where tasks run. Results never depend on it."""

    seconds: float
    releases_gil: bool = False
    n_bytes: float = 0


def _run_batch(
    work: Work[Given, Made], config: dict[str, object], tasks: Sequence[Given]
) -> list[Made]:
    """What a worker does. scikit-learn keeps its `config` for each thread, so it is passed on."""
    with isolated(), sklearn.config_context(**config):
        return [work.run(task) for task in tasks]


def run_tasks(
    work: Work[Given, Made],
    tasks: Sequence[Given],
    receive: Callable[[list[Made]], None],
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
    finally:
        if bar is not None:
            bar.close()


def _is_interactive() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


def _finished_batches(
    work: Work[Given, Made], tasks: Sequence[Given], workload: Workload, n_jobs: int
) -> Generator[list[Made], None, None]:
    backend, configured_jobs = get_active_backend()
    run = partial(_run_batch, work, sklearn.get_config())
    if not tasks:
        return
    if hasattr(backend, "client") and n_jobs != 1:
        from stabilize.engine.cluster import run_on_dask

        n_workers = max(1, sum(backend.client.nthreads().values()))  # more may yet join
        yield from run_on_dask(backend.client, run, _batches(tasks, workload, n_workers))
        return

    n_workers = joblib.effective_n_jobs(configured_jobs or -1 if n_jobs == -1 else n_jobs)
    if workload.n_bytes:
        n_workers = min(n_workers, max(1, int(0.8 * available_memory() / workload.n_bytes)))
    prefer = "threads" if workload.releases_gil else "processes"
    is_ours_to_decide = prefer == "processes" and n_jobs == -1 and not _has_chosen_backend()
    if is_ours_to_decide and workload.seconds * len(tasks) < _SECONDS_SURELY_WORTH_PROCESSES:
        # The estimate comes from a first fit, which pays for imports too. So time a real task.
        start = time.perf_counter()
        outcomes, tasks = run(tasks[-1:]), tasks[:-1]
        workload = replace(workload, seconds=time.perf_counter() - start)
        yield outcomes
        n_workers = n_workers if workload.seconds * len(tasks) >= _cost_of_processes() else 1
    if n_workers > 1 and prefer == "threads" and not _has_chosen_backend():
        with ThreadPool(n_workers) as pool:  # joblib would look for results only every 10 ms
            yield from pool.imap_unordered(run, _batches(tasks, workload, n_workers))
        return
    if n_workers > 1:
        backend, has_begun = get_active_backend(prefer=prefer)[0], False
        parallel = joblib.Parallel(
            n_workers,
            prefer=prefer,
            batch_size=1,
            return_as="generator_unordered" if backend.supports_return_generator else "list",
            **worker_options(backend),
        )
        try:
            for outcomes in parallel(
                map(joblib.delayed(run), _batches(tasks, workload, n_workers))
            ):
                has_begun = True
                yield outcomes
            return
        except TerminatedWorkerError as error:
            raise AnalysisError(WORKER_DIED) from error
        except (PicklingError, BrokenExecutor) as error:  # on leaving here, or on arriving there
            cause = str(error.__cause__ or error).rstrip('"\n').rpartition("\n")[2]
            problem = f"The estimator cannot be pickled for worker processes ({cause})."
            if has_begun or not is_ours_to_decide:
                raise InputError(f"{problem} Use n_jobs=1 (--jobs 1).") from error
            # Not in threads: what cannot be copied, such as a connection, would be shared by them.
            warnings.warn(f"{problem} It runs on one core.", stacklevel=1)
    yield from map(run, _batches(tasks, workload, 1))


def _has_chosen_backend() -> bool:
    """joblib follows a preference only when the user has not set a backend."""
    return len({type(get_active_backend(prefer=kind)[0]) for kind in ("threads", "processes")}) == 1


def _cost_of_processes() -> float:
    """The seconds of work from which they pay: new ones spend half of that on imports."""
    are_idle = any("Loky" in child.name for child in multiprocessing.active_children())
    return 0.2 if are_idle else 3.5


def _batches(
    tasks: Sequence[Given], workload: Workload, n_workers: int
) -> Iterator[Sequence[Given]]:
    """Batches shrink towards the end, so that all workers finish together."""
    most = int(_BATCH_SECONDS / max(workload.seconds, 1e-6))
    start = 0
    while start < len(tasks):
        size = max(1, min(most, (len(tasks) - start) // (3 * n_workers)))
        yield tasks[start : start + size]
        start += size


def count_threads(n_jobs: int) -> int:
    """The local threads that `n_jobs` stands for."""
    n_cores = joblib.cpu_count()
    return n_cores + 1 + n_jobs if n_jobs < 0 else min(n_jobs, n_cores)


def in_threads(
    function: Callable[[Given], Made], items: Sequence[Given], n_jobs: int
) -> list[Made]:
    """Map over local threads, for the statistics, whose loops release the GIL."""
    n_threads = min(len(items), count_threads(n_jobs))
    if n_threads <= 1:
        return [function(item) for item in items]
    configure = partial(sklearn.set_config, **sklearn.get_config())
    pool = ThreadPoolExecutor(n_threads, initializer=configure)
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
