"""Backfills and `latest` on a store of 10,000 runs, beside one whole `oloproof gate`."""

import json
from datetime import date, timedelta

import polars as pl
from tests.benchmarks.harness import Row, Timing, time_command
from tests.benchmarks.peers import time_oloproof_gate
from tests.benchmarks.release import released
from tests.benchmarks.tables import conversations
from tests.store.support import FLOOR, NO_WORSE, policy, suite

from clustergate.model.cases import Run
from clustergate.store.runs import open_store
from clustergate.store.tables import pack

FEW, MANY = 1_000, 10_000
NO_REGRESSION = {"id": "nightly", "metric": "ok", "kind": "no_regression", "max_loss": 0.2}


def rows(folder):
    for part in (many_runs, one_worker, warehouse):
        yield from part(folder)


def one_worker(folder):
    folder = folder / "one-worker"
    folder.mkdir()
    _fill_stores(folder, 20, FEW)

    def per_run(*arguments, env=None):
        _time_backfill(folder, 20, *arguments, "--workers", "1", env=env)
        return _per_run(_time_backfill(folder, FEW, *arguments, "--workers", "1", env=env), FEW)

    work, previous = f"backfill, {FEW:,} runs, one worker", ("--against", "previous")
    for label, *arguments in (
        ("", "release.yaml"),
        (", --against previous", "compare.yaml", *previous),
    ):
        ours, theirs = (per_run(*arguments, env=env) for env in (None, released()))
        yield Row(f"{work}{label}, per run", ours, "the release", theirs, 2)
    windowed = per_run("nightly.yaml", *previous, "--window", "7")
    yield Row(f"{work}, no_regression, --window 7, per run", windowed)


def many_runs(folder):
    _fill_stores(folder, 1, FEW, MANY)
    few = _time_backfill(folder, FEW, "release.yaml", warm=True)
    many = _time_backfill(folder, MANY, "release.yaml")
    work = f"backfill, {MANY:,} runs of 200 cases"
    peer = time_oloproof_gate(folder / "oloproof", suite())
    # Memory is the largest process's. There is one for each core, and their parent.
    yield Row(
        f"{work}, per run", _per_run(many, MANY), "oloproof gate", peer, 100, megabyte_limit=1000
    )
    yield Row(work, many, f"{FEW:,} runs", few, 11, growth=True)
    one, all_runs = _time_latest(folder, 1), _time_latest(folder, MANY)
    yield Row(
        f"gate latest, a store of {MANY:,} runs", all_runs, "of one run", one, 1.2, growth=True
    )


def warehouse(folder):
    """A year of nights in one shuffled table, which must decide as the same nights ingested do."""
    (folder / "floor.yaml").write_text(json.dumps(policy(FLOOR | {"metric": "score"})))
    dates = [date(2024, 1, 1) + timedelta(days=night) for night in range(365)]
    nights = {day: conversations(27_400, seed) for seed, day in enumerate(dates)}
    table = pl.concat(cases.with_columns(night=day) for day, cases in nights.items())
    table.sample(fraction=1, shuffle=True, seed=0).write_parquet(folder / "year.parquet")
    (folder / "nights").mkdir()
    for day, cases in nights.items():
        cases.write_parquet(folder / "nights" / f"{day}.parquet")
    backfill = ["clustergate", "backfill", "--policy", "floor.yaml", "--store", "year", "--out"]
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


def _fill_stores(folder, *counts):
    """Every run differs, and some lie near the threshold. All the stores end in the same one."""
    for name, rule in (("release", FLOOR), ("compare", NO_WORSE), ("nightly", NO_REGRESSION)):
        (folder / f"{name}.yaml").write_text(json.dumps(policy(rule)))
    runs = [
        pack(
            Run(
                cases=suite(seed, rate=0.65 + seed % 31 / 100), origin="results.csv", name="nightly"
            )
        )
        for seed in range(max(counts))
    ]
    for count in counts:
        open_store(str(folder / f"store-{count}")).add(runs[-count:])


def _time_backfill(folder, count, policy_file, *more, warm=False, env=None):
    command = ["clustergate", "backfill", "--store", f"store-{count}", "--out", "out.parquet"]
    return time_command([*command, "--policy", policy_file, *more], folder, 1, warm, env=env)


def _time_latest(folder, count):
    command = ["clustergate", "gate", "latest", "--store", f"store-{count}"]
    return time_command([*command, "--policy", "release.yaml"], folder, repeat=5, exits=(0, 3))


def _per_run(timing, count):
    return Timing(timing.seconds / count, timing.megabytes)
