"""The phrases that several sections share."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import TypeVar

from clustergate.model.formatting import counted, format_interval, format_value
from clustergate.model.results import ClusterDetail, Decision, MetricResult, RunSummary
from clustergate.model.states import State
from clustergate.report.text import SEPARATOR, name

GLOBAL = "global"
SKIPPED = "SKIPPED (it needs a baseline, and --skip-comparisons was given)"
NO_POLICY = "No policy was given, so nothing was decided."
BAND_CAPTION = "The line joins each run's estimate, oldest first, and the band is its interval."
COMPARISONS = ("superiority", "non_inferiority", "equivalence")
_OfMetric = TypeVar("_OfMetric", MetricResult, ClusterDetail)


def joined(*parts: object) -> str:
    """The parts that are present, separated by dots."""
    return SEPARATOR.join(str(part) for part in parts if part)


def first_of(shown: Sequence[str], total: int) -> str:
    """`a, b and 3 more`."""
    return ", ".join(shown) + (f" and {total - len(shown):,} more" if total > len(shown) else "")


def minute(time: datetime | None) -> str:
    return "" if time is None else f"{time.astimezone(UTC):%Y-%m-%d %H:%M}"


def run_identity(run: RunSummary) -> str:
    """What the source resolved to."""
    time = run.time and f"{run.time.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"
    resolved = joined(run.run_id, run.name and name(run.name), time)
    if run.run_id is None or run.source in ("", run.run_id):
        return resolved if run.run_id else name(run.source)
    return f"{name(run.source)} = {resolved}"


def run_size(run: RunSummary) -> str:
    cases = counted(run.cases, "case")
    return joined(
        f"{cases} in {counted(run.clusters, 'cluster')}" if run.clusters else f"{cases}, no groups",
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
    if decision.estimate is None:
        return "n/a"
    if decision.kind == "max_failures":
        return counted(round(decision.estimate), "failure")
    scale = decision.unit, is_comparison(decision)
    value = format_value(decision.estimate, *scale)
    if decision.lower is None and decision.upper is None:
        return f"{value}, no interval"
    return f"{value} {format_interval(decision.lower, decision.upper, *scale)}"


def reasoning(decision: Decision) -> str:
    """What the rule asks, and why it has its state."""
    return f"{decision.requirement} {decision.explanation}"


def steps(decision: Decision, advice: str | None = None) -> list[tuple[str, str]]:
    """What follows from a decision, each with its label."""
    # Advice that no number would help ends in the next step itself.
    found = [] if decision.next_step in (advice or "") else [("Next", decision.next_step)]
    if decision.state != State.PASS and not decision.blocks:
        found.insert(0, ("Warning only", "The policy does not block on this state."))
    return [*found, ("Plan", advice)] if advice else found


def by_metric(items: Iterable[_OfMetric]) -> list[list[_OfMetric]]:
    groups: dict[str, list[_OfMetric]] = {}
    for item in items:
        groups.setdefault(item.metric, []).append(item)
    return list(groups.values())
