"""The strips of decisions, and of figures, that share an axis."""

from collections.abc import Sequence

from clustergate.model.results import Decision, Illustration, MetricResult
from clustergate.report.charts import Estimate, Range, Scale, Strip
from clustergate.report.verdicts import look_of
from clustergate.report.wording import is_comparison


def reading_of(figure: MetricResult | Decision | None) -> Estimate:
    return Estimate(figure.estimate, figure.lower, figure.upper) if figure else Estimate()


def noise_range(noise: float | None, higher_is_better: bool) -> tuple[float, float]:
    """From no change to the loss that reruns seldom exceed."""
    return (-(noise or 0.0), 0.0) if higher_is_better else (0.0, noise or 0.0)


def rule_strips(
    decisions: Sequence[Decision], naive: Illustration | None = None
) -> list[Strip | None]:
    """One rule's slices on one scale. A decision with no estimate has no strip."""
    first = decisions[0]
    other = Estimate(first.estimate, naive.lower, naive.upper) if naive else None
    reference = 0 if is_comparison(first) else None
    values = [v for d in decisions for v in (*reading_of(d), *d.passing_range, *_noise(d))]
    unit = None if first.kind == "max_failures" else first.unit
    scale = Scale.around([*values, *(other or ()), reference], unit, is_comparison(first))

    def strip(decision: Decision) -> Strip:
        passing = None if decision.passing_range == (None, None) else decision.passing_range
        drawn = Strip(
            scale, reading_of(decision), look_of(decision).tone, passing, reference, other
        )
        if decision.kind != "no_regression":
            return drawn
        sign = -1 if decision.direction == "min" else 1
        return drawn._replace(
            noise=_noise(decision), tolerance=sign * (decision.tolerance or 0) or None
        )

    return [None if decision.estimate is None else strip(decision) for decision in decisions]


def metric_strips(
    metrics: Sequence[MetricResult], naive: Illustration | None = None
) -> list[Strip]:
    """One metric's scopes on one scale, each against zero or the first scope's estimate."""
    first, readings = metrics[0], list(map(reading_of, metrics))
    other = Estimate(first.estimate, naive.lower, naive.upper) if naive else None
    reference = 0 if first.difference else first.estimate if len(metrics) > 1 else None
    values = [reference, *(other or ()), *(value for reading in readings for value in reading)]
    scale = Scale.around(values, first.unit, first.difference)
    return [Strip(scale, reading, reference=reference, naive=other) for reading in readings]


def _noise(decision: Decision) -> Range:
    if decision.kind != "no_regression":
        return None, None
    return noise_range(decision.noise, decision.direction == "min")
