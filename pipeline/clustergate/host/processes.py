"""Worker processes on this machine."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from clustergate.host.threads import core_count, set_threads
from clustergate.model.errors import ClustergateError

_SECONDS_BETWEEN_PARENT_CHECKS = 0.5


class Workers(NamedTuple):
    submit: Callable[..., Future[Any]]
    # How many calls can run at once. A cluster may grow or shrink.
    slots: Callable[[], int]
    # What a future raises when its worker died. The others still take further calls.
    crash: type[BaseException]


@contextmanager
def local_workers(count: int) -> Iterator[Workers]:
    """Fresh processes, since polars hangs after a fork. Loky's never import the user's script."""
    from loky import ProcessPoolExecutor

    threads = max(1, core_count() // count)
    shares = dict.fromkeys(("POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS"), str(threads))
    with ExitStack() as cleanup:

        def start() -> Any:
            started = ProcessPoolExecutor(
                count, initializer=_start_worker, initargs=(os.getpid(), threads), env=shares
            )
            cleanup.callback(started.shutdown, kill_workers=True)
            if started.submit(os.getpid).exception():
                raise ClustergateError("worker processes cannot start here. Use --workers 1.")
            return started

        executor = start()

        def submit(*call: Any) -> Any:
            nonlocal executor
            try:
                return executor.submit(*call)
            except BrokenExecutor:
                executor = start()
                return executor.submit(*call)

        yield Workers(submit, lambda: count, BrokenExecutor)


def _start_worker(parent: int, threads: int) -> None:
    set_threads(threads)
    # Ctrl-C reaches the whole process group. The parent answers it, and ends the workers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    """A killed parent cannot end its workers, which would wait for it for ever."""
    while os.getppid() == parent:
        time.sleep(_SECONDS_BETWEEN_PARENT_CHECKS)
    os._exit(1)
