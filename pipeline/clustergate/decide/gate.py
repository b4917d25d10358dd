"""From rules and their evidence to decisions, an action and an exit code."""

from collections.abc import Sequence

from clustergate.decide.assumptions import assumptions
from clustergate.decide.evidence import Evidence
from clustergate.decide.families import correct_families
from clustergate.decide.findings import Finding, find
from clustergate.decide.regression import judge_regressions
from clustergate.decide.rules import judge, passing_range
from clustergate.decide.sentences import explain, requirement
from clustergate.decide.tiers import outage_reasons
from clustergate.model.intervals import Bounds, Request
from clustergate.model.policy import Policy, Rule
from clustergate.model.results import Decision
from clustergate.model.states import EXIT_CODES, Action, Reason, State, worst_exit_code

# Filling missing cases at their worst leaves a rule open rather than unbounded. Past this share
# that is an outage all the same, which `warn_on` must not wave through.
_OUTAGE_FRACTION = 0.5


def decide_rules(asked: Sequence[tuple[Rule, Evidence]], policy: Policy) -> tuple[Decision, ...]:
    findings = [find(rule, evidence, policy, policy.confidence_level) for rule, evidence in asked]
    findings = judge_regressions(correct_families(findings, policy), policy)
    return tuple(_decision(finding, policy) for finding in findings)


def gate_outcome(decisions: Sequence[Decision], policy: Policy) -> tuple[Action, int]:
    if blocking := [EXIT_CODES[decision.state] for decision in decisions if decision.blocks]:
        return Action.BLOCK, worst_exit_code(blocking)
    warned = any(decision.state in policy.warn_on for decision in decisions)
    return Action.WARN if warned else Action.ALLOW, 0


def _beyond_leniency(finding: Finding, policy: Policy) -> str | None:
    """What blocks an open rule whatever the policy says of its state, which covers only doubt."""
    rule, evidence, (state, reasons) = finding.rule, finding.evidence, finding.verdict
    if state in (State.PASS, State.FAIL) or policy.blocks(state):
        return None
    mostly_missing = evidence.counts.missing_fraction > _OUTAGE_FRACTION
    if (mostly_missing and rule.max_missing_fraction is None) or outage_reasons(rule, evidence):
        return "An outage"
    if Reason.ASSUMPTION_VIOLATED in reasons:
        return "A violated assumption"
    is_real = finding.p_value and finding.p_value.value <= (finding.level or 0)
    if is_real and evidence.loss > (rule.tolerance or 0) and policy.blocks(State.FAIL):
        return "A loss beyond noise"
    in_doubt = rule.test == "review" or Reason.LARGE_LOSS_WITHIN_NOISE in reasons
    if in_doubt or not policy.blocks(State.FAIL):
        return None
    if evidence.estimate is None:
        return None if evidence.metric.kind.is_voided_by_suite else "A metric without a value"
    # Where no method gives an interval, the estimate is all that there is to go by.
    found = finding.interval.bounds if finding.interval else Bounds(*[evidence.estimate] * 2)
    return "A result on the failing side" if judge(rule, found).state == State.FAIL else None


def _decision(finding: Finding, policy: Policy) -> Decision:
    rule, evidence, interval = finding.rule, finding.evidence, finding.interval
    counting = rule.test == "max_failures"
    lower, upper = interval.bounds.existing() if interval else (None, None)
    explanation, next_step = explain(finding, policy)
    holds_up_to = None
    if (
        finding.verdict.state == State.PASS
        and interval
        and interval.covered_size
        and evidence.counts.uneven
    ):
        holds_up_to = evidence.holds_up_to(
            passing_range(rule), Request(confidence=finding.confidence)
        )
        explanation += f" It would still pass if clusters could have {holds_up_to:,} cases."
    if cause := _beyond_leniency(finding, policy):
        explanation += f" {cause} blocks whatever `block_on` says."
    return Decision(
        rule_id=rule.id,
        metric=evidence.metric.id,
        scope=str(evidence.scope),
        state=finding.verdict.state,
        reasons=finding.verdict.reasons,
        assumptions=tuple(assumptions(finding)),
        blocks=bool(cause) or policy.blocks(finding.verdict.state),
        kind=rule.test,
        metric_kind=evidence.metric.kind.type,
        unit=evidence.metric.unit,
        direction=rule.direction or ("max" if rule.test == "max" else "min"),
        threshold=rule.stated.threshold,
        relative=rule.relative,
        passing_range=passing_range(rule).existing(),
        estimate=evidence.failures if counting else evidence.estimate,
        lower=lower,
        upper=upper,
        confidence_level=finding.confidence,
        method=evidence.method.id if evidence.method and not counting else None,
        resamples=interval.resamples
        if interval
        else finding.p_value.draws
        if finding.p_value
        else 0,
        covered_size=interval.covered_size if interval else None,
        holds_up_to_size=holds_up_to,
        p_value=finding.p_value.value if finding.p_value else None,
        noise=finding.noise,
        tolerance=(rule.tolerance or 0.0) if rule.test == "no_regression" else None,
        requirement=requirement(finding),
        explanation=explanation,
        next_step=next_step,
    )
