"""Our own time at ten times the work."""

import json
from functools import partial

import numpy as np
import polars as pl
from tests.benchmarks.harness import Row, time_call, time_command
from tests.benchmarks.tables import conversations
from tests.suites import policy

import clustergate as cg

FLOOR = {"min": 0.5}
P95 = {"id": "p95", "type": "quantile", "source": "latency", "quantile": 0.95}
AUC = {"id": "auc", "type": "roc_auc", "source": "latency", "label": "score"}
LATENCY = {"metric": "latency", "max": 99}
NO_SLOWER = {"metric": "p95", "kind": "non_inferiority", "margin": 9, "direction": "max"}


def rows(folder):
    yield from _ten_million(folder)
    yield from _each_metric()
    yield _many_slices()


def _ten_million(folder):
    (folder / "release.yaml").write_text(json.dumps(policy(FLOOR)))
    for name, cases in (("small", 10**6), ("large", 10**7)):
        conversations(cases).write_parquet(folder / f"{name}.parquet")
        time_command(["clustergate", "ingest", f"{name}.parquet", "--name", name], folder, 1, False)
    for kind, ending in (("from Parquet", ".parquet"), ("stored", "")):
        small, large = (
            time_command(
                ["clustergate", "gate", name + ending, "--policy", "release.yaml"], folder, 2
            )
            for name in ("small", "large")
        )
        work = f"gate, ten million cases, {kind}"
        yield Row(work, large, "one million", small, 12, growth=True, megabyte_limit=1_500)


def _timed(cases, seed=0):
    latency = np.random.default_rng(seed).lognormal(size=cases)
    return conversations(cases, seed).with_columns(latency=latency)


def _replicated(cases):
    runs = (conversations(cases // 4, k).with_columns(replicate=k) for k in range(4))
    return pl.concat(runs)


def _plan(cases):
    table = conversations(cases)
    return partial(cg.plan, table, policy({"min": table["score"].mean() - 0.0005}))


def _each_metric():
    jobs = {
        "a pass rate": lambda n: partial(cg.gate, conversations(n), policy(FLOOR)),
        "an open mean": lambda n: partial(cg.gate, _timed(n), policy(LATENCY)),
        "a quantile": lambda n: partial(
            cg.gate, _timed(n), policy({"metric": "p95", "max": 99}, metrics=[P95])
        ),
        "a difference of quantiles": lambda n: partial(
            cg.compare, _timed(n), _timed(n, 1), policy(NO_SLOWER, metrics=[P95])
        ),
        "ROC-AUC": lambda n: partial(
            cg.gate, _timed(n), policy({"metric": "auc", "min": 0.1}, metrics=[AUC])
        ),
        "four replicates": lambda n: partial(cg.gate, _replicated(n), policy(FLOOR)),
        "plan": _plan,
    }
    for name, job in jobs.items():
        small, large = (time_call(job(cases), repeat=2) for cases in (10**5, 10**6))
        # Sorting and caches make ten times the rows a little more than ten times the work.
        yield Row(f"Python, {name}, a million rows", large, "100,000", small, 12, growth=True)


def _many_slices():
    table = conversations(200_000)
    table = table.with_columns(
        topic=pl.col("cluster_id").str.slice(5).cast(pl.Int64) % 50,
        **{f"m{seed}": conversations(200_000, seed)["score"] for seed in range(19)},
    )
    one = time_call(
        partial(cg.summarize, table.filter(topic=0).select("id", "cluster_id", "score"))
    )
    every = time_call(partial(cg.summarize, table, slice="topic"), repeat=1, warm=False)
    work = "Python, 20 metrics by 50 slices and overall, 200,000 cases"
    return Row(work, every, "one metric on one slice", one, 20 * 51, growth=True)
