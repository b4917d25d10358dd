"""Workers on a Dask cluster."""

import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from typing import Any

from clustergate.host.processes import Workers
from clustergate.model.errors import ClustergateError, InputError
from clustergate.model.version import __version__

_SECONDS_TO_CONNECT = 15


@contextmanager
def dask_workers(scheduler: Any) -> Iterator[Workers]:
    """`scheduler` is an address, or a `distributed.Client`, which is left open."""
    try:
        from distributed import KilledWorker
        from distributed.client import ClosedClientError
    except ImportError:
        raise InputError(
            "--scheduler needs the `dask` extra. Install it with: pip install 'dask[distributed]'"
        ) from None
    try:
        with ExitStack() as cleanup:
            is_address = isinstance(scheduler, str)
            client = cleanup.enter_context(_connect(scheduler)) if is_address else scheduler
            executor = client.get_executor(pure=False)
            cleanup.callback(executor.shutdown, wait=False)
            yield Workers(
                lambda *call: executor.submit(_opener(), __version__, pickle.dumps(call)),
                lambda: max(1, sum(client.nthreads().values())),
                KilledWorker,
            )
    except ImportError as error:
        raise InputError(
            f"a Dask worker cannot run clustergate {__version__}: {error}. "
            "Install the same version on every worker."
        ) from None
    except (OSError, CancelledError, ClosedClientError):
        raise ClustergateError(
            "the Dask scheduler went away or cancelled the work. Run the backfill again to resume."
        ) from None


def _connect(address: str) -> Any:
    from distributed import Client

    if not address.strip() or "@" in address:
        raise InputError("write --scheduler as tcp://HOST:PORT, with no user or password.")
    try:
        return Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(
            f"no Dask scheduler answers at {address}. "
            "Give the address that `dask scheduler` prints, such as tcp://HOST:8786."
        ) from None


def _opener() -> Callable[[str, bytes], Any]:
    """A function that unpacks a call and makes it.

    Dask sends a nested function by value. So the scheduler needs no clustergate, and a worker
    that lacks it answers with an ImportError, where it would otherwise die and be replaced.
    """

    def open_and_call(version: str, call: bytes) -> Any:
        from clustergate.host.threads import set_threads
        from clustergate.model.version import __version__ as installed

        if installed != version:
            raise ImportError(f"it has {installed}")
        set_threads(1)  # A Dask worker already runs one call on each of its cores.
        function, *arguments = pickle.loads(call)
        return function(*arguments)

    return open_and_call
