"""A mean in which each case counts as much as a column says."""

from collections.abc import Iterator

import polars as pl
from pydantic import Field

from clustergate.metrics.kind import Column, Fault, Range, registered
from clustergate.metrics.ratio import RatioOfSums
from clustergate.model.declarations import MetricSpec, Name


@registered
class WeightedMean(RatioOfSums):
    type = "weighted_mean"
    title = "weighted mean"
    implied_by = "weight"
    is_voided_by_suite = True
    no_interval = (
        "Every weight, or every score, is zero.",
        "Give some case a weight, or declare the metric's range.",
    )

    weight: Name = Field(description="The column with each case's weight.")

    @property
    def stake(self) -> str:
        return self.weight

    def columns(self, spec: MetricSpec, is_baseline: bool = False) -> tuple[str, ...]:
        return spec.columns[is_baseline], self.weight

    def addends(self, score: pl.Expr, column: Column) -> dict[str, pl.Expr]:
        return {"total": score * column(self.weight), "size": column(self.weight)}

    def faults(self, score: pl.Expr, column: Column, ends: Range | None) -> Iterator[Fault]:
        yield self.weight, column(self.weight) < 0, "a weight cannot be negative"
