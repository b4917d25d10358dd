"""Results as lines of text. Sentences wrap; a figure or a decision never does."""

import shutil
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from clustergate.model.formatting import counted
from clustergate.model.results import (
    Advice,
    ClusterDetail,
    Decision,
    Evaluation,
    HistoryPoint,
    MetricResult,
)
from clustergate.model.states import Action, State
from clustergate.report import wording
from clustergate.report.text import name, plain, plain_lines

_NARROWEST, _WIDEST = 80, 100
_BOLD, _DIM, _RED, _GREEN, _YELLOW, _MAGENTA = "1", "2", "1;31", "1;32", "1;33", "1;35"
_STYLES: dict[str, str] = {
    State.PASS: _GREEN,
    State.FAIL: _RED,
    State.INSUFFICIENT_EVIDENCE: _YELLOW,
    State.MANUAL_REVIEW: _MAGENTA,
    Action.ALLOW: _GREEN,
    Action.WARN: _YELLOW,
    Action.BLOCK: _RED,
}


class _Line(NamedTuple):
    text: str
    style: str = ""


def evaluation_text(evaluation: Evaluation, colour: bool) -> str:
    verdict = evaluation.action and _Line(
        wording.gate_line(evaluation.action, evaluation.exit_code), _STYLES[evaluation.action]
    )
    blocks = [
        _sources(evaluation),
        *_metrics(evaluation),
        *_clusters(evaluation.failures),
        *map(_decision, evaluation.decisions),
        _remarks(evaluation),
        [verdict] if verdict else [],
    ]
    return _assemble(blocks, colour)


def plan_text(evaluation: Evaluation, advice: Sequence[Advice], colour: bool) -> str:
    by_rule = {(item.rule_id, item.scope): item.advice for item in advice}
    rules = [
        [_decision_line(d), *_wrapped(by_rule.get((d.rule_id, d.scope)) or d.next_step)]
        for d in evaluation.decisions
    ]
    closing = [] if advice else [_Line(wording.NOTHING_TO_PLAN)]
    blocks = [_sources(evaluation), *_metrics(evaluation), *rules, _remarks(evaluation), closing]
    return _assemble(blocks, colour)


