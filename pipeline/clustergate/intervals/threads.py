"""The threads that kernels run on. Results never depend on how many there are."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

_Item = TypeVar("_Item")
_Answer = TypeVar("_Answer")
_threads: int | None = None


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def set_threads(count: int | None) -> None:
    """Limit this process to its share of the cores; None takes them all."""
    global _threads
    _threads = count


def map_threaded(function: Callable[[_Item], _Answer], items: Sequence[_Item]) -> list[_Answer]:
    workers = min(_threads or available_cores(), len(items))
    if workers <= 1:
        return [function(item) for item in items]
    # A pool for each call costs little, and leaves no threads behind for a fork to lose.
    pool = ThreadPoolExecutor(workers)
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(cancel_futures=True)
