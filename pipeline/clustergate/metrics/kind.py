"""What a kind of metric declares, and the registry of kinds.

A kind says, as polars expressions, what each row adds to its sums. `reduce` averages those over a
case's replicates, pairs the runs and adds them up by cluster. The kind then turns the result into
the sample that an interval method takes.
"""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, TypeVar

import numpy as np
import polars as pl

from clustergate.metrics.recoding import Recoding
from clustergate.metrics.reduced import CaseSet, ClusterSums, Fill
from clustergate.model.declarations import Direction, Document, MetricSpec
from clustergate.model.errors import quoted, suggestion
from clustergate.model.formatting import Unit
from clustergate.model.name_hints import is_duration, may_be_duration
from clustergate.model.samples import Floats, Sample, Sums

Range = tuple[float, float]
UNIT_RANGE = (0.0, 1.0)
Column = Callable[[str], pl.Expr]
# A column (None for the source), the rows in which it cannot be right, and why.
Fault = tuple[str | None, pl.Expr, str]
KINDS: dict[str, type["Kind"]] = {}
_Registered = TypeVar("_Registered", bound=type["Kind"])


class Kind(Document):
    """Its fields are the keys that a declaration of this `type` takes."""

    type: ClassVar[str]
    title: ClassVar[str]
    unit: ClassVar[Unit] = "number"
    # The metric's range, where that is the same whatever its scores are.
    fixed_range: ClassVar[Range | None] = None
    # Whether the source may hold only passes and failures.
    reads_pass_fail: ClassVar[bool] = False
    # Whether a row's source is a score on the metric's own scale, and whether it is a prediction.
    reads_scores: ClassVar[bool] = True
    reads_predictions: ClassVar[bool] = False
    # Whether it takes every call by itself, where others average a case's replicates.
    reads_calls: ClassVar[bool] = False
    # Whether a case's value is of its replicates together, and whether it grows with their number.
    combines_tries: ClassVar[bool] = False
    counts_tries: ClassVar[bool] = False
    # Whether it lacks a value only where the suite lacks cases, and never by the system's doing.
    is_voided_by_suite: ClassVar[bool] = False
    # Whether a missing result counts as 1, where others leave it missing.
    counts_missing: ClassVar[bool] = False
    # Which way is better, where that never varies.
    direction: ClassVar[Direction | None] = None
    # A key that makes this kind of a mean or a rate, without a `type` of its own.
    implied_by: ClassVar[str | None] = None
    # The most that a case can add to the size, where that is known beforehand.
    case_size: ClassVar[float] = 0.0
    # Why scores can be there and yet give no interval, and what to do about it.
    no_interval: ClassVar[tuple[str, str]] = (
        "Every score is zero, which says nothing of how large one could be.",
        "Declare the metric's range.",
    )

    @property
    def category(self) -> str:
        """The column of labels that it reads, if any."""
        return ""

    @property
    def stake(self) -> str:
        """The column that says how much of the metric rests on a case, if any does."""
        return ""

    @property
    def case_column(self) -> str:
        """The column that describes the case, and so must be the same in every run."""
        return self.stake

    def stakes(self, cases: CaseSet) -> Floats | None:
        """How much of the metric rests on each case, where they differ in it. NaN is unknown."""
        return cases.stakes

    def clock(self, metric: "Metric", is_baseline: bool = False) -> str | None:
        """The column of durations that it reads, unless a slow call would be no loss."""
        source = metric.source(is_baseline)
        is_measure = self.reads_scores and not metric.pass_fail and metric.direction != "min"
        # Whatever has to stay low could be a time, unless it is a share or its name says not.
        is_suspect = metric.direction == "max" and metric.value_range != UNIT_RANGE
        is_time = may_be_duration(source) if is_suspect else is_duration(source)
        return source if is_measure and is_time else None

    def late_cells(self, metric: "Metric", is_baseline: bool, took: float) -> dict[str, float]:
        """What a call that timed out counts as, in the columns that it could not fill."""
        return {metric.source(is_baseline): took}

    def columns(self, spec: MetricSpec, is_baseline: bool = False) -> tuple[str, ...]:
        """Every column of numbers that it reads, the source first."""
        return (spec.columns[is_baseline],)

    def recodings(self, spec: MetricSpec, is_baseline: bool) -> Mapping[str, Recoding]:
        """How to turn those of its columns that hold labels into numbers."""
        if not (spec.equals or spec.values):
            return {}
        recoding = Recoding.marking(spec.equals) if spec.equals else Recoding.of(spec.values)
        return {self.columns(spec, is_baseline)[0]: recoding}

    def faults(self, score: pl.Expr, column: Column, ends: Range | None) -> Iterator[Fault]:
        """What makes a row unusable. `ends` is the declared range."""
        if self.reads_pass_fail:
            why = f"a metric of type {self.type} takes only true/false, pass/fail, yes/no or 1/0"
            yield None, not_pass_fail(score), why

    def addends(self, score: pl.Expr, column: Column) -> dict[str, pl.Expr]:
        """What a row adds to each named sum. It is missing where any of them is null."""
        return {"total": score}

    def row_scores(self, addends: pl.DataFrame) -> pl.Series:
        """Each row on the metric's own scale, by which a report finds the worst cases.

        Null is missing, and NaN is a row that says nothing of the metric.
        """
        return addends["total"]

    def over_replicates(self, total: pl.Expr, count: pl.Expr) -> pl.Expr:
        """A case's value, from the total of `count` replicates."""
        return total / count

    @property
    def least_replicates(self) -> int:
        """A case with fewer observed replicates is missing."""
        return 1

    def obstacle(self, by_cluster: bool) -> str | None:
        """Why no validated method fits under this weighting, if none does."""
        return None

    def can_bound_missing(self, metric: "Metric") -> bool:
        """Whether missing cases can be taken at their worst."""
        return metric.value_range is not None

    def contributions(self, metric: "Metric", cases: CaseSet) -> Floats:
        """(runs, cases): values whose mean moves as the metric does. NaN is missing.

        The regression test shuffles these, so they may not depend on which run is the candidate.
        """
        return np.stack([side.values for side in cases.sides])

    def change_from(self, cases: CaseSet, shift: float) -> float:
        """How far the metric moves when the mean of its contributions moves by `shift`."""
        return shift


