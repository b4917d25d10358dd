"""A ratio of sums: a word error rate, tokens a second, or the cost of each success."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from pydantic import Field

from clustergate.metrics.kind import Column, Fault, Metric, Range, Summed, registered
from clustergate.metrics.reduced import CaseSet, ClusterSums
from clustergate.model.declarations import MetricSpec, Name
from clustergate.model.name_hints import is_duration
from clustergate.model.samples import Floats, Sums


class RatioOfSums(Summed):
    """Σ total / Σ size, where each row has a `size` of its own, and that may be zero."""

    def sample(self, metric: Metric, sums: ClusterSums, max_change: float | None) -> Sums:
        """Empty where a run's sizes add up to nothing."""
        design, totals, sizes = sums.design, sums.totals, sums.sizes
        baseline, baseline_sizes = sums.baseline_totals, sums.baseline_sizes
        assert sizes is not None
        if not (sizes.any() and (baseline_sizes is None or baseline_sizes.any())):
            totals = sizes = np.empty(0)
        elif baseline is not None:
            totals, baseline = totals + baseline, baseline * design.baseline_factor
        return Sums(
            totals=totals,
            sizes=sizes,
            baseline_totals=baseline,
            baseline_sizes=baseline_sizes,
            clustered=design.clustered,
            paired=sums.paired,
            value_range=design.range_of(metric.value_range, sums.paired),
            statistic="ratio",
            cases=sums.cases if design.has_lengths else None,
            largest_size=design.max_group_size,
            case_size=self.case_size,
            signed=sums.signed,
        )

    def contributions(self, metric: Metric, cases: CaseSet) -> Floats:
        totals, sizes = (
            np.stack([s.addends[name] for s in cases.sides]) for name in ("total", "size")
        )
        # Summed in sorted order, so that the order of the rows and runs cannot change a bit.
        total, size = (np.sort(terms[~np.isnan(terms)]).sum() for terms in (totals, sizes))
        usual = size / np.count_nonzero(~np.isnan(sizes))
        residuals: Floats = (totals - total / size * sizes) / usual
        return residuals

    def row_scores(self, addends: pl.DataFrame) -> pl.Series:
        return (addends["total"] / addends["size"]).replace([-np.inf, np.inf], np.nan)

    def obstacle(self, by_cluster: bool) -> str | None:
        return (
            f"a {self.title} has no value for each cluster to weigh alike" if by_cluster else None
        )


@registered
class SumsRatio(RatioOfSums):
    type = "ratio"
    title = "ratio"
    reads_scores = False
    no_interval = (
        "Every numerator, or every denominator, is zero.",
        "Add cases with a denominator, or declare the metric's range.",
    )

    numerator: Name = Field(description="The column that is summed above the line.")
    denominator: Name = Field(description="The column that is summed below it.")

    @property
    def stake(self) -> str:
        """Not a duration, since the time-outs that would dominate it are counted anyway."""
        return "" if is_duration(self.denominator) else self.denominator

    @property
    def case_column(self) -> str:
        """A denominator may be the system's own, as its tokens or its successes are."""
        return ""

    def clock(self, metric: Metric, is_baseline: bool = False) -> str | None:
        above, below = self.columns(metric.spec, is_baseline)
        if is_duration(above) and metric.direction != "min":
            return above
        return below if is_duration(below) and metric.direction != "max" else None

    def late_cells(self, metric: Metric, is_baseline: bool, took: float) -> dict[str, float]:
        """It achieved nothing in that time, or as little as a declared range allows."""
        (above, below), (low, high) = self.columns(metric.spec, is_baseline), metric.ends
        if self.clock(metric, is_baseline) == above:
            return {above: took, below: took / high}
        return {above: took * max(low, 0.0), below: took}

    def columns(self, spec: MetricSpec, is_baseline: bool = False) -> tuple[str, ...]:
        return (is_baseline and spec.baseline_source) or self.numerator, self.denominator

    def addends(self, score: pl.Expr, column: Column) -> dict[str, pl.Expr]:
        return {"total": score, "size": column(self.denominator)}

    def faults(self, score: pl.Expr, column: Column, ends: Range | None) -> Iterator[Fault]:
        size = column(self.denominator)
        yield self.denominator, size < 0, "a denominator cannot be negative"
        if ends:
            within = score.is_between(ends[0] * size - 1e-9, ends[1] * size + 1e-9)
            yield self.numerator, ~within, "that puts the row outside the metric's declared range"
