"""The one way that hot loops are compiled: serial, without the GIL, cached and announced."""

import gc
import multiprocessing
import sys
import threading
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numba.core import event

from stabilize.linking import for_python, link_only

Function = TypeVar("Function", bound=Callable[..., Any])

# Lets sums vectorise. Unlike full fastmath, it keeps the meaning of NaN and infinity.
REORDER_SUMS = {"reassoc", "contract", "nsz"}
# Never `parallel=True`: it aborts or hangs under threads and forks. joblib runs the cores.
# Left unset, `fastmath` would come from whichever caller happened to be compiled first.
_DEFAULTS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "fastmath": False,
}


def kernel(*, unrolls: bool = True, **options: Any) -> Callable[[Function], Function]:
    """Compile a function with numba. `options` go to `numba.njit`.

    Loops that are already written in lanes gain nothing if it `unrolls` them, which takes time.
    Plain loops can run several times slower without it.
    """
    options = _DEFAULTS | options

    def compile_lazily(function: Function) -> Any:
        if options.get("no_cpython_wrapper"):  # it is cached as part of its callers
            return link_only(function, options)
        try:
            return for_python(function, options | {"cache": True}, unrolls)
        except RuntimeError:  # numba found no writable folder for its cache
            return for_python(function, options, unrolls)

    return compile_lazily


def brief_kernel(**options: Any) -> Callable[[Function], Function]:
    """For kernels that are over so soon that handing the GIL to another thread would cost more."""
    return kernel(nogil=False, **options)


def inner_kernel(**options: Any) -> Callable[[Function], Function]:
    """For kernels that only other kernels call, and that allocate nothing.

    Without a Python wrapper and reference counts, they compile and run faster.
    """
    return kernel(no_cpython_wrapper=True, _nrt=False, forceinline=True, **options)


def read_only(array: np.ndarray) -> np.ndarray:
    """A view for a kernel. Workers get read-only data, for which numba would compile again."""
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view


def is_compiled(call: Callable[[], object]) -> bool:
    """Make a call if its kernels are in the cache, and stop it before it compiles any."""
    _watcher.refusing.add(threading.get_ident())
    try:
        call()
    except _NotCompiled:
        return False
    finally:
        _watcher.refusing.discard(threading.get_ident())
    return True


class _NotCompiled(Exception):
    pass


class _Watcher(event.Listener):
    """Explains the pause of the first use, and shortens it. Loading a cache raises no such event.

    numba compiles under one lock, so the events of different threads do not overlap.
    """

    def __init__(self) -> None:
        self.refusing: set[int] = set()
        self.has_announced = False
        self.paused_for: object = None

    def on_start(self, compilation: event.Event) -> None:
        if not (compilation.data["dispatcher"].py_func.__module__ or "").startswith("stabilize."):
            return
        if threading.get_ident() in self.refusing:
            raise _NotCompiled
        if not self.has_announced and multiprocessing.parent_process() is None:
            print("stabilize: compiling for this machine (first use only)", file=sys.stderr)
        self.has_announced = True
        if gc.isenabled():  # searching the compiler's objects takes a sixth of the time
            gc.disable()
            self.paused_for = compilation.data

    def on_end(self, compilation: event.Event) -> None:
        if compilation.data is self.paused_for:
            self.paused_for = None
            if not gc.get_freeze_count():  # to the oldest generation, unsearched
                gc.freeze()
                gc.unfreeze()
            gc.enable()


_watcher = _Watcher()
event.register("numba:compile", _watcher)
