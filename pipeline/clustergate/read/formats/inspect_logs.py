"""Inspect AI logs, as `.eval` archives or `.json`. Epochs are replicates."""

import re
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

import polars as pl

from clustergate.model.cases import ERROR, ID, NEVER_RAN, PLANNED, REPLICATE
from clustergate.model.declarations import Columns
from clustergate.model.errors import InputError, UnfinishedRunError, quoted
from clustergate.model.options import Options
from clustergate.model.values import to_scores
from clustergate.read import limits
from clustergate.read.files import ending, read_text
from clustergate.read.formats.detection import ENDINGS, read_file
from clustergate.read.formats.inspect_metrics import with_declared_cluster, with_metrics
from clustergate.read.formats.json_text import Record, decode
from clustergate.read.formats.records import from_records, numbered
from clustergate.read.formats.tool_output import (
    combine_tasks,
    excluding,
    is_chosen,
    laid_out_by,
    score_columns,
    score_name,
    without_empty,
)
from clustergate.read.table import Table

if TYPE_CHECKING:
    from clustergate.read.formats.archives import Archive

_HEADER, _START = "header.json", "_journal/start.json"
_EVAL_KEY = re.compile(rb'"eval"\s*:\s*\{')
# A log is named for its time, its task and an id, which a retry of that task keeps.
_LOG_NAME = re.compile(r"\d{4}-\d\d-\d\dT.*_([A-Za-z0-9]{22})")
_INVALID = "invalidated"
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


def from_text(data: bytes, origin: str, columns: Columns) -> Table | None:
    log = decode(data, origin, Log) if _EVAL_KEY.search(data, 0, 2**16) else {}
    return from_log(log, origin, columns) if is_log(log) else None


def read_folder(folder: Path, files: Sequence[Path], options: Options) -> Table | None:
    """The logs of one run. Among several tasks, a case is TASK/ID."""
    logs = [file for file in files if ending(file) in ENDINGS]
    if any("=" in str(log.parent.relative_to(folder)) for log in logs):
        return None  # Partitions, whose folders are columns.
    newest = {name[1] if (name := _LOG_NAME.fullmatch(f.stem)) else f: f for f in logs}
    tables = {}
    for file in newest.values():
        if (table := _read_log(file, options.columns)) is None:
            return None
        tables[str(file.relative_to(folder))] = table
    if not tables:
        return None
    if len({table.frame["task"][0] for table in tables.values()}) > 1:
        case = pl.format("{}/{}", "task", ID).alias(ID)
        tables = {name: t.holding(t.frame.with_columns(case)) for name, t in tables.items()}
    chosen = {n: t for n, t in tables.items() if is_chosen("task", t.frame["task"][0], options)}
    whole = combine_tasks(chosen or tables, str(folder))
    if REPLICATE not in whole.frame:
        return whole
    # Tasks may differ in their epochs, and a log of one epoch does not number it.
    once = pl.col(REPLICATE, PLANNED).fill_null(1)
    return whole.holding(whole.frame.with_columns(once))


def _read_log(path: Path, columns: Columns) -> Table | None:
    if ending(path) == ".json":
        return from_text(read_text(path), str(path), columns)
    return read_file(path, Options(columns=columns)) if ending(path) == ".eval" else None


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
        rows, excluded = {}, list[tuple[tuple[str, int], str]]()
        for sample in log.get("samples") or ():
            key = (str(sample["id"]), sample["epoch"])
            rows[key] = _row(sample)
            excluded += [(key, scorer) for scorer in _excluded_scorers(sample)]
        if not rows:
            raise InputError(f"{origin}: has no samples. Run it again without --no-log-samples.")
        absent = list(_absent(rows, log, origin))
        table = from_records(numbered([*rows.values(), *absent]), origin, columns, "sample")
        constants = {name: pl.lit(str(log["eval"].get(name))) for name in ("task", "model")}
        frame = without_empty(table.frame, _LABELS).with_columns(**constants)
        table = _with_exclusions(table.holding(frame).labelling(*_LABELS), list(rows), excluded)
        complete = not absent and all(row.get(ERROR) != _INVALID for row in rows.values())
        table = with_declared_cluster(with_metrics(table, log, complete, _LABELS), log, columns)
    if frame[REPLICATE].n_unique() == 1:
        return table.holding(table.frame.drop(REPLICATE))
    # Absent epochs have rows by now, so a sample with fewer was stopped early on purpose.
    return table.holding(table.frame.with_columns(pl.len().over(ID).alias(PLANNED)))


def _excluded_scorers(sample: Record) -> list[str]:
    """Scores that an operator took out. Any other that is blank is missing."""
    scores = {} if sample.get("invalidation") else sample.get("scores") or {}
    reasons = ((name, score.get("reason")) for name, score in scores.items())
    return [score_name(name, _LABELS) for name, reason in reasons if reason == "excluded"]


def _with_exclusions(
    table: Table, samples: list[tuple[str, int]], excluded: list[tuple[tuple[str, int], str]]
) -> Table:
    frame = table.frame
    position = {sample: row for row, sample in enumerate(samples)} if excluded else {}
    for scorer in dict.fromkeys(scorer for _, scorer in excluded):
        rows = pl.int_range(pl.len()).is_in([position[at] for at, s in excluded if s == scorer])
        for column in score_columns(table):
            if f"{column}.".startswith(f"{scorer}."):
                frame = excluding(frame, column, rows & to_scores(frame[column]).values.is_null())
    return table.holding(frame)


def _row(sample: Record) -> Record:
    row = {ID: sample["id"], REPLICATE: sample["epoch"]}
    if sample.get("invalidation"):
        row[ERROR] = _INVALID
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
    promised = dict.fromkeys(map(str, log["eval"]["dataset"].get("sample_ids") or ()))
    results, epochs = log.get("results") or {}, log["eval"]["config"].get("epochs") or 1
    # A header may number the samples although they have names. Then only its count holds.
    ids = promised if metadata.keys() <= promised.keys() else metadata
    planned = max(results.get("total_samples", 0), max(len(promised), len(ids)) * epochs)
    stops = (results.get("early_stopping") or {}).get("early_stops") or ()
    # A sample that was skipped in every epoch is one that the run says nothing about.
    stopped = {(str(stop["id"]), stop["epoch"]) for stop in stops if str(stop["id"]) in metadata}
    if planned - len(rows) > limits.ABSENT_ROWS:
        raise InputError(f"{origin}: holds {len(rows):,} of {planned:,} samples. Run it again.")
    # Older logs give only the count.
    unnamed = [f"(absent {number + 1})" for number in range(planned // epochs - len(ids))]
    for case, epoch in product([*ids, *unnamed], range(1, epochs + 1)):
        if (case, epoch) not in rows and (case, epoch) not in stopped:
            yield {ID: case, REPLICATE: epoch, ERROR: NEVER_RAN, "metadata": metadata.get(case, {})}
