"""What CSV and Excel share: a header somewhere near the top, and rows that are not cases."""

import re
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from clustergate.model.cases import LINE
from clustergate.model.declarations import Columns
from clustergate.model.errors import quoted
from clustergate.model.names import fold
from clustergate.read.files import Source
from clustergate.read.formats.frames import from_polars
from clustergate.read.table import ID_NAMES, UNNAMED, Table, tidy_names

TITLE_ROWS = 50
_NUMBER = re.compile(r"[-+]?[\d.,]+")
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|average|avg|mean|overall):?")


def names_id(cells: Sequence[str], columns: Columns, below_title: bool) -> bool:
    """Whether a row is the header. Every usable table names its id column there."""
    if below_title and any(_NUMBER.fullmatch(cell.strip()) for cell in cells):
        return False  # A case can hold the word too: `id` is the code for Indonesian.
    wanted = {fold(name) for name in (*ID_NAMES, *columns.id)}
    return any(fold(cell) in wanted for cell in cells)


def likely_header(rows: Sequence[Sequence[str]]) -> int:
    """Without an id, the first row that is nearly full, so that a message can list columns."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    enough = max(max(filled) - 1, min(max(filled), 2))
    return next(position for position, count in enumerate(filled) if count >= enough)


def from_sheet(header: Sequence[str], body: pl.DataFrame, source: Source, line_unit: str) -> Table:
    """The cases under a header, without blank rows, blank columns or repeats of the header."""
    origin, columns = source.origin, source.columns
    names = tidy_names(header, origin)
    cells = [
        column.alias(name)
        for name, column in zip(names, body.drop(LINE), strict=True)
        if not (name.startswith(UNNAMED) and column.null_count() == len(column))
    ]
    if not cells:
        return Table(frame=pl.DataFrame(), origin=origin)
    frame = pl.DataFrame([*cells, body[LINE]])
    titles = {name: title.strip() for name, title in zip(names, header, strict=True)}
    table = from_polars(_without_filler(frame, titles).lazy(), origin, columns)
    table = replace(table, line_unit=line_unit, local_numbers=True)
    _refuse_summary_row(table, columns)
    return table


def _without_filler(frame: pl.DataFrame, titles: dict[str, str]) -> pl.DataFrame:
    def text(column: pl.Series) -> pl.Series:
        return column.cast(pl.String).str.strip_chars(" \t\xa0\ufeff").fill_null("")

    # One column rules out nearly every row, so a clean file is not read through.
    names, suspects = frame.columns[:-1], frame
    for name in names:
        suspects = suspects.filter(text(suspects[name]).is_in(["", titles[name]]))
        if suspects.is_empty():
            return frame
    blank = pl.all_horizontal(text(suspects[name]) == "" for name in names)
    again = pl.all_horizontal(text(suspects[n]) == titles[n] for n in names)
    return frame.filter(~pl.col(LINE).is_in(suspects.filter(blank | again)[LINE].implode()))


def _refuse_summary_row(table: Table, columns: Columns) -> None:
    """A total under the cases would count as one more case."""
    for name in filter(None, map(table.find, columns.id or ID_NAMES)):
        if _SUMMARY.fullmatch(fold(str(last := table.frame[name].last()))):
            raise table.refusal(
                table.frame.height - 1,
                f"{quoted(last)} looks like a summary of the rows above, not a case. Keep "
                "summaries in a sheet or file of their own or, if it is a case, move it up.",
            )
