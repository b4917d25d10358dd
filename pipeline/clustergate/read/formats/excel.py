"""Excel workbooks. The sheets that name an id column hold the cases."""

import re
from pathlib import Path
from string import ascii_uppercase, digits
from typing import TYPE_CHECKING
from xml.etree.ElementTree import ParseError

import polars as pl

from clustergate.model.advice import AdvisedError, Change, WayOut
from clustergate.model.cases import LINE
from clustergate.model.errors import InputError, listed
from clustergate.model.names import fold
from clustergate.read import limits
from clustergate.read.files import Source, damaged
from clustergate.read.formats import sheets
from clustergate.read.formats.archives import Archive
from clustergate.read.formats.merged_cells import column_number, filled_down, merges_in
from clustergate.read.table import Table, combine

if TYPE_CHECKING:
    from fastexcel import ExcelReader

_SHEET = "sheet"
_CELL_ADDRESS = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,9}\d+)"[^>/]*>')


def refuse_old_workbook(start: bytes, source: Source) -> None:
    raise InputError(
        f"{source.path}: an old or password-protected Excel file. Save it as .xlsx or CSV, "
        "without a password."
    )


def read(archive: Archive, source: Source) -> Table | None:
    if not any(name.startswith("xl/workbook.") for name in archive.members):
        return None
    path = source.path
    _check_size(archive, path)
    try:
        import fastexcel
    except ImportError:
        raise InputError(
            f"{path}: reading Excel needs the `excel` extra. Install it with: pip install fastexcel"
        ) from None
    try:
        tables = _read_sheets(fastexcel.read_excel(path.read_bytes()), archive, source)
    except (fastexcel.FastExcelError, ParseError) as error:
        raise damaged(path, error) from None
    if len(tables) == 1:
        return next(iter(tables.values()))
    if not any(fold(column) == _SHEET for column, _ in source.options.where):
        first = Change(where=((_SHEET, next(iter(tables))),))
        raise AdvisedError(
            f"{path}: the sheets {listed(tables)} all hold cases.",
            [WayOut("Choose one with", first)],
            "Choose one with --where sheet=NAME.",
        )
    return combine(tables, source.origin, _SHEET)


def _check_size(archive: Archive, path: Path) -> None:
    """The Excel library trusts sizes, and holds every cell up to the furthest one."""
    for name in archive.members:
        addresses = pl.Series(_CELL_ADDRESS.findall(archive.read(name)), dtype=pl.Binary)
        cells = addresses.cast(pl.String)
        letters = cells.str.strip_chars_end(digits).unique().cast(pl.Binary)
        last = max(letters, key=column_number, default=b"A")
        rows = cells.str.strip_chars_start(ascii_uppercase).cast(pl.Float64)
        if (rows * column_number(last) > limits.SHEET_CELLS).any():
            raise InputError(
                f"{path}: a sheet reaches column {last.decode()} and spans more than "
                f"{limits.SHEET_CELLS:,} cells, the limit. Clear stray cells, or save it as CSV."
            )


def _read_sheets(book: "ExcelReader", archive: Archive, source: Source) -> dict[str, Table]:
    tops = {name: top for name in book.sheet_names if (top := _top_rows(book, name))}
    if not tops:
        raise InputError(f"{source.path}: the workbook is empty. Check the job that writes it.")
    headers = {}
    for name, top in tops.items():
        found = (n for n, row in enumerate(top) if sheets.names_id(row, source.columns, n > 0))
        if (position := next(found, None)) is not None:
            headers[name] = position
    first = next(iter(tops))
    return {
        name: sheets.from_sheet(tops[name][at], _body(book, archive, name, at + 2), source, "row")
        for name, at in (headers or {first: sheets.likely_header(tops[first])}).items()
    }


def _top_rows(book: "ExcelReader", name: str) -> list[tuple[str, ...]]:
    sheet = book.load_sheet(
        name, header_row=None, skip_rows=0, n_rows=sheets.TITLE_ROWS, dtypes="string"
    )
    return sheet.to_polars().fill_null("").rows() if sheet.visible == "visible" else []


def _body(book: "ExcelReader", archive: Archive, name: str, top: int) -> pl.DataFrame:
    """A sheet from its row `top` down, with the rows' numbers."""
    # Every row takes part in choosing a column's type, or a late word would become a null.
    sheet = book.load_sheet(name, header_row=None, skip_rows=top - 1, schema_sample_rows=None)
    body, merges = sheet.to_polars(), merges_in(archive, name)
    return body.with_columns(
        filled_down(cells, top, merges[place.absolute_index + 1])
        for cells, place in zip(body, sheet.selected_columns, strict=True)
    ).with_row_index(LINE, top)
