"""The command line: a file per command, on the frame in `app`, `options` and `output`."""

import gc
import os
import sys
from typing import NoReturn

_WITHOUT_SCIPY = {"show", "gate", "compare", "plan", "history", "rank"}


def main() -> NoReturn:
    try:
        exit_code = _serve(sys.argv[1:])
    except BaseException:  # A broken install, say. Python would exit 1, which is our FAIL.
        sys.excepthook(*sys.exc_info())
        exit_code = 5
    sys.exit(exit_code)


def _serve(argv: list[str]) -> int:
    for closed in (name for name in ("stdout", "stderr") if getattr(sys, name) is None):
        setattr(sys, closed, os.fdopen(os.open(os.devnull, os.O_WRONLY), "w"))
    from clustergate.cli.app import invoke

    if argv[:1] == ["run"]:  # It hosts the user's code, whose garbage and open files need care.
        from clustergate.execute.leaving import hosting_calls

        gc.set_threshold(20_000)
        _keep_stdout_to_ourselves()
        with hosting_calls():
            exit_code = invoke(argv)
        sys.stdout = sys.stderr
        return exit_code
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # We would only pay to start them.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")  # Or to find and import these.
    if set(argv[:1]) & _WITHOUT_SCIPY:
        # Numba imports all of scipy.linalg to learn whether it has a BLAS, which no kernel uses.
        # Saying no saves an eighth of a small gate. These commands cannot import scipy.linalg.
        sys.modules["scipy.linalg.cython_blas"] = None  # type: ignore[assignment]
    # Importing polars and numba allocates objects that never die. Scanning them for cycles, as
    # they load and again at exit, takes longer than a small gate does.
    gc.set_threshold(1_000_000)
    exit_code = invoke(argv)
    gc.freeze()
    return exit_code


def _keep_stdout_to_ourselves() -> None:
    """Send what subprocesses and C code print to stderr, so that it cannot spoil the JSON."""
    sys.stdout = os.fdopen(os.dup(1), "w", encoding=sys.stdout.encoding)
    os.dup2(2, 1)
