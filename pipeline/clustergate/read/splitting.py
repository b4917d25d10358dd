"""Splits a table into a run for each value of a column, holding only a part of it at a time."""

import hashlib
import io
import pickle
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from clustergate.model.errors import ClustergateError, InputError, quoted
from clustergate.model.names import fold
from clustergate.model.times import parse_time, parse_timestamp
from clustergate.model.values import to_labels
from clustergate.read.table import GROUP_NAMES, ID_NAMES, Table, end_to_end

MOST_RUNS = 100_000
_ONE_VALUE = "Name a column that has one value for a whole run, such as its date."
# As Go and .NET write a time that was never set.
_UNSET_TIME = "0001-01-01"
_DAY_OR_MONTH_FIRST = re.compile(r"\d\d?([-/.])\d\d?\1(19|20)\d\d\b|\d\d?/\d\d?/\d\d\b")


@dataclass
class Piece:
    """One run's rows, set aside in a file. Pickled, it takes them along to any machine."""

    value: str
    time: datetime | None
    rows: Path | bytes = field(repr=False)
    # A hash of the rows.
    content: str = ""

    def __hash__(self) -> int:
        return hash(self.content)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"rows": self._bytes()}

    def table(self) -> Table:
        data, tables = self._bytes(), []
        stream = io.BytesIO(data)
        while stream.tell() < len(data):
            outline, frame, payloads = pickle.load(stream)
            load = payloads and partial(pl.read_ipc, payloads)
            tables.append(Table(**outline, frame=pl.read_ipc(frame), payloads=load))
        return end_to_end(tables)

    def _bytes(self) -> bytes:
        return self.rows.read_bytes() if isinstance(self.rows, Path) else self.rows


def split(parts: Iterable[Table], runs_by: str, time_from: str | None, folder: Path) -> list[Piece]:
    """Write each run's rows to a file in `folder`. A date that names a run is its time."""
    pieces: dict[datetime | str, Piece] = {}
    for part in parts:
        column = part.require(runs_by, "--runs-by")
        if fold(column) in (*ID_NAMES, *GROUP_NAMES):
            raise InputError(
                f"--runs-by {quoted(column)} names a case or a cluster, not a run. {_ONE_VALUE}"
            )
        payloads = part.payloads() if part.payloads else None
        for value, rows in _rows_by_value(part, column):
            date = as_date(value)
            if (piece := pieces.get(date or value)) is None:
                piece = Piece(value, None if time_from else date, folder / str(len(pieces)))
                pieces[date or value] = piece
                _check_count(len(pieces), part, column)
            own = part.holding(part.frame[rows])
            if time_from:
                piece.time = min(filter(None, (piece.time, earliest(own, time_from))), default=None)
                own = own.labelling(own.require(time_from, "--time-from"))
            own = replace(own, frame=own.frame.drop(column))
            _append(piece, own, None if payloads is None else payloads[rows])
    return list(pieces.values())


def as_date(value: str) -> datetime | None:
    """The time that a run's name spells. A build number such as 10000101 spells none."""
    if _DAY_OR_MONTH_FIRST.match(value):
        raise InputError(
            f"{quoted(value)} may have its day or its month first, so the runs cannot be put in "
            "order. Write dates as 2026-03-01."
        )
    time = parse_time(value)
    return time if time and 1970 <= time.year < 2200 else None


def earliest(table: Table, time_from: str) -> datetime | None:
    """When the rows began, by a column of times. None where it is empty."""
    values = to_labels(table.frame[table.require(time_from, "--time-from")]).drop_nulls()
    values = values.filter(~values.str.starts_with(_UNSET_TIME))
    # Times in one layout sort as text. Reading the last too finds most that are in another.
    ends = [values.min(), values.max()] if len(values) else []
    for end in ends:
        if parse_timestamp(end) is None:
            raise InputError(
                f"{table.origin}: --time-from {quoted(time_from)}: {quoted(end)} is no time. "
                "Write it as 2026-03-01, 2026-03-01T02:00+01:00 or seconds since 1970."
            )
    return min(filter(None, map(parse_timestamp, ends)), default=None)


def _rows_by_value(part: Table, column: str) -> Iterator[tuple[str, pl.Series]]:
    values = to_labels(part.frame[column]).alias("value")
    if values.has_nulls():
        raise part.refusal(
            values.is_null().arg_max(),
            f"{quoted(column)} is empty, so --runs-by cannot tell which run the row belongs to. "
            "Fill it in.",
        )
    groups = values.to_frame().with_row_index().group_by("value").agg("index").sort("value")
    _check_count(groups.height, part, column)
    return zip(groups["value"], groups["index"], strict=True)


def _check_count(runs: int, part: Table, column: str) -> None:
    if runs > MOST_RUNS:
        raise InputError(
            f"{part.origin}: --runs-by {quoted(column)} makes more than {MOST_RUNS:,} runs, the "
            f"limit. {_ONE_VALUE}"
        )


def _append(piece: Piece, table: Table, payloads: pl.DataFrame | None) -> None:
    outline = {key: value for key, value in vars(table).items() if key not in ("frame", "payloads")}
    data = pickle.dumps((outline, _encode(table.frame), _encode(payloads)))
    piece.content = hashlib.sha256(piece.content.encode() + data).hexdigest()
    assert isinstance(piece.rows, Path)
    try:
        with piece.rows.open("ab") as file:
            file.write(data)
    except OSError as error:
        raise ClustergateError(
            f"cannot split the table in {piece.rows.parent}: {error.strerror}. "
            "Set TMPDIR to a folder with room for a copy of it."
        ) from None


def _encode(frame: pl.DataFrame | None) -> bytes | None:
    return None if frame is None else frame.write_ipc(None, compression="lz4").getvalue()
