"""The phrases that every format shares. They hold users' text, which each format must escape."""

import json
import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any, TypeVar

from clustergate.model.formatting import (
    counted,
    format_interval,
    format_threshold,
    format_value,
    is_share,
)
from clustergate.model.policy import Policy, Rule
from clustergate.model.results import (
    CaseDetail,
    ClusterDetail,
    Decision,
    Evaluation,
    HistoryPoint,
    MetricKind,
    MetricResult,
    Pairing,
    RunSummary,
)
from clustergate.model.states import State
from clustergate.report.text import name, plain

SEPARATOR = " · "
GLOBAL = "global"
SKIPPED = "SKIPPED (it needs a baseline, and --skip-comparisons was given)"
HISTORY_HEADERS = ("Time", "Run", "Name", "Estimate", "Interval", "Cases")
NOTHING_TO_PLAN = "No rule is waiting for more evidence."
_KINDS: dict[MetricKind, str] = {
    "rate": "pass rate",
    "mean": "mean",
    "quantile": "quantile",
    "roc_auc": "ROC-AUC",
    "pass_all_k": "pass on all of k",
    "pass_at_k": "pass at k",
}
COMPARISONS = ("superiority", "non_inferiority", "equivalence")
_LONGEST_PAYLOAD = 500
# Only our own keys, options and commands count as code, so that users' backticks stay text.
_KEYS = "|".join([*Policy.model_fields, *Rule.model_fields, "range", "time_order", "group_id"])
_CODE = re.compile(rf"`((?:{_KEYS})(?:: [\w.]+)?|--[a-z-]+|clustergate [a-z]+)`")
_INTERVAL_GAP = re.compile(r"(?<=[\d%],) (?=[-+]?[\d.]+%?\])")
_OfMetric = TypeVar("_OfMetric", MetricResult, ClusterDetail)


def joined(*parts: object) -> str:
    """The parts that are present, separated by dots."""
    return SEPARATOR.join(str(part) for part in parts if part)


def first_of(shown: Sequence[str], total: int) -> str:
    """`a, b and 3 more`."""
    return ", ".join(shown) + (f" and {total - len(shown):,} more" if total > len(shown) else "")


def gate_line(action: str, exit_code: int) -> str:
    return f"Gate: {action} (exit {exit_code})"


def moment(time: datetime | None) -> str:
    return "" if time is None else f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def confidence(level: float) -> str:
    return f"{level * 100:.10g}%"


def run_identity(run: RunSummary) -> str:
    """What the source resolved to."""
    resolved = joined(run.run_id, run.name and name(run.name), moment(run.time))
    if run.run_id is None or run.source in ("", run.run_id):
        return resolved if run.run_id else name(run.source)
    return f"{name(run.source)} = {resolved}"


def run_line(run: RunSummary) -> str:
    return f"{run.role.title()}: {run_identity(run)}"


def run_size(run: RunSummary) -> str:
    cases = counted(run.cases, "case")
    return joined(
        f"{cases} in {counted(run.clusters, 'cluster')}" if run.clusters else f"{cases}, no groups",
        run.clusters and run.ungrouped and f"{run.ungrouped:,} ungrouped, each its own cluster",
        run.replicates > 1 and counted(run.replicates, "replicate"),
        run.errors and counted(run.errors, "error"),
    )


def pairing_size(pairing: Pairing) -> str:
    return counted(pairing.paired, "paired case")


def unpaired(pairing: Pairing) -> list[str]:
    """A line for each run that has cases which the other lacks."""
    sides = (
        ("candidate", pairing.candidate_only, pairing.candidate_only_ids),
        ("baseline", pairing.baseline_only, pairing.baseline_only_ids),
    )
    return [
        f"{counted(count, 'case')} only in the {role}: {first_of(list(map(name, ids)), count)}"
        for role, count, ids in sides
        if count
    ]


def method_line(evaluation: Evaluation) -> str:
    return joined(
        f"{confidence(evaluation.confidence_level)} intervals",
        evaluation.comparison and "candidate minus baseline",
        evaluation.weighting == "cluster" and "weighting: cluster (every cluster counts alike)",
    )


def skipped(evaluation: Evaluation) -> list[str]:
    return [f"{name(rule)}: {SKIPPED}" for rule in evaluation.skipped_rules]


def software(evaluation: Evaluation) -> str:
    return joined(f"clustergate {evaluation.clustergate_version}", f"seed {evaluation.seed}")


def scope_label(scope: str) -> str:
    return "" if scope == GLOBAL else name(scope.removeprefix("slice/"))


def scoped(label: str, scope: str) -> str:
    """`exact_label`, or `exact_label [language=de]`."""
    return name(label) if scope == GLOBAL else f"{name(label)} [{scope_label(scope)}]"


def kind(metric: MetricResult) -> str:
    if metric.kind != "mean":
        return _KINDS[metric.kind]
    if metric.value_range is None:
        return "open mean"
    low, high = (format_threshold(end, metric.kind) for end in metric.value_range)
    return f"mean, range {low} to {high}"


def estimate(metric: MetricResult) -> str:
    return format_value(metric.estimate, metric.kind, metric.difference)


def interval(metric: MetricResult) -> str:
    if metric.no_interval and metric.lower is None and metric.upper is None:
        return f"no interval: {metric.no_interval}"
    return format_interval(metric.lower, metric.upper, metric.kind, metric.difference)


def figure(metric: MetricResult) -> str:
    return f"{estimate(metric)} {interval(metric)}"


