"""A finding in plain words: what the rule asks, why it has its state, and what to do next."""

import math
from typing import NamedTuple

from clustergate.decide.findings import Finding
from clustergate.decide.tiers import outage_reasons
from clustergate.model.formatting import (
    counted,
    format_amount,
    format_interval,
    format_threshold,
    format_value,
)
from clustergate.model.policy import Policy
from clustergate.model.states import Reason, State

_FEW_MISSING = 0.2


class Wording(NamedTuple):
    explanation: str
    next_step: str = ""


def requirement(finding: Finding) -> str:
    rule, metric = finding.rule, finding.evidence.metric
    limit = format_threshold(rule.threshold or 0, metric.unit, difference=bool(rule.kind))
    if rule.relative:
        limit = (
            f"{100 * (rule.stated.threshold or 0):.12g}% "
            f"({format_amount(rule.threshold or 0, metric.unit)})"
        )
    better, worse = ("lower", "rise") if rule.direction == "max" else ("higher", "fall")
    tolerated = (
        f" and beyond {format_amount(rule.tolerance, metric.unit)}" if rule.tolerance else ""
    )
    few = f"At most {counted(rule.max_failures, 'case')}" if rule.max_failures else "No case"
    return {
        "min": f"{metric.id} must be at least {limit}.",
        "max": f"{metric.id} must be at most {limit}.",
        "max_failures": f"{few} may {'have' if rule.direction == 'max' else 'fail'} {metric.id}.",
        "superiority": f"{metric.id} must be {better} than the baseline's.",
        "non_inferiority": f"{metric.id} must not {worse} by more than {limit} from the baseline.",
        "equivalence": f"{metric.id} must stay within {limit} of the baseline.",
        "no_regression": (
            f"{metric.id} must not {worse} beyond what reruns show{tolerated}, nor by more than "
            f"{limit}."
        ),
        "review": f"A person must review {metric.id}.",
    }[rule.test]


def explain(finding: Finding, policy: Policy) -> Wording:
    # An outage behind a review is told too, since it blocks even where a review would not.
    reasons = dict.fromkeys(
        finding.verdict.reasons + outage_reasons(finding.rule, finding.evidence)
    )
    if Reason.NO_OBSERVATIONS in finding.verdict.reasons:
        reasons = {Reason.NO_OBSERVATIONS: None}
    parts = [_tier_wording(r, finding, policy) or _rule_wording(finding, policy) for r in reasons]
    return Wording(*(" ".join(filter(None, column)) for column in zip(*parts, strict=True)))


