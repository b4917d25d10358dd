"""Inspect AI logs, as `.eval` archives or `.json`. Epochs are replicates."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from clustergate.model.cases import ERROR, ID, NEVER_RAN, PLANNED, REPLICATE, excluded_column
from clustergate.model.errors import InputError, UnfinishedRunError, quoted
from clustergate.read.files import Source, ending, read_text
from clustergate.read.formats import tool_output as tool
from clustergate.read.formats.inspect_metrics import with_declared_cluster, with_metrics
from clustergate.read.formats.json_text import Record, decode, items, only
from clustergate.read.formats.records import from_records, numbered
from clustergate.read.formats.registry import known_endings, read_file
from clustergate.read.table import Table

if TYPE_CHECKING:
    from clustergate.read.formats.archives import Archive

_HEADER, _START = "header.json", "_journal/start.json"
_EVAL_KEY = re.compile(rb'"eval"\s*:\s*\{')
# A log is named for its time, its task and an id, which a retry of that task keeps.
_LOG_NAME = re.compile(r"\d{4}-\d\d-\d\dT.*_([A-Za-z0-9]{22})")
_UNIT, _INVALID = "sample", "invalidated"
_LABELS = ("task", "model", "limit", "total_time", "working_time", "total_tokens")
_KEYS = ("input", "target", "output", "scores", "metadata", "error", "invalidation", "model_usage")
# Messages and events, most of a log, are skipped unparsed.
_Sample = only("id", "epoch", *_KEYS, *_LABELS)


def read_document(log: Any, source: Source) -> Table | None:
    spec = log.get("eval") if isinstance(log, dict) else None
    if not (isinstance(spec, dict) and "task" in spec and "dataset" in spec):
        return None
    with tool.laid_out_by("Inspect AI", source.origin):
        return _read(log, items(log.get("samples") or [], _Sample), source)


def read_archive(archive: "Archive", source: Source) -> Table | None:
    def member(name: str, shape: Any) -> Any:
        return decode(archive.read(name), f"{source.origin}: {name}", shape)

    if _HEADER not in archive.members and _START not in archive.members:
        return None
    # The header is written last, so a log without one was interrupted.
    header = member(_HEADER, Any) if _HEADER in archive.members else {}
    names = [n for n in archive.members if n.startswith("samples/") and n.endswith(".json")]
    return _read(header, (member(name, _Sample) for name in names), source)


def read_folder(files: list[Path], source: Source) -> Table | None:
    """The logs of one run. Among several tasks, a case is TASK/ID."""
    logs = [file for file in files if ending(file) in known_endings()]
    if not (logs and all(_is_log(file, source.path) for file in logs)):
        return None
    newest = {name[1] if (name := _LOG_NAME.fullmatch(f.stem)) else f: f for f in logs}.values()
    tables = {str(f.relative_to(source.path)): read_file(source._replace(path=f)) for f in newest}
    if any(table.line_unit != _UNIT for table in tables.values()):
        return None
    tasks = {name: table.frame["task"][0] for name, table in tables.items()}
    chosen = {name: t for name, t in tables.items() if tool.is_chosen("task", tasks[name], source)}
    whole = tool.combine_tasks(chosen or tables, source.origin)
    # Tasks may differ in their epochs, and a log of one epoch does not number it.
    frame = whole.frame.with_columns(
        pl.col(REPLICATE, PLANNED).fill_null(1) if REPLICATE in whole.frame else []
    )
    if len(set(tasks.values())) > 1:
        frame = frame.with_columns(pl.format("{}/{}", "task", ID).alias(ID))
    return whole.holding(frame)


def _is_log(file: Path, folder: Path) -> bool:
    if "=" in str(file.parent.relative_to(folder)):
        return False  # A partition, whose folders are columns.
    is_json = ending(file) == ".json" and _EVAL_KEY.search(read_text(file), 0, 2**16)
    return bool(is_json) or ending(file) == ".eval"


def _read(log: Record, samples: Iterable[Record], source: Source) -> Table:
    origin = source.origin
    with tool.laid_out_by("Inspect AI", origin):
        if (status := log.get("status", "started")) != "success":
            raise UnfinishedRunError(
                f"{origin}: the log's status is {quoted(status)}, so its samples are not the whole "
                "run. Finish it with `inspect eval-retry`, and give the new log."
            )
        table = from_records(numbered(_rows(samples, log, origin)), origin, source.columns, _UNIT)
        table = _latest_only(table)
        constants = {name: pl.lit(str(log["eval"].get(name))) for name in ("task", "model")}
        frame = tool.without_empty(table.frame, _LABELS).with_columns(**constants)
        # A score with several keys is excluded as a whole.
        for name in tool.score_columns(table):
            if (flags := excluded_column(name.partition(".")[0])) in frame:
                frame = tool.excluding(frame, name, frame[flags])
        complete = ERROR not in frame or not frame[ERROR].is_in([NEVER_RAN, _INVALID]).any()
        table = with_metrics(table.holding(frame).labelling(*_LABELS), log, complete, _LABELS)
        table = with_declared_cluster(table, log, source.columns)
    # Absent epochs have rows by now, so a sample with fewer was stopped early on purpose.
    return tool.without_lone_replicate(table.adding(pl.len().over(ID).alias(PLANNED)))


def _rows(samples: Iterable[Record], log: Record, origin: str) -> Iterator[Record]:
    """One at a time, since Python's collector would walk a list of them again and again."""
    present, metadata = set[tuple[str, int]](), dict[str, Record]()
    for row in map(_row, samples):
        present.add((case := str(row[ID]), row[REPLICATE]))
        metadata[case] = row["metadata"]
        yield row
    if not present:
        raise InputError(f"{origin}: has no samples. Run it again without --no-log-samples.")
    yield from _absent(present, metadata, log, origin)


