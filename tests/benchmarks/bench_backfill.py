"""Backfills and `latest` on a store of 10,000 runs, beside one whole `oloproof gate`."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from tests.benchmarks.harness import Row, Timing, time_command
from tests.store.support import FLOOR, NO_WORSE, policy, suite

from clustergate.model.cases import Run
from clustergate.store.runs import open_store
from clustergate.store.tables import pack

FEW, MANY = 1_000, 10_000
OLOPROOF_CONFIG = """
version: 1
project: bench
dataset: cases.jsonl
system: {name: bot, version: "1", callable: "app:answer"}
evaluators: [{type: exact_match, criterion: ok, field: label}]
"""


def rows(folder):
    (folder / "release.yaml").write_text(json.dumps(policy(FLOOR, version=1)))
    (folder / "compare.yaml").write_text(json.dumps(policy(NO_WORSE)))
    _fill_stores(folder)

    few = _time_backfill(folder, FEW, "release.yaml", warm=True)
    many = _time_backfill(folder, MANY, "release.yaml")
    work = f"backfill, {MANY:,} runs of 200 cases"
    peer = _time_oloproof_gate(folder)
    # Memory is the largest process's. There is one for each core, and their parent.
    yield Row(
        f"{work}, per run", _per_run(many, MANY), "oloproof gate", peer, 100, megabyte_limit=1000
    )
    yield Row(work, many, f"{FEW:,} runs", few, 11, growth=True)
    for label, *arguments in (
        ("one worker", "release.yaml", "--workers", "1"),
        (
            "one worker, --against previous",
            "compare.yaml",
            "--workers",
            "1",
            "--against",
            "previous",
        ),
    ):
        timing = _time_backfill(folder, FEW, *arguments)
        yield Row(f"backfill, {FEW:,} runs, {label}, per run", _per_run(timing, FEW))

    one, all_runs = _time_latest(folder, 1), _time_latest(folder, MANY)
    yield Row(
        f"gate latest, a store of {MANY:,} runs", all_runs, "of one run", one, 1.2, growth=True
    )


def _fill_stores(folder):
    """Every run differs, and some lie near the threshold. All three stores end in the same one."""
    runs = [
        pack(Run(cases=suite(seed, rate=0.65 + seed % 31 / 100), origin="results.csv"))
        for seed in range(MANY)
    ]
    for count in (1, FEW, MANY):
        open_store(str(folder / f"store-{count}")).add(runs[-count:], "nightly", None)


def _time_backfill(folder, count, policy_file, *more, warm=False):
    command = ["clustergate", "backfill", "--store", f"store-{count}", "--out", "out.parquet"]
    return time_command([*command, "--policy", policy_file, *more], folder, repeat=1, warm=warm)


def _time_latest(folder, count):
    command = ["clustergate", "gate", "latest", "--store", f"store-{count}"]
    return time_command([*command, "--policy", "release.yaml"], folder, repeat=5, exits=(0, 3))


def _per_run(timing, count):
    return Timing(timing.seconds / count, timing.megabytes)


def _time_oloproof_gate(folder):
    """On 200 cases in 40 clusters, under the same policy."""
    cases = (
        {"id": id, "group_id": group, "input": {"ok": ok}, "expected": {"label": "yes"}}
        for id, group, ok in suite().select("id", "group_id", "ok").iter_rows()
    )
    (folder / "cases.jsonl").write_text("".join(f"{json.dumps(case)}\n" for case in cases))
    (folder / "app.py").write_text('def answer(case): return {"label": "yes" * case["ok"]}\n')
    (folder / "oloproof.yaml").write_text(OLOPROOF_CONFIG)
    # oloproof writes a key under the home folder.
    home = {"HOME": str(folder)}
    program = Path(sys.executable).with_name("oloproof")
    done = subprocess.run(
        [program, "run"],
        cwd=folder,
        env=os.environ | home,
        capture_output=True,
        text=True,
        check=True,
    )
    run_id = re.search(r"run_\w+", done.stdout)[0]
    return time_command(["oloproof", "gate", run_id], folder, env=home)
