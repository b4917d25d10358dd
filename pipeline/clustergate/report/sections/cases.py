"""The worst, or most regressed, clusters with their cases."""

import json
from collections.abc import Iterator

from clustergate.model.formatting import counted, format_value
from clustergate.model.results import Background, CaseDetail, ClusterDetail, Evaluation
from clustergate.report import wording
from clustergate.report.blocks import Block, Card, Heading, Item, Paragraph, Passages
from clustergate.report.text import name, plain

_LONGEST_PAYLOAD = 500


def section(evaluation: Evaluation, background: Background) -> Iterator[Block]:
    blocking = {decision.metric for decision in evaluation.decisions if decision.blocks}
    clusters = evaluation.failures or background.worst_clusters
    if not clusters:
        return
    yield Heading("The weakest results")
    for listed in wording.by_metric(sorted(clusters, key=lambda c: c.metric not in blocking)):
        first = listed[0]
        noun = "cases" if first.group_id is None and first.size == 1 else "clusters"
        title = (
            f"{'Most regressed' if first.difference else 'Worst'} {noun} by {name(first.metric)}"
        )
        shown = first if evaluation.failures else None
        yield Card([item for c in listed for item in _cluster(c, c is shown)], title)
    if not evaluation.failures:
        why = "Cases' inputs and outputs are left out, since reports get shared."
        yield Paragraph(f"{why} `--failures` adds them.", quiet=True)


def _cluster(cluster: ClusterDetail, unfolded: bool) -> list[Item]:
    cases = [_case(case, cluster) for case in cluster.cases]
    if cluster.group_id is None:
        return cases
    mean = f"mean {format_value(cluster.mean, cluster.unit, cluster.difference)}"
    figure = wording.joined(
        "missing" if cluster.mean is None else mean, counted(cluster.size, "case")
    )
    return [Item(name(cluster.group_id), figure, cases, unfolded=unfolded)]


def _case(case: CaseDetail, cluster: ClusterDetail) -> Item:
    def score(value: float | None) -> str:
        if value is None:
            return "missing"
        if cluster.unit != "share":
            return f"{value:.6g}"
        # Not pass and fail: true may mean a leak.
        return {0.0: "false", 1.0: "true"}.get(value) or format_value(value, cluster.unit)

    fields = {
        "error": case.error,
        "input": case.input,
        "expected": case.expected,
        "output": case.output,
        "baseline output": case.baseline_output,
    }
    texts = [(label, _text(value)) for label, value in fields.items() if value is not None]
    was = f", was {score(case.baseline_value)}" if cluster.difference else ""
    return Item(name(case.id), score(case.value) + was, [Passages(texts)])


def _text(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return plain(text, _LONGEST_PAYLOAD)
