"""Precision, recall and F1 of a prediction against the true class."""

from collections.abc import Iterator, Mapping

import polars as pl
from pydantic import Field

from clustergate.metrics.kind import UNIT_RANGE, Column, Fault, Range, not_pass_fail, registered
from clustergate.metrics.ratio import RatioOfSums
from clustergate.metrics.recoding import Recoding
from clustergate.model.declarations import Label, MetricSpec, Name


class _Classification(RatioOfSums):
    unit = "share"
    fixed_range = UNIT_RANGE
    reads_scores = False
    reads_predictions = True
    direction = "min"
    case_size = 1.0

    label: Name = Field(description="The column with the true class.")
    positive: Label = Field(default="true", description="The value of the positive class.")

    @property
    def stake(self) -> str:
        return self.label

    def columns(self, spec: MetricSpec, is_baseline: bool = False) -> tuple[str, ...]:
        return spec.columns[is_baseline], self.label

    def recodings(self, spec: MetricSpec, is_baseline: bool) -> Mapping[str, Recoding]:
        """By default the classes are read as passes and failures, in any of their spellings."""
        if self.positive.lower() == "true":
            return super().recodings(spec, is_baseline)
        return dict.fromkeys(self.columns(spec, is_baseline), Recoding.marking([self.positive]))

    def faults(self, score: pl.Expr, column: Column, ends: Range | None) -> Iterator[Fault]:
        why = "the classes are not true and false. Name the positive one, as in `positive: spam`"
        yield None, not_pass_fail(score), why
        yield self.label, not_pass_fail(column(self.label)), why


@registered
class Precision(_Classification):
    type = title = "precision"
    no_interval = (
        "No case is predicted to be positive.",
        "Check `positive`, or add cases of that class.",
    )

    def addends(self, score: pl.Expr, column: Column) -> dict[str, pl.Expr]:
        return {"total": score * column(self.label), "size": score}


@registered
class Recall(_Classification):
    type = title = "recall"
    is_voided_by_suite = True
    no_interval = ("No case is of the positive class.", "Check `positive`, or add such cases.")

    def addends(self, score: pl.Expr, column: Column) -> dict[str, pl.Expr]:
        return {"total": score * column(self.label), "size": column(self.label)}


@registered
class F1(_Classification):
    type = "f1"
    title = "F1"
    is_voided_by_suite = True
    no_interval = Recall.no_interval

    def addends(self, score: pl.Expr, column: Column) -> dict[str, pl.Expr]:
        """TP / (TP + (FP + FN) / 2), so that no case adds more than 1 to the size."""
        return {"total": score * column(self.label), "size": (score + column(self.label)) / 2}
