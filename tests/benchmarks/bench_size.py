"""Large runs: a million rows through Python, and 50 million through the commands."""

import json
from functools import partial

import numpy as np
import polars as pl
from scipy import stats
from tests.benchmarks import jobs
from tests.benchmarks.harness import Row, Timing, time_call, time_command
from tests.benchmarks.release import beside_release, released
from tests.benchmarks.tables import conversations
from tests.suites import policy

import clustergate as cg


def rows(folder):
    for part in (regression, quantiles, huge):
        yield from part(folder)


def regression(folder):
    rule = policy({"kind": "no_regression", "max_loss": 0.05})
    runs = [conversations(100_000, seed) for seed in (0, 1)]
    ours = time_call(partial(cg.compare, *runs, rule), repeat=5)
    totals = [
        run.group_by("cluster_id", maintain_order=True).agg(pl.sum("score"))["score"].to_numpy()
        for run in runs
    ]
    # At this size its time is proportional to its resamples, and all 9,999 would take a minute.
    part = time_call(partial(_permutation_test, totals, 99), repeat=1, warm=False)
    peer = "scipy.stats.permutation_test, 101 × 99 resamples", Timing(101 * part.seconds)
    yield Row("no_regression, 100,000 cases in 10,000 clusters", ours, *peer, 100)
    # scipy's time was not shown to scale so on 100,000 totals, so this row has no peer.
    alone = time_call(partial(cg.compare, *(run.drop("cluster_id") for run in runs), rule), 5)
    yield Row("no_regression, 100,000 cases without clusters", alone)


def quantiles(folder):
    timings = beside_release(jobs.quantile_difference, 1_000_000)
    yield Row("a difference of quantiles, a million rows", *timings, 3)


def huge(folder):
    def command(*argv, **options):
        return time_command(["clustergate", *argv], folder, 1, False, **options)

    (folder / "floor.yaml").write_text(json.dumps(policy({"min": 0.5})))
    margin = policy({"kind": "non_inferiority", "margin": 0.05})
    (folder / "margin.yaml").write_text(json.dumps(margin))
    for seed, name in enumerate(("old", "new")):
        conversations(50_000_000, seed).write_parquet(folder / "huge.parquet")
        ingest = command("ingest", "huge.parquet", "--name", name)
    yield Row("ingest, 50 million cases from Parquet", ingest, megabyte_limit=4_000)

    conversations(1_000).write_parquet(folder / "small.parquet")
    gates = []
    for env in (None, released()):
        command("gate", "small.parquet", "--policy", "floor.yaml", env=env)
        gates.append(command("gate", "new", "--policy", "floor.yaml", env=env))
    work = "gate, 50 million stored cases in 5 million clusters"
    yield Row(work, gates[0], "the release", gates[1], 1, megabyte_limit=1_500)
    compare = command("compare", "new", "old", "--policy", "margin.yaml")
    yield Row("compare, two such runs", compare, megabyte_limit=2_500)


def _permutation_test(totals, resamples):
    return stats.permutation_test(
        totals,
        lambda own, other, axis: own.sum(axis) - other.sum(axis),
        permutation_type="samples",
        vectorized=True,
        n_resamples=resamples,
        batch=max(1, 200_000 // len(totals[0])),
        alternative="less",
        rng=np.random.default_rng(0),
    )
