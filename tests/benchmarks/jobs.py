"""Python calls that run in a process of their own, under this commit or the released one.

`python -m tests.benchmarks.jobs NAME SIZE REPEAT` prints the best time. Each job takes a size,
and gives the call to time. They use only what the release also has, unless it is not their peer.
"""

import sys
from functools import partial

import numpy as np
import polars as pl
from tests.benchmarks.harness import time_call
from tests.benchmarks.tables import conversations, in_topics, with_latency
from tests.suites import policy

import clustergate as cg

P95 = {"id": "p95", "type": "quantile", "source": "latency", "quantile": 0.95}
NO_SLOWER = {"metric": "p95", "kind": "non_inferiority", "margin": 2, "direction": "max"}
EVERY_TOPIC = {"scope": "slice/topic=*"}


def rates_by_slices(cases):
    metrics = {f"m{seed}": conversations(cases, seed)["score"] for seed in range(1, 20)}
    return partial(
        cg.summarize,
        in_topics(conversations(cases), cases // 4_000).with_columns(**metrics),
        slice="topic",
    )


def scores_by_slices(cases):
    table, rng = in_topics(conversations(cases), cases // 4_000), np.random.default_rng(0)
    names = [f"m{number}" for number in range(20)]
    table = table.with_columns(**{name: rng.beta(4, 2, cases) for name in names}).drop("score")
    return partial(cg.summarize, table, slice="topic", range=[f"{name}=0:1" for name in names])


def many_metrics(count):
    rng = np.random.default_rng(0)
    metrics = {f"m{number}": rng.random(300) < 0.8 for number in range(1, count)}
    return partial(cg.summarize, conversations(300).with_columns(**metrics))


def many_slices(count):
    """A fiftieth of the cases errored before they got a topic or a score."""
    table = in_topics(conversations(100 * count), count)
    errored = pl.Series(np.random.default_rng(0).random(len(table)) < 0.02)
    table = table.with_columns(
        pl.when(~errored).then(pl.col("topic", "score")),
        error=pl.when(errored).then(pl.lit("HTTP 503")),
    )
    return partial(cg.summarize, table, slice="topic")


def sparse_criteria(count):
    """A rubric in the long form: each criterion belongs to ten cases, and each case has one."""
    table = conversations(10 * count).with_columns(
        metric=pl.format("criterion-{}", pl.int_range(pl.len()) % count)
    )
    return partial(cg.summarize, table.rename({"score": "value"}))


def holm_slices(count):
    """One topic in twenty is broken, and loses from 40% to 90% of its passes."""
    table, rng = in_topics(conversations(400 * count), count), np.random.default_rng(0)
    kept = np.where(np.arange(count) % 20, 1, rng.uniform(0.1, 0.6, count))[table["topic"]]
    table = table.with_columns(pl.col("score") * pl.Series(rng.random(len(table)) < kept))
    return partial(cg.gate, table, policy({"min": 0.65} | EVERY_TOPIC))


def holm_quantiles(count):
    """One topic in five is from two to four times as slow."""
    baseline, candidate = (in_topics(with_latency(2_000 * count, k), count) for k in (0, 1))
    factor = pl.when(pl.col("topic") % 5 == 0).then(2 + 2 * pl.col("topic") / count).otherwise(1)
    slower = candidate.with_columns(pl.col("latency") * factor)
    return partial(cg.compare, slower, baseline, policy(NO_SLOWER | EVERY_TOPIC, metrics=[P95]))


def quantile_difference(cases):
    runs = (with_latency(cases, seed) for seed in (0, 1))
    return partial(cg.compare, *runs, policy(NO_SLOWER, metrics=[P95]))


if __name__ == "__main__":
    name, size, repeat = sys.argv[1:]
    # A small job first, so that imports and kernels are loaded.
    globals()[name](int(size) // 20)()
    print(time_call(globals()[name](int(size)), int(repeat), warm=False).seconds)
