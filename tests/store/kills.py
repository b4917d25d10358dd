"""Kills `ingest`, `run` and `backfill` at random moments, and checks that nothing is lost.

The suite runs a few kills. For a hundred: `python -m tests.store.kills 100`.
"""

import json
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import chdir
from pathlib import Path

import polars as pl
from tests.store.support import FLOOR, NO_WORSE, add, policy, suite

import clustergate as cg
from clustergate.store.journal import Journal
from clustergate.store.runs import open_store

SYSTEM = """
import time

def answer(number):
    time.sleep(0.02)
    return "odd" if number % 7 == 0 else "fine"
"""


class Ingest:
    files = tuple(f"{seed}.csv" for seed in range(12))
    argv = ("ingest", *files, "--name", "nightly", "--skip-existing")
    first_write = ".clustergate"

    def prepare(self):
        for seed, file in enumerate(self.files):
            suite(seed).write_csv(file)

    def finish(self):
        stored = len(open_store(None).catalog().entries)
        cg.ingest(self.files, "nightly", skip_existing=True)
        return "nothing kept" if not stored else "done" if stored == len(self.files) else "resumed"

    def decisions(self):
        rows = cg.backfill(policy=policy()).rows.drop("run_id", "source", "time")
        return cg.runs()["digest"].to_list(), rows.rows()


class Run:
    argv = ("run", "--policy", "release.yaml")
    first_write = ".clustergate"

    def prepare(self):
        cases = [
            {"id": case, "group_id": case // 5, "input": case, "expected": "fine"}
            for case in range(400)
        ]
        Path("cases.jsonl").write_text("".join(json.dumps(case) + "\n" for case in cases))
        Path("killed_system.py").write_text(SYSTEM)
        config = {
            "dataset": "cases.jsonl",
            "system": {"name": "bot", "callable": "killed_system:answer"},
            "concurrency": 4,
            "evaluators": [{"type": "exact_match", "criterion": "ok"}],
        }
        Path("clustergate.yaml").write_text(json.dumps(config))
        Path("release.yaml").write_text(json.dumps(policy()))

    def finish(self):
        store = open_store(None)
        entries = store.catalog().entries
        if entries and entries[0].finished:
            return "done"
        kept = entries and Journal.reopen(store, "latest").read()
        cg.run(policy="release.yaml", resume="latest" if entries else None)
        return "resumed" if kept else "nothing kept"

    def decisions(self):
        return cg.runs()["rows"].to_list(), cg.gate("latest", policy()).to_dict()["decisions"]


class Backfill:
    first_write = ".out.parquet.partial"

    def __init__(self, workers):
        files = ("--policy", "release.yaml", "--out", "out.parquet")
        self.argv = ("backfill", *files, "--against", "previous", "--workers", str(workers))

    def prepare(self):
        for seed in range(60):
            add(open_store(None), "nightly", cases=suite(seed))
        Path("release.yaml").write_text(json.dumps(policy(FLOOR, NO_WORSE)))

    def finish(self):
        if Path("out.parquet").exists():
            return "done"
        result = cg.backfill(policy="release.yaml", out="out.parquet", against="previous")
        return "resumed" if result.resumed else "nothing kept"

    def decisions(self):
        rows = pl.read_parquet("out.parquet")
        return rows.drop("run_id", "source", "time", "baseline_run_id", "baselines").rows()


QUICK_JOBS = (Ingest(), Run(), Backfill(workers=1))
JOBS = (*QUICK_JOBS, Backfill(workers=2))


def kill_and_resume(job, kills, seed):
    """Count the states that the kills left behind. Each must resume to an unkilled job's result."""
    draw, states = random.Random(seed), Counter()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        job.prepare()
        seconds = _start_and_stop(job, None)
        expected = job.decisions()
    for _ in range(kills):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            job.prepare()
            _start_and_stop(job, draw.uniform(0, seconds))
            store = open_store(None)
            for entry in store.catalog().entries:
                if entry.finished:
                    store.verify(entry)
            assert set(cg.runs()["status"]) <= {"finished", "unfinished"}
            state = job.finish()
            states[state] += 1
            if state == "done":  # The first job may have been slow. Aim later kills earlier.
                seconds *= 0.8
            assert job.decisions() == expected
    return states


def _start_and_stop(job, delay):
    """Kill the job `delay` seconds after its first write, or return how long it goes on writing."""
    command = [sys.executable, "-m", "clustergate", *job.argv]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while not Path(job.first_write).exists() and process.poll() is None:
            time.sleep(0.0005)
        first_write = time.time()
        if delay is not None:
            time.sleep(delay)
            process.kill()
            return delay
    assert process.returncode == 0
    last_write = max(path.stat().st_mtime for path in Path().rglob("*"))
    return 1.1 * max(last_write - first_write, 0.01)


if __name__ == "__main__":
    total = int(sys.argv[1])
    for index, job in enumerate(JOBS):
        kills = len(range(index, total, len(JOBS)))
        print(job.argv[0], dict(kill_and_resume(job, kills, seed=index)), flush=True)
