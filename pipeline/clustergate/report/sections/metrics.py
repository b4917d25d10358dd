"""Every metric, with its slices on the same axis."""

from collections.abc import Iterator

from clustergate.model.formatting import counted
from clustergate.model.results import Background, Evaluation, MetricResult
from clustergate.report import wording
from clustergate.report.blocks import Block, Heading, Item, Paragraph, Strips
from clustergate.report.charts import Strip
from clustergate.report.strips import metric_strips


def section(evaluation: Evaluation, background: Background) -> Iterator[Block]:
    if not (groups := wording.by_metric(evaluation.metrics)):
        return
    yield Heading("Metrics and slices" if len(groups) < len(evaluation.metrics) else "Metrics")
    method = wording.joined(
        f"{evaluation.confidence_level * 100:.10g}% intervals",
        evaluation.comparison and "candidate minus baseline",
        evaluation.weighting == "cluster" and "weighting: cluster (every cluster counts alike)",
    )
    yield Paragraph(method, quiet=True)
    yield Strips("Metric", [list(map(_item, scopes, metric_strips(scopes))) for scopes in groups])


def _item(metric: MetricResult, strip: Strip) -> Item:
    sides = {"candidate": metric.candidate, "baseline": metric.baseline}
    effect, size = metric.design_effect, metric.effective_sample_size
    lines = (
        _counts(metric),
        wording.joined(*(f"{role} {wording.figure(m)}" for role, m in sides.items() if m)),
        wording.joined(
            metric.scope == wording.GLOBAL and metric.description,
            effect is not None and f"design effect {effect:,.2f}",
            size is not None and f"effective sample size {size:,.0f}",
            metric.missing_replicates > metric.missing
            and f"{counted(metric.missing_replicates, 'replicate')} missing",
        ),
    )
    body = [Paragraph(line, quiet=True) for line in lines if line]
    title = wording.scoped(metric.metric, metric.scope)
    return Item(title, wording.figure(metric, gap="  "), body, strip)


def _counts(metric: MetricResult) -> str:
    """`90 / 108 observed · 0 missing · 0 excluded · 36 clusters · approximate`."""
    passes = "" if metric.passes is None or metric.difference else f"{metric.passes:,} / "
    return wording.joined(
        f"{passes}{metric.observed:,} {'paired' if metric.difference else 'observed'}",
        f"{metric.missing:,} missing",
        f"{metric.excluded:,} excluded",
        metric.clusters is not None and counted(metric.clusters, "cluster"),
        metric.approximate and "approximate",
    )
