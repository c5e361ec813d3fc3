"""On first use, compile on a second core. It fills numba's cache, so results cannot tell."""

import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import joblib

from stabilize.compiled import is_compiled
from stabilize.metrics import rehearsal
from stabilize.second_compiler import second_compiler


@contextmanager
def compiling_beside(*, is_wanted: bool) -> Iterator[Callable[[], None]]:
    """Have another process compile the test for gaps, if that is needed.

    Gives a function that returns once that is done.
    """
    is_needed = is_wanted and _can_share_work() and not is_compiled(rehearsal.rehearse_gaps)
    with second_compiler(is_wanted=is_needed) as other:
        yield partial(_meet, other if is_needed else None)


def _meet(other: subprocess.Popen[bytes] | None) -> None:
    """Compile the rest meanwhile. Of what is for judging, the other process starts at the first."""
    if other is None:
        return
    for rehearse in rehearsal.FOR_RERUNS:
        rehearse()
    for rehearse in reversed(rehearsal.FOR_JUDGING):
        if is_compiled(rehearsal.rehearse_gaps):
            return
        rehearse()
    other.wait()


def _can_share_work() -> bool:
    return rehearsal.has_cache() and joblib.cpu_count() > 1
