"""The verdict that opens a report."""

from clustergate.model.formatting import counted
from clustergate.model.results import Evaluation
from clustergate.model.states import EXIT_CODES, Action, State
from clustergate.report import wording
from clustergate.report.blocks import Banner
from clustergate.report.verdicts import ERROR, LOOKS, WARNING, gravest_first

_BLOCKED = {
    State.FAIL: "Blocked: a rule failed",
    State.MANUAL_REVIEW: "Blocked: a person must review",
    State.INSUFFICIENT_EVIDENCE: "Blocked: not enough evidence",
}


def verdict(evaluation: Evaluation) -> Banner:
    about = _about(evaluation)
    if evaluation.action is None:
        title = "Comparison" if evaluation.comparison else "Results"
        return Banner(title, wording.NO_POLICY, about=about)
    if evaluation.action == Action.BLOCK:
        state = next(state for state, code in EXIT_CODES.items() if code == evaluation.exit_code)
        headline, look = _BLOCKED[state], LOOKS[state]
    elif all(decision.state == State.PASS for decision in evaluation.decisions):
        headline = "Allowed, with rules skipped" if evaluation.skipped_rules else "Allowed"
        look = LOOKS[State.PASS]
    else:
        headline, look = "Allowed, with warnings", WARNING
    gate_line = _gate_line(evaluation.action, evaluation.exit_code)
    return Banner(headline, _tally(evaluation), look, gate_line, about)


def plan(evaluation: Evaluation, open_rules: int) -> Banner:
    if not open_rules:
        return Banner("Plan", "No rule is waiting for more evidence.", about=_about(evaluation))
    headline = f"Plan for {counted(open_rules, 'open rule')}"
    return Banner(headline, _tally(evaluation), about=_about(evaluation))


def failure(exit_code: int) -> Banner:
    gate_line = _gate_line(Action.BLOCK, exit_code)
    return Banner("Error: nothing was decided", "", LOOKS[ERROR], gate_line)


def _gate_line(action: Action, exit_code: int) -> str:
    return f"Gate: {action} (exit {exit_code})"


def _about(evaluation: Evaluation) -> list[str]:
    return [
        wording.joined(f"{run.role.title()}: {wording.run_identity(run)}", wording.run_size(run))
        for run in evaluation.runs
    ]


def _tally(evaluation: Evaluation) -> str:
    """`Blocking: latency, label-floor · 3 of 5 rules passed`."""
    decisions, skipped = evaluation.decisions, len(evaluation.skipped_rules)
    blockers = [wording.scoped(d.rule_id, d.scope) for d in gravest_first(decisions) if d.blocks]
    passed = sum(decision.state == State.PASS for decision in decisions)
    return wording.joined(
        blockers and f"Blocking: {wording.first_of(blockers[:3], len(blockers))}",
        f"{passed:,} of {counted(len(decisions), 'rule')} passed",
        skipped and f"{skipped:,} skipped",
    )
