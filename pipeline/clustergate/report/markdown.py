"""Markdown that fits a pull-request comment, with users' text kept as text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from clustergate.model.results import Advice, ClusterDetail, Evaluation, HistoryPoint, MetricResult
from clustergate.model.states import State
from clustergate.report import wording
from clustergate.report.text import name, plain, upright
from clustergate.report.verdicts import (
    LOOKS,
    Verdict,
    blocking_first,
    failure_verdict,
    gravest_first,
    plan_verdict,
    verdict,
)

# GitHub takes 65,536 characters. Four sections of this many bytes leave room for the rest.
_SECTION_BYTES = 14_000
_CUT = "_The rest is left out to fit a comment. The JSON report holds all of it._"
_MARKUP = re.compile(
    r"""(?P<interval>\[[0-9a-z .%+-]+,\ [0-9a-z .%+-]+\](?![(\[:]))  # safe as it stands
    | [\\`*\[\]|~$<>&@\#]
    | (?<![^\W_])_ | _(?![^\W_])  # an underscore inside a word is no emphasis
    | :(?=//) | (?<=www)\.  # what would become a link
    """,
    re.VERBOSE,
)
# A zero-width space stops a mention, or a reference to an issue, from notifying anybody.
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;", "@": "@&#8203;", "#": "\\#&#8203;"}


def evaluation_markdown(evaluation: Evaluation) -> str:
    return _document(
        _opening(verdict(evaluation)),
        _rules(evaluation),
        _explanations(evaluation),
        _metrics(evaluation),
        _clusters(blocking_first(evaluation.failures, evaluation.decisions)),
        _sources(evaluation),
    )


def plan_markdown(evaluation: Evaluation, advice: Sequence[Advice]) -> str:
    steps = (
        f"- Rule {_text(wording.scoped(item.rule_id, item.scope))}: {_prose(item.advice)}"
        for item in advice
    )
    return _document(
        _opening(plan_verdict(evaluation, len(advice))),
        _fitted(steps),
        _rules(evaluation),
        _metrics(evaluation),
        _sources(evaluation),
    )


def history_markdown(metric: str, points: Sequence[HistoryPoint]) -> str:
    rows = (map(_text, wording.history_row(point)) for point in reversed(points))
    title = f"## {_text(wording.history_title(metric))}"
    return _document([title], _table(wording.HISTORY_HEADERS, rows))


def failure_markdown(message: str, exit_code: int) -> str:
    return _document(_opening(failure_verdict(exit_code)), [_prose(" ".join(message.split("\n")))])


def _opening(opening: Verdict) -> list[str]:
    gate_line = opening.gate_line and f"**{opening.gate_line}**"
    title = f"## {opening.look.emoji} {opening.headline}"
    return [title, "", wording.joined(gate_line, _text(opening.detail))]


def _rules(evaluation: Evaluation) -> list[str]:
    rows = (
        (
            _text(wording.scoped(decision.rule_id, decision.scope)),
            f"{LOOKS[decision.state].emoji} **{decision.state}** ({', '.join(decision.reasons)})",
            wording.judged_figure(decision),
            _prose(decision.requirement),
        )
        for decision in gravest_first(evaluation.decisions)
    )
    return _table(("Rule", "Decision", "Found", "Required"), rows)


def _explanations(evaluation: Evaluation) -> list[str]:
    def lines() -> Iterator[str]:
        for decision in gravest_first(evaluation.decisions):
            if decision.state != State.PASS or decision.assumptions:
                yield f"- Rule {_text(wording.decision_line(decision))}"
                if decision.state != State.PASS:
                    yield f"  - **Why:** {_prose(decision.explanation)}"
                for label, text in wording.consequences(decision):
                    yield f"  - **{label}:** {_prose(text)}"

    return _fitted(lines())


def _metrics(evaluation: Evaluation) -> list[str]:
    def row(metric: MetricResult) -> tuple[str, ...]:
        details = wording.sides(metric), wording.kind(metric), wording.evidence(metric)
        return (
            _text(wording.scoped(metric.metric, metric.scope)),
            wording.estimate(metric),
            wording.interval(metric),
            wording.counts(metric),
            wording.joined(*details),
        )

    rows = map(row, wording.overall_first(evaluation.metrics))
    table = _table(("Metric", "Estimate", "Interval", "Cases", "Details"), rows)
    return table and ["### Metrics", "", wording.method_line(evaluation), "", *table]


def _clusters(clusters: Sequence[ClusterDetail]) -> list[str]:
    def lines() -> Iterator[str]:
        for listed in wording.by_metric(clusters):
            yield from (f"### {_text(wording.clusters_title(listed[0]))}", "")
            for cluster in listed:
                indent = ""
                if cluster.group_id is not None:
                    label, indent = _text(name(cluster.group_id)), "  "
                    yield f"- Cluster {label}: {wording.cluster_figure(cluster)}"
                for case in cluster.cases:
                    figure = wording.case_figure(case, cluster)
                    yield f"{indent}- Case {_text(name(case.id))}: {figure}"
                    for label, text in wording.case_fields(case):
                        yield f"{indent}  - {label}: {_text(text)}"
            yield ""

    return _fitted(lines())


def _sources(evaluation: Evaluation) -> list[str]:
    facts = []
    if pairing := evaluation.comparison:
        facts.append(f"Comparison {wording.joined(pairing.digest, wording.pairing_size(pairing))}")
        facts += wording.unpaired(pairing)
    for run in evaluation.runs:
        facts.append(wording.joined(wording.run_line(run), wording.run_size(run)))
    facts += [f"Note: {note}" for note in evaluation.notes]
    facts += [f"Rule {line}" for line in wording.skipped(evaluation)]
    facts.append(wording.software(evaluation))
    return [
        "### Sources",
        "",
        *_fitted((f"- {_text(fact)}" for fact in facts), _SECTION_BYTES // 3),
    ]


def _table(headers: Sequence[str], rows: Iterable[Iterable[str]]) -> list[str]:
    rule = ["---"] * len(headers)
    lines = _fitted(f"| {' | '.join(row)} |" for row in chain([headers, rule], rows))
    return lines if len(lines) > 2 else []


def _fitted(lines: Iterable[str], room: int = _SECTION_BYTES) -> list[str]:
    kept: list[str] = []
    for line in lines:
        room -= len(line.encode()) + 1
        if room < 0:
            return [*kept, "", _CUT]
        kept.append(line)
    return kept


def _document(*sections: Sequence[str]) -> str:
    return "\n\n".join("\n".join(lines).strip() for lines in sections if lines) + "\n"


def _text(value: str) -> str:
    def escape(match: re.Match[str]) -> str:
        return match["interval"] or _ENTITIES.get(match[0], f"\\{match[0]}")

    return _MARKUP.sub(escape, plain(value))


def _prose(sentence: str) -> str:
    return "".join(
        f"`{piece}`" if is_code else upright(_text(piece))
        for piece, is_code in wording.code_spans(plain(sentence))
    )
