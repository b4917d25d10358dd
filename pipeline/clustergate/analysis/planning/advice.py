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
from clustergate.intervals.methods import Estimator
from clustergate.metrics import Metric
from clustergate.metrics.mean import Rate
from clustergate.metrics.reduced import ClusterSums, Design
from clustergate.model.declarations import MetricSpec
from clustergate.model.formatting import counted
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


def advise(analysis: Analysis, decisions: Sequence[Decision]) -> tuple[Advice, ...]:
    return tuple(
        _advice(rule, measurement, decision, analysis.policy)
        for (rule, measurement), decision in zip(analysis.asked, decisions, strict=True)
        if analysis.policy and decision.state not in (State.PASS, State.FAIL)
    )


def _advice(rule: Rule, measurement: Measurement, decision: Decision, policy: Policy) -> Advice:
    counts, unit = measurement.counts, "cluster" if measurement.clustered else "case"
    effect = (
        design_effect(measurement) if decision.method and decision.estimate is not None else None
    )
    total = state = turns_help = None
    if rule.test == "max_failures" or not _CURED_BY_CLUSTERS.issuperset(decision.reasons):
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
            text += (
                " More turns in each cluster would help too."
                if turns_help
                else " More turns in each cluster would barely help."
            )
    elif measurement.treatment(rule).worst_case:
        text = (
            f"No number of {unit}s would settle this rule while as large a share is missing. "
            "Run the missing cases again."
        )
    else:
        text = (
            f"No practical number of {unit}s would settle this rule: the estimate lies on or "
            "right beside its threshold. Improve the system, or reconsider the threshold."
        )
    return Advice(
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
