"""JSONL and JSON files: plain rows, or the output of a tool that is recognised by its keys."""

import re
from pathlib import Path
from typing import Any

from clustergate.model.errors import InputError, listed, quoted
from clustergate.model.names import fold
from clustergate.model.options import Options
from clustergate.read.files import ending
from clustergate.read.formats import inspect_logs, lm_eval, promptfoo
from clustergate.read.formats.json_text import Record, batches, decode, first_record, require_object
from clustergate.read.formats.records import from_records, numbered
from clustergate.read.table import ID_NAMES, Table

_FIRST_OF_SEVERAL_LINES = re.compile(rb"\s*(\{[^\n]*\})[ \t\r]*\n\s*\S")
_NOT_ONE_DOCUMENT = re.compile(rb'\s*\{[^\n]*"[^\n]*(\n|$)')
_FAILURES_KEY = re.compile(
    r"(.*[_ ])?(error|errored|failure|failed|exception|timeout|timed_?out|skipped|crashed)s?"
    r"(_?(cases|samples|items|rows|tests|ids|count))?"
)
_TOTAL_KEY = re.compile(r"total_?(count|cases|samples|examples|instances|tests|items|questions)")


def read_json(data: bytes, path: Path, options: Options) -> Table:
    named_lines = ending(path) in (".jsonl", ".ndjson") and _NOT_ONE_DOCUMENT.match(data)
    if named_lines or _FIRST_OF_SEVERAL_LINES.match(data):
        return _read_lines(data, path, options)
    origin = str(path)
    if (table := inspect_logs.from_text(data, origin, options.columns)) is not None:
        return table
    document = decode(data, origin)
    if not isinstance(document, list):
        if inspect_logs.is_log(require_object(document, origin)):
            return inspect_logs.from_log(document, origin, options.columns)
        if lm_eval.is_summary(document):
            return lm_eval.read_beside_summary(path, options)
        if lm_eval.is_sample(document):
            return lm_eval.read_samples(data, path, options)
        if results := promptfoo.results_of(document):
            return promptfoo.from_results(document, results, origin, options)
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
        return promptfoo.from_results({}, {"results": rows}, origin, options)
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
        _refuse_cases_elsewhere(document, found[0], origin)
        return found[0]
    raise InputError(
        f"{origin}: no single list of cases among the keys {listed(document) or '(none)'}. Save "
        'every case in one list of objects or as JSONL (in pandas, orient="records").'
    )


def _refuse_cases_elsewhere(document: Record, rows: list[Record], origin: str) -> None:
    """The list that we read must be the whole run, and not just the cases that went well."""
    for key, value in document.items():
        if _TOTAL_KEY.fullmatch(fold(key)) and type(value) is int and value > len(rows):
            problem = f"{quoted(key)} is {value:,}, but its list has {len(rows):,} cases"
        elif (
            _FAILURES_KEY.fullmatch(fold(key))
            and value is not rows
            and _are_others(key, value, rows)
        ):
            problem = f"{quoted(key)} stands for cases that are not among its {len(rows):,} results"
        else:
            continue
        raise InputError(
            f"{origin}: {problem}, so a figure would leave some out. Save every case in one list, "
            "with an `error` on those that gave no result."
        )


def _are_others(key: str, failures: object, rows: list[Record]) -> bool:
    """Whether a count or a list of failures goes beyond what the rows themselves hold."""
    rows = [row for row in rows if isinstance(row, dict)]
    if type(failures) is int:
        # A count of failures is usually of the rows that failed, and one of errors may not be.
        marked = any(
            _FAILURES_KEY.fullmatch(fold(name)) or name == "status" for name in set().union(*rows)
        )
        return failures > 0 and not marked and "fail" not in fold(key)
    if not (failures and isinstance(failures, list | dict)):
        return False
    names = [name for name in rows[0] if _is_key(name, rows)]
    known = {str(row.get(name)) for row in rows for name in names}
    return not all(
        any(str(entry.get(name)) in known for name in names)
        if isinstance(entry, dict)
        else str(entry) in known
        for entry in failures
    )


def _is_key(name: str, rows: list[Record]) -> bool:
    """Whether the column could name the cases."""
    values = [row.get(name) for row in rows]
    return all(type(v) in (str, int) for v in values) and (
        fold(name) in ID_NAMES or len(set(values)) == len(rows)
    )
