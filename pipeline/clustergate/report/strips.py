"""The strip of a decision, and the strips of figures that share an axis."""

from collections.abc import Sequence

from clustergate.model.results import Decision, Illustration, MetricResult
from clustergate.report.charts import Reading, Scale, Strip
from clustergate.report.verdicts import LOOKS
from clustergate.report.wording import is_comparison


def reading_of(figure: MetricResult | Decision | None) -> Reading:
    return Reading(figure.estimate, figure.lower, figure.upper) if figure else Reading()


def rule_strip(decision: Decision, naive: Illustration | None = None) -> Strip | None:
    if decision.estimate is None:
        return None
    reading, difference = reading_of(decision), is_comparison(decision)
    other = Reading(decision.estimate, naive.lower, naive.upper) if naive else None
    reference = 0 if difference else None
    values = [*reading, *(other or ()), *decision.passing_range, reference]
    unit = None if decision.kind == "max_failures" else decision.unit
    passing = None if decision.passing_range == (None, None) else decision.passing_range
    scale = Scale.around(values, unit, difference)
    return Strip(scale, reading, LOOKS[decision.state].tone, passing, reference, other)


def metric_strips(
    metrics: Sequence[MetricResult], naive: Illustration | None = None
) -> list[Strip]:
    """One metric's scopes on one scale, each against zero or the first scope's estimate."""
    first, readings = metrics[0], list(map(reading_of, metrics))
    other = Reading(first.estimate, naive.lower, naive.upper) if naive else None
    reference = 0 if first.difference else first.estimate if len(metrics) > 1 else None
    values = [reference, *(other or ()), *(value for reading in readings for value in reading)]
    scale = Scale.around(values, first.unit, first.difference)
    return [Strip(scale, reading, reference=reference, naive=other) for reading in readings]
