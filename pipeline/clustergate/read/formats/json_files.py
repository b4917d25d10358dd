"""JSONL and JSON files: plain rows, or the output of a tool that is recognised by its keys."""

import re
from pathlib import Path
from typing import Any

from clustergate.model.errors import InputError, listed
from clustergate.model.names import fold
from clustergate.model.options import Options
from clustergate.read.files import ending
from clustergate.read.formats import inspect_logs, lm_eval, promptfoo
from clustergate.read.formats.json_text import Record, batches, decode, first_record, require_object
from clustergate.read.formats.records import from_records, numbered
from clustergate.read.table import ID_NAMES, Table

_FIRST_OF_SEVERAL_LINES = re.compile(rb"\s*(\{[^\n]*\})[ \t\r]*\n\s*\S")
_NOT_ONE_DOCUMENT = re.compile(rb'\s*\{[^\n]*"[^\n]*(\n|$)')
_INSPECT_KEY = re.compile(rb'"eval"\s*:\s*\{')


def read_json(data: bytes, path: Path, options: Options) -> Table:
    named_lines = ending(path) in (".jsonl", ".ndjson") and _NOT_ONE_DOCUMENT.match(data)
    if named_lines or _FIRST_OF_SEVERAL_LINES.match(data):
        return _read_lines(data, path, options)
    origin = str(path)
    if _INSPECT_KEY.search(data, 0, 2**16):
        log = decode(data, origin, inspect_logs.Log)
        if inspect_logs.is_log(log):
            return inspect_logs.from_log(log, origin, options.columns)
    document = decode(data, origin)
    if not isinstance(document, list):
        if inspect_logs.is_log(require_object(document, origin)):
            return inspect_logs.from_log(document, origin, options.columns)
        if lm_eval.is_summary(document):
            return lm_eval.read_beside_summary(path, options)
        if lm_eval.is_sample(document):
            return lm_eval.read_samples(data, path, options)
        if results := promptfoo.results_of(document):
            return promptfoo.from_results(results, origin, options)
        document = _rows_within(document, origin, options)
    rows = [require_object(row, f"{origin}: item {n}") for n, row in enumerate(document, 1)]
    return from_records(numbered(rows), origin, options.columns, "item")


def _read_lines(data: bytes, path: Path, options: Options) -> Table:
    origin = str(path)
    first = first_record(data, origin)
    if lm_eval.is_sample(first):
        return lm_eval.read_samples(data, path, options)
    if promptfoo.is_result(first):
        rows = [row for records, _ in batches(data, origin) for row in records]
        return promptfoo.from_results({"results": rows}, origin, options)
    return from_records(batches(data, origin), origin, options.columns)


def _rows_within(document: Record, origin: str, options: Options) -> list[Any]:
    """The one list of objects in a document such as {"model": …, "results": […]}."""
    id_names = {fold(name).partition(".")[0] for name in options.columns.id or ID_NAMES}

    def has_id(row: object) -> bool:
        return isinstance(row, dict) and any(fold(key) in id_names for key in row)

    lists = {
        key: value
        for key, value in document.items()
        if isinstance(value, list) and value and isinstance(value[0], dict)
    }
    with_ids = [rows for rows in lists.values() if has_id(rows[0])]
    by_column = all(isinstance(value, dict | list) for value in document.values())
    if has_id(document) and not (with_ids or by_column):
        return [document]
    if len(found := with_ids or list(lists.values())) == 1:
        return found[0]
    raise InputError(
        f"{origin}: no single list of cases among the keys {listed(document) or '(none)'}. Save "
        'the cases as an array of objects or as JSONL (in pandas, orient="records").'
    )
