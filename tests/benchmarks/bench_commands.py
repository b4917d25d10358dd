"""Whole processes, from start to exit."""

import shutil

import polars as pl
from tests.benchmarks.harness import Row, Timing, time_command
from tests.benchmarks.peers import time_oloproof_gate
from tests.benchmarks.tables import conversations
from tests.conftest import ROOT

SUMMARIZE = ["errorbars", "summarize", "--question-col", "id"]


def rows(folder):
    yield from _large_files(folder)
    yield from _start_up(folder)


def _save(table, path):
    table.with_columns(model=pl.lit(path.stem)).write_csv(path)


def _large_files(folder):
    for seed, name in enumerate(("a.csv", "b.csv")):
        _save(conversations(1_000_000, seed), folder / name)
    first = time_command([*SUMMARIZE, "a.csv"], folder, repeat=1)
    second = time_command([*SUMMARIZE, "b.csv"], folder, repeat=1, warm=False)
    ours = time_command(["clustergate", "show", "a.csv"], folder)
    yield Row("show, a CSV file of a million cases", ours, "errorbars summarize", first, 3)
    ours = time_command(["clustergate", "compare", "a.csv", "b.csv"], folder)
    both = Timing(first.seconds + second.seconds)
    yield Row("compare, two such files", ours, "its two summaries", both, 3)


def _start_up(folder):
    example = shutil.copytree(ROOT / "data" / "worked-example", folder / "example")
    time_command(["clustergate", "run"], example, repeat=1, exits=(3,))
    gate = ["clustergate", "gate", "latest", "--policy", "release.yaml"]
    ours = time_command(gate, example, repeat=7, exits=(3,))
    cases = pl.read_ndjson(example / "results.jsonl").select("id", "group_id", ok="exact_label")
    theirs = time_oloproof_gate(folder / "oloproof", cases, repeat=7)
    yield Row("gate, the worked example", ours, "oloproof gate", theirs, 1.5)

    _save(conversations(100), folder / "tiny.csv")
    ours = time_command(["clustergate", "show", "tiny.csv"], folder, repeat=7)
    theirs = time_command([*SUMMARIZE, "tiny.csv"], folder, repeat=7)
    yield Row("show, 100 cases", ours, "errorbars summarize", theirs)
    yield Row("--help", time_command(["clustergate", "--help"], folder))
    refused = ["clustergate", "gate", "latest", "--policy", "p5.yaml"]
    yield Row("a policy error", time_command(refused, example, exits=(2,)))

    cold = {"NUMBA_CACHE_DIR": str(folder / "empty-cache")}
    first = time_command(gate, example, repeat=1, warm=False, exits=(3,), env=cold)
    yield Row("the first gate after an install, which compiles", first)
