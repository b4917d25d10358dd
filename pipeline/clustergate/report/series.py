"""A backfill's rows as series: one for each rule, slice and name, with its sharpest turn."""

import polars as pl

from clustergate.model.states import State
from clustergate.report.verdicts import ERROR, LOOKS

SERIES = ("line", "rule_id", "scope")
# A step this many times a series' usual one stands out even where the rule already blocked.
_STRIKING = 5


def runs_of(rows: pl.DataFrame) -> pl.DataFrame:
    """A row for each run, oldest first and numbered by `run`.

    `line` is the name that the run shares with others, since runs of different names may be
    different systems. It is empty where a name is all runs', or one run's alone.
    """
    runs = rows.group_by("run_id", "source", maintain_order=True).agg(
        pl.col("name", "time").first(),
        pl.col("action").drop_nulls().first().fill_null(ERROR),
        pl.col("error").drop_nulls().first(),
    )
    shared = pl.col("name").is_duplicated() & (pl.col("name").n_unique() > 1)
    line = pl.when(shared).then("name").fill_null("")
    return runs.sort("time", maintain_order=True).with_columns(line=line).with_row_index("run")


def decisions_of(rows: pl.DataFrame, runs: pl.DataFrame) -> pl.DataFrame:
    """The decisions by run, each with how it differs from the one before it in its series.

    `was` is that one's estimate. `worsening` is the step towards failing, in usual steps of the
    series, which makes metrics of any unit comparable. `turn` marks a new or deeper block.
    """
    keys = ["run_id", "source"]
    decided = rows.drop_nulls("rule_id").join(runs[[*keys, "run", "line"]], keys, nulls_equal=True)
    estimate, low, high = pl.col("estimate"), pl.col("passing_from"), pl.col("passing_to")
    # With a limit on both sides, or on neither, a move either way counts.
    step = estimate - pl.col("was")
    worse = pl.when(low.is_null() == high.is_null()).then(step.abs()).when(high.is_null())
    worsening = worse.then(-step).otherwise(step) / step.abs().mean().over(SERIES)
    gravity = pl.col("state").replace_strict({str(s): -n for n, s in enumerate(LOOKS)})
    graver = (gravity > gravity.shift().over(SERIES)).fill_null(False)
    return (
        decided.sort("run", "rule_id", "scope")
        .with_columns(was=estimate.forward_fill().shift().over(SERIES))
        .with_columns(worsening=worsening.fill_nan(None).fill_null(0))
        .with_columns(turn=pl.col("blocks") & (graver | (pl.col("worsening") >= _STRIKING)))
    )


def sharpest_turns(decisions: pl.DataFrame) -> pl.DataFrame:
    """Each series' most telling decision, from the series that matters most."""
    failed = pl.col("state") == State.FAIL.value
    order = ["turn", "ever_blocks", "worsening", failed]
    drawn = decisions.drop_nulls("unit").with_columns(
        ever_blocks=pl.col("blocks").any().over(SERIES)
    )
    ranked = drawn.sort(order, descending=True, maintain_order=True)
    return ranked.unique(SERIES, keep="first", maintain_order=True)
