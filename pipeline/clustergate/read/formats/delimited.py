"""CSV, with commas, semicolons, tabs or bars. Every cell is read as text."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import polars as pl

from clustergate.model.declarations import Columns
from clustergate.model.errors import InputError
from clustergate.read import limits
from clustergate.read.files import ending, unknown_format
from clustergate.read.formats import sheets
from clustergate.read.formats.stray_quotes import swallowing_row
from clustergate.read.table import Table, check_width

ENDINGS = (".csv", ".tsv", ".tab", ".psv")
_DELIMITERS = ",;\t|"
_TOP_BYTES = limits.MEGABYTE
_ROWS_PER_BATCH = 50_000
_TREC_RUN = re.compile(rb"\s*\S+[ \t]+Q?0[ \t]+\S+[ \t]+\d+[ \t]+[-\d.eE+]+[ \t]+\S")
_TREC_LABELS = re.compile(rb"\s*[^\s,;]+[ \t]+Q?0[ \t]+\S+[ \t]+-?\d+[ \t]*(\r?\n|$)")


class _Header(NamedTuple):
    cells: list[str]
    delimiter: str
    line: int
    # Where the rows begin.
    end: int
    # Whether a space follows each delimiter, which hides a cell's opening quote from polars.
    padded: bool


def read_delimited(data: bytes, path: Path, columns: Columns) -> Table:
    _refuse_trec(data, path)
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_BYTES))
    header = _find_header(data, path, columns)
    check_width(len(header.cells), str(path))
    rows = data[header.end :]
    body, lines = _read_clean(rows, header) or _read_by_row(rows, header, path)
    has_line_breaks = b'"' in rows and rows.count(b"\n", 0, -1) >= body.height
    if has_line_breaks and (found := swallowing_row(body, header.delimiter)):
        raise InputError(
            f"{path}: line {lines[found[0]]}: a quote opens a cell that takes in the next "
            f"{found[1] - 1:,} lines, which look like rows. Write the file with quoting, so that "
            'a quote inside a cell is "", or save it as JSONL.'
        )
    table = sheets.from_sheet(header.cells, body, lines, str(path), columns, "line")
    if table.frame.is_empty():
        raise InputError(
            f"{path}: line {header.line}: a header with no rows under it. Check the job that "
            "writes the file."
        )
    local_numbers = header.delimiter != "," or b'"' in rows
    table = replace(table, local_numbers=local_numbers, semicolons=header.delimiter == ";")
    return table.noting(f"the header is on line {header.line}.") if header.line > 1 else table


def _refuse_trec(data: bytes, path: Path) -> None:
    top = data[:4096]
    if _TREC_RUN.match(top):
        raise InputError(
            f"{path}: a TREC run has rankings but no scores. Add --qrels FILE, naming its "
            "relevance labels."
        )
    if _TREC_LABELS.match(top) and ending(path) not in ENDINGS:
        raise InputError(
            f"{path}: holds TREC relevance labels, not results. Give the run as the source, and "
            "this file as --qrels."
        )


def _find_header(data: bytes, path: Path, columns: Columns) -> _Header:
    """The first row that names the id column, under whichever delimiter makes it do so."""
    top = data[:_TOP_BYTES].splitlines(keepends=True)[: sheets.TITLE_ROWS]
    rows, start = [], 0
    for position, line in enumerate(top):
        readings = [_header_at(top, position, start, delimiter) for delimiter in _DELIMITERS]
        readings.sort(key=lambda reading: -len(reading.cells))
        for reading in readings:
            if sheets.names_id(reading.cells, columns, below_title=position > 0):
                return reading
        rows.append(readings[0])
        start += len(line)
    likely = rows[sheets.likely_header([row.cells for row in rows])]
    regular = sum(len(row.cells) == len(likely.cells) > 1 for row in rows) >= 0.9 * len(rows)
    if not (likely.cells and (regular or ending(path) in ENDINGS)):
        raise unknown_format(path)
    return likely


def _header_at(top: list[bytes], position: int, start: int, delimiter: str) -> _Header:
    text = (line.decode(errors="replace") for line in top[position:])
    reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True)
    cells = next(reader)
    end = start + sum(map(len, top[position : position + reader.line_num]))
    padded = f"{delimiter} ".encode() in top[position]
    return _Header(cells, delimiter, position + reader.line_num, end, padded)


def _read_clean(rows: bytes, header: _Header) -> tuple[pl.DataFrame, pl.Series] | None:
    """The fast path: None unless every row is well formed and as wide as the header."""
    has_quotes = b'"' in rows
    if header.padded and has_quotes:
        return None
    schema = dict.fromkeys(map(str, range(len(header.cells))), pl.String)
    try:
        body = pl.read_csv(rows, has_header=False, separator=header.delimiter, schema=schema)
    except pl.exceptions.PolarsError:
        return None

    def within_cells(text: str) -> pl.Series:
        counts = pl.sum_horizontal(pl.all().str.count_matches(text, literal=True))
        return body.select(counts).to_series()

    # polars pads a short row with nulls, so count the delimiters wherever there could be one.
    if body.to_series(-1).has_nulls():
        quoted_delimiters = int(within_cells(header.delimiter).sum()) if has_quotes else 0
        delimiters = rows.count(header.delimiter.encode()) - quoted_delimiters
        if delimiters != (body.width - 1) * body.height:
            return None
    lines = pl.int_range(body.height, dtype=pl.UInt32, eager=True) + (header.line + 1)
    if has_quotes:
        if rows.count(b'"') % 2:
            return None
        if rows.count(b"\n") + (not rows.endswith(b"\n")) != body.height:
            lines += within_cells("\n").cum_sum().shift(fill_value=0)
        body = body.with_columns(pl.all().replace("", None))
    return body, lines


def _read_by_row(rows: bytes, header: _Header, path: Path) -> tuple[pl.DataFrame, pl.Series]:
    """Slower, but it skips blank lines and can name the line at fault."""
    schema = dict.fromkeys(map(str, range(len(header.cells))), pl.String)
    frames, lines = [pl.DataFrame(schema=schema)], []
    checked = _checked_rows(rows, header, path)
    while batch := list(islice(checked, _ROWS_PER_BATCH)):
        lines += [line for line, _ in batch]
        frames.append(pl.DataFrame([cells for _, cells in batch], schema, orient="row"))
    body = pl.concat(frames, rechunk=True).with_columns(pl.all().replace("", None))
    return body, pl.Series(lines, dtype=pl.UInt32)


def _checked_rows(rows: bytes, header: _Header, path: Path) -> Iterator[tuple[int, list[str]]]:
    text = io.TextIOWrapper(io.BytesIO(rows), encoding="utf-8", newline="")
    reader = csv.reader(text, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    width, line, usual = len(header.cells), header.line + 1, None
    named = max(position for position, cell in enumerate(["-", *header.cells]) if cell.strip())
    try:
        for cells in reader:
            if "".join(cells).strip():
                # A delimiter that ends every row, or only the header, hides nothing.
                if usual is None:
                    fits = len(cells) >= named and not "".join(cells[width:]).strip()
                    usual = len(cells) if fits else width
                if len(cells) != usual or any(cells[width:]):
                    raise _ragged(path, line, len(cells), width)
                yield line, cells[:width] + [""] * (width - usual)
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}: line {line}: a quoted cell is cut short or does not end at its closing quote "
            f'({error}). Close the quote, and write a quote inside a cell as "".'
        ) from None


def _ragged(path: Path, line: int, cells: int, width: int) -> InputError:
    fix = (
        "The line may be cut short: complete it, or delete it if it is no case"
        if cells < width
        else "Put quotes around a cell that holds the delimiter, such as a decimal comma"
    )
    return InputError(f"{path}: line {line}: {cells} cells under a header of {width}. {fix}.")
