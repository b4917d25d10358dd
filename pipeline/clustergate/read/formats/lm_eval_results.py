"""lm-evaluation-harness's results file: how many documents ran, and what its figures mean."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import count, islice
from pathlib import Path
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

    def absent(self, tables: Iterable[Table], source: Source) -> Table | None:
        """The documents that it counts and the samples lack."""
        present = {table.frame["task"][0]: table.frame for table in tables}
        run, rows = next(iter(present.values()))["run"][0], list[tuple[str, str]]()
        for task in self.document.get("n-samples", ()):
            found = set(present[task]["doc_id"]) if task in present else set()
            short = self._size(task) - len(found)
            if len(rows) + short > limits.ABSENT_ROWS:
                raise InputError(f"{self.path}: {short:,} samples of {quoted(task)} are absent.")
            if short > 0 and is_chosen("task", task, source):
                rows += islice(((f"{task}/{n}", task) for n in count() if n not in found), short)
        constants = {"run": pl.lit(run), ERROR: pl.lit(NEVER_RAN), LINE: pl.lit(None, pl.UInt32)}
        frame = pl.DataFrame(rows, [ID, "task"], orient="row").with_columns(**constants)
        return Table(frame=frame, origin=str(self.path)) if rows else None

    def with_meanings(self, table: Table, keys: Mapping[str, str]) -> Table:
        """One task, with each metric as the tool means it."""
        frame, specs = table.frame, []
        task = frame["task"][0]
        for name, key in keys.items():
            metric, scores = key.rpartition(",")[0], to_scores(frame[name]).values
            higher = self._entry("higher_is_better", task).get(metric)
            declared: Record = {"direction": {True: "min", False: "max"}.get(higher)}
            if metric in RENAMED:
                declared["direction"] = "min"
            elif (left_out := self._left_out(task, key, scores)) is None:
                declared |= self._aggregate(task, name, key, scores)
            elif left_out.any():
                frame = excluding(frame, name, left_out).with_columns(scores.set(left_out, None))
            if any(declared.values()):
                specs.append(MetricSpec.model_validate({"id": name} | declared))
        return replace(table, frame=frame, metrics=tuple(specs))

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
        """Several tasks. We count each document once, and a group's figure may not."""
        specs = {spec.id: spec for spec in table.metrics}
        frame, tasks = table.frame, set(table.frame["task"].unique())
        for group in self.document.get("group_subtasks") or ():
            members = self._tasks_of(group)
            for name, key in keys.items():
                figure = self._entry("results", group).get(key)
                parts = {task: self._entry("results", task).get(key) for task in members}
                parts = {task: float(part) for task, part in parts.items() if is_figure(part)}
                if not (is_figure(figure) and len(parts) > 1 and tasks.issuperset(parts)):
                    continue
                counted = frame.remove(frame.get_column(excluded_column(name), default=False))
                pooled: Any = counted["task"].replace_strict(parts, default=None).mean()
                if not agrees(pooled, figure):
                    found = f"For the group {quoted(group)}, {_gives(figure, pooled)}"
                    spec = specs.get(name, MetricSpec(id=name))
                    specs[name] = spec.model_copy(update={"mismatch": mismatch(name, found)})
        return replace(table, metrics=tuple(specs.values()))
