"""Our own time at ten times the work."""

import json
from functools import partial

import polars as pl
from tests.benchmarks.harness import Row, time_call, time_command
from tests.benchmarks.jobs import P95, quantile_difference
from tests.benchmarks.tables import conversations, with_latency
from tests.suites import policy

import clustergate as cg

FLOOR = {"min": 0.5}
AUC = {"id": "auc", "type": "roc_auc", "source": "latency", "label": "score"}
LATENCY = {"metric": "latency", "max": 99}


def rows(folder):
    yield from _ten_million(folder)
    yield from _each_metric()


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


def _replicated(cases):
    runs = (conversations(cases // 4, k).with_columns(replicate=k) for k in range(4))
    return pl.concat(runs)


def _plan(cases):
    table = conversations(cases)
    return partial(cg.plan, table, policy({"min": table["score"].mean() - 0.0005}))


def _each_metric():
    jobs = {
        "a pass rate": lambda n: partial(cg.gate, conversations(n), policy(FLOOR)),
        "an open mean": lambda n: partial(cg.gate, with_latency(n), policy(LATENCY)),
        "a quantile": lambda n: partial(
            cg.gate, with_latency(n), policy({"metric": "p95", "max": 99}, metrics=[P95])
        ),
        "a difference of quantiles": quantile_difference,
        "ROC-AUC": lambda n: partial(
            cg.gate, with_latency(n), policy({"metric": "auc", "min": 0.1}, metrics=[AUC])
        ),
        "four replicates": lambda n: partial(cg.gate, _replicated(n), policy(FLOOR)),
        "plan": _plan,
    }
    for name, job in jobs.items():
        small, large = (time_call(job(cases), repeat=2) for cases in (10**5, 10**6))
        # Sorting and caches make ten times the rows a little more than ten times the work.
        yield Row(f"Python, {name}, a million rows", large, "100,000", small, 12, growth=True)
