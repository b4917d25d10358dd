"""The clusters behind each decision, each read as one conversation."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from clustergate.model.formatting import counted, format_value
from clustergate.model.listed_cases import CaseDetail, ClusterDetail
from clustergate.model.results import Background, Evaluation
from clustergate.report import wording
from clustergate.report.blocks import Block, Card, Heading, Item, Paragraph, Passages
from clustergate.report.text import name
from clustergate.report.verdicts import FLAWS

_RECORDS = {
    "always_passed": "Passed in every baseline run",
    "flaky": "Already flaky or failing in the baseline runs",
    None: "With missing cases",
}


def blocking(evaluation: Evaluation, background: Background) -> Iterator[Block]:
    clusters = [c for c in evaluation.failures or background.worst_clusters if c.blocks]
    return _section("The cases behind the block", clusters, with_text=bool(evaluation.failures))


def others(evaluation: Evaluation, background: Background) -> Iterator[Block]:
    clusters = [c for c in evaluation.failures or background.worst_clusters if not c.blocks]
    return _section("The weakest results", clusters, with_text=bool(evaluation.failures))


def _section(heading: str, clusters: Sequence[ClusterDetail], with_text: bool) -> Iterator[Block]:
    if not clusters:
        return
    yield Heading(heading)
    cases = [case for cluster in clusters for case in cluster.cases]
    if not with_text:
        why = "Cases' inputs and outputs are left out, since reports get shared."
        yield Paragraph(f"{why} `--failures` adds them.", quiet=True)
    elif all(text is None for case in cases for text in (case.input, case.output)):
        yield Paragraph("The source holds no input or output for these cases.", quiet=True)
    for _, listed in groupby(clusters, lambda c: (c.rule_ids, c.metric, c.scope, c.difference)):
        yield _card(list(listed), with_text)


def _card(clusters: list[ClusterDetail], with_text: bool) -> Card:
    first = clusters[0]
    noun = "case" if all(c.group_id is None for c in clusters) else "cluster"
    blocks: list[Block] = []
    for record, alike in groupby(clusters, lambda cluster: cluster.baseline_record):
        if any(cluster.baseline_record for cluster in clusters):
            blocks.append(Paragraph(f"{_RECORDS[record]}:"))
        blocks += (_cluster(c, unfolded=with_text and c.blocks and c is first) for c in alike)
    if more := first.among - len(clusters):
        blocks.append(Paragraph(f"Not listed: {counted(more, f'more {noun}')}.", quiet=True))
    subject = f"{noun}s by {wording.scoped(first.metric, first.scope)}"
    title = f"{'Most regressed' if first.difference else 'Worst'} {subject}"
    rules = wording.first_of(list(map(name, first.rule_ids)))
    return Card(blocks, f"{title}, for {rules}" if rules else title)


def _cluster(cluster: ClusterDetail, unfolded: bool) -> Item:
    cases = [_case(case, cluster) for case in cluster.cases]
    if cluster.group_id is None:
        return cases[0]
    body: list[Block] = [*cases]
    if more := cluster.size - len(cases):
        body.append(Paragraph(f"Not listed: {counted(more, 'more case')}.", quiet=True))
    flaws = [case.flaw for case in cluster.cases]
    mean = format_value(cluster.mean, cluster.unit, cluster.difference)
    figure = wording.joined(
        cluster.mean is not None and f"{cluster.combined_by} {mean}",
        counted(cluster.size, "case"),
        *(f"{flaws.count(f):,} {FLAWS[f].words}" for f in FLAWS if f in flaws and not more),
    )
    return Item(name(cluster.group_id), figure, body, unfolded=unfolded)


def _case(case: CaseDetail, cluster: ClusterDetail) -> Item:
    def score(value: float | None) -> str:
        if value is None:
            return "no score"
        if cluster.unit != "share":
            return f"{value:.6g}"
        # Not pass and fail: true may mean a leak.
        return {0.0: "false", 1.0: "true"}.get(value) or format_value(value, cluster.unit)

    figure = score(case.value) + (f", was {score(case.baseline_value)}" * cluster.difference)
    own, other = (_try(replicate) for replicate in (case.replicate, case.baseline_replicate))
    given = {"input": case.input, "expected": case.expected}
    answer = {f"error{own}": case.error, f"output{own}": case.output} | (case.reasons or {})
    baseline = {
        f"baseline error{other}": case.baseline_error,
        f"baseline output{other}": case.baseline_output,
    }
    body = [Passages(_texts(given)), Passages(_texts(answer), _texts(baseline))]
    look = FLAWS[case.flaw] if case.flaw else None
    return Item(name(case.id), figure if case.counted else "not counted", body, look=look)


def _try(replicate: str | None) -> str:
    return "" if replicate is None else f" of try {name(replicate)}"


def _texts(values: Mapping[str, object]) -> list[tuple[str, str]]:
    return [
        (name(label), v if isinstance(v, str) else json.dumps(v, ensure_ascii=False, default=str))
        for label, v in values.items()
        if v is not None
    ]
