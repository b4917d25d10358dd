"""Inspect AI logs, as `.eval` archives or `.json`. Epochs are replicates."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING, Any, TypedDict

import polars as pl

from clustergate.model.cases import ERROR, ID, LINE, NEVER_RAN, REPLICATE
from clustergate.model.declarations import Columns, MetricSpec
from clustergate.model.errors import InputError, UnfinishedRunError, listed, quoted
from clustergate.model.values import to_scores
from clustergate.read import limits
from clustergate.read.formats.json_text import Record, decode
from clustergate.read.formats.records import from_records, numbered
from clustergate.read.formats.tool_output import laid_out_by, score_name, without_empty
from clustergate.read.table import Table

if TYPE_CHECKING:
    from clustergate.read.formats.archives import Archive

_HEADER, _START = "header.json", "_journal/start.json"
_GRADES = {"C": "1", "I": "0", "P": "0.5", "N": "0"}
_LABELS = ("task", "model", "limit", "total_time", "working_time", "total_tokens")


class _Sample(TypedDict, total=False):
    """The keys that we read. Messages and events, most of a log, are skipped unparsed."""

    id: Any
    epoch: Any
    input: Any
    target: Any
    output: Any
    scores: Any
    metadata: Any
    error: Any
    invalidation: Any
    limit: Any
    total_time: Any
    working_time: Any
    model_usage: Any


class Log(TypedDict, total=False):
    status: Any
    eval: Any
    results: Any
    samples: list[_Sample] | None


def is_log(document: Any) -> bool:
    spec = document.get("eval") if isinstance(document, dict) else None
    return isinstance(spec, dict) and "task" in spec and "dataset" in spec


def is_archive(archive: "Archive") -> bool:
    return _HEADER in archive.members or _START in archive.members


def from_archive(archive: "Archive", origin: str, columns: Columns) -> Table:
    def member(name: str, shape: Any) -> Any:
        return decode(archive.read(name), f"{origin}: {name}", shape)

    # The header is written last, so a log without one was interrupted.
    header = member(_HEADER, Log) if _HEADER in archive.members else {}
    names = [n for n in archive.members if n.startswith("samples/") and n.endswith(".json")]
    with laid_out_by("Inspect AI", origin):
        log = header | {"samples": (member(name, _Sample) for name in names)}
    return from_log(log, origin, columns)


def from_log(log: Record, origin: str, columns: Columns) -> Table:
    with laid_out_by("Inspect AI", origin):
        if (status := log.get("status", "started")) != "success":
            raise UnfinishedRunError(
                f"{origin}: the log's status is {quoted(status)}, so its samples are not the whole "
                "run. Finish it with `inspect eval-retry`, and give the new log."
            )
        spec = log["eval"]
        rows = {(str(s["id"]), s["epoch"]): _row(s) for s in log.get("samples") or ()}
        if not rows:
            raise InputError(f"{origin}: has no samples. Run it again without --no-log-samples.")
        records = [*rows.values(), *_absent(rows, log, origin)]
        reducers = [r for r in spec["config"].get("epochs_reducer") or () if r != "mean"]
        constants = {name: pl.lit(str(spec.get(name))) for name in ("task", "model")}
    table = from_records(numbered(records), origin, columns, "sample")
    frame = without_empty(table.frame, _LABELS).with_columns(**constants)
    if frame[REPLICATE].n_unique() == 1:
        frame = frame.drop(REPLICATE)
    elif reducers:
        table = table.noting(
            f"epochs are averaged, not reduced by {listed(reducers)}. For pass@k, declare a metric "
            "of type pass_at_k."
        )
    return _read_grades(table.holding(frame).labelling(*_LABELS))


def _row(sample: Record) -> Record:
    row = {ID: sample["id"], REPLICATE: sample["epoch"]}
    if sample.get("invalidation"):
        row[ERROR] = "invalidated"
    else:
        for scorer, score in (sample.get("scores") or {}).items():
            row[score_name(scorer, _LABELS)] = score["value"]
        if error := sample.get("error"):
            row[ERROR] = error.get("message") or "error"
    usage = (sample.get("model_usage") or {}).values()
    return row | {
        "metadata": sample.get("metadata") or {},
        "limit": (sample.get("limit") or {}).get("type"),
        "total_time": sample.get("total_time"),
        "working_time": sample.get("working_time"),
        "total_tokens": sum(used.get("total_tokens", 0) for used in usage) if usage else None,
        "input": sample.get("input"),
        "expected": sample.get("target"),
        "output": _completion(sample.get("output") or {}),
    }


def _completion(output: Record) -> Any:
    choices = output.get("choices")
    return output.get("completion") or (choices[0]["message"]["content"] if choices else None)


def _absent(rows: dict[tuple[str, int], Record], log: Record, origin: str) -> Iterator[Record]:
    """The samples that the header promises and the log lacks."""
    metadata = {case: row["metadata"] for (case, _), row in rows.items()}
    ids = dict.fromkeys([*map(str, log["eval"]["dataset"].get("sample_ids") or ()), *metadata])
    epochs = log["eval"]["config"].get("epochs") or 1
    planned = max((log.get("results") or {}).get("total_samples", 0), len(ids) * epochs)
    if planned - len(rows) > limits.ABSENT_ROWS:
        raise InputError(f"{origin}: holds {len(rows):,} of {planned:,} samples. Run it again.")
    # Older logs give only the count.
    unnamed = [f"(absent {number + 1})" for number in range(planned // epochs - len(ids))]
    for case, epoch in product([*ids, *unnamed], range(1, epochs + 1)):
        if (case, epoch) not in rows:
            yield {ID: case, REPLICATE: epoch, ERROR: NEVER_RAN, "metadata": metadata.get(case, {})}


def _read_grades(table: Table) -> Table:
    """C, I, P and N become numbers, unless they stand among other categories such as A to D."""
    frame, metrics = table.frame, []
    for column in frame.drop(ID, ERROR, LINE, *_LABELS, strict=False):
        if column.dtype != pl.String or column.name.startswith("metadata."):
            continue
        graded = column.replace(_GRADES)
        if to_scores(graded).first_bad_row is None:
            frame = frame.with_columns(graded)
            if (column == "P").any() and column.drop_nulls().is_in(list(_GRADES)).all():
                metrics.append(MetricSpec(id=column.name, range=(0, 1)))
    return replace(table, frame=frame, metrics=tuple(metrics))
