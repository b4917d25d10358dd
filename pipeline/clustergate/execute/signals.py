"""Ctrl-C and SIGTERM as a request to stop, so that finished calls can be stored first."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def stop_requests() -> Iterator[Callable[[], bool]]:
    """A function that says whether a signal has come.

    Launchers often pass a signal on, so a second one must not cut the storing short.
    """
    received = []
    with ExitStack() as handlers:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                previous = signal.signal(number, lambda number, _: received.append(number))
                handlers.callback(signal.signal, number, previous or signal.SIG_DFL)
        yield lambda: bool(received)
