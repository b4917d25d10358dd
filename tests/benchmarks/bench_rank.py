"""A leaderboard of 20 systems, beside errorbars'."""

import numpy as np
import polars as pl
from tests.benchmarks.harness import Row, time_command
from tests.benchmarks.tables import conversations

SYSTEMS, CASES = 20, 10_000
OURS = ["clustergate", "rank", "--runs-by", "model", "--metric", "score"]
THEIRS = ["errorbars", "leaderboard", "--question-col", "id"]


def systems(cases):
    """Equal systems are the dearest to rank, since no pair is settled by a bound."""
    runs = (conversations(cases, n).with_columns(model=pl.lit(f"m{n}")) for n in range(SYSTEMS))
    return pl.concat(runs)


def rows(folder):
    table = systems(CASES)
    table.write_csv(folder / "rates.csv")
    ours = time_command([*OURS, "rates.csv"], folder)
    theirs = time_command([*THEIRS, "rates.csv"], folder, repeat=1, warm=False)
    yield Row("rank, 20 systems of 10,000 cases", ours, "errorbars leaderboard", theirs, 15)
    scores = np.random.default_rng(0).random(len(table))
    table.drop("cluster_id").with_columns(score=scores).write_csv(folder / "scores.csv")
    continuous = time_command([*OURS, "scores.csv"], folder)
    yield Row("the same, independent cases with continuous scores", continuous)
