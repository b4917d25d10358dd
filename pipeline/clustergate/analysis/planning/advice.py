"""For each open rule, what would settle it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from clustergate.analysis.analysis import Analysis
from clustergate.analysis.measurement import Measurement
from clustergate.analysis.metric_rows import design_effect
from clustergate.analysis.planning.forecast import POWER, clusters_to_settle
from clustergate.analysis.planning.sensitivity import RARE_NIGHT, detectable_loss, safe_max_loss
from clustergate.decide.regression import levels_of
from clustergate.decide.rules import judge
from clustergate.intervals.methods import Estimator
from clustergate.metrics import Metric
from clustergate.metrics.mean import Rate
from clustergate.metrics.reduced import ClusterSums, Design
from clustergate.model.declarations import MetricSpec
from clustergate.model.formatting import counted, format_amount
from clustergate.model.intervals import Request
from clustergate.model.policy import Policy, Rule
from clustergate.model.results import Advice, Decision
from clustergate.model.samples import Sums, Values
from clustergate.model.states import Reason, State

_CURED_BY_CLUSTERS = {
    Reason.INSUFFICIENT_CLUSTERS,
    Reason.INSUFFICIENT_SUPPORT,
    Reason.INTERVAL_MONTE_CARLO_UNCERTAIN,
    Reason.INTERVAL_UNBOUNDED,
    Reason.FAMILY_CORRECTION_WITHHELD,
    Reason.INTERVAL_OVERLAPS_THRESHOLD,
    Reason.INTERVAL_OVERLAPS_ZERO,
    Reason.INTERVAL_OVERLAPS_MARGIN,
    Reason.INTERVAL_OVERLAPS_MARGINS,
}
# More turns count as help when twice as many would narrow the interval by this share.
_WORTHWHILE_NARROWING = 0.1
_ENOUGH_BASELINES = 7


def advise(analysis: Analysis, decisions: Sequence[Decision]) -> tuple[Advice, ...]:
    """For each open rule, and for each regression test, since its PASS depends on its reach."""
    levels = levels_of([rule for rule, _ in analysis.asked], analysis.confidence)
    return tuple(
        _regression_advice(rule, measurement, decision, levels[rule.id])
        if rule.test == "no_regression" and decision.p_value is not None
        else _advice(rule, measurement, decision, analysis.policy)
        for (rule, measurement), decision in zip(analysis.asked, decisions, strict=True)
        if analysis.policy and (decision.state not in (State.PASS, State.FAIL) or decision.p_value)
    )


def _advice(rule: Rule, measurement: Measurement, decision: Decision, policy: Policy) -> Advice:
    counts, unit = measurement.counts, measurement.metric.evidence_unit(measurement.clustered)
    effect = (
        design_effect(measurement) if decision.method and decision.estimate is not None else None
    )
    curable = rule.test != "max_failures" and _CURED_BY_CLUSTERS.issuperset(decision.reasons)
    total = state = turns_help = alike = None
    if not curable:
        text = f"More {unit}s alone would not settle this rule. {decision.next_step}"
    elif found := _forecast(rule, measurement, decision, policy):
        total, state = found
        turns_help = _more_turns_help(measurement, decision, effect)
        text = (
            f"About {counted(total - counts.clusters, f'more {unit}')} ({total:,} in all) would "
            f"settle this rule, as a {state}, with {POWER:.0%} probability if they resemble those "
            "seen."
        )
        if turns_help is not None:
            verdict = "help too" if turns_help else "barely help"
            text += f" More turns in each cluster would {verdict}."
    elif measurement.treatment(rule).worst_case:
        text = (
            f"No number of {unit}s would settle this rule while as large a share is missing. "
            "Run the missing cases again."
        )
    elif counts.timeouts and Reason.INTERVAL_UNBOUNDED in decision.reasons:
        text = f"No number of {unit}s would settle this rule while as many calls time out."
    else:
        text = (
            f"No practical number of {unit}s would settle this rule: the estimate lies on or "
            "right beside its threshold. Improve the system, or reconsider the threshold."
        )
    if curable and counts.uneven and not measurement.selection.design.by_cluster:
        alike, sentence = _weighted_alike(rule, measurement, decision, policy)
        text += sentence
    return Advice(
        total_clusters_weighted_alike=alike,
        rule_id=rule.id,
        metric=decision.metric,
        scope=decision.scope,
        clusters=counts.clusters,
        more_clusters=total and total - counts.clusters,
        total_clusters=total,
        settles_as=state,
        more_turns_help=turns_help,
        design_effect=effect,
        effective_sample_size=effect and round(counts.observed / effect, 1),
        advice=text,
    )


def _weighted_alike(
    rule: Rule, measurement: Measurement, decision: Decision, policy: Policy
) -> tuple[int | None, str]:
    """How many clusters `weighting: cluster` would need, and a sentence that says so."""
    alike = measurement.regrouped(measurement.suite.clusters, by_cluster=True)
    interval = alike.interval(alike.treatment(rule), Request(confidence=decision.confidence_level))
    if not interval:
        return None, ""
    lead = " Under `weighting: cluster`, which counts every cluster alike,"
    if (state := judge(rule, interval.bounds).state) != State.INSUFFICIENT_EVIDENCE:
        total = max(alike.counts.clusters, policy.min_clusters)
        return total, f"{lead} {total:,} are enough for a {state}."
    found = _forecast(rule, alike, decision, policy)
    return (found[0], f"{lead} it would take about {found[0]:,} in all.") if found else (None, "")


def _regression_advice(
    rule: Rule, measurement: Measurement, decision: Decision, level: float
) -> Advice:
    reruns, unit = measurement.reruns(rule), measurement.metric.evidence_unit(measurement.clustered)
    baselines, clusters = len(reruns.cases.sides) - 1, measurement.counts.clusters
    more = max(_ENOUGH_BASELINES, 2 * baselines)

    def amount(loss: float | None) -> str:
        if loss is None:
            return "none"
        text = format_amount(loss, measurement.metric.unit)
        is_relative = rule.relative and measurement.baseline
        return f"{text} ({loss / measurement.baseline:.1%})" if is_relative else text

    caught, safe = detectable_loss(reruns, level, baselines), safe_max_loss(reruns)
    with_runs = detectable_loss(reruns, level, more)
    with_clusters = detectable_loss(reruns, level, baselines, growth=2)
    text = (
        f"The least loss that this suite would catch with {POWER:.0%} probability is "
        f"{amount(caught)}. With {more} baseline runs it would be {amount(with_runs)}, and with "
        f"{counted(2 * clusters, unit)} {amount(with_clusters)}. An unchanged system would keep "
        f"within a `max_loss` of {amount(safe)} on {1 - RARE_NIGHT:.0%} of runs."
    )
    return Advice(
        rule_id=rule.id,
        metric=decision.metric,
        scope=decision.scope,
        clusters=clusters,
        detectable_loss=caught,
        safe_max_loss=safe,
        advice=text,
    )


def _forecast(
    rule: Rule, measurement: Measurement, decision: Decision, policy: Policy
) -> tuple[int, State] | None:
    counts, request = measurement.counts, Request(confidence=decision.confidence_level)
    low, high = measurement.bound_estimators(measurement.treatment(rule))
    if isinstance(low.sample, Values) and not low.sample.paired:
        share = low.sample.quantile
        low, high = (_share_within(rule, estimator) for estimator in (low, high))
        if rule.test == "max":
            low, high = high, low
        else:
            share = 1 - share
        rule = rule.model_copy(update={"min": share, "max": None, "direction": "min"})
    elif rule.relative:
        # The samples have the margin in them already.
        rule = rule.model_copy(update={"margin": 0.0})
    if not all(math.isfinite(estimator.estimate) for estimator in (low, high)):
        return None
    # A worst-case sample also holds the clusters that have no observed case.
    clusters = len(low.sample.totals) if isinstance(low.sample, Sums) else counts.clusters
    if not (found := clusters_to_settle(rule, low, high, request, clusters)):
        return None
    floors = [found[0] - (clusters - counts.clusters)]
    if Reason.INSUFFICIENT_CLUSTERS in decision.reasons:
        floors.append(policy.min_clusters)
    if rule.min_support:
        floors.append(
            math.ceil(counts.clusters * rule.min_support / (counts.observed + counts.missing))
        )
    return max(floors), found[1]


def _share_within(rule: Rule, estimator: Estimator) -> Estimator:
    """A limit on a quantile is a minimum for the share of calls that keep within the limit."""
    sample = estimator.sample
    assert isinstance(sample, Values) and rule.threshold is not None
    within = (
        sample.values <= rule.threshold if rule.test == "max" else sample.values >= rule.threshold
    )
    clusters = np.arange(len(within)) if sample.clusters is None else sample.clusters
    sums = ClusterSums(
        design=Design(sample.clustered, sample.by_cluster, sample.largest_size),
        paired=False,
        cases=np.bincount(clusters).astype(np.float64),
        totals=np.bincount(clusters, within).astype(np.float64),
    )
    share = Metric(spec=MetricSpec(id="within"), kind=Rate(), value_range=(0, 1), pass_fail=True)
    return Estimator(replace(Rate().sample(share, sums, None), cases=sample.cases))


def _more_turns_help(
    measurement: Measurement, decision: Decision, effect: float | None
) -> bool | None:
    """Turns shrink only the variance within clusters, and never the imagined cluster's pull."""
    cases, error = measurement.selection.cases, measurement.estimator().standard_error
    clusters = cases.clusters
    if clusters is None or error is None or decision.lower is None or decision.upper is None:
        return None
    sizes = np.bincount(clusters[cases.observed])
    typical = float((sizes * sizes).sum() / sizes.sum())
    if typical == 1:
        return None
    if effect is None:
        return False
    correlation = min(max((effect - 1) / (typical - 1), 0.0), 1.0)
    kept = math.sqrt((1 + (2 * typical - 1) * correlation) / (2 + 2 * (typical - 1) * correlation))
    z = NormalDist().inv_cdf((1 + decision.confidence_level) / 2)
    return 2 * z * error * (1 - kept) >= _WORTHWHILE_NARROWING * (decision.upper - decision.lower)
