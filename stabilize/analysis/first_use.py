"""On first use, compile on a second core. It fills numba's cache, so results cannot tell."""

import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import joblib

from stabilize.compiled import is_compiled
from stabilize.metrics import rehearsal
from stabilize.metrics.rehearsal import Rehearsals
from stabilize.second_compiler import second_compiler

_PAUSE = 0.03


@contextmanager
def compiling_beside(*, is_wanted: bool) -> Iterator[Callable[[Rehearsals], None]]:
    """Have another process compile the metrics, if that is needed.

    Gives a function that returns once some of them are compiled.
    """
    is_needed = is_wanted and _can_share_work() and not is_compiled(rehearsal.rehearse_gaps)
    with second_compiler(is_wanted=is_needed) as other:
        yield partial(_meet, other if is_needed else None)


def _meet(other: subprocess.Popen[bytes] | None, needed: Rehearsals) -> None:
    """Until the `needed` are there, compile from the end of the list towards the other process."""
    left = list(rehearsal.IN_ORDER)
    while other and other.poll() is None and not all(map(is_compiled, needed)):
        if len(left) > 1 and (is_compiled(left[-1]) or not is_compiled(left[-2])):
            left.pop()()
        else:  # the other is at it already
            time.sleep(_PAUSE)


def _can_share_work() -> bool:
    return rehearsal.has_cache() and joblib.cpu_count() > 1
