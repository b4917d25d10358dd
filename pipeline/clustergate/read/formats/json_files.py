"""JSONL and JSON text. Each is offered to the formats that are built on it."""

import re

from clustergate.read.files import Source, ending
from clustergate.read.formats.json_text import batches, parse_document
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
    return from_records(batches(data, source.origin), source.origin, source.columns)
