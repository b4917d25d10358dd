"""A backfill's page: how its runs came out, and each rule's interval over time."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from clustergate.model.formatting import counted
from clustergate.model.results import MetricKind
from clustergate.model.states import Action, State
from clustergate.report import charts, verdicts, wording
from clustergate.report.pages import MOST_ROWS, render
from clustergate.report.text import name, plain

if TYPE_CHECKING:
    import polars as pl

_MOST_CHARTS = 12
_MOST_RULES_NAMED = 3
_LONGEST_REASON = 600


class _RuleOverTime(NamedTuple):
    label: str
    metric: str
    tally: str
    band: charts.Band


def backfill_page(rows: "pl.DataFrame") -> str:
    import polars as pl

    rows = rows.sort("time", maintain_order=True)
    unpassed = pl.col("state").is_in([State.PASS.value, verdicts.ERROR]).not_()
    runs = rows.group_by("run_id", "source", maintain_order=True).agg(
        pl.col("name", "time").first(),
        pl.col("action").drop_nulls().first().fill_null(verdicts.ERROR),
        pl.col("error").drop_nulls().first(),
        pl.format("{}: {}", "rule_id", "state").filter(unpassed).unique(maintain_order=True),
    )
    outcomes = dict(runs["action"].value_counts().iter_rows())
    detail = wording.joined(
        *(f"{outcomes[o]:,} {o}" for o in (verdicts.ERROR, *reversed(Action)) if o in outcomes)
    )
    decided = rows.drop_nulls("metric_kind")  # Errors, and runs with no baseline, have no figure.
    return render(
        "backfill.html",
        verdicts.Verdict(f"Backfill of {counted(len(runs), 'run')}", detail),
        True,
        rules=list(islice(_rules(decided), _MOST_CHARTS)),
        rule_count=decided.n_unique(["rule_id", "scope"]),
        rows=[_run_row(*run) for run in runs.reverse().head(MOST_ROWS).iter_rows()],
        total=len(runs),
    )


def _rules(rows: "pl.DataFrame") -> Iterator[_RuleOverTime]:
    for (rule_id, scope), rule in rows.group_by("rule_id", "scope", maintain_order=True):
        newest = rule.row(-1, named=True)
        states = Counter(rule["state"])
        kind: MetricKind = "mean" if rule["metric_kind"].n_unique() > 1 else newest["metric_kind"]
        band = charts.band(
            [charts.Interval(*row) for row in rule.select("estimate", "lower", "upper").rows()],
            rule["time"].to_list(),
            None if newest["kind"] == "max_failures" else kind,
            newest["kind"] in wording.COMPARISONS,
            (newest["passing_from"], newest["passing_to"]),
        )
        yield _RuleOverTime(
            wording.scoped(rule_id, scope),
            name(newest["metric"]),
            wording.joined(*(f"{states[s]:,} {s}" for s in verdicts.LOOKS if states[s])),
            band,
        )


def _run_row(
    run_id: str | None,
    source: str,
    run_name: str | None,
    time: datetime | None,
    action: str,
    error: str | None,
    unpassed: list[str],
) -> tuple[str, ...]:
    why = wording.first_of(unpassed[:_MOST_RULES_NAMED], len(unpassed))
    label = name(run_id or source)
    return (
        wording.moment(time),
        label,
        name(run_name or ""),
        action,
        plain(error or why, _LONGEST_REASON),
    )
