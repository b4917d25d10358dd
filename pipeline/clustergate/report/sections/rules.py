"""Each decision: its interval against its threshold, why it has its state, and what to do."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from clustergate.model.results import Background, Decision, Evaluation
from clustergate.model.states import State
from clustergate.report import wording
from clustergate.report.blocks import Block, Caption, Card, Facts, Item, PageOnly, Paragraph, Strips
from clustergate.report.charts import Strip
from clustergate.report.strips import rule_strips
from clustergate.report.verdicts import gravest_first, look_of

# A rule with more slices that pass lists them on one axis, without a card for each.
_MOST_PASSING_CARDS = 2


def blocking(evaluation: Evaluation, background: Background) -> Iterator[Block]:
    decisions = [decision for decision in evaluation.decisions if decision.blocks]
    yield from _cards(gravest_first(decisions), evaluation, background)
    if decisions:
        yield from _captions(evaluation)


def others(evaluation: Evaluation, background: Background) -> Iterator[Block]:
    advised = {item.rule_id for item in background.advice}
    decisions = gravest_first(d for d in evaluation.decisions if not d.blocks)
    for (rule_id, state), group in groupby(decisions, lambda d: (d.rule_id, d.state)):
        slices = list(group)
        if state == State.PASS and len(slices) > _MOST_PASSING_CARDS and rule_id not in advised:
            yield _passing_slices(slices)
        else:
            yield from _cards(slices, evaluation, background)
    if len(decisions) == len(evaluation.decisions):
        yield from _captions(evaluation)


def _captions(evaluation: Evaluation) -> Iterator[Block]:
    kinds = {decision.kind for decision in evaluation.decisions}
    if kinds - {"no_regression"}:
        yield Caption(
            "The dot is the estimate and the bar its interval. "
            "To pass, the whole bar must lie in the green zone."
        )
    if "no_regression" in kinds:
        yield Caption(
            "In a regression test the dot is the change, and the blue zone is noise: the losses "
            "that a rerun could show. The solid line is `max_loss`, and a thick dashed one the "
            "`tolerance`. A loss within noise goes unseen, so passing is no proof. Rules and "
            "slices share one chance of a false alarm, so a loss just past noise may pass too."
        )


def _cards(
    decisions: Sequence[Decision], evaluation: Evaluation, background: Background
) -> Iterator[Block]:
    advice = {(item.rule_id, item.scope): item.advice for item in background.advice}
    for decision in decisions:
        item = _item(decision, [Paragraph(wording.reasoning(decision))], rule_strips([decision])[0])
        clusters = evaluation.failures or background.worst_clusters
        steps = wording.steps(decision, clusters, advice.get((decision.rule_id, decision.scope)))
        assumed = Facts([("Assumes", text) for text in decision.assumptions], quiet=True)
        yield Card([item, Facts(steps), assumed], look=item.look)


def _passing_slices(slices: Sequence[Decision]) -> Strips:
    """Each kind of assumption is spelt out once. Only a page gives every slice's own figures."""
    items: list[Item] = []
    said: set[str] = set()
    for decision, strip in zip(slices, rule_strips(slices), strict=True):
        lines = [] if items else [f"In each slice, {decision.requirement}"]
        size = decision.holds_up_to_size
        own = [f"Holds for clusters of up to {size:,} cases."] if size else []
        for assumption in decision.assumptions:
            code = assumption.partition(":")[0]
            if code in said:
                own.append(f"Assumes: {assumption}")
            else:
                lines.append(f"Assumes, as other slices may: {assumption}")
            said.add(code)
        details = PageOnly([Paragraph(line, quiet=True) for line in own])
        items.append(_item(decision, [*(Paragraph(line, True) for line in lines), details], strip))
    return Strips("Rule", [items])


def _item(decision: Decision, body: list[Block], strip: Strip | None) -> Item:
    return Item(
        wording.scoped(decision.rule_id, decision.scope),
        wording.judged_figure(decision),
        body,
        strip,
        look_of(decision),
        wording.outcome(decision),
    )
