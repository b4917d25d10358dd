"""Whether what a file says beside its rows tells of cases that are not among them."""

import re
from collections.abc import Sequence
from typing import Any

from clustergate.model.errors import InputError, quoted
from clustergate.model.names import fold
from clustergate.read.files import Source
from clustergate.read.formats.json_text import Record
from clustergate.read.table import ID_NAMES

_FAILURES_KEY = re.compile(
    r"(?!.*_on_)(.*[_ ])?(error|errored|failure|failed|exception|timeout|timed_?out|skipped"
    r"|crashed)s?(_?(cases|samples|items|rows|tests|ids|count))?"
)
# Not `timeout` or `max_errors`, which are settings.
_ERROR_COUNT_KEY = re.compile(r"(n_|num_|total_)?(errors|errored|exceptions|timeouts)|error_?count")
_TOTAL_KEY = re.compile(r"total_?(count|cases|samples|examples|instances|tests|items|questions)")
_WHOLE = re.compile(r"(\d{1,18})(\.0)?")
_SAVE_ALL = "Save every case in one list, with an `error` on those that gave no result."
_SUMMARY_KEYS = ("summary", "stats", "totals", "counts")


def ids_of(row: object, source: Source) -> set[str]:
    """The values by which a row, or an entry in a list of ids, names its case."""
    if not isinstance(row, dict):
        return {str(row)}
    names = {fold(name).partition(".")[0] for name in source.columns.id or ID_NAMES}
    return {str(value) for key, value in row.items() if fold(key) in names}


def stated_total(summary: Record) -> int | None:
    scalars = ((key, value) for key, value in summary.items() if type(value) is not dict)
    totals = (value for key, value in scalars if _TOTAL_KEY.fullmatch(fold(key)))
    return next((int(whole[1]) for n in totals if (whole := _WHOLE.fullmatch(str(n)))), None)


def total_in_summary(row: object, source: Source) -> int | None:
    """The count of cases in a row that is no case, but a summary of the others."""
    if not isinstance(row, dict) or ids_of(row, source):
        return None
    return stated_total(inner if isinstance(inner := row.get("summary"), dict) else row)


def refuse_fewer(total: int | None, rows: int, origin: str) -> None:
    if total is not None and total > rows:
        raise InputError(
            f"{origin}: its summary counts {total:,} cases, but it lists {rows:,}, perhaps only "
            f"the failures. No figure can be taken from those. {_SAVE_ALL}"
        )


def refuse_cases_elsewhere(
    holder: Record, rows: Sequence[Any], source: Source, own_key: str | None = None
) -> None:
    """`holder` is an object that the rows lie within: right under `own_key`, or else deeper."""
    refuse_fewer(stated_total(holder), len(rows), source.origin)
    for key, value in holder.items():
        if fold(key) in _SUMMARY_KEYS and isinstance(value, dict):
            refuse_cases_elsewhere(value, rows, source)
        elif key == own_key and _FAILURES_KEY.fullmatch(fold(key)):
            raise InputError(f"{source.origin}: lists only {quoted(key)}. {_SAVE_ALL}")
        elif _are_other_failures(fold(key), value, rows, source):
            raise InputError(
                f"{source.origin}: {quoted(key)} tells of cases that are not among its "
                f"{len(rows):,} results, so a figure would leave them out. {_SAVE_ALL}"
            )


def _are_other_failures(key: str, value: object, rows: Sequence[Any], source: Source) -> bool:
    if not (value and _FAILURES_KEY.fullmatch(key)):
        return False
    if isinstance(value, list | dict):
        known = {name for row in rows for name in ids_of(row, source)}
        return any(known.isdisjoint(ids_of(entry, source)) for entry in value)
    if not (type(value) is int and _ERROR_COUNT_KEY.fullmatch(key)):
        return False
    # The count is of the rows themselves, if they have a place for an error.
    names = {fold(name) for row in rows if isinstance(row, dict) for name in row}
    return "status" not in names and not any(map(_FAILURES_KEY.fullmatch, names))
