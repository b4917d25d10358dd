"""What a kind of metric declares, and the registry of kinds.

A kind says, as polars expressions, what each row adds to its sums. `reduce` averages those over a
case's replicates, pairs the runs and adds them up by cluster. The kind then turns the result into
the sample that an interval method takes.
"""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import polars as pl

from clustergate.metrics.reduced import CaseSet, ClusterSums, Fill
from clustergate.model.declarations import Direction, Document, MetricSpec
from clustergate.model.errors import quoted, suggestion
from clustergate.model.formatting import Unit
from clustergate.model.samples import Sample, Sums

Range = tuple[float, float]
UNIT_RANGE = (0.0, 1.0)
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
    # False where the source holds predictions, which are neither good nor bad by themselves.
    reads_scores: ClassVar[bool] = True
    # Why scores can be there and yet give no interval, and what to do about it.
    no_interval: ClassVar[tuple[str, str]] = (
        "Every score is zero, which says nothing of how large one could be.",
        "Declare the metric's range.",
    )

    def flags(self) -> dict[str, str]:
        """The pass/fail columns that it reads beside the source, each under its key."""
        return {}

    def columns(self, spec: MetricSpec, is_baseline: bool = False) -> tuple[str, ...]:
        """Every column that it reads, the source first."""
        return spec.columns[is_baseline], *self.flags().values()

    def addends(self, score: pl.Expr, column: Callable[[str], pl.Expr]) -> dict[str, pl.Expr]:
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


class Summed(Kind):
    """A kind that needs nothing but each cluster's sums."""

    @abstractmethod
    def sample(self, metric: "Metric", sums: ClusterSums, max_change: float | None) -> Sums:
        """`max_change` limits how far a cluster's mean may move between the runs."""


class Pooled(Kind):
    """A kind in which a case's part depends on all the others, as a rank does."""

    # Whether it takes every call by itself, where others average a case's replicates.
    reads_calls: ClassVar[bool] = False
    # Whether missing cases can be taken at their worst.
    bounds_missing: ClassVar[bool] = False

    @abstractmethod
    def sample(self, metric: "Metric", cases: CaseSet, fill: Fill = None) -> Sample: ...

    def linearised(self, metric: "Metric", cases: CaseSet) -> Sample:
        """Sums that vary from suite to suite as the metric does."""
        return self.sample(metric, cases)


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
        return self.kind.unit

    @property
    def ends(self) -> Range:
        return self.value_range or (-math.inf, math.inf)

    @property
    def description(self) -> str:
        title = self.kind.title
        if self.kind.fixed_range or isinstance(self.kind, Pooled):
            return title
        return (
            "{}, range {:.12g} to {:.12g}".format(title, *self.ends)
            if self.value_range
            else f"open {title}"
        )


def registered(kind: _Registered) -> _Registered:
    KINDS[kind.type] = kind
    return kind


def kind_of(spec: MetricSpec) -> Kind:
    """A declaration's kind, with its keys checked. Without a `type` it is taken as a mean."""
    name = spec.type or "mean"
    if name not in KINDS:
        raise ValueError(f"unknown type {quoted(name)}. {suggestion(name, KINDS)}")
    kind, keys = KINDS[name], spec.model_extra or {}
    _check_keys(kind, {key: value for key, value in keys.items() if value is not None})
    if kind.fixed_range and kind.reads_scores and spec.range not in (None, kind.fixed_range):
        raise ValueError(f"type {name} has the range [0, 1]. Use type: mean for another.")
    return kind.model_validate({key: value for key, value in keys.items() if value is not None})


def _check_keys(kind: type[Kind], keys: dict[str, Any]) -> None:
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
