"""Holm's correction: many rules make some false FAIL likely, so FAILs are tested again."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from clustergate.decide.findings import Finding, find
from clustergate.decide.rules import Verdict, judge
from clustergate.model.intervals import Request
from clustergate.model.policy import Policy
from clustergate.model.states import Reason, State

_WITHHELD = Verdict(State.INSUFFICIENT_EVIDENCE, (Reason.FAMILY_CORRECTION_WITHHELD,))


def correct_families(findings: Sequence[Finding], policy: Policy) -> list[Finding]:
    """A rule outside every family forms one with its own slices. Counts are not tests."""
    family_of = {rule: family.id for family in policy.families for rule in family.rules}
    members: dict[tuple[bool, str], list[int]] = defaultdict(list)
    for index, finding in enumerate(findings):
        rule = finding.rule
        if rule.test not in ("max_failures", "review", "no_regression"):
            members[rule.id in family_of, family_of.get(rule.id, rule.id)].append(index)
    corrected = list(findings)
    for indices in members.values():
        failing = {i: findings[i] for i in indices if findings[i].verdict.state == State.FAIL}
        for index, finding in _not_upheld(failing, len(indices), policy).items():
            corrected[index] = replace(finding, verdict=_WITHHELD)
    return corrected


def _not_upheld(failing: dict[int, Finding], size: int, policy: Policy) -> dict[int, Finding]:
    """Step down: each FAIL that holds at α/size leaves a smaller family for the others."""
    while failing and size > 1:
        confidence = 1 - (1 - policy.confidence_level) / size
        left = {i: f for i, f in failing.items() if not _still_fails(f, policy, confidence)}
        if len(left) == len(failing):
            return {i: find(f.rule, f.evidence, policy, confidence) for i, f in left.items()}
        failing, size = left, size - (len(failing) - len(left))
    return {}


def _still_fails(finding: Finding, policy: Policy, confidence: float) -> bool:
    """A high confidence takes millions of resamples, and most answers need none."""
    rule, evidence = finding.rule, finding.evidence
    if sketch := evidence.interval(Request(confidence=confidence, sketch=True)):
        if judge(rule, sketch.widest).state == State.FAIL:
            return True
        if judge(rule, sketch.narrowest).state != State.FAIL:
            return False
    return find(rule, evidence, policy, confidence).verdict.state == State.FAIL
