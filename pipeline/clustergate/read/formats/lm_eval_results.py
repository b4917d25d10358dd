"""lm-evaluation-harness's results file: how many documents ran, and what its figures mean."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import count, islice
from pathlib import Path
from statistics import fmean
from typing import Any

import polars as pl

from clustergate.model.cases import ERROR, ID, LINE, NEVER_RAN, excluded_column
from clustergate.model.declarations import MetricSpec
from clustergate.model.errors import InputError, quoted
from clustergate.model.values import to_scores
from clustergate.read import limits
from clustergate.read.files import Source
from clustergate.read.formats.json_text import Record
from clustergate.read.formats.tool_output import agrees, excluding, is_chosen, is_figure, mismatch
from clustergate.read.table import Table

TOOL = "lm-evaluation-harness"
# The tool files a document's log-likelihood under `perplexity`, and exponentiates only the mean.
RENAMED = {"perplexity": "loglikelihood"}
# A metric whose documents give a pair of numbers has the second in a column with this ending.
SECOND = ".second"
_MEANS = (None, "mean", "nanmean")
# How some tasks, such as RULER's, mark a metric that is not for this document.
_NOT_APPLICABLE = -1


def _gives(theirs: float, ours: float) -> str:
    return f"{TOOL} gives {theirs:.4g}, but the documents' mean is {ours:.4g}"


@dataclass(frozen=True)
class Results:
    """Its `keys` map our columns to the tool's `METRIC,FILTER`. With no file, it says nothing."""

    path: Path
    document: Record

    def _entry(self, section: str, name: str) -> Any:
        return (self.document.get(section) or {}).get(name) or {}

    def _size(self, task: str) -> int:
        return int(self._entry("n-samples", task).get("effective", 0))

    def filters(self, task: str) -> list[str]:
        keys = (key.rpartition(",") for key in self._entry("results", task))
        return list(dict.fromkeys(name for _, comma, name in keys if comma))

    def tasks(self) -> list[str]:
        return list(self.document.get("n-samples", ()))

    def absent(self, tables: Iterable[Table], tasks: list[str], source: Source) -> Table | None:
        """The documents of these tasks that it counts and the samples lack."""
        present = {table.frame["task"][0]: table.frame for table in tables}
        run, rows = next(iter(present.values()))["run"][0], list[tuple[str, str, int]]()
        for task in tasks:
            found = set(present[task]["doc_id"]) if task in present else set()
            short = self._size(task) - len(found)
            if len(rows) + short > limits.ABSENT_ROWS:
                raise InputError(f"{self.path}: {short:,} samples of {quoted(task)} are absent.")
            if short > 0 and is_chosen("task", task, source):
                rows += islice(((f"{task}/{n}", task, n) for n in count() if n not in found), short)
        constants = {"run": pl.lit(run), ERROR: pl.lit(NEVER_RAN), LINE: pl.lit(None, pl.UInt32)}
        frame = pl.DataFrame(rows, [ID, "task", "doc_id"], orient="row").with_columns(**constants)
        return Table(frame=frame, origin=str(self.path)) if rows else None

    def with_meanings(self, table: Table, keys: Mapping[str, str]) -> Table:
        """One task, with each metric as the tool means it."""
        task = table.frame["task"][0] if "task" in table.frame else ""
        specs, columns = [], {key: name for name, key in keys.items()}
        for name, key in keys.items():
            metric, _, suffix = key.rpartition(",")
            if metric.endswith(SECOND):
                continue
            higher = self._entry("higher_is_better", task).get(metric)
            direction = "min" if metric in RENAMED else {True: "min", False: "max"}.get(higher)
            scores, declared = to_scores(table.frame[name]).values, dict[str, Any]()
            if second := columns.get(f"{metric}{SECOND},{suffix}"):
                table, declared = self._of_pairs(table, task, key, name, second)
            elif metric in RENAMED:
                pass
            elif (left_out := self._left_out(task, key, scores)) is None:
                declared = self._aggregate(task, name, key, scores)
            elif left_out.any():
                table = table.holding(excluding(table.frame, name, left_out))
                table = table.adding(scores.set(left_out, None))
            if (declared or direction) and name in table.frame:
                specs.append(
                    MetricSpec.model_validate({"id": name, "direction": direction} | declared)
                )
        return replace(table, metrics=tuple(specs))

    def _of_pairs(
        self, table: Table, task: str, key: str, name: str, second: str
    ) -> tuple[Table, Record]:
        """A metric of sums over the documents' pairs. One that we cannot follow is left out."""
        aggregation = self._aggregation(task, key) or key.rpartition(",")[0]
        a, b = (to_scores(table.frame[column]).values for column in (name, second))
        declared: Record = {"type": "ratio", "numerator": name, "denominator": second}
        if aggregation == "bits_per_byte":
            a = a / -math.log(2)
        top, bottom = float(a.sum()), float(b.sum())
        if aggregation == "f1" and pl.concat([a, b]).drop_nulls().is_in([0.0, 1.0]).all():
            # The pair is the truth and then the prediction.
            a, b, declared = b.alias(name), a.alias(second), {"type": "f1", "label": second}
            top, bottom = 2 * float((a * b).sum()), top + bottom
        figure = self._figure(task, key, len(a))
        is_known = aggregation == "bits_per_byte" or declared["type"] == "f1"
        if is_known if figure is None else agrees(top / bottom if bottom else 0, figure):
            return table.adding(a, b).labelling(second), declared
        note = f"left out {quoted(name)}, which {TOOL} does not compute as a ratio of sums."
        return table.holding(table.frame.drop(name, second)).noting(note), {}

    def _figure(self, task: str, key: str, rows: int) -> float | None:
        """The tool's own figure, if it is of just these rows."""
        figure = self._entry("results", task).get(key)
        return figure if is_figure(figure) and rows >= self._size(task) else None

    def _aggregation(self, task: str, key: str) -> Any:
        declared = self._entry("configs", task).get("metric_list") or ()
        metric = key.rpartition(",")[0]
        return next((m.get("aggregation") for m in declared if m.get("metric") == metric), None)

    def _left_out(self, task: str, key: str, scores: pl.Series) -> pl.Series | None:
        """The rows that the tool's figure leaves out, if it is the mean of the others."""
        figure = self._figure(task, key, len(scores))
        if figure is None or self._aggregation(task, key) == "median":
            return None
        choices = (scores.is_null(), (scores == _NOT_APPLICABLE).fill_null(True))
        return next((rows for rows in choices if agrees(scores.filter(~rows).mean(), figure)), None)

    def _aggregate(self, task: str, name: str, key: str, scores: pl.Series) -> Record:
        """The declaration of a metric that was not shown to be a mean."""
        aggregation = self._aggregation(task, key)
        if aggregation == "median":
            return {"type": "quantile", "quantile": 0.5}
        figure, ours = self._figure(task, key, len(scores)), scores.mean()
        if figure is not None and isinstance(ours, float):
            found = _gives(figure, ours)
        elif aggregation not in _MEANS:
            found = f"{TOOL} aggregates by {quoted(aggregation)}, and not by the mean"
        else:
            return {}
        return {"mismatch": mismatch(name, f"For the task {quoted(task)}, {found}")}

    def _tasks_of(self, group: str, above: tuple[str, ...] = ()) -> list[str]:
        members = [m for m in self._entry("group_subtasks", group) if m not in above]
        return [task for m in members for task in self._tasks_of(m, (*above, group))] or [group]

    def with_groups(self, table: Table, keys: Mapping[str, str]) -> Table:
        """Several tasks. We count each document once, and a group may count each task once."""
        specs = {spec.id: spec for spec in table.metrics}
        for name in (name for name in keys if name in table.frame):
            spec = specs.get(name, MetricSpec(id=name))
            flags = table.frame.get_column(excluded_column(name), default=False)
            if declared := self._weighting(spec, keys[name], table.frame.remove(flags)["task"]):
                specs[name] = spec.model_copy(update=declared)
        return replace(table, metrics=tuple(specs.values()))

    def _weighting(self, spec: MetricSpec, key: str, documents: pl.Series) -> Record:
        """`documents` holds the task of each one that has the metric."""
        tasks, declared = set(documents.unique()), dict[str, Any]()
        for group in self.document.get("group_subtasks") or ():
            figure = self._entry("results", group).get(key)
            parts = {task: self._entry("results", task).get(key) for task in self._tasks_of(group)}
            parts = {task: float(part) for task, part in parts.items() if is_figure(part)}
            if not (is_figure(figure) and len(parts) > 1 and tasks.issuperset(parts)):
                continue
            pooled: Any = documents.replace_strict(parts, default=None).mean()
            is_whole = len(parts) == len(tasks)
            if spec.type:
                found = f"{TOOL} averages its tasks' figures, which are not means"
            elif agrees(pooled, figure):
                if is_whole:
                    return {}
                continue
            elif is_whole and agrees(fmean(parts.values()), figure):
                return {"average_over": "task"}
            else:
                found = _gives(figure, pooled)
            declared = {"mismatch": mismatch(spec.id, f"For the group {quoted(group)}, {found}")}
        return declared