def overall_first(metrics: Iterable[MetricResult]) -> list[MetricResult]:
    """So that slices give way first where a list is cut."""
    return sorted(metrics, key=lambda metric: metric.scope != GLOBAL)


def counts(metric: MetricResult) -> str:
    """`90 / 108 observed · 0 missing · 0 excluded · 36 clusters · approximate`."""
    passes = "" if metric.passes is None or metric.difference else f"{metric.passes:,} / "
    return joined(
        f"{passes}{metric.observed:,} {'paired' if metric.difference else 'observed'}",
        f"{metric.missing:,} missing",
        f"{metric.excluded:,} excluded",
        metric.clusters is not None and counted(metric.clusters, "cluster"),
        metric.approximate and "approximate",
    )


def evidence(metric: MetricResult) -> str:
    """What the clusters are worth, and what the counts of cases do not show."""
    effect, size = metric.design_effect, metric.effective_sample_size
    return joined(
        effect is not None and f"design effect {effect:,.2f}",
        size is not None and f"effective sample size {size:,.0f}",
        metric.missing_replicates > metric.missing
        and f"{counted(metric.missing_replicates, 'replicate')} missing",
    )


def sides(metric: MetricResult) -> str:
    """Each run's own figure, beside a difference."""
    own = {"candidate": metric.candidate, "baseline": metric.baseline}
    return joined(*(f"{role} {figure(m)}" for role, m in own.items() if m))


def outcome(decision: Decision) -> str:
    return f"{decision.state} ({', '.join(decision.reasons)})"


def decision_line(decision: Decision) -> str:
    """`label-floor: PASS (lower_bound_meets_minimum)`."""
    return f"{scoped(decision.rule_id, decision.scope)}: {outcome(decision)}"


def is_comparison(decision: Decision) -> bool:
    return decision.kind in COMPARISONS


def judged_figure(decision: Decision) -> str:
    """The estimate and interval that the rule was judged on."""
    if decision.estimate is None:
        return "n/a"
    if decision.kind == "max_failures":
        return counted(round(decision.estimate), "failure")
    scale = decision.metric_kind, is_comparison(decision)
    value = format_value(decision.estimate, *scale)
    if decision.lower is None and decision.upper is None:
        return f"{value}, no interval"
    return f"{value} {format_interval(decision.lower, decision.upper, *scale)}"


def reasoning(decision: Decision) -> str:
    """What the rule asks, and why it has its state."""
    return f"{decision.requirement} {decision.explanation}"


def consequences(decision: Decision, advice: str | None = None) -> list[tuple[str, str]]:
    """What follows a rule's explanation, each with its label."""
    # Advice that no number would help ends in the next step itself.
    steps = [] if decision.next_step in (advice or "") else [("Next", decision.next_step)]
    if decision.state != State.PASS and not decision.blocks:
        steps.insert(0, ("Warning only", "The policy does not block on this state."))
    if advice:
        steps.append(("Plan", advice))
    return steps + [("Assumes", assumption) for assumption in decision.assumptions]


def code_spans(sentence: str) -> list[tuple[str, bool]]:
    """A sentence in pieces, each with whether it stood in backticks."""
    return [(piece, index % 2 == 1) for index, piece in enumerate(_CODE.split(sentence))]


def glue_intervals(sentence: str, glue: str) -> str:
    """Put `glue` for the space inside each interval, so that no line breaks there."""
    return _INTERVAL_GAP.sub(glue, sentence)


def history_title(metric: str) -> str:
    return f"History of {name(metric)}"


def history_row(point: HistoryPoint) -> tuple[str, ...]:
    """The cells under `HISTORY_HEADERS`."""
    run = moment(point.time), point.run_id, name(point.name or "")
    if point.result is None:
        return *run, "n/a", "", plain(point.error or "")
    return *run, estimate(point.result), interval(point.result), counts(point.result)


def by_metric(items: Iterable[_OfMetric]) -> list[list[_OfMetric]]:
    groups: dict[str, list[_OfMetric]] = {}
    for item in items:
        groups.setdefault(item.metric, []).append(item)
    return list(groups.values())


def clusters_title(first: ClusterDetail) -> str:
    unit = "cases" if first.group_id is None and first.size == 1 else "clusters"
    return f"{'Most regressed' if first.difference else 'Worst'} {unit} by {name(first.metric)}"


def cluster_figure(cluster: ClusterDetail) -> str:
    mean = format_value(cluster.mean, cluster.kind, cluster.difference)
    figure = "missing" if cluster.mean is None else f"mean {mean}"
    return joined(figure, counted(cluster.size, "case"))


def case_figure(case: CaseDetail, cluster: ClusterDetail) -> str:
    def score(value: float | None) -> str:
        if value is None:
            return "missing"
        if cluster.kind == "rate" and value in (0, 1):
            return "true" if value else "false"  # Not pass and fail: true may mean a leak.
        return format_value(value, cluster.kind) if is_share(cluster.kind) else f"{value:.6g}"

    own = score(case.value)
    return f"{own}, was {score(case.baseline_value)}" if cluster.difference else own


def case_fields(case: CaseDetail) -> list[tuple[str, str]]:
    """The error and the payloads that the case carries, each with its label."""
    fields = {
        "error": case.error,
        "input": case.input,
        "expected": case.expected,
        "output": case.output,
        "baseline output": case.baseline_output,
    }
    return [(label, _payload(value)) for label, value in fields.items() if value is not None]


def _payload(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return plain(text, _LONGEST_PAYLOAD)
