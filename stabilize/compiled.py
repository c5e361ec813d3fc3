"""The one way that hot loops are compiled: serial, without the GIL, cached and announced."""

import multiprocessing
import sys
from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Lets sums vectorise. Unlike full fastmath, it keeps the meaning of NaN and infinity.
REORDER_SUMS = {"reassoc", "contract", "nsz"}


def kernel(**options: Any) -> Callable[[Function], Function]:
    """Compile a function with numba. `options` go to `numba.njit`."""
    # Never `parallel=True`: it aborts or hangs under threads and forks. joblib runs the cores.
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}

    def compile_lazily(function: Function) -> Any:
        try:
            return numba.njit(cache=True, **options)(function)
        except RuntimeError:  # numba found no writable folder for its cache
            return numba.njit(**options)(function)

    return compile_lazily


def brief_kernel() -> Callable[[Function], Function]:
    """For kernels that are over so soon that handing the GIL to another thread would cost more."""
    return kernel(nogil=False)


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


class _Announcer(event.Listener):
    """Explains the pause of the first use. Loading from the cache raises no such event."""

    announced = False

    def on_start(self, compilation: Any) -> None:
        module = compilation.data["dispatcher"].py_func.__module__ or ""
        if module.startswith("stabilize.") and not self.announced:
            self.announced = True
            if multiprocessing.parent_process() is None:
                print("stabilize: compiling for this machine (first use only)", file=sys.stderr)

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
