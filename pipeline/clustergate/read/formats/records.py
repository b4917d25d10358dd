"""Python dicts to a table: nested keys are joined with dots, and no scalar is lost."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, repeat
from types import NoneType
from typing import Any

import polars as pl

from clustergate.model.cases import LINE, PAYLOADS
from clustergate.model.declarations import Columns
from clustergate.model.errors import InputError, quoted
from clustergate.model.names import fold
from clustergate.read import limits
from clustergate.read.formats.json_text import Batch, Record, encode, encode_each
from clustergate.read.formats.named_scores import LIST_NAME, by_name
from clustergate.read.formats.tool_output import TAKEN
from clustergate.read.table import Table, check_width, key_names, left_out, stack, tidy_names

_DTYPES = {bool: pl.Boolean, int: pl.Int64, float: pl.Float64, str: pl.String}
_NESTED_TYPES = {dict, list}
# Stands for a list or object in a column of scalars, so that a rule on it names the line.
_NESTED = "(a list or object)"
_BATCH_ROWS = 150
# Batches are gathered as lists of scalars, since making a frame of each would cost more than them.
_FRAME_ROWS = 5_000
_EMPTY: Record = {}
# A column's values, and their types.
_Cells = tuple[list[Any], set[type]]


def from_records(
    batches: Iterable[Batch], origin: str, columns: Columns, line_unit: str = "line"
) -> Table:
    """One table from batches of records. A key counts on whichever row it first appears."""
    flattener = _Flattener(origin, key_names(columns))
    if not (found := list(flattener.frames(batches))):
        return Table(frame=pl.DataFrame(), origin=origin)
    frames, lines = zip(*found, strict=True)
    frame = pl.DataFrame([column for column in stack(frames) if flattener.keeps(column.name)])
    frame.columns = tidy_names(flattener.short_names(frame.columns), origin)
    payloads = frame.select(name for name in PAYLOADS if name in frame.columns)
    as_text = pl.all().cast(pl.String).replace("null", None)
    return Table(
        frame=pl.DataFrame([*frame.drop(payloads.columns), pl.concat(lines)]),
        origin=origin,
        line_unit=line_unit,
        payloads=(lambda: payloads.select(as_text)) if payloads.width else None,
    ).noting(*left_out(flattener.left_out()))


def numbered(records: Iterable[Record]) -> Iterator[Batch]:
    """Records that have no lines of their own, in batches."""
    rest, first = iter(records), 1
    while batch := list(islice(rest, _BATCH_ROWS)):
        yield batch, range(first, first := first + len(batch))


@dataclass
class _Flattener:
    """Remembers across batches what each path has held."""

    origin: str
    kept_whole: set[str]
    keys: dict[str, set[Any]] = field(default_factory=dict)
    paths: set[str] = field(default_factory=set)
    scalars: set[str] = field(default_factory=set)
    nested: set[str] = field(default_factory=set)
    lists: set[str] = field(default_factory=set)
    lookups: set[str] = field(default_factory=set)
    score_lists: set[str] = field(default_factory=set)

    def frames(self, batches: Iterable[Batch]) -> Iterator[tuple[pl.DataFrame, pl.Series]]:
        """Some thousands of rows at a time, and their lines."""
        gathered: dict[str, _Cells] = {}
        lines: list[int] = []
        for records, numbers in (batch for batch in batches if batch[0]):
            columns: dict[str, _Cells] = {}
            self._expand(records, "", 0, columns)
            for name, (values, types) in columns.items():
                earlier, known = gathered.setdefault(name, ([], set()))
                _padded(earlier, len(lines)).extend(values)
                known |= types
            lines += numbers
            if len(lines) >= _FRAME_ROWS:
                yield _frame(gathered, lines)
                gathered, lines = {}, []
        if lines:
            yield _frame(gathered, lines)

    def keeps(self, name: str) -> bool:
        if name.startswith(tuple(f"{lookup}." for lookup in self.lookups)):
            return False
        return name in self.scalars or name not in self.nested

    def left_out(self) -> list[str]:
        return sorted((self.lists | self.lookups) - self.scalars)

    def _expand(
        self, records: list[Record], prefix: str, depth: int, columns: dict[str, _Cells]
    ) -> None:
        if depth > limits.OBJECT_DEPTH:
            raise InputError(
                f"{self.origin}: {quoted(prefix)} nests objects past the limit of "
                f"{limits.OBJECT_DEPTH} levels. Flatten or remove that value."
            )
        keys = _keys(records)
        known = self.keys.setdefault(prefix, set())
        known.update(keys)
        if prefix and len(known) > limits.OBJECT_KEYS:
            self.lookups.add(prefix.removesuffix("."))
            return
        self.paths.update(f"{prefix}{key}" for key in keys)
        check_width(len(self.paths), self.origin)
        for key in keys:
            name = f"{prefix}{key}"
            if name in columns:
                raise InputError(
                    f"{self.origin}: {quoted(name)} is both a key with a dot and a nested key. "
                    "Rename one."
                )
            values = list(map(dict.get, records, repeat(key)))
            types = set(map(type, values)) - {NoneType}
            if list in types and (scores := self._named_scores(name, values)):
                values, types = scores, types - {list} | {dict}
            columns[name] = self._column(name, values, types)
            if dict in types and fold(name) not in (*PAYLOADS, *self.kept_whole):
                objects = [value if type(value) is dict else _EMPTY for value in values]
                self._expand(objects, f"{name}.", depth + 1, columns)

    def _named_scores(self, name: str, values: list[Any]) -> list[Any] | None:
        """The column with objects in place of its lists, if all of those are of named scores."""
        if not LIST_NAME.search(name.rpartition(".")[2]) or fold(name) in self.kept_whole:
            return None
        objects = []
        for value in values:
            if type(value) is list and (value := by_name(value)) is None:
                return None
            objects.append(value)
        self.score_lists.add(f"{name}.")
        return objects

    def short_names(self, columns: list[str]) -> list[str]:
        """A named score goes by its own name, unless that is taken."""
        short = [
            next((name.removeprefix(p) for p in self.score_lists if name.startswith(p)), name)
            for name in columns
        ]
        uses = Counter(map(fold, short))
        is_free = (uses[fold(name)] == 1 and fold(name) not in TAKEN for name in short)
        return [
            new if free else old for old, new, free in zip(columns, short, is_free, strict=True)
        ]

    def _column(self, name: str, values: list[Any], types: set[type]) -> _Cells:
        if fold(name) in PAYLOADS:
            return encode_each(values), types
        if types - _NESTED_TYPES or fold(name) in self.kept_whole:
            self.scalars.add(name)
        if types & _NESTED_TYPES and fold(name) not in self.kept_whole:
            self.nested.add(name)
            if list in types:
                self.lists.add(name)
            values = [_NESTED if type(value) in _NESTED_TYPES else value for value in values]
            types = types - _NESTED_TYPES | {str}
        return values, types


def _frame(columns: dict[str, _Cells], lines: list[int]) -> tuple[pl.DataFrame, pl.Series]:
    series = {
        name: _scalars(_padded(values, len(lines)), types, name)
        for name, (values, types) in columns.items()
    }
    frame = pl.DataFrame(series) if series else pl.DataFrame(height=len(lines))
    return frame, pl.Series(LINE, lines, pl.UInt32)


def _padded(values: list[Any], length: int) -> list[Any]:
    values += [None] * (length - len(values))
    return values


def _keys(records: Sequence[Record]) -> list[Any]:
    """Every key, in order of first appearance."""
    every = set().union(*records)
    return list(records[0] if len(every) == len(records[0]) else dict.fromkeys(chain(*records)))


def _scalars(values: list[Any], types: set[type], name: str) -> pl.Series:
    if fold(name) in PAYLOADS:
        return pl.Series(values, dtype=pl.Binary)
    if types == {int, float} and all(abs(v) < 2**53 for v in values if type(v) is int):
        types = {float}
    if len(types) == 1 and (dtype := _DTYPES.get(next(iter(types)))):
        try:
            return pl.Series(values, dtype=dtype)
        except (OverflowError, TypeError):
            pass  # An integer past 64 bits stays exact as text.
    return pl.Series([_text(value) for value in values], dtype=pl.String)


def _text(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, float):
        return None if value != value else repr(float(value)).removesuffix(".0")
    return encode(value).strip('"')
