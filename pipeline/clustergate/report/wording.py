"""The phrases that several sections share."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from clustergate.model.formatting import counted, format_amount, format_interval, format_value
from clustergate.model.listed_cases import ClusterDetail
from clustergate.model.results import Decision, MetricResult, RunSummary
from clustergate.model.states import State
from clustergate.report.text import SEPARATOR, name

GLOBAL = "global"
SKIPPED = "SKIPPED (it needs a baseline, and --skip-comparisons was given)"
NO_POLICY = "No policy was given, so nothing was decided."
BAND_CAPTION = (
    "The line joins each run's estimate, oldest first, and the band is its interval. "
    "A dashed line marks a run that ended in an error."
)
_MOST_CAUSES = 5
COMPARISONS = ("superiority", "non_inferiority", "equivalence", "no_regression")


def joined(*parts: object) -> str:
    """The parts that are present, separated by dots."""
    return SEPARATOR.join(str(part) for part in parts if part)


def first_of(names: Sequence[str], most: int = 3, total: int = 0) -> str:
    """`a, b, c and 3 more`. `total` counts them all, where `names` is only the first few."""
    more = max(total, len(names)) - len(names[:most])
    return ", ".join(names[:most]) + (f" and {more:,} more" if more else "")


def percent(level: float) -> str:
    return f"{level * 100:.10g}%"


def minute(time: datetime | None) -> str:
    return "" if time is None else f"{time.astimezone(UTC):%Y-%m-%d %H:%M}"


def run_identity(run: RunSummary) -> str:
    """What the source resolved to."""
    time = run.time and f"{run.time.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"
    resolved = joined(run.run_id, run.name and name(run.name), time)
    if run.run_id is None or run.source in ("", run.run_id):
        return resolved if run.run_id else name(run.source)
    return f"{name(run.source)} = {resolved}"


def suite_size(cases: int, clusters: int | None) -> str:
    return counted(cases, "case") + (
        f" in {counted(clusters, 'cluster')}" if clusters else ", no groups"
    )


def run_size(run: RunSummary) -> str:
    return joined(
        suite_size(run.cases, run.clusters),
        run.clusters and run.ungrouped and f"{run.ungrouped:,} ungrouped, each its own cluster",
        run.replicates > 1 and counted(run.replicates, "replicate"),
        run.errors and counted(run.errors, "error"),
    )


def scoped(label: str, scope: str) -> str:
    """`exact_label`, or `exact_label [language=de]`."""
    return name(label) + ("" if scope == GLOBAL else f" [{name(scope.removeprefix('slice/'))}]")


def figure(metric: MetricResult, gap: str = " ") -> str:
    """`83.3% [65.2%, 94.6%]`."""
    scale = metric.unit, metric.difference
    interval = format_interval(metric.lower, metric.upper, *scale)
    if metric.no_interval and metric.lower is None and metric.upper is None:
        interval = f"no interval: {metric.no_interval}"
    return format_value(metric.estimate, *scale) + gap + interval


def outcome(decision: Decision) -> str:
    return f"{decision.state} ({', '.join(decision.reasons)})"


def is_comparison(decision: Decision) -> bool:
    return decision.kind in COMPARISONS


def judged_figure(decision: Decision) -> str:
    """The estimate and interval that the rule was judged on."""
    return row_figure(vars(decision))


def row_figure(row: Mapping[str, Any]) -> str:
    """The same, of a decision's row in a table."""
    kind, unit, estimate = row["kind"], row["unit"], row["estimate"]
    lower, upper, noise = row.get("lower"), row.get("upper"), row.get("noise")
    if estimate is None:
        return "n/a"
    if kind == "max_failures":
        return counted(round(estimate), "failure")
    value = format_value(estimate, unit, kind in COMPARISONS)
    if lower is None and upper is None:
        return value if noise is None else f"{value}, noise {format_amount(noise, unit)}"
    return f"{value} {format_interval(lower, upper, unit, kind in COMPARISONS)}"


def reasoning(decision: Decision) -> str:
    """What the rule asks, and why it has its state."""
    return f"{decision.requirement} {decision.explanation}"


def steps(
    decision: Decision, clusters: Iterable[ClusterDetail], advice: str | None = None
) -> list[tuple[str, str]]:
    """What follows from a decision, each with its label."""
    behind = [c for c in clusters if decision.rule_id in c.rule_ids and c.scope == decision.scope]
    causes = [name(c.group_id or c.cases[0].id) for c in behind if decision.state != State.PASS]
    step = _without(decision.next_step, "`clustergate plan`") if advice else decision.next_step
    if causes:
        step = _without(step, "`--failures`")
    warned = decision.state != State.PASS and not decision.blocks
    found = {
        "Warning only": "The policy does not block on this state." * warned,
        "Look at": ", ".join(causes[:_MOST_CAUSES]),
        # Advice that no number would help ends in the next step itself.
        "Next": step not in (advice or "") and step,
        "Plan": advice,
    }
    return [(label, str(text)) for label, text in found.items() if text]


def _without(sentences: str, command: str) -> str:
    """Less the clause that sends the reader to a command whose answer is already shown."""
    return re.sub(rf";[^.;]*{command}[^.]*|[^.;]*{command}[^.]*\.", "", sentences).strip()
