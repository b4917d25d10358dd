"""Timing tools. A `bench_*.py` module defines `rows(folder)`, which yields `Row`s."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

# Cached bytecode and an unrestricted BLAS are what users of either side have.
UNSET = ("PYTHONDONTWRITEBYTECODE", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")

# A child's peak memory starts at its parent's, so a small launcher stands between them.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
code = subprocess.call(sys.argv[2:])
seconds = time.perf_counter() - start
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
open(sys.argv[1], "w").write(f"{code} {seconds} {peak}")
"""


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float | None = None


@dataclass(frozen=True)
class Row:
    """Our timing beside another's. The ratio is theirs over ours, and `target` is its floor.

    With `growth`, the other is our own smaller job, the ratio is ours over theirs, and `target`
    is its ceiling.
    """

    work: str
    ours: Timing
    other: str = ""
    theirs: Timing | None = None
    target: float | None = None
    growth: bool = False
    megabyte_limit: float | None = None

    @property
    def ratio(self):
        if self.theirs is None:
            return None
        slower_by = self.ours.seconds / self.theirs.seconds
        return slower_by if self.growth else 1 / slower_by

    @property
    def met(self):
        if self.megabyte_limit and self.ours.megabytes > self.megabyte_limit:
            return False
        if self.target is None:
            return True
        return self.ratio <= self.target if self.growth else self.ratio >= self.target


def time_call(function, repeat=3, warm=True):
    """The best of `repeat` calls in this process."""
    if warm:
        function()
    times = []
    for _ in range(repeat):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return Timing(min(times))


def time_command(argv, cwd, repeat=3, warm=True, exits=(0,), env=None):
    """The best of `repeat` whole processes, and the peak memory of the largest process."""
    timed = [run_command(argv, cwd, exits, env)[0] for _ in range(repeat + warm)][warm:]
    return Timing(min(t.seconds for t in timed), max(t.megabytes for t in timed))


def run_command(argv, cwd, exits=(0,), env=None):
    """One process's timing and output. `argv[0]` is a program of this environment."""
    program = Path(sys.executable).with_name(argv[0])
    environment = {key: value for key, value in os.environ.items() if key not in UNSET}
    with tempfile.NamedTemporaryFile("r") as figures:
        done = subprocess.run(
            [sys.executable, "-c", _LAUNCHER, figures.name, program, *map(str, argv[1:])],
            cwd=cwd,
            env=environment | (env or {}),
            capture_output=True,
            text=True,
            check=True,
        )
        code, seconds, peak = figures.read().split()
    if int(code) not in exits:
        raise RuntimeError(f"{argv} exited {code}:\n{done.stdout[-800:]}{done.stderr[-800:]}")
    per_megabyte = 2**20 if sys.platform == "darwin" else 2**10
    return Timing(float(seconds), int(peak) / per_megabyte), done.stdout
