"""Another process that fills numba's cache. No library is loaded here, so it can start early."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

# It collects no garbage, even while importing, and leaves at once: the analysis may be waiting.
_PROGRAM = """import gc, os; gc.disable()
from stabilize.metrics.rehearsal import rehearse_all
rehearse_all(); os._exit(0)"""
_running: ContextVar[subprocess.Popen[bytes] | None] = ContextVar("running", default=None)


@contextmanager
def second_compiler(*, is_wanted: bool) -> Iterator[subprocess.Popen[bytes] | None]:
    """The one of an outer block, or else a new one, which ends with this block."""
    if _running.get() or (process := _start() if is_wanted else None) is None:
        yield _running.get()
        return
    token = _running.set(process)
    with process:
        try:
            yield process
        finally:
            process.kill()
            _running.reset(token)


def seems_first_use() -> bool:
    """A guess that needs no numba, from the two folders where it most often has its cache."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return not any(Path(chosen).glob("separation_*/straight.*.nbi"))
    kernels = Path(__file__).parent / "metrics" / "separation"
    return os.access(kernels, os.W_OK) and not any(kernels.glob("__pycache__/straight.*.nbi"))


def _start() -> subprocess.Popen[bytes] | None:
    """Should it fail, this process compiles the same kernels later, and meets any error itself."""
    if not sys.executable or getattr(sys, "frozen", False):
        return None
    try:
        return subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
    except OSError:  # new processes are not allowed here
        return None
