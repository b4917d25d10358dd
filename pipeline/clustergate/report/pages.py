"""HTML: whole pages that load nothing, and fragments of them for notebooks."""

import json
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from clustergate.model.formatting import counted, format_interval
from clustergate.model.results import (
    Advice,
    Background,
    Evaluation,
    HistoryPoint,
    Illustration,
    MetricResult,
)
from clustergate.report import charts, verdicts, wording
from clustergate.report.text import name, plain, plain_lines, upright

if TYPE_CHECKING:
    from jinja2 import Environment

_MOST_BYTES = 2_000_000
_MOST_CARDS = 30
MOST_ROWS = 200
_LONGEST_SETTINGS = 30_000
_NO_BACKGROUND = Background(worst_clusters=(), illustrations=(), advice=(), digests=())


class _Contrast(NamedTuple):
    """A clustered interval beside the one that independent cases would have given."""

    label: str
    strip: charts.Strip
    interval: str
    state: str | None
    naive_interval: str
    naive_state: str | None


def evaluation_page(evaluation: Evaluation, background: Background | None) -> str:
    """A whole page, or without `background` a fragment with the verdict, rules and metrics."""
    return _evaluation(
        evaluation, verdicts.verdict(evaluation), background or _NO_BACKGROUND, bool(background)
    )


def plan_page(evaluation: Evaluation, advice: tuple[Advice, ...], whole: bool) -> str:
    background = Background(worst_clusters=(), illustrations=(), advice=advice, digests=())
    return _evaluation(
        evaluation, verdicts.plan_verdict(evaluation, len(advice)), background, whole
    )


def history_page(metric: str, points: Sequence[HistoryPoint], whole: bool) -> str:
    newest = points[-1].result if points else None
    detail = wording.joined(
        counted(len(points), "run"),
        newest and f"newest {wording.figure(newest)}",
    )
    return render(
        "history.html",
        verdicts.Verdict(wording.history_title(metric), detail),
        whole,
        band=charts.history_band(points),
        rows=[wording.history_row(point) for point in points[::-1][:MOST_ROWS]],
        total=len(points),
    )


def failure_page(message: str, exit_code: int) -> str:
    return render("failure.html", verdicts.failure_verdict(exit_code), True, message=message)


def render(template: str, verdict: verdicts.Verdict, whole: bool, **content: Any) -> str:
    """A page, with its lists cut shorter where long texts would take it past the size limit."""
    layout = _environment().get_template(template)
    for cards, rows in ((_MOST_CARDS, MOST_ROWS), (10, 40), (3, 10)):
        page = layout.render(
            content, verdict=verdict, whole=whole, most_cards=cards, most_rows=rows
        )
        if len(page.encode()) < _MOST_BYTES:
            break
    return page


def _evaluation(
    evaluation: Evaluation, verdict: verdicts.Verdict, background: Background, whole: bool
) -> str:
    listed = evaluation.failures or background.worst_clusters
    settings = {"policy": evaluation.policy, "options": evaluation.options}
    content = {
        "evaluation": evaluation,
        "decisions": verdicts.gravest_first(evaluation.decisions),
        "advice": {(item.rule_id, item.scope): item.advice for item in background.advice},
        "contrasts": _contrasts(evaluation, background.illustrations),
        "clusters": verdicts.blocking_first(listed, evaluation.decisions),
        "digests": background.digests or [run.digest for run in evaluation.runs],
        "methods": sorted({metric.method for metric in evaluation.metrics if metric.method}),
        "settings": json.dumps(settings, indent=2, ensure_ascii=False)[:_LONGEST_SETTINGS],
    }
    return render("evaluation.html", verdict, whole, **content)


def _contrasts(evaluation: Evaluation, illustrations: Sequence[Illustration]) -> list[_Contrast]:
    """Those that would have changed a decision come first."""
    decisions = {(d.rule_id, d.scope): d for d in evaluation.decisions}
    metrics = {(metric.metric, metric.scope): metric for metric in evaluation.metrics}
    contrasts = []
    for naive in illustrations:
        decision = decisions.get((naive.rule_id or "", naive.scope))
        figure = decision or metrics[naive.metric, naive.scope]
        if isinstance(figure, MetricResult):
            strip: charts.Strip | None = charts.metric_strips([figure], naive)[0]
        else:
            strip = charts.rule_strip(figure, naive)
        if strip and (None, None) not in ((figure.lower, figure.upper), (naive.lower, naive.upper)):
            scale = strip.scale.kind, strip.scale.difference
            contrasts.append(
                _Contrast(
                    wording.scoped(naive.rule_id or naive.metric, naive.scope),
                    strip,
                    format_interval(figure.lower, figure.upper, *scale),
                    decision.state if decision else None,
                    format_interval(naive.lower, naive.upper, *scale),
                    naive.state,
                )
            )
    return sorted(contrasts, key=lambda contrast: contrast.state == contrast.naive_state)


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined
    from markupsafe import Markup

    def prose(sentence: str) -> Markup:
        pieces = wording.code_spans(wording.glue_intervals(plain(sentence), "\xa0"))
        return Markup().join(
            Markup("<code>{}</code>").format(piece) if is_code else upright(piece)
            for piece, is_code in pieces
        )

    def svg(chart: charts.Strip | charts.Band) -> Markup:
        from clustergate.report import plots

        if isinstance(chart, charts.Strip):
            return Markup(plots.strip_svg(chart))
        return Markup(plots.band_svg(chart))

    environment = Environment(
        loader=PackageLoader("clustergate.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        # Escaping leaves control characters alone, so every value passes through this as well.
        finalize=lambda value: value if isinstance(value, Markup) else plain_lines(str(value)),
    )
    environment.filters |= {"name": name, "prose": prose, "svg": svg}
    environment.globals |= {
        "wording": wording,
        "counted": counted,
        "rule_strip": charts.rule_strip,
        "LOOKS": verdicts.LOOKS,
        "strips_by_metric": charts.strips_by_metric,
    }
    return environment
