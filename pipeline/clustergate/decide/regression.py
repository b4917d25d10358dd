"""`no_regression` rules: one budget of false alarms for the whole policy, and then each verdict."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from clustergate.decide.findings import Finding
from clustergate.decide.rules import Verdict
from clustergate.model.intervals import Request
from clustergate.model.policy import Policy, Rule
from clustergate.model.states import Reason, State

# A loss that equals its limit may exceed it by rounding.
_ROUNDING = 1 + 1e-9
_PASSED = Verdict(State.PASS, (Reason.NO_REGRESSION_DETECTED,))
_FAILED = Verdict(State.FAIL, (Reason.REGRESSION_DETECTED,))
_LARGE_LOSS = Verdict(State.INSUFFICIENT_EVIDENCE, (Reason.LARGE_LOSS_WITHIN_NOISE,))
_TOO_FEW = Verdict(State.INSUFFICIENT_EVIDENCE, (Reason.INSUFFICIENT_CLUSTERS,))


def levels_of(asked: Sequence[Rule], confidence: float) -> dict[str, float]:
    """Each rule's level for one slice: the rules share α equally, and its slices share its part."""
    slices = Counter(rule.id for rule in asked if rule.test == "no_regression")
    alpha = Request(confidence=confidence).alpha
    return {rule: alpha / (len(slices) * count) for rule, count in slices.items()}


def judge_regressions(findings: Sequence[Finding], policy: Policy) -> list[Finding]:
    """By weighted Holm: a loss that is shown to be real leaves its share of α to the others."""
    family = {i: f for i, f in enumerate(findings) if f.rule.test == "no_regression"}
    alpha = Request(confidence=policy.confidence_level).alpha
    by_rule = levels_of([finding.rule for finding in findings], policy.confidence_level)
    shares = {i: by_rule[finding.rule.id] for i, finding in family.items()}
    tests = {i: f.evidence.test for i, f in family.items() if f.evidence.test}
    standing, levels = set(family), dict[int, float]()
    while standing:
        left = sum(shares[i] for i in sorted(standing))
        levels |= {i: alpha * shares[i] / left * _ROUNDING for i in standing}
        beyond_noise = {
            i for i in standing & tests.keys() if tests[i].p_value(levels[i]).value <= levels[i]
        }
        if not beyond_noise:
            break
        standing -= beyond_noise
    tested = list(findings)
    for i, finding in family.items():
        verdict = finding.verdict
        if i in tests and verdict.state == State.PASS:
            reachable = tests[i].least_p <= shares[i] * _ROUNDING
            verdict = (
                _verdict(finding, i not in standing) if reachable or i not in standing else _TOO_FEW
            )
        tested[i] = replace(
            finding,
            verdict=verdict,
            level=shares[i],
            p_value=tests[i].p_value(levels[i]) if i in tests else None,
            noise=tests[i].noise(alpha) if i in tests else None,
        )
    return tested


def _verdict(finding: Finding, beyond_noise: bool) -> Verdict:
    rule, loss = finding.rule, finding.evidence.loss
    if loss <= (rule.tolerance or 0.0) * _ROUNDING:
        return _PASSED
    if beyond_noise:
        return _FAILED
    return _PASSED if loss <= (rule.max_loss or 0.0) * _ROUNDING else _LARGE_LOSS