def history_text(metric: str, points: Sequence[HistoryPoint], colour: bool) -> str:
    """Fits 80 columns for one name's runs, so counts appear only where cases are missing."""
    names = {point.name for point in points}
    rows = []
    for point in points:
        time, run_id, run_name, estimate, interval, _ = wording.history_row(point)
        missing = point.result and point.result.missing and f"{point.result.missing:,} missing"
        named = [run_name] if len(names) > 1 else []
        minute = time.rpartition(":")[0]
        rows.append([minute, run_id, *named, estimate, wording.joined(interval, missing)])
    headers = ["Time (UTC)", "Run", *(["Name"] if len(names) > 1 else []), "Estimate", "Interval"]
    only_name = name(names.pop() or "") if len(names) == 1 else ""
    title = wording.joined(wording.history_title(metric), only_name, counted(len(points), "run"))
    errors = [_wrapped(f"{p.run_id}: {p.error}", indent=0, hanging=2) for p in points if p.error]
    return _assemble([[_Line(title, _BOLD)], [_Line(table(headers, rows))], *errors], colour)


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Aligned columns. No cell is cut or wrapped, so an id can be copied whole."""
    from rich.cells import cell_len

    cells = [[plain(cell) for cell in row] for row in [headers, *rows]]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join(
            cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)
        ).rstrip()
        for row in cells
    )


def _sources(evaluation: Evaluation) -> Iterator[_Line]:
    if pairing := evaluation.comparison:
        yield _Line(f"Comparison {pairing.digest}", _BOLD)
    for run in evaluation.runs:
        yield from _facts(wording.run_line(run), indent=0)
        yield from _facts(wording.run_size(run))
        for example in run.error_examples:
            yield from _wrapped(f"error in {example}")
    if pairing:
        yield _Line(wording.pairing_size(pairing))
        for line in wording.unpaired(pairing):
            yield from _wrapped(line)


def _metrics(evaluation: Evaluation) -> Iterator[Iterable[_Line]]:
    if evaluation.metrics:
        yield _facts(wording.method_line(evaluation), indent=0, style=_DIM)
    for scopes in wording.by_metric(evaluation.metrics):
        yield [line for metric in scopes for line in _metric(metric)]


def _metric(metric: MetricResult) -> Iterator[_Line]:
    label = wording.scoped(metric.metric, metric.scope)
    figure = f"{wording.estimate(metric)}  {wording.interval(metric)}"
    if len(label) + 2 + len(figure) <= _width():
        yield _Line(f"{label}  {figure}", _BOLD)
    else:
        yield from (_Line(label, _BOLD), _Line(f"  {figure}", _BOLD))
    yield _Line(f"  {wording.counts(metric)}")
    yield from _facts(wording.sides(metric))
    kind = metric.scope == wording.GLOBAL and wording.kind(metric)
    yield from _facts(wording.joined(kind, wording.evidence(metric)), style=_DIM)


def _clusters(clusters: Sequence[ClusterDetail]) -> Iterator[list[_Line]]:
    for listed in wording.by_metric(clusters):
        lines = [_Line(wording.clusters_title(listed[0]), _BOLD)]
        for cluster in listed:
            grouped = cluster.group_id is not None
            if grouped:
                figure = wording.cluster_figure(cluster)
                lines.append(_Line(f"  {name(cluster.group_id)}  {figure}", _BOLD))
            indent = 4 if grouped else 2
            for case in cluster.cases:
                figure = wording.case_figure(case, cluster)
                lines.append(_Line(f"{' ' * indent}{name(case.id)}  {figure}"))
                for label, text in wording.case_fields(case):
                    lines += _wrapped(f"{label}: {text}", indent + 2, hanging=2)
        yield lines


def _decision_line(decision: Decision) -> _Line:
    return _Line(wording.decision_line(decision), _STYLES[decision.state])


def _decision(decision: Decision) -> Iterator[_Line]:
    yield _decision_line(decision)
    yield from _wrapped(wording.reasoning(decision))
    for label, text in wording.consequences(decision):
        yield from _wrapped(f"{label}: {text}")


def _remarks(evaluation: Evaluation) -> Iterator[_Line]:
    for remark in [*(f"Note: {note}" for note in evaluation.notes), *wording.skipped(evaluation)]:
        yield from _wrapped(remark, indent=0, hanging=2)


def _width() -> int:
    return min(max(shutil.get_terminal_size().columns, _NARROWEST), _WIDEST)


def _wrapped(text: str, indent: int = 2, hanging: int = 0) -> list[_Line]:
    lines = textwrap.wrap(
        wording.glue_intervals(plain(text), "\0"),
        _width(),
        initial_indent=" " * indent,
        subsequent_indent=" " * (indent + hanging),
        break_on_hyphens=False,
    )
    return [_Line(line.replace("\0", " ")) for line in lines]


def _facts(text: str, indent: int = 2, style: str = "") -> list[_Line]:
    """A dotted list, broken only at its dots."""
    lines: list[str] = []
    for fact in filter(None, text.split(wording.SEPARATOR)):
        if lines and len(longer := wording.joined(lines[-1], fact)) <= _width():
            lines[-1] = longer
        else:
            lines.append(" " * (2 if lines else indent) + fact)
    return [_Line(line, style) for line in lines]


def _assemble(blocks: Iterable[Iterable[_Line]], colour: bool) -> str:
    def paint(line: _Line) -> str:
        text = plain_lines(line.text)
        return f"\x1b[{line.style}m{text}\x1b[0m" if colour and line.style else text

    return "\n\n".join(filter(None, ("\n".join(map(paint, block)) for block in blocks)))
