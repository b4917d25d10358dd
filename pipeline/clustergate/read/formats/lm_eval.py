"""lm-evaluation-harness: `samples_TASK_TIMESTAMP.jsonl`, with a row per document and filter."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from clustergate.model.advice import AdvisedError, Change, WayOut
from clustergate.model.cases import ID, LINE, PAYLOADS
from clustergate.model.errors import InputError, listed
from clustergate.read.files import Source, later, read_text
from clustergate.read.formats import json_text
from clustergate.read.formats.json_text import Batch, Record, batches, decode, first_record, only
from clustergate.read.formats.lm_eval_results import RENAMED, SECOND, TOOL, Results
from clustergate.read.formats.records import from_records
from clustergate.read.formats.tool_output import combine_tasks, is_chosen, laid_out_by, score_name
from clustergate.read.table import Table, end_to_end

_STAMP = r"(?P<run>\d{4}-\d\d-\d\dT[\d.:-]*\d)"
SAMPLES_FILE = re.compile(rf"samples_(?P<task>.+)_{_STAMP}\.jsonl(\.gz)?")
_PAYLOAD_KEYS = dict(zip(PAYLOADS, ("doc", "target", "filtered_resps"), strict=True))
_READ_KEYS = ("doc_id", "doc", "filter", "metrics")
_OTHER_KEYS = ("target", "arguments", "resps", "filtered_resps")
_LABELS = ("task", "run", "doc_id", "doc", "filter")
_SCORES = "scores"


def read_samples(data: bytes, source: Source) -> Table | None:
    if not _is_sample(first_record(data, source.origin)):
        return None
    results, task = _results_beside(source.path), _name_part(source.path, "task")
    table = _with_metrics(*_read_task(data, source), results)
    with laid_out_by(TOOL, str(results.path)):
        absent = results.absent([table], [task], source) if task else None
    if absent is None:
        return table
    return end_to_end([table, absent]).noting(
        f"lacks {absent.frame.height:,} of the documents that {results.path.name} counts, so they "
        "are missing. If it was cut on purpose, copy it to a folder without that file."
    )


def _is_sample(record: Record) -> bool:
    return "doc_id" in record and "filtered_resps" in record


def read_document(document: Any, source: Source) -> Table | None:
    """A results file holds only averages, so read the samples that share its timestamp."""
    path, keys = source.path, document.keys() if isinstance(document, dict) else set()
    if keys and _is_sample(document):
        return read_samples(read_text(path), source)
    if not (keys >= {"configs", "versions"} and isinstance(document.get("results"), dict)):
        return None
    runs = {file: _name_part(file, "run") for file in sorted(path.parent.iterdir())}
    files = [file for file, run in runs.items() if path.name.endswith(f"_{run}.json")]
    if table := read_folder(files, source._replace(path=path.parent)):
        return table
    raise InputError(
        f"{path}: holds only the averages of {TOOL}, and no samples lie beside it. Run lm_eval "
        "with --log_samples, and give the folder or a samples_*.jsonl file."
    )


def read_folder(files: list[Path], source: Source) -> Table | None:
    if not (files := [file for file in files if SAMPLES_FILE.fullmatch(file.name)]):
        return None
    files = _choose(files, source)
    tasks = {f: _read_task(read_text(f), source._replace(path=f)) for f in files}
    filters = {name for _, names in tasks.values() for name in names}
    results = _results_beside(files[0])
    tables = {
        str(file.relative_to(source.path)): _with_metrics(table, filters, results)
        for file, (table, _) in tasks.items()
    }
    with laid_out_by(TOOL, str(results.path)):
        if absent := results.absent(tables.values(), results.tasks(), source):
            tables[results.path.name] = absent
        keys = {n: key for table, _ in tasks.values() for n, key in _keys(table, filters).items()}
        return results.with_groups(combine_tasks(tables, source.origin), keys)


def _results_beside(samples: Path) -> Results:
    run = _name_part(samples, "run")
    path = next(samples.parent.glob(f"*_{run}.json"), None)
    return Results(path or samples, decode(read_text(path), str(path)) if path else {})


def _name_part(path: Path, part: str) -> str | None:
    match = SAMPLES_FILE.fullmatch(path.name)
    return match[part] if match else None


def _choose(files: list[Path], source: Source) -> list[Path]:
    folder = source.path
    for part in ("run", "task"):
        values = sorted({str(_name_part(file, part)) for file in files})
        files = [file for file in files if is_chosen(part, _name_part(file, part), source)]
        if not files:
            raise InputError(f"{folder}: --where matches no {part}. Choose from {listed(values)}.")
    runs = sorted({str(_name_part(file, "run")) for file in files})
    if len(runs) > 1:
        raise AdvisedError(
            f"{folder}: holds {len(runs)} runs of {TOOL}: {listed(runs)}.",
            [WayOut("Choose the latest with", Change(where=(("run", runs[-1]),)))],
            "Choose one with --where run=TIMESTAMP.",
        )
    return files


def _read_task(data: bytes, source: Source) -> tuple[Table, list[str]]:
    """A row per document with its scores as `scores.METRIC,FILTER`, and the filters kept."""
    path = source.path
    with laid_out_by(TOOL, source.origin):
        table = from_records(_rows(data, source.origin), source.origin, source.columns)
    table = table.adding(_filter_names(table.frame, path).alias("filter"))
    seen = table.frame["filter"].cast(pl.String).unique(maintain_order=True)
    filters = [name for name in seen if is_chosen("filter", name, source)]
    if not filters:
        raise InputError(f"{path}: --where matches no filter. Choose from {listed(seen)}.")
    frame = _filters_side_by_side(table.frame, filters)
    case = pl.col("doc_id").cast(pl.String)
    if name := SAMPLES_FILE.fullmatch(path.name):
        case = f"{name['task']}/" + case
        frame = frame.with_columns(task=pl.lit(name["task"]), run=pl.lit(name["run"]))
    frame, lines = frame.with_columns(case.alias(ID)), frame[LINE]
    labels = [column for column in frame.columns if column.partition(".")[0] in _LABELS]
    payloads = later(path, lambda: _payloads(path, set(lines)))
    return replace(table, frame=frame, payloads=payloads).labelling(*labels), filters


def _filter_names(rows: pl.DataFrame, path: Path) -> pl.Expr:
    """Older releases name no filter, and list a document once for each, in the results' order."""
    named = pl.col("filter").cast(pl.String)
    if rows["filter"].count() or rows["doc_id"].is_unique().all():
        return named.fill_null("none")
    results = _results_beside(path)
    with laid_out_by(TOOL, str(results.path)):
        names = results.filters(_name_part(path, "task") or "") or ["none"]
    turn = pl.int_range(pl.len()).over("doc_id")
    return turn.replace_strict(dict(enumerate(names)), default=names[0])


