"""Every metric, with its slices on the same axis."""

from collections.abc import Iterator

from clustergate.model.formatting import counted, format_threshold, format_value
from clustergate.model.results import Background, Evaluation, MetricResult
from clustergate.report import wording
from clustergate.report.blocks import Block, Heading, Item, PageOnly, Paragraph, Strips
from clustergate.report.charts import Strip
from clustergate.report.strips import metric_strips
from clustergate.report.text import name

_MOST_METRICS = 20
# An interval this many times as wide as the figure tells of the range, not of the values seen.
_DWARFED = 10


def section(evaluation: Evaluation, background: Background) -> Iterator[Block]:
    groups: dict[str, list[MetricResult]] = {}
    for metric in evaluation.metrics:
        groups.setdefault(metric.metric, []).append(metric)
    if not groups:
        return
    yield Heading("Metrics and slices" if len(groups) < len(evaluation.metrics) else "Metrics")
    method = wording.joined(
        f"{wording.percent(evaluation.confidence_level)} intervals",
        evaluation.comparison and "candidate minus baseline",
        evaluation.weighting == "cluster" and "weighting: cluster (every cluster counts alike)",
    )
    yield Paragraph(method, quiet=True)
    # The metrics come scores first. With rules, they are only those that the policy names.
    shown = list(groups.values())[: None if evaluation.decisions else _MOST_METRICS]
    yield Strips("Metric", [list(map(_item, scopes, metric_strips(scopes))) for scopes in shown])
    if rest := list(map(name, groups))[len(shown) :]:
        how = "`--metric` picks which to show, and `--json` prints them all."
        yield Paragraph(f"Not shown: {wording.first_of(rest, 10)}. {how}")


def _item(metric: MetricResult, strip: Strip) -> Item:
    sides = {"candidate": metric.candidate, "baseline": metric.baseline}
    effect, size = metric.design_effect, metric.effective_sample_size
    lines = [
        _counts(metric),
        wording.joined(*(f"{role} {_own_figure(m)}" for role, m in sides.items() if m)),
        wording.joined(
            metric.scope == wording.GLOBAL and metric.description,
            effect is not None and f"design effect {effect:,.2f}",
            size is not None and f"effective sample size {size:,.0f}",
            metric.missing_replicates > metric.missing
            and f"{counted(metric.missing_replicates, 'replicate')} missing",
        ),
    ]
    figure = wording.figure(metric, gap="  ")
    if top := _dwarfing_limit(metric):
        figure, _, interval = figure.partition("  ")
        lines.append(
            f"Its interval, {interval}, is far wider than the values seen, since it allows for "
            f"unseen cases as high as {format_threshold(top, metric.unit)}."
        )
    body: list[Block] = [Paragraph(line, quiet=True) for line in lines if line]
    if metric.scope != wording.GLOBAL and not top:
        body[1:] = [PageOnly(body[1:])]
    return Item(wording.scoped(metric.metric, metric.scope), figure, body, strip)


def _own_figure(side: MetricResult) -> str:
    return format_value(side.estimate, side.unit) if _dwarfing_limit(side) else wording.figure(side)


def _dwarfing_limit(metric: MetricResult) -> float | None:
    """The top of the declared range, where that alone makes the interval huge."""
    low, top = metric.value_range or (-1, None)
    if metric.unit != "number" or low < 0 or metric.lower is None or metric.upper is None:
        return None
    level = max(
        side.estimate or 0 for side in (metric.candidate or metric, metric.baseline or metric)
    )
    return top if 0 < _DWARFED * level < metric.upper - metric.lower else None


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