class Summed(Kind):
    """A kind that needs nothing but each cluster's sums."""

    @abstractmethod
    def sample(self, metric: "Metric", sums: ClusterSums, max_change: float | None) -> Sums:
        """`max_change` limits how far a cluster's mean may move between the runs."""


class Pooled(Kind):
    """A kind in which a case's part depends on all the others, as a rank does."""

    @abstractmethod
    def sample(self, metric: "Metric", cases: CaseSet, fill: Fill = None) -> Sample: ...

    def linearised(self, metric: "Metric", cases: CaseSet) -> tuple[Floats, Floats]:
        """Each observed case's total and size, whose ratio of sums varies as the metric does."""
        sample = self.sample(metric, cases.ungrouped())
        assert isinstance(sample, Sums)
        return sample.totals, sample.sizes


@dataclass(frozen=True, kw_only=True, eq=False)
class Metric:
    """A declaration with its kind and range settled, over all runs and before slicing."""

    spec: MetricSpec
    kind: Kind
    # None for an open metric.
    value_range: Range | None
    # Whether every score is pass or fail, so that failures can be counted.
    pass_fail: bool
    # Which way is better. None where its rules ask for both.
    direction: Direction | None = None

    @property
    def id(self) -> str:
        return self.spec.id

    def source(self, is_baseline: bool = False) -> str:
        return self.kind.columns(self.spec, is_baseline)[0]

    @property
    def unit(self) -> Unit:
        return "share" if self.pass_fail and self.kind.implied_by else self.kind.unit

    def evidence_unit(self, clustered: bool) -> str:
        """What a suite needs more of, to say more of this metric."""
        return "cluster" if clustered or self.spec.per_cluster else "case"

    @property
    def ends(self) -> Range:
        return self.value_range or (-math.inf, math.inf)

    @property
    def description(self) -> str:
        title = self.kind.title
        if how := self.spec.per_cluster:
            title += (
                f" of each cluster's {how}" if how in ("sum", "mean") else f" of clusters, by {how}"
            )
        if self.kind.fixed_range or self.kind.reads_calls or self.unit == "share":
            return title
        return (
            "{}, range {:.12g} to {:.12g}".format(title, *self.ends)
            if self.value_range
            else f"open {title}"
        )


def not_pass_fail(scores: pl.Expr) -> pl.Expr:
    return (scores != 0) & (scores != 1)


def registered(kind: _Registered) -> _Registered:
    KINDS[kind.type] = kind
    return kind


def kind_of(spec: MetricSpec) -> Kind:
    """A declaration's kind, with its keys checked. Without a `type` it is taken as a mean."""
    keys = {key: value for key, value in (spec.model_extra or {}).items() if value is not None}
    name = spec.type or "mean"
    if name not in KINDS:
        raise ValueError(f"unknown type {quoted(name)}. {suggestion(name, KINDS)}")
    kind = KINDS[name]
    if kind.fixed_range and kind.reads_scores and spec.range not in (None, kind.fixed_range):
        raise ValueError(f"type {name} has the range [0, 1]. Use type: mean for another.")
    if keys and name in ("mean", "rate"):
        kind = next((other for other in KINDS.values() if other.implied_by in keys), kind)
    checked = _with_keys(kind, keys) if keys else _without_keys(kind)
    if spec.per_cluster and (len(checked.columns(spec)) > 1 or checked.category):
        raise ValueError(
            f"`per_cluster` combines the scores of one column, and a {kind.title} has two"
        )
    return checked


@cache
def _without_keys(kind: type[Kind]) -> Kind:
    return _with_keys(kind, {})


def _with_keys(kind: type[Kind], keys: dict[str, Any]) -> Kind:
    for key in keys.keys() - kind.model_fields.keys():
        if owners := [name for name, other in KINDS.items() if key in other.model_fields]:
            raise ValueError(f"`{key}` belongs to a metric of type {' or '.join(owners)}")
        known = [
            *MetricSpec.model_fields,
            *(k for other in KINDS.values() for k in other.model_fields),
        ]
        raise ValueError(f"unknown key {quoted(key)}. {suggestion(key, dict.fromkeys(known))}")
    for key, field in kind.model_fields.items():
        if field.is_required() and key not in keys:
            raise ValueError(f"a metric of type {kind.type} needs `{key}`")
    return kind.model_validate(keys)
