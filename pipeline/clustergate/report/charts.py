"""What each chart shows, apart from how it is drawn."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise
from statistics import median
from typing import NamedTuple, Self

from clustergate.model.formatting import format_threshold, is_share
from clustergate.model.results import (
    Decision,
    Evaluation,
    HistoryPoint,
    Illustration,
    MetricKind,
    MetricResult,
)
from clustergate.report import wording
from clustergate.report.text import plain
from clustergate.report.verdicts import LOOKS, gravest_first

Range = tuple[float | None, float | None]
_MOST_POINTS = 400
_MOST_STRIPS = 30
_LONGEST_TITLE = 45
_MARGIN = 0.12


class Interval(NamedTuple):
    estimate: float | None
    lower: float | None
    upper: float | None


@dataclass(frozen=True)
class Scale:
    """An axis of a metric's values."""

    low: float
    high: float
    kind: MetricKind
    difference: bool
    whole_numbers: bool = False

    @classmethod
    def around(
        cls, values: Iterable[float | None], kind: MetricKind | None, difference: bool
    ) -> Self:
        """A scale with room for the values, which are counts of cases where `kind` is None."""
        values = values if kind else [*values, 0, 1]
        present = [value for value in values if value is not None] or [0.0, 1.0]
        low, high = min(present), max(present)
        margin = (high - low or abs(high) or 1) * _MARGIN
        return cls(low - margin, high + margin, kind or "mean", difference, whole_numbers=not kind)

    def position(self, value: float) -> float:
        """From 0 at the low end to 1 at the high."""
        return (value - self.low) / (self.high - self.low)

    def ticks(self) -> list[tuple[float, str]]:
        from matplotlib.ticker import MaxNLocator

        low, high = self.low, self.high
        if is_share(self.kind) or self.kind == "roc_auc":
            low, high = max(low, -1 if self.difference else 0), min(high, 1)
        locator = MaxNLocator(5, steps=[1, 2, 5, 10], integer=self.whole_numbers, min_n_ticks=1)
        values = [round(value, 14) + 0.0 for value in locator.tick_values(self.low, self.high)]
        return [(value, self._tick(value)) for value in values if low <= value <= high]

    def label(self, value: float) -> str:
        sign = "+" if self.difference and value > 0 else ""
        return sign + format_threshold(value + 0.0, self.kind, self.difference)

    def passing_label(self, passing: Range) -> str:
        low, high = (None if end is None else self.label(end) for end in passing)
        if low and high:
            return f"passes between {low} and {high}"
        if low:
            return f"passes above {low}"
        return f"passes {'up to' if self.whole_numbers else 'below'} {high}"

    def _tick(self, value: float) -> str:
        return self.label(value).removesuffix(" points").replace(".0%", "%").removesuffix(".0")


@dataclass(frozen=True)
class Strip:
    """One interval on its scale, against the values that pass or a line of reference."""

    scale: Scale
    interval: Interval
    tone: str = "plain"
    passing: Range | None = None
    reference: float | None = None
    # What independent cases would have given.
    naive: Interval | None = None


@dataclass(frozen=True)
class Band:
    """A metric's interval in each of a series of runs, evenly spaced and oldest first."""

    scale: Scale
    intervals: tuple[Interval, ...]
    labels: tuple[str, ...]
    passing: Range | None = None

    def ticks(self) -> list[tuple[int, str]]:
        last = len(self.labels) - 1
        return [(index, self.labels[index]) for index in sorted({0, last // 2, last})]


def rule_strip(decision: Decision, naive: Illustration | None = None) -> Strip | None:
    if decision.estimate is None:
        return None
    interval = Interval(decision.estimate, decision.lower, decision.upper)
    other = Interval(decision.estimate, naive.lower, naive.upper) if naive else None
    difference = wording.is_comparison(decision)
    values = [*interval, *(other or ()), *decision.passing_range, 0 if difference else None]
    kind = None if decision.kind == "max_failures" else decision.metric_kind
    scale = Scale.around(values, kind, difference)
    passing = None if decision.passing_range == (None, None) else decision.passing_range
    tone = LOOKS[decision.state].tone
    return Strip(scale, interval, tone, passing, 0 if difference else None, other)


def metric_strips(
    metrics: Sequence[MetricResult], naive: Illustration | None = None
) -> list[Strip]:
    """One metric's scopes on one scale, each against zero or the first scope's estimate."""
    first = metrics[0]
    intervals = [interval_of(metric) for metric in metrics]
    other = Interval(first.estimate, naive.lower, naive.upper) if naive else None
    reference = 0 if first.difference else first.estimate if len(metrics) > 1 else None
    values = [reference, *(other or ()), *(value for ends in intervals for value in ends)]
    scale = Scale.around(values, first.kind, first.difference)
    return [Strip(scale, interval, reference=reference, naive=other) for interval in intervals]


def titled_strips(evaluation: Evaluation) -> list[tuple[str, Strip]]:
    """The gravest rules or, where there are none to draw, the first metrics."""
    strips = [
        (_title(d.rule_id, d.scope, f"{d.state}  {wording.judged_figure(d)}"), strip)
        for d in gravest_first(evaluation.decisions)
        if (strip := rule_strip(d))
    ] or [
        (_title(metric.metric, metric.scope, wording.figure(metric)), strip)
        for scopes in strips_by_metric(evaluation.metrics)
        for metric, strip in scopes
    ]
    return strips[:_MOST_STRIPS]


def strips_by_metric(metrics: Sequence[MetricResult]) -> list[list[tuple[MetricResult, Strip]]]:
    groups = wording.by_metric(metrics)
    return [list(zip(scopes, metric_strips(scopes), strict=True)) for scopes in groups]


def interval_of(metric: MetricResult | None) -> Interval:
    if metric is None:
        return Interval(None, None, None)
    return Interval(metric.estimate, metric.lower, metric.upper)


def history_band(points: Sequence[HistoryPoint]) -> Band | None:
    kinds = {point.result.kind for point in points if point.result}
    if not kinds:
        return None
    kind = kinds.pop() if len(kinds) == 1 else "mean"
    intervals = [interval_of(point.result) for point in points]
    return band(intervals, [point.time for point in points], kind)


def band(
    intervals: Sequence[Interval],
    times: Sequence[datetime | None],
    kind: MetricKind | None,
    difference: bool = False,
    passing: Range | None = None,
) -> Band:
    """Past a few hundred runs, neighbours merge into their widest bounds and median estimate."""
    count = min(len(intervals), _MOST_POINTS)
    edges = [index * len(intervals) // count for index in range(count + 1)]
    merged = tuple(_envelope(intervals[start:end]) for start, end in pairwise(edges))
    days = {time.date() for time in times if time}
    style = "%Y-%m-%d" if len(days) > 1 else "%H:%M:%S"
    labels = tuple(
        time.astimezone(UTC).strftime(style) if (time := times[index]) else f"run {index + 1:,}"
        for index in [*edges[:-2], len(times) - 1]
    )
    values = [*(passing or ()), *(value for ends in merged for value in ends)]
    return Band(Scale.around(values, kind, difference), merged, labels, passing)


def _title(label: str, scope: str, figure: str) -> str:
    return f"{plain(wording.scoped(label, scope), _LONGEST_TITLE)}: {figure}"


def _envelope(intervals: Sequence[Interval]) -> Interval:
    estimates, lowers, uppers = (
        [value for value in column if value is not None] for column in zip(*intervals, strict=True)
    )
    middle = median(estimates) if estimates else None
    return Interval(middle, min(lowers, default=None), max(uppers, default=None))