def _latest_only(table: Table) -> Table:
    """A sample that was logged again replaces its earlier entry."""
    is_last, load = (
        table.frame.select(pl.struct(ID, REPLICATE).is_last_distinct()).to_series(),
        table.payloads,
    )
    return replace(
        table, frame=table.frame.filter(is_last), payloads=load and (lambda: load().filter(is_last))
    )


def _row(sample: Record) -> Record:
    row = {ID: sample["id"], REPLICATE: sample["epoch"]}
    if sample.get("invalidation"):
        row[ERROR] = _INVALID
    else:
        for scorer, score in (sample.get("scores") or {}).items():
            row[name := tool.score_name(scorer, _LABELS)] = score["value"]
            if score.get("reason") == "excluded" and score["value"] != score["value"]:  # NaN
                row[excluded_column(name)] = True
        if error := sample.get("error"):
            row[ERROR] = error.get("message") or "error"
    row["metadata"] = sample.get("metadata") or {}
    if limit := sample.get("limit"):
        row["limit"] = limit.get("type")
    if usage := sample.get("model_usage"):
        row["total_tokens"] = sum(used.get("total_tokens", 0) for used in usage.values())
    if "total_time" in sample:
        row["total_time"], row["working_time"] = sample["total_time"], sample.get("working_time")
    row["input"], row["expected"] = sample.get("input"), sample.get("target")
    row["output"] = _completion(sample.get("output") or {})
    return row


def _completion(output: Record) -> Any:
    choices = output.get("choices")
    return output.get("completion") or (choices[0]["message"]["content"] if choices else None)


def _absent(
    present: set[tuple[str, int]], metadata: dict[str, Record], log: Record, origin: str
) -> Iterator[Record]:
    """The samples that the header promises and the log lacks."""
    promised = dict.fromkeys(map(str, log["eval"]["dataset"].get("sample_ids") or ()))
    results, epochs = log.get("results") or {}, log["eval"]["config"].get("epochs") or 1
    # A header may number the samples although they have names. Then only its count holds.
    ids = promised if metadata.keys() <= promised.keys() else metadata
    planned = max(results.get("total_samples", 0), max(len(promised), len(ids)) * epochs)
    stops = (results.get("early_stopping") or {}).get("early_stops") or ()
    # A sample that was skipped in every epoch is one that the run says nothing about.
    stopped = {(str(stop["id"]), stop["epoch"]) for stop in stops if str(stop["id"]) in metadata}
    tool.refuse_endless(planned, len(present), "samples", origin)
    # Older logs give only the count.
    unnamed = [f"(absent {number + 1})" for number in range(planned // epochs - len(ids))]
    for case, epoch in product([*ids, *unnamed], range(1, epochs + 1)):
        if (case, epoch) not in present and (case, epoch) not in stopped:
            yield {ID: case, REPLICATE: epoch, ERROR: NEVER_RAN, "metadata": metadata.get(case, {})}
