"""The few words that open a report, and the order in which its rules follow."""

from collections.abc import Iterable
from typing import NamedTuple

from clustergate.model.formatting import counted
from clustergate.model.results import ClusterDetail, Decision, Evaluation
from clustergate.model.states import EXIT_CODES, Action, State
from clustergate.report import wording

ERROR = "ERROR"


class Look(NamedTuple):
    """How a state reads where colour cannot be relied on."""

    symbol: str
    emoji: str
    words: str
    tone: str


# From the gravest down.
LOOKS: dict[str, Look] = {
    ERROR: Look("!", "🛑", "error", "fail"),
    State.FAIL: Look("✕", "❌", "failed", "fail"),
    State.MANUAL_REVIEW: Look("!", "✋", "needs review", "review"),
    State.INSUFFICIENT_EVIDENCE: Look("?", "❓", "not enough evidence", "open"),
    State.PASS: Look("✓", "✅", "passed", "pass"),
}
_WARNING = Look("!", "⚠️", "warning", "open")
_NEUTRAL = Look("", "📊", "", "plain")
_BLOCKERS_NAMED = 3
_BLOCKED = {
    State.FAIL: "Blocked: a rule failed",
    State.MANUAL_REVIEW: "Blocked: a person must review",
    State.INSUFFICIENT_EVIDENCE: "Blocked: not enough evidence",
}


class Verdict(NamedTuple):
    headline: str
    detail: str
    look: Look = _NEUTRAL
    gate_line: str = ""


def verdict(evaluation: Evaluation) -> Verdict:
    if evaluation.action is None:
        title = "Comparison" if evaluation.comparison else "Results"
        return Verdict(title, "No policy was given, so nothing was decided.")
    gate_line = wording.gate_line(evaluation.action, evaluation.exit_code)
    detail = rule_tally(evaluation)
    if evaluation.action == Action.BLOCK:
        state = next(state for state, code in EXIT_CODES.items() if code == evaluation.exit_code)
        return Verdict(_BLOCKED[state], detail, LOOKS[state], gate_line)
    if all(decision.state == State.PASS for decision in evaluation.decisions):
        headline = "Allowed, with rules skipped" if evaluation.skipped_rules else "Allowed"
        return Verdict(headline, detail, LOOKS[State.PASS], gate_line)
    return Verdict("Allowed, with warnings", detail, _WARNING, gate_line)


def failure_verdict(exit_code: int) -> Verdict:
    gate_line = wording.gate_line(Action.BLOCK, exit_code)
    return Verdict("Error: nothing was decided", "", LOOKS[ERROR], gate_line)


def plan_verdict(evaluation: Evaluation, open_rules: int) -> Verdict:
    headline = f"Plan for {counted(open_rules, 'open rule')}" if open_rules else "Plan"
    return Verdict(headline, rule_tally(evaluation) if open_rules else wording.NOTHING_TO_PLAN)


def rule_tally(evaluation: Evaluation) -> str:
    """`Blocking: latency, label-floor · 3 of 5 rules passed`."""
    decisions, skipped = evaluation.decisions, len(evaluation.skipped_rules)
    blockers = [wording.scoped(d.rule_id, d.scope) for d in gravest_first(decisions) if d.blocks]
    passed = sum(decision.state == State.PASS for decision in decisions)
    return wording.joined(
        blockers and f"Blocking: {wording.first_of(blockers[:_BLOCKERS_NAMED], len(blockers))}",
        f"{passed:,} of {counted(len(decisions), 'rule')} passed",
        skipped and f"{skipped:,} skipped",
    )


def gravest_first(decisions: Iterable[Decision]) -> list[Decision]:
    """So that a reader meets first what blocks, and a cut list loses only what matters least."""
    order = list(LOOKS)
    return sorted(
        decisions, key=lambda decision: (not decision.blocks, order.index(decision.state))
    )


def blocking_first(
    clusters: Iterable[ClusterDetail], decisions: Iterable[Decision]
) -> list[ClusterDetail]:
    blocking = {decision.metric for decision in decisions if decision.blocks}
    return sorted(clusters, key=lambda cluster: cluster.metric not in blocking)
