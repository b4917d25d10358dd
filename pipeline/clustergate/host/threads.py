"""The cores, and the threads that work runs on. Results never depend on how many there are."""

import math
import os
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import current_thread
from typing import TypeVar

_Item = TypeVar("_Item")
_Answer = TypeVar("_Answer")
_NAME = "clustergate-map"
_threads: int | None = None


@cache
def core_count() -> int:
    """The cores that this process may use, within a container's limit."""
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    with suppress(OSError, ValueError):  # The quota reads `max` where there is no limit.
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        return min(cores, math.ceil(quota / period))
    return cores


def set_threads(count: int | None) -> None:
    """Limit this process to its share of the cores; None takes them all."""
    global _threads
    _threads = count


def map_threaded(function: Callable[[_Item], _Answer], items: Sequence[_Item]) -> list[_Answer]:
    workers = min(_threads or core_count(), len(items))
    # Work within such work stays on its thread, since the cores are already shared out.
    if workers <= 1 or current_thread().name.startswith(_NAME):
        return [function(item) for item in items]
    # A pool for each call costs little, and leaves no threads behind for a fork to lose.
    pool = ThreadPoolExecutor(workers, _NAME)
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(cancel_futures=True)


def first_done(futures: Collection[Future[_Answer]]) -> set[Future[_Answer]]:
    """Wait for any future. With polars imported, Ctrl-C ends only a wait that has a time limit."""
    while not (done := wait(futures, 0.2, FIRST_COMPLETED).done):
        pass
    return done
