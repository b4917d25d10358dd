"""The command line: a file per command, on the frame in `app`, `options` and `output`."""

import gc
import os
import sys
import threading
from typing import NoReturn

_SECONDS_TO_EXIT = 3


def main() -> NoReturn:
    # Importing polars and numba allocates objects that never die, and scanning them for cycles,
    # as they load and again at exit, takes longer than a small gate does.
    gc.set_threshold(200_000)
    from clustergate.cli.app import invoke

    argv = sys.argv[1:]
    calls_users_code = argv[:1] == ["run"]
    if calls_users_code:
        _keep_stdout_to_ourselves()
    exit_code = invoke(argv)
    if calls_users_code:
        sys.stdout = sys.stderr
        _leave_despite_hung_threads(exit_code)
    gc.freeze()
    sys.exit(exit_code)


def _keep_stdout_to_ourselves() -> None:
    """Send what subprocesses and C code print to stderr, so that it cannot spoil the JSON."""
    sys.stdout = os.fdopen(os.dup(1), "w", encoding=sys.stdout.encoding)
    os.dup2(2, 1)


def _leave_despite_hung_threads(exit_code: int) -> None:
    """Python waits at exit for a timed-out call that sits in a thread pool, perhaps for ever."""
    timer = threading.Timer(_SECONDS_TO_EXIT, os._exit, [exit_code])
    timer.daemon = True
    timer.start()
