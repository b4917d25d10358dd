"""Excel workbooks. The sheets that name an id column hold the cases."""

import re
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from clustergate.model.declarations import Columns
from clustergate.model.errors import InputError, listed
from clustergate.model.names import fold
from clustergate.model.options import Options
from clustergate.read import limits
from clustergate.read.files import damaged
from clustergate.read.formats import sheets
from clustergate.read.formats.archives import Archive
from clustergate.read.formats.merged_cells import Merge, column_number, filled_down, merges_in
from clustergate.read.table import Table, combine

if TYPE_CHECKING:
    from fastexcel import ExcelReader

_SHEET = "sheet"
_CELL_ADDRESS = re.compile(rb'<(?:\w+:)?c r="([A-Z]+\d+)"[^>/]*>')


def is_workbook(archive: Archive) -> bool:
    return any(name.startswith("xl/workbook.") for name in archive.members)


def _check_size(archive: Archive, path: Path) -> None:
    """The Excel library trusts sizes, and holds every cell up to the furthest one."""
    for name in archive.members:
        addresses = pl.Series(_CELL_ADDRESS.findall(archive.read(name)), dtype=pl.Binary)
        if addresses.is_empty():
            continue
        letters = addresses.cast(pl.String).str.strip_chars_end("0123456789").unique()
        numbers = addresses.cast(pl.String).str.extract(r"(\d+)").cast(pl.Float64)
        last_column = max(letters, key=lambda text: (len(text), text))
        if (numbers * column_number(last_column) > limits.SHEET_CELLS).any():
            raise InputError(
                f"{path}: a sheet reaches column {last_column} and spans more than "
                f"{limits.SHEET_CELLS:,} cells, the limit. Clear stray cells, or save it as CSV."
            )


def read_excel(archive: Archive, path: Path, options: Options) -> Table:
    _check_size(archive, path)
    try:
        import fastexcel
    except ImportError:
        raise InputError(
            f"{path}: reading Excel needs the `excel` extra. Install it with: pip install fastexcel"
        ) from None
    try:
        return _read_book(fastexcel.read_excel(path.read_bytes()), archive, path, options)
    except fastexcel.FastExcelError as error:
        raise damaged(path, error) from None


def _read_book(book: "ExcelReader", archive: Archive, path: Path, options: Options) -> Table:
    columns = options.columns
    tops = {name: top for name in book.sheet_names if (top := _top_rows(book, name))}
    if not tops:
        raise InputError(f"{path}: the workbook is empty. Check the job that writes it.")
    headers = {}
    for name, top in tops.items():
        found = (n for n, row in enumerate(top) if sheets.names_id(row, columns, n > 0))
        if (position := next(found, None)) is not None:
            headers[name] = position
    if not headers:
        name, top = next(iter(tops.items()))
        headers = {name: sheets.likely_header(top)}
    tables = {
        name: _read_sheet(
            book, name, position, tops[name][position], merges_in(archive, name), path, columns
        )
        for name, position in headers.items()
    }
    if len(tables) == 1:
        return next(iter(tables.values()))
    if not any(fold(column) == _SHEET for column, _ in options.where):
        raise InputError(
            f"{path}: the sheets {listed(tables)} all hold cases. Choose one with --where "
            f"{shlex.quote(f'{_SHEET}={next(iter(tables))}')}."
        )
    return combine(tables, str(path), _SHEET)


def _top_rows(book: "ExcelReader", name: str) -> list[tuple[str, ...]]:
    sheet = book.load_sheet(
        name, header_row=None, skip_rows=0, n_rows=sheets.TITLE_ROWS, dtypes="string"
    )
    return sheet.to_polars().fill_null("").rows() if sheet.visible == "visible" else []


def _read_sheet(
    book: "ExcelReader",
    name: str,
    position: int,
    header: tuple[str, ...],
    merges: list[Merge],
    path: Path,
    columns: Columns,
) -> Table:
    # Every row takes part in choosing a column's type, or a late word would become a null.
    sheet = book.load_sheet(name, header_row=None, skip_rows=position + 1, schema_sample_rows=None)
    body = pl.DataFrame(
        [
            filled_down(
                cells, position + 2, [m for m in merges if m.column == place.absolute_index]
            )
            for cells, place in zip(sheet.to_polars(), sheet.selected_columns, strict=True)
        ]
    )
    lines = pl.int_range(body.height, dtype=pl.UInt32, eager=True) + (position + 2)
    return sheets.from_sheet(header, body, lines, str(path), columns, "row")
