"""The command line: a file per command, on the frame in `app`, `options` and `output`."""

import gc
import sys
from typing import NoReturn


def main() -> NoReturn:
    # Importing polars and numba allocates objects that never die, and scanning them for cycles,
    # as they load and again at exit, takes longer than a small gate does.
    gc.set_threshold(200_000)
    from clustergate.cli.app import invoke

    exit_code = invoke(sys.argv[1:])
    gc.freeze()
    sys.exit(exit_code)
