"""Where jobs run beyond this process: local worker processes, or a Dask cluster."""

import os
import pickle
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Future
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from clustergate.model.errors import ClustergateError, InputError
from clustergate.model.version import __version__

_SECONDS_TO_CONNECT = 15
_SECONDS_BETWEEN_PARENT_CHECKS = 0.5


@dataclass(frozen=True)
class Pool:
    submit: Callable[..., Future[Any]]
    # How many calls can run at once. A cluster may grow or shrink.
    slots: Callable[[], int]
    # What a future raises when its worker died. The pool still takes further calls.
    crash: type[BaseException]


def core_count() -> int:
    """The cores that this process may use, within a container's limits."""
    from loky import cpu_count

    return int(cpu_count())


@contextmanager
def local_pool(workers: int) -> Iterator[Pool]:
    """Fresh processes, since polars hangs after a fork. Loky's never import the user's script."""
    from loky import ProcessPoolExecutor

    threads = max(1, core_count() // workers)
    shares = dict.fromkeys(("POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS"), str(threads))
    with ExitStack() as cleanup:

        def start() -> Any:
            started = ProcessPoolExecutor(
                workers, initializer=_start_worker, initargs=(os.getpid(), threads), env=shares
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

        yield Pool(submit, lambda: workers, BrokenExecutor)


@contextmanager
def dask_pool(scheduler: Any) -> Iterator[Pool]:
    """`scheduler` is an address, or a `distributed.Client`, which is left open."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError(
            "--scheduler needs the `dask` extra. Install it with: pip install 'dask[distributed]'"
        ) from None
    with _scheduler_watched(), ExitStack() as cleanup:
        client = scheduler
        if isinstance(scheduler, str):
            if not scheduler.strip() or "@" in scheduler:
                raise InputError("write --scheduler as tcp://HOST:PORT, with no user or password.")
            try:
                client = Client(scheduler, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
            except (OSError, ValueError):
                raise InputError(
                    f"no Dask scheduler answers at {scheduler}. "
                    "Give the address that `dask scheduler` prints, such as tcp://HOST:8786."
                ) from None
            cleanup.enter_context(client)
        executor = client.get_executor(pure=False)
        cleanup.callback(executor.shutdown, wait=False)
        yield Pool(
            lambda *call: executor.submit(
                _opener(), __version__, pickle.dumps((_on_one_thread, *call))
            ),
            lambda: max(1, sum(client.nthreads().values())),
            KilledWorker,
        )


@contextmanager
def _scheduler_watched() -> Iterator[None]:
    from distributed.client import ClosedClientError

    try:
        yield
    except ImportError as error:
        raise InputError(
            f"a Dask worker cannot run clustergate {__version__}: {error}. "
            "Install the same version on every worker."
        ) from None
    except (OSError, CancelledError, ClosedClientError):
        raise ClustergateError(
            "the Dask scheduler went away or cancelled the work. Run the backfill again to resume."
        ) from None


def _opener() -> Callable[[str, bytes], Any]:
    """A function that unpacks a call and makes it.

    Dask sends a nested function by value. So the scheduler needs no clustergate, and a worker
    that lacks it answers with an ImportError, where it would otherwise die and be replaced.
    """

    def open_and_call(version: str, call: bytes) -> Any:
        from clustergate.model.version import __version__ as installed

        if installed != version:
            raise ImportError(f"it has {installed}")
        function, *arguments = pickle.loads(call)
        return function(*arguments)

    return open_and_call


def _on_one_thread(function: Callable[..., Any], *arguments: Any) -> Any:
    """A Dask worker already runs one call on each of its cores."""
    from clustergate.intervals.threads import set_threads

    set_threads(1)
    return function(*arguments)


def _start_worker(parent: int, threads: int) -> None:
    from clustergate.intervals.threads import set_threads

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
