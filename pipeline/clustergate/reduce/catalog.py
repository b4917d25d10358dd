"""Which metrics the runs have, and each one's kind and range."""

from collections.abc import Sequence
from itertools import product

from clustergate.metrics import Metric, kind_of
from clustergate.metrics.kind import UNIT_RANGE, Range
from clustergate.metrics.mean import Mean, Rate
from clustergate.model.cases import ERROR, is_structural, visible_columns
from clustergate.model.declarations import Direction, MetricSpec
from clustergate.model.errors import InputError, listed, quoted, suggestion
from clustergate.model.names import fold
from clustergate.reduce.columns import ScoreColumns


class MetricCatalog:
    """The metrics of a run, or of a candidate and its baselines.

    Options outrank the policy's declarations, which outrank the runs' own.
    """

    def __init__(
        self,
        columns: Sequence[ScoreColumns],
        declared: Sequence[MetricSpec],
        ranges: Sequence[tuple[str, Range]],
    ) -> None:
        self.columns = columns
        self._policy = {fold(spec.id): spec for spec in declared}
        self._own = [{fold(spec.id): spec for spec in each.run.metrics} for each in columns]
        self._ranges = {fold(name): ends for name, ends in ranges}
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
        keys = (fold(name), fold(self._spec(name).column))
        specs = (tier.get(key) for key in keys for tier in (self._policy, *self._own))
        return next((spec.direction for spec in specs if spec and spec.direction), None)

    def mismatch(self, name: str) -> str | None:
        """How a run's own tool defines this name otherwise, unless the policy defines it."""
        if (spec := self._policy.get(fold(name))) and (spec.type or spec.source):
            return None
        own = (specs.get(fold(name)) for specs in self._own)
        return next((spec.mismatch for spec in own if spec and spec.mismatch), None)

    def discover(self, slices: Sequence[str]) -> tuple[list[str], list[str]]:
        """The first run's columns that are metrics, and those that are only partly numeric."""
        columns = self.columns[0]
        specs = (self._own[0] | self._policy).values()
        labels = [column for spec in specs for column in kind_of(spec).columns(spec)[1:]]
        passed_over = {fold(name) for name in (*columns.run.labels, *slices, *labels)}
        numeric: list[str] = []
        spoiled: list[str] = []
        for column in columns.run.cases.columns:
            name = fold(column)
            if is_structural(name) or name in passed_over or name.startswith("metadata."):
                continue
            if not columns.is_text(column):
                readable = columns.scores(column).first_bad_row is None
                (numeric if readable else spoiled).append(column)
        return numeric, spoiled

    def has(self, name: str, side: int = 0) -> bool:
        return self._lacking(name, side) is None

    def absence(self, name: str, side: int = 0) -> str:
        """A sentence on a metric that a run lacks."""
        lacking, run = self._lacking(name, side) or name, self.columns[side].run
        known = [c for c in run.cases.columns if not is_structural(c)]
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
        if fold(name) not in self._settled:
            self._settled[fold(name)] = self._settle(self._spec(name))
        return self._settled[fold(name)]

    def _spec(self, name: str) -> MetricSpec:
        own = [specs[fold(name)] for specs in self._own if fold(name) in specs]
        own = [spec for spec in own if _defines(spec)]
        if spec := self._policy.get(fold(name)):
            # A policy that gives only a range keeps the run's own definition.
            redefines = spec.type or spec.source or spec.baseline_source
            return own[0] if own and not redefines else spec
        if len({(fold(spec.column), repr(spec.model_extra)) for spec in own}) > 1:
            raise InputError(
                f"The two runs define the metric {quoted(name)} differently. "
                "Declare it under `metrics` in the policy."
            )
        return own[0] if own else MetricSpec(id=name)

    def _declared_range(self, spec: MetricSpec) -> Range | None:
        keys = (fold(spec.id), fold(spec.column))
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
        seen, pass_fail = False, isinstance(kind, Mean) and value_range in (None, UNIT_RANGE)
        for side, columns in enumerate(self.columns):
            if self.has(spec.id, side):
                source = kind.columns(spec, side > 0)[0]
                seen |= columns.written(source).count() > 0
                if kind.reads_pass_fail:
                    columns.require_pass_fail(source, f"a metric of type {spec.type}")
                for key, flag in kind.flags().items():
                    columns.require_pass_fail(flag, f"the {key} of a {spec.type}")
                if value_range:
                    columns.require_within(source, *value_range)
                pass_fail = pass_fail and columns.first_not_pass_fail(source) is None
        if pass_fail and seen and not spec.type:
            kind = Rate()
        return Metric(
            spec=spec,
            kind=kind,
            value_range=kind.fixed_range or value_range,
            pass_fail=pass_fail and kind.type in (Mean.type, Rate.type),
        )

    def refuse_without_metrics(self, spoiled: Sequence[str]) -> None:
        columns = self.columns[0]
        for column in spoiled:
            columns.written(column)
        if columns.all_errored:
            raise InputError(
                f"{columns.describe(ERROR, 0)}. Every row has an error and none has a score, so "
                "there is nothing to show. Run the cases again."
            )
        raise InputError(
            f"{columns.run.title} has no column of scores. Its columns are "
            f"{listed(visible_columns(columns.run.cases))}; "
            "a metric holds numbers, true/false, pass/fail or yes/no."
        )


def _defines(spec: MetricSpec) -> bool:
    """Whether it says more of a column than its direction."""
    return bool(spec.type or spec.source or spec.range or not (spec.direction or spec.mismatch))
