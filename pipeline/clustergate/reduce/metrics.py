"""Which metrics the runs have, and each one's kind and range."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import polars as pl

from clustergate.model.cases import ERROR, Run, is_structural, visible_columns
from clustergate.model.declarations import Direction, MetricSpec
from clustergate.model.errors import InputError, listed, quoted, suggestion
from clustergate.model.evidence import Metric
from clustergate.model.names import find_column, fold
from clustergate.model.samples import Floats
from clustergate.model.values import Scores, to_scores
from clustergate.reduce.errors import RowErrors

Range = tuple[float, float]
_UNIT = (0.0, 1.0)
_PASS_FAIL_TYPES = ("rate", "pass_all_k", "pass_at_k")
_GLANCE_ROWS = 200
# Lets through the 1.0000001 that single-precision arithmetic can leave. It is cut to the range.
_RANGE_SLACK = 1e-6


class ScoreColumns:
    """One run's columns as numbers, each read once. NaN is missing."""

    def __init__(self, run: Run) -> None:
        self.run, self.errors = run, RowErrors(run)
        self._read: dict[str, Scores] = {}

    def find(self, name: str) -> str | None:
        found = find_column(name, (c for c in self.run.cases.columns if not is_structural(c)))
        # Where every row errored, none may have named the metric. It is missing, not misspelt.
        return found or (name if self.all_errored and not is_structural(name) else None)

    @property
    def all_errored(self) -> bool:
        return ERROR in self.run.cases.columns and not self.run.cases[ERROR].has_nulls()

    def scores(self, column: str) -> Scores:
        if column not in self._read:
            cases = self.run.cases
            if column in cases.columns:
                self._read[column] = to_scores(cases[column])
            else:
                self._read[column] = Scores(pl.Series(dtype=pl.Float64).clear(cases.height), None)
        return self._read[column]

    def numbers(self, name: str) -> Floats:
        return self.sound(name).to_numpy()

    def sound(self, name: str) -> pl.Series:
        """The scores of the rows that have no error."""
        values, errored = self.written(name), self.errors.errored
        return values if errored is None else values.set(errored, None)

    def written(self, name: str) -> pl.Series:
        column = self.find(name)
        assert column is not None
        values, bad_row = self.scores(column)
        if bad_row is not None:
            raise InputError(
                f"{self.describe(column, bad_row)}, which is not a score. Write a finite number, "
                "true or false, or leave it empty if the score is missing."
            )
        return values

    def describe(self, column: str, row: int) -> str:
        value = self.run.cases[column][row]
        return f"{self.run.place(row)}: {quoted(column)} holds {quoted(value)}"

    def is_text(self, column: str) -> bool:
        """Whether the column is plainly words, found without reading every one of them."""
        values = self.run.cases[column]
        if values.dtype != pl.String:
            return False
        glance = to_scores(values.drop_nulls().head(_GLANCE_ROWS))
        if glance.first_bad_row is None:
            return not glance.values.count() and not self.scores(column).values.count()
        mostly_words = 2 * glance.values.count() < len(glance.values)
        return mostly_words and not values.cast(pl.Float64, strict=False).is_finite().any()


