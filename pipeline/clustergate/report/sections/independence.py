"""Each clustered interval beside the one that independent cases would have given."""

from collections.abc import Iterable, Iterator

from clustergate.model.formatting import format_interval
from clustergate.model.results import Background, Evaluation
from clustergate.report import wording
from clustergate.report.blocks import Block, Card, Facts, Heading, Item, Paragraph
from clustergate.report.strips import metric_strips, rule_strips
from clustergate.report.verdicts import LOOKS

_MOST_SHOWN = 10


def of_rules(evaluation: Evaluation, background: Background) -> Iterable[Block]:
    return _section(evaluation, background) if evaluation.decisions else ()


def of_metrics(evaluation: Evaluation, background: Background) -> Iterable[Block]:
    return () if evaluation.decisions else _section(evaluation, background)


def _section(evaluation: Evaluation, background: Background) -> Iterator[Block]:
    """Those that would have changed a decision come first."""
    decisions = {(d.rule_id, d.scope): d for d in evaluation.decisions}
    metrics = {(metric.metric, metric.scope): metric for metric in evaluation.metrics}
    changed: list[Item] = []
    unchanged: list[Item] = []
    for naive in background.illustrations:
        if decision := decisions.get((naive.rule_id or "", naive.scope)):
            strip = rule_strips([decision], naive)[0]
        else:
            strip = metric_strips([metrics[naive.metric, naive.scope]], naive)[0]
        if not strip or (None, None) in (strip.reading[1:], (naive.lower, naive.upper)):
            continue
        scale = strip.scale.unit or "number", strip.scale.difference
        clustered = format_interval(*strip.reading[1:], *scale)
        independent = format_interval(naive.lower, naive.upper, *scale)
        if decision and naive.state:
            clustered += f" {LOOKS[decision.state].words}"
            independent += f" would read “{LOOKS[naive.state].words}”"
        facts = Facts([("By cluster", clustered), ("Independent", independent)])
        item = Item(wording.scoped(naive.rule_id or naive.metric, naive.scope), "", [facts], strip)
        (changed if decision and decision.state != naive.state else unchanged).append(item)
    if items := changed + unchanged:
        yield Heading("If the cases had been treated as independent")
        yield Paragraph(
            "An illustration that never decides. Cases of one cluster tend to pass or fail "
            "together, so counting each as separate evidence claims more than is known.",
            quiet=True,
        )
        yield Card(items[:_MOST_SHOWN])
