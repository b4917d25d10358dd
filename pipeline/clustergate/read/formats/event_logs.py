"""Logs with a line for each event of each sample, as OpenAI Evals writes them."""

from collections.abc import Collection
from dataclasses import replace
from itertools import count, islice

import polars as pl

from clustergate.model.cases import ERROR, ID, NEVER_RAN, PLANNED, REPLICATE
from clustergate.model.declarations import MetricSpec
from clustergate.model.errors import UnfinishedRunError
from clustergate.model.values import to_scores
from clustergate.read.files import Source
from clustergate.read.formats import tool_output as tool
from clustergate.read.formats.json_text import Record, batches, first_record
from clustergate.read.formats.records import from_records, numbered
from clustergate.read.table import Table

_LABELS = ("sample_id",)
# Events are many small objects, and a batch makes no frame.
_BATCH_BYTES = 2**14
# What the final report calls a column's mean, where that is not the column's own name.
_REPORTED_AS = {"correct": "accuracy"}


def read(data: bytes, source: Source) -> Table | None:
    origin, first = source.origin, first_record(data, source.origin)
    has_header = first.keys() == {"spec"}
    if not (has_header or first.keys() >= {"event_id", "sample_id", "type", "data"}):
        return None
    report, rows, lines, latest = None, list[Record](), list[int](), dict[str, Record]()
    with tool.laid_out_by("OpenAI Evals", origin):
        for events, numbers in batches(data, origin, size=_BATCH_BYTES):
            for event, line in zip(events, numbers, strict=True):
                report = event.get("final_report", report)
                if (sample := event.get("sample_id")) is None:
                    continue
                scores, row = _scores(event), latest.get(sample)
                # A sample has one row, and one more for each further time that it is scored.
                if row is None or not row.keys().isdisjoint(scores):
                    turn = row[REPLICATE] + 1 if row else 1
                    row = latest[sample] = {ID: sample, REPLICATE: turn, "sample_id": sample}
                    rows.append(row)
                    lines.append(line)
                row |= scores | _details(event, row)
        if has_header and report is None:
            raise UnfinishedRunError(
                f"{origin}: has no final_report, so the run did not finish. Run it again."
            )
        for sample in _absent(latest, first.get("spec") or {}, origin):
            rows.append({ID: sample, REPLICATE: 1, "sample_id": sample, ERROR: NEVER_RAN})
            lines.append(1)
        table = from_records(
            ((batch, lines[at[0] - 1 : at[-1]]) for batch, at in numbered(rows)),
            origin,
            source.columns,
        ).labelling(*_LABELS)
        if rows:
            table = _held_against(table.adding(pl.len().over(ID).alias(PLANNED)), report or {})
    return tool.without_lone_replicate(table)


def _absent(samples: Collection[str], spec: Record, origin: str) -> list[str]:
    """Samples are numbered from 0 and run shuffled, so those that left no event leave gaps."""
    prefix = f"{spec.get('base_eval')}.{spec.get('split')}."
    if not (samples and all(str(sample).startswith(prefix) for sample in samples)):
        return []
    numbers = [sample.removeprefix(prefix) for sample in samples]
    if not all(map(str.isdecimal, numbers)):
        return []
    planned = max(map(int, numbers)) + 1
    planned = min(planned, (spec.get("run_config") or {}).get("max_samples") or planned)
    tool.refuse_endless(planned, len(samples), "samples", origin)
    gaps = (name for n in count() if (name := f"{prefix}{n}") not in samples)
    return list(islice(gaps, max(planned - len(samples), 0)))


def _scores(event: Record) -> Record:
    if event["type"] == "match":
        return {"correct": event["data"]["correct"], "expected": event["data"].get("expected")}
    if event["type"] == "metrics":
        return {tool.score_name(name, _LABELS): value for name, value in event["data"].items()}
    return {}


def _details(event: Record, row: Record) -> Record:
    if event["type"] == "error":
        return {ERROR: event["data"].get("message") or "error"}
    # Calls after the first are the grader's.
    if event["type"] == "sampling" and "output" not in row:
        return {"input": event["data"].get("prompt"), "output": event["data"].get("sampled")}
    return {}


def _held_against(table: Table, report: Record) -> Table:
    specs = []
    for name in tool.score_columns(table):
        theirs = report.get(name, report.get(_REPORTED_AS.get(name, name)))
        scores = pl.DataFrame({ID: table.frame[ID], "score": to_scores(table.frame[name]).values})
        ours = tool.mean_of_cases(scores)
        if tool.is_figure(theirs) and ours is not None and not tool.agrees(ours, theirs):
            found = f"The final report gives {theirs:.4g}, but the samples' mean is {ours:.4g}"
            specs.append(MetricSpec(id=name, mismatch=tool.mismatch(name, found)))
    return replace(table, metrics=tuple(specs))
