"""A JSON document's cases, wherever they lie in it and however they are laid out."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from types import NoneType
from typing import Any, NamedTuple

from clustergate.model.cases import ERROR, ID, NEVER_RAN
from clustergate.model.errors import InputError, listed
from clustergate.model.names import fold
from clustergate.read import limits
from clustergate.read.files import Source
from clustergate.read.formats.completeness import (
    Listed,
    ids_of,
    refuse_only_failures,
    stated_total,
    summary_at_end,
)
from clustergate.read.formats.json_text import Batch, Record, require_object
from clustergate.read.formats.records import from_records, numbered
from clustergate.read.table import ID_NAMES, Table, tidy_names

_ID_LIST = re.compile(r"(.+?)_?(?:ids|Ids)")
_NO_RESULT = re.compile(r"error|errored|timeout|timed_out|incomplete|skipped|missing|crashed")
_ROW_NUMBER = re.compile(r"\d+")
_SCORE = re.compile(r"(?i)score|reward|correct|pass|success|resolved|match|^ok$")
_GLANCE_ROWS = 100


class _Cases(NamedTuple):
    """One place in a document that may hold its cases."""

    path: tuple[str, ...]
    rows: Sequence[Any]
    is_guess: bool = False


class _KeyedRows(Sequence[Record]):
    """Each row is made as it is read, since a second copy of a large document is dear."""

    def __init__(self, cases: Record) -> None:
        self._names, self._cases = list(cases), list(cases.values())

    def __len__(self) -> int:
        return len(self._names)

    def __getitem__(self, index: Any) -> Any:
        return {ID: self._names[index], **(self._cases[index] or {})}


def read(document: Any, source: Source) -> Table:
    origin, path, rows = source.origin, tuple[str, ...](), document
    if not isinstance(document, list):
        path, rows, _ = _cases_within(require_object(document, origin), source)
    table = from_records(_objects(rows, origin), origin, source.columns, "item")
    cases, holder = Listed(table, lambda: rows, source), document
    if rows and (summary := summary_at_end(rows[0], rows[-1], source))[0]:
        others = table.frame.slice(int(summary[1]), len(rows) - 1)
        Listed(table.holding(others), lambda: rows, source).refuse_cases_elsewhere(summary[0])
    for key in path:
        cases.refuse_cases_elsewhere(holder, key)
        holder = holder[key]
    if isinstance(rows, _KeyedRows):
        # The name of a case can be anything, even `errors`.
        cases.refuse_fewer(holder.get("summary") or {})
    elif isinstance(holder, dict) and holder is not rows[0]:
        cases.refuse_cases_elsewhere(holder)
    cases.refuse_summary_row()
    return table


def _objects(document: Sequence[Any], origin: str) -> Iterator[Batch]:
    for rows, numbers in numbered(document):
        if set(map(type, rows)) != {dict}:
            for row, number in zip(rows, numbers, strict=True):
                require_object(row, f"{origin}: item {number}")
        yield rows, numbers


def _cases_within(document: Record, source: Source) -> _Cases:
    places = list(_places(document, (), source))
    lists = [place for place in places if not place.is_guess]
    with_ids = [place for place in lists if _has_ids(place.rows, source)]
    by_column = all(isinstance(value, dict | list) for value in document.values())
    has_list = any(len(place.path) == 1 for place in with_ids)
    if not (by_column or has_list) and ids_of(document, source):
        return _Cases((), [document])
    # Figures by task look like cases by id, so they count only beside short lists with no scores.
    figures = {key for place in places if place.is_guess for key in place.rows[0]}
    scored = any(_SCORE.search(key) or key in figures for place in lists for key in place.rows[0])
    longest = max((len(place.rows) for place in lists), default=0)
    guesses = [] if scored else [place for place in places if len(place.rows) > longest]
    found = with_ids or guesses or lists
    if len(found) == 1:
        found += [place for place in places if _is_rival(place, found[0])]
    if len(found) != 1:
        names = listed([".".join(place.path) for place in found] or document) or "(none)"
        raise InputError(
            f"{source.origin}: no single list of cases among the keys {names}. Save every case in "
            'one list of objects or as JSONL (in pandas, orient="records").'
        )
    for key in found[0].path:
        refuse_only_failures(key, source.origin)
    return found[0]


def _has_ids(rows: Sequence[Any], source: Source) -> bool:
    """The first rows may be errors that say nothing else."""
    some = chain(islice(rows, _GLANCE_ROWS), [rows[-1]])
    return any(isinstance(row, dict) and ids_of(row, source) for row in some)


def _is_rival(other: _Cases, chosen: _Cases) -> bool:
    """Whether it has the same scores for as many cases, which no summary of them would."""
    if other is chosen or len(other.rows) < len(chosen.rows):
        return False
    own = chosen.rows[0]
    return any(
        type(value) is type(own.get(key)) and isinstance(value, int | float) and _SCORE.search(key)
        for key, value in other.rows[0].items()
    )


def _places(value: Any, path: tuple[str, ...], source: Source) -> Iterator[_Cases]:
    if isinstance(value, list) and value and isinstance(value[0], dict):
        yield _Cases(path, value)
    elif isinstance(value, dict) and len(path) < limits.OBJECT_DEPTH:
        if rows := _columns_and_data(value, source):
            yield _Cases(path, rows)
        elif guess := _id_lists(value, source) or _keyed_by_id(value, source):
            yield _Cases(path, guess, is_guess=True)
        else:
            for key, inner in value.items():
                yield from _places(inner, (*path, key), source)


def _columns_and_data(table: Record, source: Source) -> list[Record]:
    """`columns` and `data`, as pandas writes with orient="split"."""
    names, data = table.get("columns"), table.get("data")
    if not (isinstance(names, list) and isinstance(data, list)):
        return []
    names, rows = tidy_names([str(name) for name in names], source.origin), []
    for number, cells in enumerate(data, 1):
        if not isinstance(cells, list) or len(cells) != len(names):
            raise InputError(
                f"{source.origin}: item {number} of `data` is not a list of {len(names)} values, "
                "one for each of `columns`. Write the table again."
            )
        rows.append(dict(zip(names, cells, strict=True)))
    index = table.get("index")
    if isinstance(index, list) and len(index) == len(rows) and rows and isinstance(index[0], str):
        rows = [{ID: label} | row for label, row in zip(index, rows, strict=True)]
    return _with_default_ids(rows, source)


def _with_default_ids(rows: list[Record], source: Source) -> list[Record]:
    """Where no column is an id, the first names the cases if it is text that never repeats."""
    if source.columns.id or not rows or ids_of(rows[0], source):
        return rows
    first = next(iter(rows[0]), "id")
    names = [row.get(first) for row in rows]
    # A trace's id is new in every run, and would hide repeats of one case.
    if fold(first).endswith("id") or set(map(type, names)) != {str} or len(set(names)) < len(rows):
        return rows
    return [{ID: name} | row for name, row in zip(names, rows, strict=True)]


def _keyed_by_id(cases: Record, source: Source) -> Sequence[Record]:
    """An object of like objects, each under its case's id."""
    if not set(map(type, cases.values())) <= {dict, NoneType}:
        return []
    filled = list(filter(None, cases.values()))
    filled = [case for case in filled if ERROR not in case] or filled
    shared = set(filled[0]).intersection(*filled) if filled else set()
    if len(cases) == 1:
        shared = {key for key in shared if isinstance(filled[0][key], bool)}
    # pandas writes a table as such an object too, with a key for each column.
    columns = islice(cases, limits.COLUMNS)
    is_table = all(map(_ROW_NUMBER.fullmatch, shared)) or any(fold(k) in ID_NAMES for k in columns)
    if is_table or any(_holds_cases(filled[0][key], source) for key in shared):
        return []
    return _KeyedRows(cases)


