"""DeepEval's test runs, which keep single turns and conversations in separate lists."""

import math
from dataclasses import replace
from typing import Any

import polars as pl

from clustergate.model.cases import ID
from clustergate.model.declarations import MetricSpec
from clustergate.read.files import Source
from clustergate.read.formats import tool_output as tool
from clustergate.read.formats.json_text import Record
from clustergate.read.formats.named_scores import by_name
from clustergate.read.formats.records import from_records, numbered
from clustergate.read.table import Table

_LISTS = ("testCases", "conversationalTestCases")
_LABELS = ("name", "runDuration", "evaluationCost", "completionTime", "tokenCost")
_OWN = (*_LABELS, "success")
_PAYLOADS = {"input": "input", "expected": "expectedOutput", "output": "actualOutput"}


def read(document: Any, source: Source) -> Table | None:
    run = document.get("testRunData", document) if isinstance(document, dict) else None
    if not (isinstance(run, dict) and all(key in run for key in _LISTS)):
        return None
    with tool.laid_out_by("DeepEval", source.origin):
        rows = (_row(case) for key in _LISTS for case in run[key])
        table = from_records(numbered(rows), source.origin, source.columns, "test")
    table = table.labelling(*_LABELS)
    frame = table.frame
    names = [name for name in tool.score_columns(table) if frame[name].dtype.is_float()]
    for name in names:
        # Each test chooses its metrics, and lists even those that failed to score.
        unused = pl.col(name).is_null() & pl.any_horizontal(pl.col(names).is_not_null())
        for column in {name, f"{name}.success"}.intersection(frame.columns):
            frame = tool.excluding(frame, column, unused) if frame[name].has_nulls() else frame
    # DeepEval scores from 0 to 1, although it does not hold a custom metric to that.
    unit = (name for name in names if frame[name].drop_nans().is_between(0, 1).all())
    return replace(table, frame=frame, metrics=tuple(MetricSpec(id=n, range=(0, 1)) for n in unit))


def _row(case: Record) -> Record:
    row = {ID: case["name"]} | {name: case[name] for name in _OWN if name in case}
    row |= {ours: case[theirs] for ours, theirs in _PAYLOADS.items() if theirs in case}
    if metadata := case.get("metadata") or case.get("additionalMetadata"):
        row["metadata"] = metadata
    metrics = case.get("metricsData") or []
    failures = [
        metric for metric in metrics if metric.get("success") is False or metric.get("error")
    ]
    # DeepEval fails a test whose judge raised an error, but that is no result.
    if failures and all(metric.get("error") for metric in failures):
        row["success"] = None
    for name, value in (by_name(metrics) or {}).items():
        number = math.nan if value is None else float(value) if type(value) is int else value
        row[tool.score_name(name, _OWN)] = number
    return row