def _tier_wording(reason: Reason, finding: Finding, policy: Policy) -> Wording | None:
    rule, evidence, counts = finding.rule, finding.evidence, finding.evidence.counts
    unit = evidence.metric.evidence_unit(evidence.clustered)
    match reason:
        case Reason.POLICY_REQUIRES_REVIEW:
            return Wording("The policy leaves this rule to a person.", "Have the results reviewed.")
        case Reason.UNSUPPORTED_DEPENDENCE_STRUCTURE:
            return Wording(
                f"No validated method fits, because {evidence.obstacle}.",
                "Have the estimate reviewed; more cases would not help.",
            )
        case Reason.APPROXIMATE_METHOD_NOT_PERMITTED:
            return Wording(
                "The interval is approximate, and the policy does not let such intervals decide.",
                "Set `allow_approximate_methods: true` in the policy, or have the result reviewed.",
            )
        case Reason.ASSUMPTION_VIOLATED:
            return Wording(
                f"The data contradict the policy: {'; '.join(evidence.violations)}.",
                "Check the data, then raise or remove that limit.",
            )
        case Reason.NO_OBSERVATIONS if not counts.missing + counts.excluded:
            return Wording(f"No case is in {evidence.scope}.", "Check the scope's spelling.")
        case Reason.NO_OBSERVATIONS:
            return Wording(
                f"No case has a score: {counts.missing:,} missing, {counts.excluded:,} excluded.",
                f"Find out why the cases gave no result. {_rerun(finding)}",
            )
        case Reason.MISSINGNESS_EXCEEDS_POLICY:
            return Wording(
                f"{_missing(finding)}, above the {100 * (rule.max_missing_fraction or 0):g}% that "
                "the rule accepts.",
                _rerun(finding) + _own_cap(finding),
            )
        case Reason.MISSINGNESS_UNBOUNDED if not evidence.knows_time_limit:
            return Wording(
                f"{counted(counts.timeouts, 'call')} timed out, and the run does not say when.",
                "Declare the metric's range, whose top is the time limit if the metric is a time."
                if evidence.metric.kind.reads_scores and evidence.metric.spec.per_cluster != "sum"
                else "Give those rows the time that they took.",
            )
        case Reason.MISSINGNESS_UNBOUNDED:
            worst = "`missing: worst_case` or " if evidence.can_bound_missing else ""
            accept = f" Or give the rule {worst}a `max_missing_fraction`."
            return Wording(
                f"{_missing(finding)}, and they may be the very ones that would have failed.",
                _rerun(finding) + (accept if rule.max_missing_fraction is None else ""),
            )
        case Reason.INSUFFICIENT_CLUSTERS if rule.test == "no_regression":
            return Wording(
                f"With {counted(counts.clusters, unit)}, the test could not reach its level of "
                f"{finding.level:.2g} even if every one got worse.",
                f"Add {unit}s, or more baseline runs.",
            )
        case Reason.INSUFFICIENT_CLUSTERS:
            return Wording(
                f"The scores come from {counted(counts.clusters, unit)}, and the policy asks for "
                f"{policy.min_clusters:,}.",
                f"Add at least {counted(policy.min_clusters - counts.clusters, f'more {unit}')}.",
            )
        case Reason.INSUFFICIENT_SUPPORT:
            return Wording(
                f"The rule covers {counted(counts.observed + counts.missing, 'case')}, and asks "
                f"for {rule.min_support:,}.",
                "Add cases to this scope.",
            )
        case Reason.INTERVAL_UNAVAILABLE:
            return Wording(*evidence.metric.kind.no_interval)
    return None


def _rule_wording(finding: Finding, policy: Policy) -> Wording:
    rule, evidence, (state, reasons) = finding.rule, finding.evidence, finding.verdict
    if rule.test == "max_failures":
        return _count_wording(finding)
    if rule.test == "no_regression":
        return _regression_wording(finding)
    assert finding.interval is not None
    lower, upper = finding.interval.bounds.existing()
    ends = format_interval(lower, upper, evidence.metric.unit, difference=bool(rule.kind))
    subject = f"The {100 * finding.confidence:.6g}% interval"
    subject += f" of the change, {ends}," if rule.kind else f", {ends},"
    if state == State.PASS:
        return Wording(f"{subject} lies wholly within what the rule allows.")
    if state == State.FAIL:
        cause = "what regressed" if rule.kind else "the worst cases"
        return Wording(
            f"{subject} lies wholly outside what the rule allows.",
            f"Fix the system; `--failures` lists {cause}.",
        )
    cause = {
        Reason.INTERVAL_UNBOUNDED: "lacks the bound that the rule needs: too little data lies in "
        "that tail.",
        Reason.INTERVAL_MONTE_CARLO_UNCERTAIN: "ends so near the threshold that resampling noise "
        "could move it across.",
        Reason.FAMILY_CORRECTION_WITHHELD: "is widened for the number of rules in its family, and "
        "no longer shows the failure that the rule showed alone.",
    }.get(reasons[0], "holds both values that pass and values that fail.")
    return _open_wording(f"{subject} {cause}", finding, policy)


