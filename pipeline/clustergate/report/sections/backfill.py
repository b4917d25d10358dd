"""A backfill: how its runs came out, and each rule's interval over time."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

import polars as pl

from clustergate.model.formatting import counted
from clustergate.model.results import Unit
from clustergate.model.states import Action, State
from clustergate.report import wording
from clustergate.report.blocks import (
    Banner,
    Block,
    Caption,
    Card,
    Item,
    Listing,
    Outline,
    Paragraph,
    TableRow,
)
from clustergate.report.charts import Band, Reading
from clustergate.report.text import name
from clustergate.report.verdicts import ERROR, LOOKS

_MOST_CHARTS = 12


def outline(rows: pl.DataFrame) -> Outline:
    rows = rows.sort("time", maintain_order=True)
    unpassed = pl.col("state").is_in([State.PASS.value, ERROR]).not_()
    runs = rows.group_by("run_id", "source", maintain_order=True).agg(
        pl.col("name", "time").first(),
        pl.col("action").drop_nulls().first().fill_null(ERROR),
        pl.col("error").drop_nulls().first(),
        pl.format("{}: {}", "rule_id", "state").filter(unpassed).unique(maintain_order=True),
    )
    outcomes = Counter(runs["action"])
    tally = (f"{outcomes[o]:,} {o}" for o in (ERROR, *reversed(Action)) if outcomes[o])
    listed = [
        TableRow(
            [wording.minute(time), name(run_id or source), name(run_name or ""), action],
            error or wording.first_of(why[:3], len(why)),
        )
        for run_id, source, run_name, time, action, error, why in runs.reverse().iter_rows()
    ]
    return [
        [Banner(f"Backfill of {counted(len(runs), 'run')}", wording.joined(*tally))],
        list(_charts(rows.drop_nulls("unit"))),  # Errors, and runs with no baseline, have none.
        [Listing(("Time (UTC)", "Run", "Name", "Outcome"), listed, timeline=True)],
    ]


def _charts(rows: pl.DataFrame) -> Iterator[Block]:
    rules = rows.group_by("rule_id", "scope", maintain_order=True)
    for (rule_id, scope), rule in islice(rules, _MOST_CHARTS):
        title, newest = wording.scoped(rule_id, scope), rule.row(-1, named=True)
        unit: Unit = "number" if rule["unit"].n_unique() > 1 else newest["unit"]
        passing = newest["passing_from"], newest["passing_to"]
        band = Band.of(
            title,
            [Reading(*row) for row in rule.select("estimate", "lower", "upper").rows()],
            rule["time"].to_list(),
            None if newest["kind"] == "max_failures" else unit,
            newest["kind"] in wording.COMPARISONS,
            None if passing == (None, None) else passing,
        )
        states = Counter(rule["state"])
        tally = wording.joined(*(f"{states[s]:,} {s}" for s in LOOKS if states[s]))
        zone = band.passing and band.scale.passing_label(band.passing)
        about = Paragraph(wording.joined(name(newest["metric"]), zone), quiet=True)
        yield Card([Item(title, tally, [about]), band])
    if len(rows):
        yield Caption(
            f"{wording.BAND_CAPTION} To pass, the whole band must lie in the shaded zone."
        )
    if (hidden := rows.n_unique(["rule_id", "scope"]) - _MOST_CHARTS) > 0:
        yield Caption(f"Not drawn: {counted(hidden, 'more rule')}. The Parquet file has every row.")
