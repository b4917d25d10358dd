"""The raw table that every format ends in: rows as the source has them, not yet mapped."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from clustergate.model.cases import (
    ERROR,
    FILE,
    GROUP,
    ID,
    LINE,
    PAYLOADS,
    PLANNED,
    REPLICATE,
    SEVERAL_GROUPS,
    TIME_ORDER,
    Run,
    excluded_column,
    visible_columns,
)
from clustergate.model.declarations import Columns, MetricSpec
from clustergate.model.errors import InputError, listed, quoted, suggestion
from clustergate.model.names import find_column, fold
from clustergate.model.values import LARGEST_EXACT_INTEGER, to_labels
from clustergate.read import limits

ID_NAMES = (ID, "case_id")
GROUP_NAMES = (GROUP, "cluster_id")
REPLICATE_NAMES = (REPLICATE, "epoch", "trial")
RESERVED = (ID, GROUP, REPLICATE, ERROR, TIME_ORDER, *PAYLOADS)
UNNAMED = "unnamed_"


@dataclass(frozen=True, kw_only=True)
class Table:
    """Scalar columns under tidy names. Fields that `Run` has too mean the same here."""

    frame: pl.DataFrame
    origin: str
    line_unit: str = "line"
    # `input`, `expected` and `output` as JSON text, a row for each row that the format read.
    payloads: Callable[[], pl.DataFrame] | None = None
    metrics: tuple[MetricSpec, ...] = ()
    labels: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    # Whether numbers may be spelled with commas, as a spreadsheet shows them.
    local_numbers: bool = False
    # Semicolons divide cells where the comma is the decimal mark.
    semicolons: bool = False
    # Whether `group_id` comes from the tool's layout, so that the user has yet to declare any.
    implied_groups: bool = False

    def holding(self, frame: pl.DataFrame) -> Self:
        return replace(self, frame=frame)

    def adding(self, *columns: pl.Expr | pl.Series) -> Self:
        return self.holding(self.frame.with_columns(*columns))

    def labelling(self, *columns: str) -> Self:
        return replace(self, labels=tuple(dict.fromkeys(self.labels + columns)))

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=self.notes + tuple(f"{self.origin}: {note}" for note in notes))

    def find(self, name: str) -> str | None:
        return find_column(name, self.frame.columns)

    def require(self, name: str, option: str) -> str:
        """The column that an option names."""
        if column := self.find(name):
            return column
        hint = suggestion(name, self.own_columns())
        raise InputError(f"{self.origin}: {option} {quoted(name)}: no such column. {hint}")

    def own_columns(self) -> list[str]:
        return visible_columns(self.frame)

    def place(self, row: int) -> str:
        return Run(cases=self.frame, origin=self.origin, line_unit=self.line_unit).place(row)

    def refusal(self, row: int | None, problem: str) -> InputError:
        return InputError(f"{self.place(row or 0)}: {problem}")

    def rows_at_fault(self, fault: pl.Expr | pl.Series) -> list[int]:
        """The first row where `fault` holds, or none: a refusal names only one."""
        return self.frame.select(fault).to_series().arg_true().head(1).to_list()


def key_names(columns: Columns) -> set[str]:
    """The folded names of columns that are kept as text even when they hold lists or objects."""
    chosen = (*columns.id, columns.group, columns.replicate)
    standard = (*ID_NAMES, *GROUP_NAMES, REPLICATE, ERROR, TIME_ORDER)
    return {fold(name) for name in (*standard, *chosen) if name}


def tidy_names(headers: Sequence[str], origin: str) -> list[str]:
    """Headers in their own spelling, unpadded, except that reserved ones take ours."""
    check_width(len(headers), origin)
    shouting = "".join(headers).isupper()
    names = [
        _tidy(header.lower() if shouting else header) or f"{UNNAMED}{position}"
        for position, header in enumerate(headers, 1)
    ]
    seen: dict[str, str] = {}
    for name, header in zip(names, headers, strict=True):
        if fold(name) in seen:
            raise InputError(
                f"{origin}: the columns {quoted(seen[fold(name)])} and {quoted(header)} have the "
                "same name, apart from any letter case or padding. Rename or remove one."
            )
        seen[fold(name)] = header
    return names


def _tidy(header: str) -> str:
    name = header.strip()
    if fold(name) in RESERVED:
        return fold(name)
    if name.startswith("@") and not is_flag(name) and name != PLANNED:
        return "_" + name[1:]
    # polars would take these names for patterns.
    return f"{name}_" if name == "*" or (name[:1], name[-1:]) == ("^", "$") else name


def is_flag(name: str) -> bool:
    return name == SEVERAL_GROUPS or name.startswith(excluded_column(""))


def check_width(columns: int, origin: str) -> None:
    if columns > limits.COLUMNS:
        raise InputError(
            f"{origin}: has more than {limits.COLUMNS:,} columns, the limit. Write a row for each "
            "case, and keep only the columns that you need."
        )


def left_out(columns: Iterable[str]) -> tuple[str, ...]:
    """The note for columns that hold no single value for a case."""
    names = list(columns)
    return (f"left out {listed(names)}: lists and lookup tables are not scores.",) if names else ()


def stack(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Frames end to end. A column whose types disagree becomes text, so that no value is lost."""
    if len(frames) == 1:
        return frames[0]
    parts: dict[str, list[pl.Series]] = {}
    for frame in frames:
        for column in frame:
            parts.setdefault(column.name, []).append(column)
    types = {name: _common_type(columns) for name, columns in parts.items()}
    alike = [
        pl.DataFrame([_as(part, types[part.name]) for part in frame], height=frame.height)
        for frame in frames
    ]
    return pl.concat(alike, how="diagonal", rechunk=True)


