"""Sets up a peer's project, so that its command can be timed on our cases."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from tests.benchmarks.harness import time_command

_CONFIG = """
version: 1
project: bench
dataset: cases.jsonl
system: {name: bot, version: "1", callable: "app:answer"}
evaluators: [{type: exact_match, criterion: ok, field: label}]
"""
_POLICY = """
version: 1
allow_approximate_methods: true
rules: [{id: floor, metric: ok, min: 0.7}]
"""


def time_oloproof_gate(folder, cases, repeat=3):
    """One whole `oloproof gate` on a stored run of `cases`: id, group_id and ok."""
    folder.mkdir()
    rows = (
        {"id": case, "group_id": group, "input": {"ok": ok}, "expected": {"label": "yes"}}
        for case, group, ok in cases.select("id", "group_id", "ok").iter_rows()
    )
    (folder / "cases.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    (folder / "app.py").write_text('def answer(case): return {"label": "yes" * case["ok"]}\n')
    (folder / "oloproof.yaml").write_text(_CONFIG)
    (folder / "release.yaml").write_text(_POLICY)
    # oloproof writes a key under the home folder.
    home = {"HOME": str(folder)}
    program = Path(sys.executable).with_name("oloproof")
    done = subprocess.run(
        [program, "run"], cwd=folder, env=os.environ | home, capture_output=True, text=True
    )
    run_id = re.search(r"run_\w+", done.stdout)[0]
    return time_command(["oloproof", "gate", run_id], folder, repeat, exits=(0, 3), env=home)
