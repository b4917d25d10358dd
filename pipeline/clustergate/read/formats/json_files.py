"""JSONL and JSON text. Each is offered to the formats that are built on it."""

import re
from contextlib import suppress

from clustergate.model.errors import InputError
from clustergate.read.files import Source, ending
from clustergate.read.formats.completeness import Listed, summary_at_end
from clustergate.read.formats.json_text import Record, batches, first_record, parse_document
from clustergate.read.formats.records import from_records
from clustergate.read.formats.registry import read_as
from clustergate.read.table import Table

_FIRST_OF_SEVERAL_LINES = re.compile(rb"\s*(\{[^\n]*\})[ \t\r]*\n\s*\S")
_NOT_ONE_DOCUMENT = re.compile(rb'\s*\{[^\n]*"[^\n]*(\n|$)')


def read(data: bytes, source: Source) -> Table | None:
    named_lines = ending(source.path) in (".jsonl", ".ndjson") and _NOT_ONE_DOCUMENT.match(data)
    if named_lines or _FIRST_OF_SEVERAL_LINES.match(data):
        return read_as("jsonl", data, source)
    return read_as("json", parse_document(data, source.origin), source)


def read_rows(data: bytes, source: Source) -> Table:
    """An object on each line. The first or the last may be a summary that counts the others."""
    origin, text = source.origin, memoryview(data)
    second, last = data.find(b"\n") + 1, data.rfind(b"\n", 0, len(data) - _trailing_space(data)) + 1
    ends = (_record(bytes(line), origin) for line in (text[:second], text[last:]))
    summary, is_first = summary_at_end(next(ends), next(ends), source)
    if summary:
        data = b"\n" + text[second:] if is_first else data[:last]
    table = from_records(batches(data, origin), origin, source.columns)
    listed = Listed(table, lambda: (r for rows, _ in batches(data, origin) for r in rows), source)
    listed.refuse_summary_row()
    listed.refuse_cases_elsewhere(summary or {})
    return table


def _trailing_space(data: bytes) -> int:
    end = data[-4096:]
    return len(end) - len(end.rstrip())


def _record(line: bytes, origin: str) -> Record | None:
    with suppress(InputError):  # A faulty line is refused by its number when the rest are read.
        return first_record(line, origin)
    return None
