"""Seeded results tables of any size."""

import numpy as np
import polars as pl


def conversations(cases, seed=0):
    """Conversations of 1 to 19 turns; runs with different seeds share their cases."""
    layout, rng = np.random.default_rng(0), np.random.default_rng([1, seed])
    groups = np.repeat(np.arange(cases // 5), layout.integers(1, 20, cases // 5))[:cases]
    rates = layout.beta(4, 1, groups[-1] + 1)[groups]
    table = pl.DataFrame({"group": groups, "score": (rng.random(cases) < rates).astype(np.int8)})
    return table.select(
        id=pl.format("case-{}", pl.int_range(cases)),
        cluster_id=pl.format("talk-{}", "group"),
        score="score",
    )


def with_latency(cases, seed=0):
    latency = np.random.default_rng(seed).lognormal(size=cases)
    return conversations(cases, seed).with_columns(latency=latency)


def in_topics(table, count):
    """Each conversation has one of `count` topics, at random."""
    talks = table["cluster_id"].rle_id().to_numpy()
    return table.with_columns(
        topic=np.random.default_rng(2).integers(count, size=len(table))[talks]
    )