class MetricCatalog:
    """The metrics of a run, or of a candidate and its baseline.

    Options outrank the policy's declarations, which outrank the runs' own.
    """

    def __init__(
        self,
        runs: Sequence[Run],
        declared: Sequence[MetricSpec],
        ranges: Sequence[tuple[str, Range]],
    ) -> None:
        self.columns = [ScoreColumns(run) for run in runs]
        self._policy = {fold(spec.id): spec for spec in declared}
        self._own = [{fold(spec.id): spec for spec in run.metrics} for run in runs]
        self._ranges = {fold(name): ends for name, ends in ranges}
        self._settled: dict[str, Metric] = {}
        for name, _ in ranges:
            if not any(self.has(name, side) for side in range(len(runs))):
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
        labels = [spec.label for spec in (self._own[0] | self._policy).values() if spec.label]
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
        spec = self._spec(name)
        return all(
            self.columns[side].find(column) for column in (spec.columns[side], spec.label) if column
        )

    def absence(self, name: str, side: int = 0) -> str:
        """A sentence on a metric that a run lacks."""
        spec, columns = self._spec(name), self.columns[side]
        lacking = next(c for c in (spec.columns[side], spec.label) if c and not columns.find(c))
        known = [c for c in columns.run.cases.columns if not is_structural(c)]
        known += [key for key in (*self._own[side], *self._policy) if key != fold(name)]
        what = "metric" if lacking == name else "column"
        source = columns.run.title
        hint = suggestion(lacking, dict.fromkeys(known))
        return f"{source} has no {what} {quoted(lacking)}. {hint}"

    def metric(self, name: str) -> Metric:
        if fold(name) not in self._settled:
            if not self.has(name):
                raise InputError(self.absence(name))
            self._settled[fold(name)] = self._settle(self._spec(name))
        return self._settled[fold(name)]

    def _spec(self, name: str) -> MetricSpec:
        own = [specs[fold(name)] for specs in self._own if fold(name) in specs]
        own = [spec for spec in own if _defines(spec)]
        if spec := self._policy.get(fold(name)):
            # A policy that gives only a range keeps the run's own definition.
            return (
                own[0] if own and not (spec.type or spec.source or spec.baseline_source) else spec
            )
        if len({(fold(spec.column), spec.quantile, spec.label, spec.k) for spec in own}) > 1:
            raise InputError(
                f"The two runs define the metric {quoted(name)} differently. "
                "Declare it under `metrics` in the policy."
            )
        return own[0] if own else MetricSpec.model_construct(id=name)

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
        value_range = self._declared_range(spec)
        seen, pass_fail = False, value_range in (None, _UNIT)
        for side, columns in enumerate(self.columns):
            if not self.has(spec.id, side):
                continue
            column = spec.columns[side]
            values = columns.numbers(column)
            written = columns.written(column).to_numpy()
            seen |= not np.isnan(written).all()
            if spec.type in _PASS_FAIL_TYPES:
                _require_pass_fail(columns, column, f"a metric of type {spec.type}")
            if spec.label:
                _require_pass_fail(columns, spec.label, "the label of a roc_auc")
            if value_range:
                _require_within(columns, column, value_range)
            # Where every row errored, only their own scores show the kind.
            telling = written if np.isnan(values).all() else values
            pass_fail = pass_fail and _first_not_pass_fail(telling) is None
        kind = spec.type or ("rate" if pass_fail and seen else "mean")
        if kind in _PASS_FAIL_TYPES or kind == "roc_auc":
            value_range = _UNIT
        return Metric(
            id=spec.id,
            kind=kind,
            columns=spec.columns,
            value_range=value_range,
            pass_fail=kind == "rate" or (kind == "mean" and pass_fail),
            quantile=spec.quantile,
            label=spec.label,
            k=spec.k,
        )

    def refuse_without_metrics(self, spoiled: Sequence[str]) -> None:
        columns = self.columns[0]
        for column in spoiled:
            columns.numbers(column)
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


def _first_not_pass_fail(values: Floats) -> int | None:
    other = (values != 0) & (values != 1) & ~np.isnan(values)
    return int(other.argmax()) if other.any() else None


def _require_pass_fail(columns: ScoreColumns, name: str, purpose: str) -> None:
    row = _first_not_pass_fail(columns.numbers(name))
    if row is not None:
        place = columns.describe(columns.find(name) or name, row)
        raise InputError(f"{place}, but {purpose} takes only true/false, pass/fail, yes/no or 1/0.")


def _require_within(columns: ScoreColumns, name: str, value_range: Range) -> None:
    values, (low, high) = columns.numbers(name), value_range
    slack = _RANGE_SLACK * (high - low)
    outside = (values < low - slack) | (values > high + slack)
    if outside.any():
        place = columns.describe(columns.find(name) or name, int(outside.argmax()))
        raise InputError(
            f"{place}, outside its declared range [{low:g}, {high:g}]. Correct the score, or "
            f"declare the true range with --range {name}=LOW:HIGH."
        )