def _filters_side_by_side(rows: pl.DataFrame, filters: list[str]) -> pl.DataFrame:
    scores = [column for column in rows.columns if column.startswith(f"{_SCORES}.")]
    rows = rows.filter(pl.col("filter").cast(pl.String).is_in(filters))
    if len(filters) == 1:
        return rows.rename({score: f"{score},{filters[0]}" for score in scores})
    # A document that repeats under one filter stays a repeat, to be refused by its id.
    keys = ["doc_id", "@copy"]
    rows = rows.with_columns(pl.int_range(pl.len()).over("doc_id", "filter").alias("@copy"))
    documents = rows.drop("filter", *scores).unique(keys, keep="first", maintain_order=True)
    for (name,), part in rows.partition_by("filter", as_dict=True).items():
        reported = {s: f"{s},{name}" for s in scores if part[s].null_count() < part.height}
        part = part.select(*keys, *reported).rename(reported)
        documents = documents.join(part, keys, "left", maintain_order="left")
    return documents.drop("@copy")


def _rows(data: bytes, origin: str) -> Iterator[Batch]:
    """Prompts and responses are most of the file, so the parser is told to skip them."""
    first = first_record(data, origin)
    metrics = set(_metrics_of(first))
    shape = only(*_READ_KEYS, *sorted(metrics)) if "metrics" in first else Record
    whole_lines: list[bytes] = []
    for samples, lines in batches(data, origin, shape):
        if not metrics.issuperset(chain(*(sample.get("metrics", ()) for sample in samples))):
            whole_lines = whole_lines or data.split(b"\n")
            samples = [decode(whole_lines[line - 1], origin) for line in lines]
        yield [_row(sample) for sample in samples], lines


def _row(sample: Record) -> Record:
    row = {"doc_id": sample["doc_id"], "doc": sample.get("doc"), "filter": sample.get("filter")}
    for metric in _metrics_of(sample):
        value = row[name := f"{_SCORES}.{metric}"] = sample.get(metric)
        if type(value) is list and len(value) == 2 and all(type(v) in (int, float) for v in value):
            row[name], row[name + SECOND] = value
    return row


def _metrics_of(sample: Record) -> Any:
    """Older releases have no `metrics` key, so there any other key is one."""
    if "metrics" in sample:
        return sample["metrics"]
    return [k for k in sample if k not in (*_READ_KEYS, *_OTHER_KEYS) and not k.endswith("_hash")]


def _payloads(path: Path, lines: set[int]) -> pl.DataFrame:
    rows = [
        [json_text.encode(sample.get(key)) for key in _PAYLOAD_KEYS.values()]
        for batch in batches(read_text(path), str(path), only(*_PAYLOAD_KEYS.values()))
        for sample, line in zip(*batch, strict=True)
        if line in lines
    ]
    return pl.DataFrame(rows, dict.fromkeys(PAYLOADS, pl.String), orient="row")


def _keys(table: Table, filters: Collection[str]) -> dict[str, str]:
    """Each score's `METRIC,FILTER` by our name for it, which has no filter if there is only one."""
    keys = {}
    for column in table.frame.columns:
        prefix, _, key = column.partition(".")
        metric, _, suffix = key.rpartition(",")
        if prefix == _SCORES and key:
            metric = RENAMED.get(metric, metric)
            keys[f"{metric},{suffix}" if len(filters) > 1 else score_name(metric, _LABELS)] = key
    return keys


def _with_metrics(table: Table, filters: Collection[str], results: Results) -> Table:
    keys = _keys(table, filters)
    table = table.holding(table.frame.rename({f"{_SCORES}.{keys[name]}": name for name in keys}))
    with laid_out_by(TOOL, str(results.path)):
        return results.with_meanings(table, keys)
