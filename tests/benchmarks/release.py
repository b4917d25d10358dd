"""The released commit as a peer. Git unpacks it into `build/`, where its kernels stay compiled."""

import io
import os
import subprocess
import tarfile
from functools import cache
from pathlib import Path

from tests.benchmarks.harness import Timing, run_command

COMMIT = "259d891"
ROOT = Path(__file__).parents[2]
_SOURCE_ROOTS = ("pipeline", "kernels")


@cache
def released():
    """The environment in which `clustergate` is the release."""
    folder = ROOT / "build" / f"release-{COMMIT}"
    if not folder.exists():
        archive = subprocess.check_output(["git", "archive", COMMIT, *_SOURCE_ROOTS], cwd=ROOT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
    return {"PYTHONPATH": os.pathsep.join(str(folder / root) for root in _SOURCE_ROOTS)}


def time_job(job, size, repeat=2, env=None):
    """A function of `jobs`: the call's best time, and its process's peak memory."""
    argv = ["python", "-m", job.__module__, job.__name__, size, repeat]
    process, printed = run_command(argv, ROOT, env=env)
    return Timing(float(printed), process.megabytes)


def beside_release(job, size):
    """The arguments of a `Row` between its work and its target."""
    return time_job(job, size), "the release", time_job(job, size, 1, released())
