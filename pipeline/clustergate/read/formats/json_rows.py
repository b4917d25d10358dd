"""A JSON document's cases: an array of objects, or the one list of them in an object."""

import re
from typing import Any

from clustergate.model.errors import InputError, listed, quoted
from clustergate.model.names import fold
from clustergate.read.files import Source
from clustergate.read.formats.json_text import Record, require_object
from clustergate.read.formats.records import from_records, numbered
from clustergate.read.table import ID_NAMES, Table

_FAILURES_KEY = re.compile(
    r"(?!.*_on_)(.*[_ ])?(error|errored|failure|failed|exception|timeout|timed_?out|skipped"
    r"|crashed)s?(_?(cases|samples|items|rows|tests|ids|count))?"
)
# Not `timeout` or `max_errors`, which are settings.
_ERROR_COUNT_KEY = re.compile(r"(n_|num_|total_)?(errors|errored|exceptions|timeouts)|error_?count")
_TOTAL_KEY = re.compile(r"total_?(count|cases|samples|examples|instances|tests|items|questions)")


def read(document: Any, source: Source) -> Table:
    origin = source.origin
    if not isinstance(document, list):
        document = _rows_within(require_object(document, origin), source)
    rows = (
        row if type(row) is dict else require_object(row, f"{origin}: item {number}")
        for number, row in enumerate(document, 1)
    )
    return from_records(numbered(rows), origin, source.columns, "item")


def _ids(row: object, source: Source) -> set[str]:
    """The values by which a row, or an entry in a list of ids, names its case."""
    if not isinstance(row, dict):
        return {str(row)}
    names = {fold(name).partition(".")[0] for name in source.columns.id or ID_NAMES}
    return {str(value) for key, value in row.items() if fold(key) in names}


def _rows_within(document: Record, source: Source) -> list[Any]:
    lists = [v for v in document.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
    with_ids = [rows for rows in lists if _ids(rows[0], source)]
    by_column = all(isinstance(value, dict | list) for value in document.values())
    if _ids(document, source) and not (with_ids or by_column):
        return [document]
    if len(found := with_ids or lists) != 1:
        keys = listed(document) or "(none)"
        raise InputError(
            f"{source.origin}: no single list of cases among the keys {keys}"
            '. Save every case in one list of objects or as JSONL (in pandas, orient="records").'
        )
    for key, value in document.items():
        if value is not found[0] and _tells_of_other_cases(fold(key), value, found[0], source):
            raise InputError(
                f"{source.origin}: {quoted(key)} tells of cases that are not among its "
                f"{len(found[0]):,} results, so a figure would leave them out. Save every case in "
                "one list, with an `error` on those that gave no result."
            )
    return found[0]


def _tells_of_other_cases(key: str, value: object, rows: list[Any], source: Source) -> bool:
    """Whether a total, or a count or list of failures, goes beyond what the rows hold."""
    if _TOTAL_KEY.fullmatch(key):
        return type(value) is int and value > len(rows)
    if not (value and _FAILURES_KEY.fullmatch(key)):
        return False
    if isinstance(value, list | dict):
        known = {name for row in rows for name in _ids(row, source)}
        return any(known.isdisjoint(_ids(entry, source)) for entry in value)
    # Failures are counted from the rows. Errors may not be, if no row has a place for one.
    names = {fold(name) for row in rows if isinstance(row, dict) for name in row}
    has_place = "status" in names or any(map(_FAILURES_KEY.fullmatch, names))
    return type(value) is int and bool(_ERROR_COUNT_KEY.fullmatch(key)) and not has_place
