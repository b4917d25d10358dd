"""A backfill: the nights on which it turned, each rule over time, and every run."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import polars as pl

from clustergate.model.formatting import Unit, counted
from clustergate.model.states import Action, State
from clustergate.report import wording
from clustergate.report.blocks import (
    Banner,
    Block,
    Caption,
    Card,
    Heading,
    Item,
    Listing,
    Outline,
    Paragraph,
    TableRow,
)
from clustergate.report.charts import Band, Estimate, Night
from clustergate.report.series import SERIES, decisions_of, runs_of, sharpest_turns
from clustergate.report.strips import noise_range
from clustergate.report.text import name
from clustergate.report.verdicts import ERROR, LOOKS, WARNING
from clustergate.report.wording import row_figure

_MOST_CHARTS = 12
_MOST_TURNS = 3
_MOST_ALLOWED_RUNS = 400
_ACTIONS = {ERROR: LOOKS[ERROR], Action.BLOCK: LOOKS[State.FAIL], Action.WARN: WARNING}
_Row = dict[str, Any]


def outline(rows: pl.DataFrame) -> Outline:
    runs = runs_of(rows)
    decisions = decisions_of(rows, runs)
    series = sharpest_turns(decisions).to_dicts()
    outcomes = Counter(runs["action"])
    tally = (f"{outcomes[o]:,} {o}" for o in (ERROR, *reversed(Action)) if outcomes[o])
    days = runs["time"].drop_nulls().dt.date()
    detail = wording.joined(*tally, days.n_unique() > 1 and f"{days[0]} to {days[-1]}")
    errored = list(map(_when, runs.filter(action=ERROR).reverse().iter_rows(named=True)))
    about = [f"Could not be decided: {wording.first_of(errored)}"] if errored else []
    return [
        [Banner(f"Backfill of {counted(len(runs), 'run')}", detail, about=about)],
        list(_turns(series)),
        list(_charts(series, decisions, runs)),
        list(_runs(runs, decisions, series[0] if series else None)),
    ]


def _turns(series: list[_Row]) -> Iterator[Block]:
    turns = [row for row in series if row["turn"]] or [r for r in series if r["worsening"] > 0]
    items = []
    for row in turns[:_MOST_TURNS]:
        before = row_figure({"kind": row["kind"], "unit": row["unit"], "estimate": row["was"]})
        was = "" if row["was"] is None or row["kind"] in wording.COMPARISONS else f", was {before}"
        why = Paragraph(f"{row['state']} ({', '.join(row['reasons'])})", quiet=True)
        title = f"{_when(row)}: {_title(row)}"
        look = None if row["state"] == State.PASS else LOOKS[row["state"]]
        items.append(Item(title, row_figure(row) + was, [why], look=look))
    if items:
        yield Card(items, "The largest changes for the worse")


def _charts(series: list[_Row], decisions: pl.DataFrame, runs: pl.DataFrame) -> Iterator[Block]:
    for lead in series[:_MOST_CHARTS]:
        own = _own(decisions, lead)
        by_run = {row["run"]: row for row in own.iter_rows(named=True)}
        nights = [
            _night(run, by_run.get(run["run"]))
            for run in runs.filter(line=lead["line"]).iter_rows(named=True)
        ]
        unit: Unit = lead["unit"] if own["unit"].drop_nulls().n_unique() == 1 else "number"
        passing = lead["passing_from"], lead["passing_to"]
        band = Band.of(
            _title(lead),
            nights,
            None if lead["kind"] == "max_failures" else unit,
            lead["kind"] in wording.COMPARISONS,
            None if passing == (None, None) else passing,
        )
        band = band._replace(of_noise=lead["kind"] == "no_regression")
        zone = band.passing and band.scale.passing_label(band.passing)
        states, blocked = Counter(own["state"]), own.filter("blocks").to_dicts()
        about = wording.joined(
            name(lead["metric"]),
            "the band is noise, and the solid line `max_loss`" if band.of_noise else zone,
            blocked and f"blocks {wording.first_of(list(map(_when, blocked)))}",
        )
        tally = wording.joined(*(f"{states[s]:,} {s}" for s in LOOKS if states[s]))
        yield Card([Item(band.title, tally, [Paragraph(about, quiet=True)]), band])
    if series:
        yield Caption(f"{wording.BAND_CAPTION} A block along the top marks a run that is blocked.")
    if hidden := series[_MOST_CHARTS:]:
        blocking = [_title(row) for row in hidden if row["ever_blocks"]]
        named = f" Of those, these block: {wording.first_of(blocking, 30)}." if blocking else ""
        yield Caption(f"Not drawn: {counted(len(hidden), 'more chart')}.{named}")


def _runs(runs: pl.DataFrame, decisions: pl.DataFrame, lead: _Row | None) -> Iterator[Block]:
    """Each with the figure of the leading rule, and with those of the rules that did not pass."""
    unpassed = decisions.filter(pl.col("state") != State.PASS.value).sort(
        "blocks", "worsening", descending=True, maintain_order=True
    )
    notes = unpassed.rows_by_key("run", named=True)
    figures = {} if lead is None else _own(decisions, lead).rows_by_key("run", named=True)
    recent = pl.col("run") >= len(runs) - _MOST_ALLOWED_RUNS
    shown = runs.filter(recent | (pl.col("action") != Action.ALLOW.value)).reverse()
    rows = []
    for run in shown.iter_rows(named=True):
        own = notes.get(run["run"], [])
        why = [f"{_title(row)}: {row['state']} {row_figure(row)}" for row in own[:3]]
        cells = [
            wording.minute(run["time"]),
            wording.joined(name(run["run_id"] or run["source"]), name(run["name"] or "")),
            run["action"],
            "".join(map(row_figure, figures.get(run["run"], []))),
        ]
        note = run["error"] or wording.first_of(why, total=len(own))
        rows.append(TableRow(cells, note, _ACTIONS.get(run["action"])))
    yield Heading("Runs, newest first")
    yield Listing(("Time (UTC)", "Run", "Outcome", _title(lead) if lead else ""), rows, True)
    if older := len(runs) - len(shown):
        yield Caption(f"Not shown: {counted(older, 'older run')} with the outcome ALLOW.")


def _own(decisions: pl.DataFrame, member: _Row) -> pl.DataFrame:
    return decisions.filter(**{key: member[key] for key in SERIES})


def _night(run: _Row, decision: _Row | None) -> Night:
    if decision is None:
        return Night(run["time"], Estimate(), errored=run["action"] == ERROR)
    blocked = LOOKS[decision["state"]].tone if decision["blocks"] else ""
    ends = decision["lower"], decision["upper"]
    if decision["noise"] is not None:
        ends = noise_range(decision["noise"], higher_is_better=decision["passing_to"] is None)
    return Night(run["time"], Estimate(decision["estimate"], *ends), blocked)


def _when(row: _Row) -> str:
    return wording.minute(row["time"]) or name(row["run_id"] or row["source"])


def _title(row: _Row) -> str:
    title = wording.scoped(row["rule_id"], row["scope"])
    return f"{title} in {name(row['line'])}" if row["line"] else title
