"""Backfills and `latest` on a store of 10,000 runs, beside one whole `oloproof gate`."""

import json
from datetime import date, timedelta

import polars as pl
from tests.benchmarks.harness import Row, Timing, time_command
from tests.benchmarks.peers import time_oloproof_gate
from tests.benchmarks.tables import conversations
from tests.store.support import FLOOR, NO_WORSE, policy, suite

from clustergate.model.cases import Run
from clustergate.store.runs import open_store
from clustergate.store.tables import pack

FEW, MANY = 1_000, 10_000
NO_REGRESSION = {"id": "nightly", "metric": "ok", "kind": "no_regression", "max_loss": 0.2}


def rows(folder):
    (folder / "release.yaml").write_text(json.dumps(policy(FLOOR)))
    (folder / "compare.yaml").write_text(json.dumps(policy(NO_WORSE)))
    (folder / "window.yaml").write_text(json.dumps(policy(NO_REGRESSION)))
    _fill_stores(folder)

    few = _time_backfill(folder, FEW, "release.yaml", warm=True)
    many = _time_backfill(folder, MANY, "release.yaml")
    work = f"backfill, {MANY:,} runs of 200 cases"
    peer = time_oloproof_gate(folder / "oloproof", suite())
    # Memory is the largest process's. There is one for each core, and their parent.
    yield Row(
        f"{work}, per run", _per_run(many, MANY), "oloproof gate", peer, 100, megabyte_limit=1000
    )
    yield Row(work, many, f"{FEW:,} runs", few, 11, growth=True)
    in_turn = ("--workers", "1", "--against", "previous")
    for label, *arguments in (
        ("one worker", "release.yaml", "--workers", "1"),
        ("one worker, --against previous", "compare.yaml", *in_turn),
        ("one worker, no_regression, --window 7", "window.yaml", *in_turn, "--window", "7"),
    ):
        timing = _time_backfill(folder, FEW, *arguments)
        yield Row(f"backfill, {FEW:,} runs, {label}, per run", _per_run(timing, FEW))

    yield from _warehouse(folder)
    yield _huge_ingest(folder)

    one, all_runs = _time_latest(folder, 1), _time_latest(folder, MANY)
    yield Row(
        f"gate latest, a store of {MANY:,} runs", all_runs, "of one run", one, 1.2, growth=True
    )


def _warehouse(folder):
    """A year of nights in one shuffled table, which must decide as the same nights ingested do."""
    (folder / "nightly.yaml").write_text(json.dumps(policy(FLOOR | {"metric": "score"})))
    dates = [date(2024, 1, 1) + timedelta(days=night) for night in range(365)]
    nights = {day: conversations(27_400, seed) for seed, day in enumerate(dates)}
    table = pl.concat(cases.with_columns(night=day) for day, cases in nights.items())
    table.sample(fraction=1, shuffle=True, seed=0).write_parquet(folder / "year.parquet")
    (folder / "nights").mkdir()
    for day, cases in nights.items():
        cases.write_parquet(folder / "nights" / f"{day}.parquet")
    backfill = ["clustergate", "backfill", "--policy", "nightly.yaml", "--store", "year", "--out"]
    split = [*backfill, "split.parquet", "year.parquet", "--runs-by", "night"]
    ingest = ["clustergate", "ingest", "nights", "--time-from", "filename", "--store", "year"]
    timing, *_ = (
        time_command(argv, folder, 1, False)
        for argv in (split, ingest, [*backfill, "stored.parquet"])
    )
    ours, stored = (
        pl.read_parquet(folder / name).drop("run_id", "source", "name")
        for name in ("split.parquet", "stored.parquet")
    )
    assert ours.equals(stored) and ours["time"].dt.date().to_list() == dates
    yield Row("backfill --runs-by, 365 nights, ten million rows", timing, megabyte_limit=1_500)


def _huge_ingest(folder):
    conversations(50_000_000).write_parquet(folder / "huge.parquet")
    timing = time_command(["clustergate", "ingest", "huge.parquet"], folder, 1, False)
    return Row("ingest, 50 million cases from Parquet", timing, megabyte_limit=4_000)


def _fill_stores(folder):
    """Every run differs, and some lie near the threshold. All three stores end in the same one."""
    runs = [
        pack(
            Run(
                cases=suite(seed, rate=0.65 + seed % 31 / 100), origin="results.csv", name="nightly"
            )
        )
        for seed in range(MANY)
    ]
    for count in (1, FEW, MANY):
        open_store(str(folder / f"store-{count}")).add(runs[-count:])


def _time_backfill(folder, count, policy_file, *more, warm=False):
    command = ["clustergate", "backfill", "--store", f"store-{count}", "--out", "out.parquet"]
    return time_command([*command, "--policy", policy_file, *more], folder, repeat=1, warm=warm)


def _time_latest(folder, count):
    command = ["clustergate", "gate", "latest", "--store", f"store-{count}"]
    return time_command([*command, "--policy", "release.yaml"], folder, repeat=5, exits=(0, 3))


def _per_run(timing, count):
    return Timing(timing.seconds / count, timing.megabytes)
