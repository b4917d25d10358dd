"""One rule in one scope, taken through the tiers and then judged."""

from dataclasses import dataclass, replace

from clustergate.decide.evidence import Evidence
from clustergate.decide.rules import Verdict, judge
from clustergate.decide.tiers import check_tiers
from clustergate.model.intervals import Bounds, Interval, PValue, Request
from clustergate.model.policy import Policy, Rule
from clustergate.model.states import Reason, State

# A retest at a stricter level starts with so few resamples in a tail. Most answers need no more.
_GLANCE = 16


@dataclass(frozen=True)
class Finding:
    rule: Rule
    evidence: Evidence
    verdict: Verdict
    # For `max_failures`, the counts that missing cases leave possible.
    interval: Interval | None
    confidence: float
    # For `no_regression`: its own share of α, and what the test found.
    level: float = 0.0
    p_value: PValue | None = None
    noise: float | None = None


def find(rule: Rule, evidence: Evidence, policy: Policy, confidence: float) -> Finding:
    if rule.test == "no_regression":
        # Its verdict waits for those of the other such rules, which share its budget.
        cleared = check_tiers(rule, evidence, policy) or Verdict(State.PASS, ())
        return Finding(rule, evidence, cleared, None, confidence)
    request = Request(confidence=confidence)
    is_glance = confidence != policy.confidence_level
    if rule.test == "max_failures":
        most = evidence.failures + evidence.possible_failures
        interval: Interval | None = Interval.exact(Bounds(evidence.failures, most))
    else:
        interval = evidence.interval(replace(request, in_tail=_GLANCE) if is_glance else request)
    verdict = check_tiers(rule, evidence, policy)
    while verdict is None:
        if interval is None:
            verdict = Verdict(State.INSUFFICIENT_EVIDENCE, (Reason.INTERVAL_UNAVAILABLE,))
        elif judge(rule, interval.narrowest).state == judge(rule, interval.widest).state:
            verdict = judge(rule, interval.bounds)
        elif is_glance:
            interval, is_glance = evidence.interval(request), False
        elif interval.refinable:
            interval = evidence.interval(replace(request, resamples=10 * interval.resamples + 9))
        else:
            verdict = Verdict(State.INSUFFICIENT_EVIDENCE, (Reason.INTERVAL_MONTE_CARLO_UNCERTAIN,))
    return Finding(rule, evidence, verdict, interval, confidence)
