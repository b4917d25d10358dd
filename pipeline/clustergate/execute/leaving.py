"""Lets the command's process end although a call has not, and without cutting anything short."""

import atexit
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event
from typing import NoReturn

call_left_behind = Event()
# How long other threads get to end. A late call in a thread pool may never do so.
_SECONDS_AFTER_A_LATE_CALL = 3
_SECONDS_OTHERWISE = 30


@contextmanager
def hosting_calls() -> Iterator[None]:
    """For a process that exits after this block.

    At exit Python waits for threads, and then runs the `atexit` handlers, the newest first. An
    alarm ends that wait as Ctrl-C would, and is off before the first of the user's handlers runs.
    """
    atexit.register(_silence_late_calls)
    yield
    if hasattr(signal, "alarm"):
        signal.signal(signal.SIGALRM, _stop_waiting)
        signal.alarm(
            _SECONDS_AFTER_A_LATE_CALL if call_left_behind.is_set() else _SECONDS_OTHERWISE
        )
        atexit.register(signal.alarm, 0)


def _stop_waiting(*_: object) -> NoReturn:
    report = sys.unraisablehook
    sys.unraisablehook = lambda _: setattr(sys, "unraisablehook", report)  # Hides only this one.
    raise SystemExit


def _silence_late_calls() -> None:
    """Python aborts, losing our exit code, if its last flush finds a thread amid a `print`."""
    if call_left_behind.is_set():
        for name in ("stdout", "stderr", "__stdout__", "__stderr__"):
            setattr(sys, name, None)
