"""Run batches on the Dask client behind joblib's active backend.

The client is used directly, because joblib waits for ever on a task whose worker has died.
"""

import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from functools import partial
from typing import Any

from distributed import KilledWorker, as_completed

from stabilize.errors import AnalysisError


def run_on_dask(
    client: Any, run: Callable[..., Any], work: Any, batches: Iterable[Any]
) -> Iterator[Any]:
    """Yield `run(work, tasks=batch)` as batches finish. `work` travels once to each worker."""
    # As a task, not scattered: the scheduler can then supply it again when its holder dies.
    # Inside `partial`, Dask does not search the arguments for tasks and rebuild them.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        shared = client.submit(partial(_itself, work), key=f"stabilize-data-{uuid.uuid4().hex}")
    futures = as_completed(loop=client.loop)
    try:
        for batch in batches:
            futures.add(client.submit(partial(run, tasks=batch), shared, pure=False))
        for future in futures:
            yield future.result()
    except (KilledWorker, CancelledError) as error:
        raise AnalysisError(
            f"The Dask cluster lost a run ({type(error).__name__}): its workers kept dying, most "
            "often because memory ran out, or the scheduler is gone. With a checkpoint, the "
            "finished runs are kept and the same call resumes."
        ) from error
    finally:
        futures.clear()  # Dask cancels the tasks that nobody waits for


def _itself(work: Any) -> Any:
    return work