def _holds_cases(value: object, source: Source) -> bool:
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(first, dict) and bool(ids_of(first, source))


def _id_lists(report: Record, source: Source) -> list[Record]:
    """A list of ids for each outcome, such as `resolved_ids`. Each outcome becomes a column."""
    lists = {
        match[1]: list(ids)
        for key, ids in report.items()
        if isinstance(ids, list) and (match := _ID_LIST.fullmatch(key))
        if set(map(type, ids)) <= {str, int}
    }
    failures = {name: lists.pop(name) for name in list(lists) if _NO_RESULT.fullmatch(name)}
    # One list alone does not say how many cases had the other outcome.
    is_partial = not lists or (len(lists) == 1 and stated_total(report) is None)
    if is_partial or any(_holds_cases(value, source) for value in report.values()):
        return []
    none = {ID: None} | dict.fromkeys(lists, False)
    rows: dict[object, Record] = {}
    for name, ids in lists.items():
        for case in ids:
            rows.setdefault(case, {**none, ID: case})[name] = True
    for name, ids in failures.items():
        rows |= {
            case: {ID: case, ERROR: NEVER_RAN if name == "incomplete" else name} for case in ids
        }
    # SWE-bench lists every prediction as submitted, even those outside the instances that it ran.
    if "submitted" in lists and (total := stated_total(report)) and total < len(rows):
        run = set().union(*(ids for name, ids in (lists | failures).items() if name != "submitted"))
        return [row for case, row in rows.items() if case in run]
    return list(rows.values())
