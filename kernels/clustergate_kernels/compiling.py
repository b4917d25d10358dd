"""How kernels are compiled.

Numba's cache misses a change to a helper in another file, so functions that call each other share
a file. Kernels release the GIL and leave threading to their caller, as numba's own thread pools
do not survive a fork or calls from two threads.
"""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
_Function = TypeVar("_Function", bound=Callable[..., Any])
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_HELPER_OPTIONS: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True}


class _Notice(event.Listener):
    """Says once that a kernel was not in the cache, since compiling takes seconds."""

    given = False

    def on_start(self, started: Any) -> None:
        if not self.given:
            self.given = True
            print("Compiling the statistics kernels; later runs skip this.", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        """Numba requires this hook."""


_NOTICE = _Notice()


def kernel(function: _Function, **options: Any) -> _Function:
    """Compile a function that Python calls, with the cache on disk wherever that works."""
    options = _OPTIONS | options
    uncached = numba.njit(**options)(function)
    compiled: Any = None

    @wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal compiled
        try:
            # Finding a folder for the cache takes time, and a command uses few of the kernels.
            compiled = compiled or numba.njit(cache=True, **options)(function)
            if compiled.overloads:
                return compiled(*arguments)
            with event.install_listener("numba:compile", _NOTICE):
                return compiled(*arguments)
        except Exception:
            # No writable folder, a full disk or a damaged cache, which can raise anything. Kernels
            # never raise, so nothing has run yet, and an error that is not the cache's comes again.
            compiled = uncached
            with suppress(OSError, RuntimeError):
                # This empties the cache's index, so that the next process can fill it afresh.
                numba.njit(cache=True, **options)(function).recompile()
            with event.install_listener("numba:compile", _NOTICE):
                return uncached(*arguments)

    return cast(_Function, call)


def rough_kernel(function: _Function) -> _Function:
    """One whose last bits may differ between processors, which may fuse a product and a sum."""
    return kernel(function, fastmath={"contract"})


def helper(function: _Function) -> _Function:
    """Compile a function that only kernels call. It is cached as part of them."""
    return cast(_Function, numba.njit(**_HELPER_OPTIONS)(function))
