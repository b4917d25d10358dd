"""Whether what a file says beside its rows tells of cases that are not among them."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from clustergate.model.errors import InputError, quoted
from clustergate.model.names import fold
from clustergate.model.values import to_labels, to_scores
from clustergate.read.files import Source
from clustergate.read.formats.json_text import Record
from clustergate.read.mapping import roles
from clustergate.read.table import ID_NAMES, Table

_FAILURES_KEY = re.compile(
    r"(?!.*_on_)(.*[_ ])?(error|errored|failure|failed|exception|timeout|timed_?out|skipped"
    r"|crashed)s?(_?(cases|samples|items|rows|tests|ids|count))?"
)
# Not `timeout` or `max_errors`, which are settings.
_ERROR_COUNT_KEY = re.compile(r"(n_|num_|total_)?(errors|errored|exceptions|timeouts)|error_?count")
_TOTAL_KEY = re.compile(r"total_?(count|cases|samples|examples|instances|tests|items|questions)")
_CLUSTERS_KEY = re.compile(r"(total|num|n)_?(conversations|sessions|dialog(ue)?s)")
_WHOLE = re.compile(r"(\d{1,18})(\.0)?")
_SAVE_ALL = "Save every case in one list, with an `error` on those that gave no result."
_SUMMARY_KEYS = ("summary", "stats", "totals", "counts")
_METADATA_KEYS = ("metadata", "meta")
_SUMMARY_IDS = (*_SUMMARY_KEYS, "total", "grand total", "overall", "all", "sum")


def ids_of(row: object, source: Source) -> set[str]:
    """The values by which a row, or an entry in a list of ids, names its case."""
    if not isinstance(row, dict):
        return {str(row)}
    names = {fold(name).partition(".")[0] for name in source.columns.id or ID_NAMES}
    return {str(value) for key, value in row.items() if fold(key) in names}


def stated_total(summary: Record, key: re.Pattern[str] = _TOTAL_KEY) -> int | None:
    scalars = ((name, value) for name, value in summary.items() if type(value) is not dict)
    totals = (value for name, value in scalars if key.fullmatch(fold(name)))
    return next((int(whole[1]) for n in totals if (whole := _WHOLE.fullmatch(str(n)))), None)


def summary_at_end(first: object, last: object, source: Source) -> tuple[Record | None, bool]:
    """The row that is no case but counts the others, if any, and whether it is the first."""
    top, bottom = (
        row if isinstance(row, dict) and not ids_of(row, source) and _counts_cases(row) else None
        for row in (first, last)
    )
    # A total that both have is a column.
    return (None if top and bottom else top or bottom), bool(top)


def _counts_cases(row: Record) -> bool:
    return bool(stated_total(inner if isinstance(inner := row.get("summary"), dict) else row))


def refuse_only_failures(key: str, origin: str) -> None:
    """`key` is one that the rows stand under."""
    if _FAILURES_KEY.fullmatch(fold(key)):
        raise InputError(f"{origin}: lists only {quoted(key)}. {_SAVE_ALL}")


class Listed(NamedTuple):
    """The cases that a file lists: as a table, and again as the rows that it was made from."""

    table: Table
    rows: Callable[[], Iterable[Any]]
    source: Source

    def refuse_cases_elsewhere(self, holder: Record, own_key: str | None = None) -> None:
        """`holder` is a summary, or an object with the rows somewhere under `own_key`."""
        self.refuse_fewer(holder)
        for key, value in holder.items():
            if key == own_key:
                continue
            if fold(key) in _SUMMARY_KEYS and isinstance(value, dict):
                self.refuse_cases_elsewhere(value)
            elif fold(key) in _METADATA_KEYS and isinstance(value, dict):
                # Settings stand there too, and a client's `timeout` may be an object.
                self.refuse_cases_elsewhere(value | {"timeout": None})
            elif self._are_other_failures(fold(key), value):
                raise InputError(
                    f"{self.table.origin}: {quoted(key)} tells of cases that are not among its "
                    f"{self.table.frame.height:,} results, so a figure would leave them out. "
                    f"{_SAVE_ALL}"
                )

    def refuse_fewer(self, summary: Record) -> None:
        for total, listed, what in self._counts(summary):
            if total > listed:
                raise InputError(
                    f"{self.table.origin}: its summary counts {total:,} {what}, but it lists "
                    f"{listed:,}, perhaps only the failures. No figure can be taken from those. "
                    f"{_SAVE_ALL}"
                )

    def refuse_summary_row(self) -> None:
        """A total among scores of 0 to 1 would count as one case that outweighs the others."""
        frame = self.table.frame
        for ids, row in ((name, row) for name in self._ids for row in (0, frame.height - 1)):
            if frame.height > 1 and fold(str(case := frame[ids][row])) in _SUMMARY_IDS:
                for scores in (to_scores(column).values for column in frame):
                    beyond = (scores > 1).fill_null(False)
                    if beyond[row] and beyond.sum() == 1 and scores.count() > 2:
                        raise self.table.refusal(
                            row,
                            f"{quoted(case)} looks like a summary of the other rows, not a case. "
                            "Keep summaries in a file of their own or, if it is a case, rename it.",
                        )

    @property
    def _ids(self) -> list[str]:
        return list(filter(None, map(self.table.find, self.source.columns.id or ID_NAMES)))

    def _counts(self, summary: Record) -> Iterator[tuple[int, int, str]]:
        """Each count that the summary states, beside the same count of the rows."""
        frame, names = self.table.frame, self.table.own_columns()
        if total := stated_total(summary):
            yield total, frame.height, "cases"
            # Where a case has several rows, the total must count something that they do hold.
            if (ids := self._ids) and frame.n_unique(ids) < total < frame.height:
                ways = (keys for name in names for keys in ([name], list({*ids, name})))
                if all(frame.n_unique(keys) != total for keys in ways):
                    yield total, frame.n_unique(ids), "cases"
        # A bare `total` may be of anything, unless the rows are what the counts beside it count.
        tally = [n for key in ("total", "passed", "failed") if type(n := summary.get(key)) is int]
        if len(tally) == 3 and frame.height in (*tally[1:], sum(tally[1:])):
            yield tally[0], frame.height, "cases"
        if total := stated_total(summary, _CLUSTERS_KEY):
            groups = [name for name in names if roles.is_named(name, roles.CLUSTER)]
            listed = (to_labels(frame[name]).n_unique() for name in groups)
            yield total, max(listed, default=frame.height), "conversations"

    def _are_other_failures(self, key: str, value: object) -> bool:
        if not (value and _FAILURES_KEY.fullmatch(key)):
            return False
        if isinstance(value, list | dict):
            known = {name for row in self.rows() for name in ids_of(row, self.source)}
            return any(known.isdisjoint(ids_of(entry, self.source)) for entry in value)
        if not (type(value) is int and _ERROR_COUNT_KEY.fullmatch(key)):
            return False
        # The count is of the rows themselves, if any of them tells of an error.
        names = {fold(name) for row in self.rows() for name, cell in row.items() if cell}
        return "status" not in names and not any(map(_FAILURES_KEY.fullmatch, names))