def _open_wording(explanation: str, finding: Finding, policy: Policy) -> Wording:
    evidence = finding.evidence
    unit = "clusters" if evidence.clustered else "cases"
    step = f"Add {unit}; `clustergate plan` estimates how many."
    if evidence.missing == "worst_case":
        explanation += f" {_missing(finding)}, and count at their worst."
        step = f"{_rerun(finding)} Or add {unit}; `clustergate plan` estimates how many."
    if (
        evidence.counts.uneven
        and policy.weighting == "case"
        and not evidence.metric.kind.obstacle(True)
    ):
        step += (
            " Uneven cluster sizes widen the interval; `weighting: cluster` counts every cluster "
            "alike and is narrower."
        )
    return Wording(explanation, step)


def _regression_wording(finding: Finding) -> Wording:
    """A PASS here finds nothing, which proves nothing, and must not read as if it did."""
    evidence, state, unit = finding.evidence, finding.verdict.state, finding.evidence.metric.unit
    assert finding.p_value is not None and finding.noise is not None
    change = f"The change is {format_value(evidence.estimate, unit, difference=True)}"
    noise = f"noise reaches {format_amount(finding.noise, unit)}"
    p = f"p = {finding.p_value.value:.2g}"
    if math.isinf(evidence.loss) and state != State.PASS:
        more = "More" if state == State.FAIL else "No more"
        return Wording(
            "The quantile falls among calls that timed out, so it may have risen by any amount. "
            f"{more} calls were that slow than reruns explain ({p}).",
            "Raise the time limit, or judge a lower quantile and the metric `errored`.",
        )
    if state == State.FAIL:
        return Wording(
            f"{change}, which reruns of the baseline do not explain ({p}; {noise}).",
            "Fix the system; `--failures` lists what broke.",
        )
    if state == State.PASS:
        tolerated = 0 < evidence.loss <= (finding.rule.tolerance or 0)
        return Wording(
            f"No regression was detected. {change}{', within the tolerance' * tolerated}, and "
            f"{noise}, so a smaller loss could go unseen."
        )
    return Wording(
        f"{change}, more than the rule allows, but reruns could explain it ({p}; {noise}).",
        "Run the candidate again, or add baseline runs; `clustergate plan` says what `max_loss` "
        "an unchanged system would keep within.",
    )


def _rerun(finding: Finding) -> str:
    if run := finding.evidence.retry:
        return (
            "Repeat the calls that errored with the same `clustergate run` command and: "
            f"--retry-errors {run}"
        )
    return "Run the missing cases again."


def _count_wording(finding: Finding) -> Wording:
    evidence = finding.evidence
    failed = f"{counted(evidence.failures, 'case')} failed"
    if finding.verdict.state == State.FAIL:
        return Wording(f"{failed}.", "Fix the system; `--failures` lists the cases.")
    if evidence.possible_failures:
        failed += f", and {evidence.possible_failures:,} with missing results might have"
    passed = finding.verdict.state == State.PASS
    return Wording(f"{failed}.", "" if passed else _rerun(finding))


def _own_cap(finding: Finding) -> str:
    """Where a few errors make a large share, a cap that suits the whole run is too tight."""
    evidence = finding.evidence
    if evidence.metric.spec.per_cluster:
        cause = "One missing case loses its whole cluster"
    elif evidence.scope.column and evidence.counts.missing_fraction < _FEW_MISSING:
        cause = "A slice's share swings by chance"
    else:
        return ""
    return f" {cause}, so this rule may need a larger `max_missing_fraction` of its own."


def _missing(finding: Finding) -> str:
    counts = finding.evidence.counts
    what = counted(counts.missing, "pair" if finding.rule.kind else "case")
    if counts.missing_replicates:
        what = counted(counts.missing_replicates, "replicate")
    kind = finding.evidence.metric.kind
    share = " of the cases, or of their part in the metric" * bool(kind.stake or kind.category)
    return f"Results are missing for {what} ({counts.missing_fraction:.1%}{share})"
