"""Which metrics the runs have, and each one's kind and range."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import product

import polars as pl

from clustergate.metrics import Metric, kind_of
from clustergate.metrics.kind import UNIT_RANGE, Range
from clustergate.metrics.mean import Mean, Rate
from clustergate.metrics.recoding import Recoding
from clustergate.model.cases import ERRORED, is_structural
from clustergate.model.declarations import Direction, MetricSpec, PerCluster
from clustergate.model.errors import InputError, quoted, suggestion
from clustergate.model.name_hints import suggests_quantity
from clustergate.model.names import fold
from clustergate.reduce.columns import ScoreColumns
from clustergate.reduce.per_cluster import collapsed_run
from clustergate.reduce.suite import Suite


class MetricCatalog:
    """The metrics of a run, or of a candidate and its baselines.

    Options outrank the policy's declarations, which outrank the runs' own.
    """

    def __init__(
        self,
        suite: Suite,
        declared: Sequence[MetricSpec] = (),
        ranges: Sequence[tuple[str, Range]] = (),
        slice_columns: Collection[str] = (),
    ) -> None:
        self.suite, self._slice_columns = suite, set(slice_columns)
        self.columns = columns = [side.columns for side in suite.sides]
        self._per_cluster: dict[str, MetricCatalog] = {}
        self._policy = {fold(spec.id): spec for spec in declared}
        self._own = [{fold(spec.id): spec for spec in each.run.metrics} for each in columns]
        self._ranges = {fold(name): ends for name, ends in ranges}
        self._specs: dict[str, MetricSpec] = {}
        self._settled: dict[str, Metric] = {}
        for name, _ in ranges:
            if not any(self.has(name, side) for side in range(len(columns))):
                raise InputError(f"--range: {self.absence(name)}")

    def declared_names(self) -> list[str]:
        specs = self._own[0] | self._policy
        return [
            spec.id
            for key, spec in specs.items()
            if key in self._policy or (_defines(spec) and self.has(spec.id))
        ]

    def stated_direction(self, name: str) -> Direction | None:
        """As the policy or a run declares it, for the metric or else for its column."""
        specs = (tier.get(key) for key in self._keys(name) for tier in (self._policy, *self._own))
        stated = next((spec.direction for spec in specs if spec and spec.direction), None)
        return stated or kind_of(self._spec(name)).direction

    def _keys(self, name: str, spec: MetricSpec | None = None) -> tuple[str, ...]:
        """A metric shares what is declared of its column, unless it recodes or combines it."""
        spec = spec or self._spec(name)
        kind = kind_of(spec)
        is_plain = kind.reads_scores and not (kind.recodings(spec, False) or spec.per_cluster)
        return (fold(name), fold(spec.column)) if is_plain else (fold(name),)

    def mismatch(self, name: str) -> str | None:
        """How a run's own tool defines this name otherwise, unless the policy defines it."""
        if (spec := self._policy.get(fold(name))) and spec.is_definition:
            return None
        own = (specs.get(fold(name)) for specs in self._own)
        return next((spec.mismatch for spec in own if spec and spec.mismatch), None)

    def inputs(self) -> set[str]:
        """The columns that declared metrics read as something other than scores."""
        names = set()
        for spec in (self._own[0] | self._policy).values():
            kind = kind_of(spec)
            is_score = kind.reads_scores and not kind.recodings(spec, False)
            names |= {kind.category, *kind.columns(spec)[is_score:]}
        return names

    def holding(self, name: str) -> "MetricCatalog":
        """This one or, for a `per_cluster` metric, that of a suite whose cases are the clusters."""
        spec = self._spec(name)
        if spec.per_cluster and fold(name) not in self._per_cluster:
            self._per_cluster[fold(name)] = self._collapse(spec, spec.per_cluster)
        return self._per_cluster.get(fold(name), self)

    def read(self, spec: MetricSpec, side: int) -> ScoreColumns:
        return self.columns[side].recoded(kind_of(spec).recodings(spec, side > 0))

    def has(self, name: str, side: int = 0) -> bool:
        return self._lacking(name, side) is None

    def is_blank(self, metric: Metric) -> bool:
        """Whether neither a declaration nor a score shows what the metric holds."""
        column = metric.kind.columns(metric.spec, False)[0]
        return not (metric.value_range or self.read(metric.spec, 0).written(column).count())

    def absence(self, name: str, side: int = 0) -> str:
        """A sentence on a metric that a run lacks."""
        lacking, run = self._lacking(name, side) or name, self.columns[side].run
        known = [c for c in run.all_columns if not is_structural(c)]
        known += [key for key in (*self._own[side], *self._policy) if key != fold(name)]
        what = "metric" if lacking == name else "column"
        hint = suggestion(lacking, dict.fromkeys(known))
        return f"{run.title} has no {what} {quoted(lacking)}. {hint}"

    def _lacking(self, name: str, side: int) -> str | None:
        needed = kind_of(spec := self._spec(name)).columns(spec, side > 0)
        return next((column for column in needed if not self.columns[side].find(column)), None)

    def metric(self, name: str) -> Metric:
        if not self.has(name):
            raise InputError(self.absence(name))
        if (holder := self.holding(name)) is not self:
            return holder.metric(name)
        if fold(name) not in self._settled:
            self._settled[fold(name)] = self._settle(self._spec(name))
        return self._settled[fold(name)]

    def _spec(self, name: str) -> MetricSpec:
        if name not in self._specs:
            self._specs[name] = self._definition(name)
        return self._specs[name]

    def _definition(self, name: str) -> MetricSpec:
        own = [specs[fold(name)] for specs in self._own if fold(name) in specs]
        own = [spec for spec in own if _defines(spec)]
        # A policy that gives only a range keeps the run's own definition.
        if (spec := self._policy.get(fold(name))) and spec.is_definition:
            return spec.model_copy(update={"type": ERRORED}) if self._is_errored(spec) else spec
        definitions = {
            (fold(s.column), repr((s.model_extra, s.equals, s.values, s.per_cluster))) for s in own
        }
        if len(definitions) > 1:
            raise InputError(
                f"The two runs define the metric {quoted(name)} differently. "
                "Declare it under `metrics` in the policy."
            )
        is_built_in = self.columns[0].is_built_in(name)
        return (
            own[0]
            if own
            else MetricSpec(id=spec.id if spec else name, type=ERRORED if is_built_in else None)
        )

    def _is_errored(self, spec: MetricSpec) -> bool:
        """Whether it is the built-in metric under another id, or that of whole clusters."""
        is_changed = spec.type or spec.model_extra or spec.equals or spec.values or spec.range
        is_share = spec.per_cluster in (None, "any") and not is_changed
        return is_share and all(map(self.columns[0].is_built_in, spec.columns))

    def _declared_range(self, spec: MetricSpec) -> Range | None:
        keys = self._keys(spec.id, spec)
        for key in keys:
            if key in self._ranges:
                return self._ranges[key]
        for tier, key in product(([self._policy], self._own), keys):
            specs = [declared[key] for declared in tier if key in declared]
            if ends := [end for found in specs for end in found.range or ()]:
                # One run's time-out does not bound the latency of a run that had none.
                is_open = any(found.type == "mean" and not found.range for found in specs)
                return None if is_open else (min(ends), max(ends))
        return None

    def _settle(self, spec: MetricSpec) -> Metric:
        kind, value_range = kind_of(spec), self._declared_range(spec)
        sides = [
            (self.read(spec, side), kind.columns(spec, side > 0)[0])
            for side in range(len(self.columns))
            if self.has(spec.id, side)
        ]
        for columns, source in sides:

            def column(name: str, columns: ScoreColumns = columns) -> pl.Expr:
                return pl.lit(columns.sound(name))

            columns.refuse(kind.faults(column(source), column, value_range), source)
            if value_range and (kind.reads_scores or kind.reads_predictions):
                columns.require_within(source, *value_range)
        averages = isinstance(kind, Mean) or kind.implied_by is not None
        pass_fail = averages and value_range in (None, UNIT_RANGE)
        pass_fail = pass_fail and all(columns.is_pass_fail(source) for columns, source in sides)
        if pass_fail and spec.type in (None, Rate.type) and _could_be_a_rate(spec, sides):
            kind, value_range = Rate() if type(kind) is Mean else kind, UNIT_RANGE
        elif not (kind.reads_pass_fail or spec.type == Mean.type):
            pass_fail = False
        if spec.values and kind.reads_scores and not value_range:
            value_range = _range_of_values(spec, sides)
        return Metric(
            spec=spec, kind=kind, value_range=kind.fixed_range or value_range, pass_fail=pass_fail
        )

    def of_cases(self, name: str) -> Metric:
        """The metric or, for a `per_cluster` one, that of the cases which it combines."""
        if not (how := (spec := self._spec(name)).per_cluster):
            return self.metric(name)
        keys = spec.model_dump(include={"source", "baseline_source", "equals", "values"})
        kind = Rate.type if how in ("all", "any") else None
        return self._settle(MetricSpec(id=spec.column, type=kind, **keys))

    def _collapse(self, spec: MetricSpec, how: PerCluster) -> "MetricCatalog":
        if self.suite.groups is None:
            raise InputError(
                f"{self.columns[0].run.title} has no groups, so the metric {quoted(spec.id)} has "
                "no clusters to combine. Name their column with --group."
            )
        cases = self.of_cases(spec.id)
        ends = self._ranges.get(fold(spec.id), spec.range) or (
            cases.value_range if how == "mean" else None
        )
        runs = []
        for n, side in enumerate(self.suite.sides):
            if self.has(spec.id, n):
                scores, source = self.read(cases.spec, n), cases.source(n > 0)
                # A range on a sum is that of the cluster, and not of each case.
                if ends and how == "mean":
                    scores.require_within(source, *ends)
                runs.append(
                    collapsed_run(self.suite, side, scores, cases, how, self._slice_columns)
                )
        suite = Suite(runs)
        suite.obstacle = self.suite.obstacle
        kind = spec.type or (Rate.type if how in ("all", "any") else Mean.type)
        plain: dict[str, object] = {
            "type": kind,
            "range": ends,
            "equals": (),
            "values": {},
            "per_cluster": None,
        }
        catalog = MetricCatalog(suite, [spec.model_copy(update=plain)])
        metric = catalog.metric(spec.id)
        catalog._settled[fold(spec.id)] = replace(
            metric, spec=metric.spec.model_copy(update={"per_cluster": how})
        )
        return catalog


def _defines(spec: MetricSpec) -> bool:
    """Whether it says more of a column than its direction."""
    return bool(spec.is_definition or spec.range or not (spec.direction or spec.mismatch))


def _could_be_a_rate(spec: MetricSpec, sides: list[tuple[ScoreColumns, str]]) -> bool:
    """Not a column with no scores at all, nor a cost that happens to be zero throughout."""
    scores = [columns.written(source) for columns, source in sides]
    is_amount = suggests_quantity(spec.column) and not any(each.sum() for each in scores)
    return bool(spec.type) or (any(each.count() for each in scores) and not is_amount)


def _range_of_values(spec: MetricSpec, sides: list[tuple[ScoreColumns, str]]) -> Range | None:
    scores = [score for score in spec.values.values() if score is not None]
    covered = all(
        Recoding.of(spec.values).covers(columns.cells(source)) for columns, source in sides
    )
    return (min(scores), max(scores)) if covered and len(set(scores)) > 1 else None
