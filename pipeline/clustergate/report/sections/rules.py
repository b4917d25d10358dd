"""Each decision: its interval against its threshold, why it has its state, and what to do."""

from collections.abc import Iterator

from clustergate.model.results import Background, Decision, Evaluation
from clustergate.report import wording
from clustergate.report.blocks import Block, Caption, Card, Facts, Item, Paragraph
from clustergate.report.strips import rule_strip
from clustergate.report.verdicts import LOOKS, gravest_first


def blocking(evaluation: Evaluation, background: Background) -> Iterator[Block]:
    return _cards([d for d in evaluation.decisions if d.blocks], background)


def others(evaluation: Evaluation, background: Background) -> Iterator[Block]:
    yield from _cards([d for d in evaluation.decisions if not d.blocks], background)
    if evaluation.decisions:
        yield Caption(
            "The dot is the estimate and the bar its interval. "
            "To pass, the whole bar must lie in the shaded zone."
        )


def _cards(decisions: list[Decision], background: Background) -> Iterator[Block]:
    advice = {(item.rule_id, item.scope): item.advice for item in background.advice}
    for decision in gravest_first(decisions):
        look = LOOKS[decision.state]
        item = Item(
            wording.scoped(decision.rule_id, decision.scope),
            wording.judged_figure(decision),
            [Paragraph(wording.reasoning(decision))],
            rule_strip(decision),
            look,
            wording.outcome(decision),
        )
        steps = wording.steps(decision, advice.get((decision.rule_id, decision.scope)))
        assumed = Facts([("Assumes", text) for text in decision.assumptions], quiet=True)
        yield Card([item, Facts(steps), assumed], look=look)
