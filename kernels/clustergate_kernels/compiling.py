"""How kernels are compiled.

Numba's cache misses a change to a helper in another file, so functions that call each other share
a file. Kernels release the GIL and leave threading to their caller, as numba's own thread pools
do not survive a fork or calls from two threads.
"""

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
# Kernels allocate nothing, so they can go without numba's reference counting (`_nrt`).
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,
}
_HELPER_OPTIONS: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True}


def kernel(function: _Function) -> _Function:
    """Compile a function that Python calls, with the cache on disk wherever that works."""
    compiled = uncached = numba.njit(**_OPTIONS)(function)
    # RuntimeError: no folder is writable, as in a read-only container.
    with suppress(RuntimeError):
        compiled = numba.njit(cache=True, **_OPTIONS)(function)

    @wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal compiled
        try:
            return compiled(*arguments)
        except Exception:
            # A full disk or a damaged cache, which can raise anything. Kernels themselves never
            # raise, so nothing has run yet, and an error that is not the cache's comes again.
            compiled = uncached
            with suppress(OSError, RuntimeError):
                # This empties the cache's index, so that the next process can fill it afresh.
                numba.njit(cache=True, **_OPTIONS)(function).recompile()
            return uncached(*arguments)

    return cast(_Function, call)


def helper(function: _Function) -> _Function:
    """Compile a function that only kernels call. It is cached as part of them."""
    return cast(_Function, numba.njit(**_HELPER_OPTIONS)(function))


class _FirstCompile(event.Listener):
    def __init__(self, callback: Callable[[], None]) -> None:
        self._pending = [callback]

    def on_start(self, started: Any) -> None:
        module = getattr(started.data["dispatcher"], "__module__", "")
        if self._pending and module.startswith(__package__):
            self._pending.pop()()

    def on_end(self, ended: Any) -> None:
        """Numba requires this hook."""


def on_first_compile(callback: Callable[[], None]) -> None:
    """Call back once, when one of these kernels is not found in the cache."""
    event.register("numba:compile", _FirstCompile(callback))
