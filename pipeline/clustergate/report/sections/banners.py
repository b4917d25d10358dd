"""The verdict that opens a report, and what it is a verdict on."""

from collections.abc import Iterable
from datetime import date

from clustergate.model.formatting import counted
from clustergate.model.results import Advice, Decision, Evaluation, RunSummary
from clustergate.model.states import EXIT_CODES, Action, State
from clustergate.report import wording
from clustergate.report.blocks import Banner
from clustergate.report.text import name, plain
from clustergate.report.verdicts import ERROR, LOOKS, UNDETECTED, WARNING, gravest_first, look_of

_BLOCKED = {
    State.FAIL: "Blocked: a rule failed",
    State.MANUAL_REVIEW: "Blocked: a person must review",
    State.INSUFFICIENT_EVIDENCE: "Blocked: not enough evidence",
}
_LONGEST_FILTER_IN_HEADLINE = 60


def verdict(evaluation: Evaluation, day: date) -> Banner:
    about = _about(evaluation, day)
    if evaluation.action is None:
        title = "Comparison" if evaluation.comparison else "Results"
        return Banner(title, wording.NO_POLICY, about=about)
    if evaluation.action == Action.BLOCK:
        state = next(state for state, code in EXIT_CODES.items() if code == evaluation.exit_code)
        headline, look = _BLOCKED[state], LOOKS[state]
    else:
        warned = any(decision.state != State.PASS for decision in evaluation.decisions)
        kept = _filter(evaluation, "candidate")
        qualifiers = (
            kept and f"where {plain(kept, _LONGEST_FILTER_IN_HEADLINE)}",
            "with warnings" if warned else "with rules skipped" if evaluation.skipped_rules else "",
        )
        headline = ", ".join(["Allowed", *filter(None, qualifiers)])
        if not warned and any(look_of(d) == UNDETECTED for d in evaluation.decisions):
            headline += ": no regression detected"
            about.append("This is no proof: a loss within noise goes unseen.")
        look = WARNING if warned else LOOKS[State.PASS]
    gate_line = _gate_line(evaluation.action, evaluation.exit_code)
    return Banner(headline, _tally(evaluation), look, gate_line, about)


def plan(evaluation: Evaluation, advice: Iterable[Advice], day: date) -> Banner:
    about = _about(evaluation, day)
    if rules := {item.rule_id for item in advice}:
        return Banner(f"Plan for {counted(len(rules), 'rule')}", _tally(evaluation), about=about)
    return Banner("Plan", "No rule is waiting for more evidence.", about=about)


def failure(exit_code: int) -> Banner:
    gate_line = _gate_line(Action.BLOCK, exit_code)
    return Banner("Error: nothing was decided", "", LOOKS[ERROR], gate_line)


def _gate_line(action: Action, exit_code: int) -> str:
    return f"Gate: {action} (exit {exit_code})"


def _about(evaluation: Evaluation, day: date) -> list[str]:
    own, *baselines = evaluation.runs
    runs = [_side(evaluation, side) for side in ([own], baselines) if side]
    suite = evaluation.options.get("suite")
    terms = wording.joined(
        f"Reported {day}",
        f"{wording.percent(evaluation.confidence_level)} confidence",
        evaluation.comparison and "changes are candidate minus baseline",
        suite and f"cases expected by {name(suite)}",
    )
    return [*runs, terms]


def _side(evaluation: Evaluation, runs: list[RunSummary]) -> str:
    first, kept = runs[0], _filter(evaluation, runs[0].role)
    who, size = f"{first.role.title()}: {wording.run_identity(first)}", wording.run_size(first)
    if len(runs) > 1:
        sources = wording.first_of([name(run.source or run.run_id) for run in runs], 8)
        days = sorted({wording.minute(run.time)[:10] for run in runs if run.time})
        who = wording.joined(
            f"{len(runs)} baselines: {sources}", " to ".join(days[:1] + days[1:][-1:])
        )
        errors = sum(run.errors for run in runs)
        size = f"{counted(errors, 'error')} in all" if errors else ""
    return wording.joined(who, kept and f"only where {kept}", size)


def _filter(evaluation: Evaluation, role: str) -> str:
    """The conditions on that side's rows, as they were typed."""
    own = "baseline_where" if role == "baseline" else "candidate_where"
    pairs = (pair for option in ("where", own) for pair in evaluation.options.get(option, ()))
    return ", ".join(name(f"{column}={value}") for column, value in pairs)


def _tally(evaluation: Evaluation) -> str:
    """`Blocking: latency, floor [topic=tax] · 3 of 5 rules passed`. Slices count as one rule."""
    decisions, skipped = gravest_first(evaluation.decisions), len(evaluation.skipped_rules)
    unpassed = [decision for decision in decisions if decision.state != State.PASS]
    rules = {decision.rule_id for decision in decisions}
    passed = rules - {decision.rule_id for decision in unpassed}
    return wording.joined(
        _named("Blocking", [decision for decision in decisions if decision.blocks]),
        _named("Warning", [decision for decision in unpassed if not decision.blocks]),
        f"{len(passed):,} of {counted(len(rules), 'rule')} passed",
        skipped and f"{skipped:,} skipped",
    )


def _named(label: str, decisions: list[Decision]) -> str:
    names = [wording.scoped(decision.rule_id, decision.scope) for decision in decisions]
    return f"{label}: {wording.first_of(names)}" if names else ""