def _common_type(parts: Sequence[pl.Series]) -> pl.DataType:
    filled = [part for part in parts if part.count()] or parts[:1]
    if len({part.dtype for part in filled}) == 1:
        return filled[0].dtype
    return pl.Float64() if all(map(_fits_float, filled)) else pl.String()


def _fits_float(part: pl.Series) -> bool:
    if part.dtype.is_integer():
        return bool((part.cast(pl.Float64).abs() < LARGEST_EXACT_INTEGER).all())
    return part.dtype.is_float()


def _as(part: pl.Series, dtype: pl.DataType) -> pl.Series:
    if part.dtype == dtype:
        return part
    if part.null_count() == len(part):
        return pl.Series(part.name, dtype=dtype).clear(len(part))
    return to_labels(part) if dtype == pl.String else part.cast(dtype)


def combine(parts: Mapping[str, Table], origin: str, label: str) -> Table:
    """Several files or sheets as one table, with each row's part in the column `label`."""
    return end_to_end([as_part(table, name, origin, label) for name, table in parts.items()])


def as_part(table: Table, name: str, origin: str, label: str) -> Table:
    """A file or sheet as one part of `origin`."""
    labels = [] if table.find(label) else [label]
    names = pl.Series([name]).new_from_index(0, table.frame.height)
    own = [column for column in with_lines(table.frame) if column.name != FILE]
    frame = pl.DataFrame([*own, *(names.alias(column) for column in (FILE, *labels))])
    return replace(table, frame=frame, origin=origin).labelling(*labels)


def end_to_end(tables: Sequence[Table]) -> Table:
    """The rows of several tables, whose columns may differ in their spelling or type."""
    spellings: dict[str, str] = {}
    frames = [t.frame.rename(lambda name: spellings.setdefault(fold(name), name)) for t in tables]
    labels = [name for table in tables for name in table.labels]
    loaders = [(table.payloads, table.frame.height) for table in tables]

    def payloads() -> pl.DataFrame:
        absent = pl.DataFrame(schema={PAYLOADS[0]: pl.String})
        return stack([load() if load else absent.clear(rows) for load, rows in loaders])

    return Table(
        frame=stack(frames),
        origin=tables[0].origin,
        line_unit=tables[0].line_unit,
        payloads=payloads if any(table.payloads for table in tables) else None,
        metrics=tuple({spec.id: spec for table in tables for spec in table.metrics}.values()),
        labels=tuple(dict.fromkeys(spellings.get(fold(name), name) for name in labels)),
        notes=tuple(dict.fromkeys(note for table in tables for note in table.notes)),
        local_numbers=any(table.local_numbers for table in tables),
        semicolons=any(table.semicolons for table in tables),
        implied_groups=any(table.implied_groups for table in tables),
    )


def with_lines(frame: pl.DataFrame, first: int = 1) -> pl.DataFrame:
    """The frame with `@line`, so that rows can be moved and still be named."""
    if LINE in frame.columns:
        return frame
    return frame.with_columns(pl.int_range(first, pl.len() + first, dtype=pl.UInt32).alias(LINE))
