"""CSV, with commas, semicolons, tabs or bars. Every cell is read as text."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import polars as pl

from clustergate.model.cases import LINE
from clustergate.model.errors import InputError
from clustergate.read.files import Source, ending
from clustergate.read.formats import sheets
from clustergate.read.formats.stray_quotes import swallowing_row
from clustergate.read.table import Table, check_width

ENDINGS = (".csv", ".tsv", ".tab", ".psv")
_DELIMITERS = ",;\t|"
_LINE = re.compile(rb"(?!\Z)[^\r\n]*+(\r\n?|\n|\Z)")
_ROWS_PER_BATCH = 50_000
_TOO_FEW = "Complete the line, or put quotes around a cell that holds a line break."
_TOO_MANY = "Put quotes around a cell that holds the delimiter, such as a decimal comma."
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


def read(data: bytes, source: Source) -> Table | None:
    path = source.path
    _refuse_trec(data[:4096], path)
    if (header := _find_header(data, source)) is None:
        return None
    check_width(len(header.cells), source.origin)
    rows = data[header.end :]
    width = _row_width(rows, header)
    if (body := _read_clean(rows, header, width)) is None:
        body = _read_by_row(rows, header, width, path)
    has_line_breaks = b'"' in rows and rows.count(b"\n", 0, -1) >= body.height
    if has_line_breaks and (found := swallowing_row(body.drop(LINE), header.delimiter)):
        raise InputError(
            f"{path}: line {body[LINE][found[0]]}: a quote opens a cell that takes in the next "
            f"{found[1] - 1:,} lines, which look like rows. Write the file with quoting, so that "
            'a quote inside a cell is "", or save it as JSONL.'
        )
    table = sheets.from_sheet((header.cells + [""] * width)[:width], body, source, "line")
    if table.frame.is_empty():
        raise InputError(
            f"{path}: line {header.line}: a header with no rows under it. Check the job that "
            "writes the file."
        )
    local_numbers = header.delimiter != "," or b'"' in rows
    table = replace(table, local_numbers=local_numbers, semicolons=header.delimiter == ";")
    return table.noting(f"the header is on line {header.line}.") if header.line > 1 else table


def _refuse_trec(top: bytes, path: Path) -> None:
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


def _find_header(data: bytes, source: Source) -> _Header | None:
    """The first row that names the id column, under whichever delimiter makes it do so."""
    tops: dict[str, list[_Header]] = {delimiter: [] for delimiter in _DELIMITERS}
    start = 0
    for number, line in enumerate(islice(_LINE.finditer(data), sheets.TITLE_ROWS)):
        if line.start() < start:
            continue  # It lies within a quoted cell.
        for delimiter in _DELIMITERS:
            cells, end = _split_row(data, line.start(), delimiter) or ([], line.end())
            last = number + len(data[line.start() : end].splitlines())
            padded = f"{delimiter} ".encode() in line[0]
            tops[delimiter].append(_Header(cells, delimiter, last, end, padded))
        readings = sorted((top[-1] for top in tops.values()), key=lambda row: -len(row.cells))
        for reading in readings:
            if sheets.names_id(reading.cells, source.columns, below_title=number > 0):
                return reading
        start = max(reading.end for reading in readings)
    rows = max(tops.values(), key=_regularity)
    likely = rows[sheets.likely_header([row.cells for row in rows])]
    regular = sum(len(row.cells) == len(likely.cells) > 1 for row in rows) >= 0.9 * len(rows)
    return likely if likely.cells and (regular or ending(source.path) in ENDINGS) else None


def _regularity(rows: list[_Header]) -> tuple[int, int]:
    """How many rows have the commonest width of two cells or more, and that width."""
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 1))


@cache
def _patterns(delimiter: str) -> tuple[re.Pattern[bytes], re.Pattern[str]]:
    """For a row, and for each cell of one."""
    cell = rf' *+(?:"((?:[^"]++|"")*+)"|(?!")([^{delimiter}\r\n]*+))'
    row = rf"{cell}(?:[{delimiter}]{cell})*+(?:\r\n?|\n|\Z)"
    return re.compile(row.encode()), re.compile(f"[{delimiter}]{cell}")


def _split_row(data: bytes, start: int, delimiter: str) -> tuple[list[str], int] | None:
    """A row's cells and its end, or None if a quote is left open.

    The `csv` module would refuse a long cell, unless its limit were raised for the whole process.
    """
    row, cell = _patterns(delimiter)
    if not (match := row.match(data, start)):
        return None
    cells = cell.findall(delimiter + match[0].decode())
    return [plain or inner.replace('""', '"') for inner, plain in cells], match.end()


def _row_width(rows: bytes, header: _Header) -> int:
    """A delimiter that ends every row, or only the header, hides nothing."""
    cells, _ = _split_row(rows.lstrip(b"\r\n"), 0, header.delimiter) or ([], 0)
    spare = cells[len(header.cells) :] + header.cells[len(cells) :]
    return len(header.cells if "".join(spare).strip() else cells)


def _read_clean(rows: bytes, header: _Header, width: int) -> pl.DataFrame | None:
    """The fast path: None unless every row is well formed and as wide as the header."""
    has_quotes = b'"' in rows
    if header.padded and has_quotes:
        return None
    schema = dict.fromkeys(map(str, range(width)), pl.String)
    try:
        body = pl.read_csv(rows, has_header=False, separator=header.delimiter, schema=schema)
    except pl.exceptions.PolarsError:
        return None

    if any(spare.count() for spare in body.get_columns()[len(header.cells) :]):
        return None

    def within_cells(text: str) -> pl.Series:
        counts = pl.sum_horizontal(pl.all().str.count_matches(text, literal=True))
        return body.select(counts).to_series()

    # polars pads a short row with nulls, so count the delimiters wherever there could be one.
    if body.to_series(-1).has_nulls():
        quoted_delimiters = int(within_cells(header.delimiter).sum()) if has_quotes else 0
        delimiters = rows.count(mark := header.delimiter.encode()) - quoted_delimiters
        # Where no line begins with a delimiter, a row of nulls is a blank line.
        blank = body.select(pl.all_horizontal(pl.all().is_null()).sum()).item()
        if blank and (rows.startswith(mark) or b"\n" + mark in rows):
            blank = 0
        if delimiters != (body.width - 1) * (body.height - blank):
            return None
    lines = pl.int_range(body.height, dtype=pl.UInt32, eager=True) + (header.line + 1)
    if has_quotes:
        if rows.count(b'"') % 2:
            return None
        if rows.count(b"\n") + (not rows.endswith(b"\n")) != body.height:
            lines += within_cells("\n").cum_sum().shift(fill_value=0)
        body = body.with_columns(pl.all().replace("", None))
    return body.with_columns(lines.alias(LINE))


def _read_by_row(rows: bytes, header: _Header, width: int, path: Path) -> pl.DataFrame:
    """Slower, but it can name the line at fault."""
    schema = dict.fromkeys(map(str, range(width)), pl.String) | {LINE: pl.UInt32}
    frames, checked = [pl.DataFrame(schema=schema)], _checked_rows(rows, header, width, path)
    while batch := list(islice(checked, _ROWS_PER_BATCH)):
        frames.append(pl.DataFrame(list(zip(*batch, strict=True)), schema, orient="col"))
    return pl.concat(frames, rechunk=True).with_columns(pl.exclude(LINE).replace("", None))


def _checked_rows(rows: bytes, header: _Header, width: int, path: Path) -> Iterator[list[object]]:
    named, line, start = len(header.cells), header.line + 1, 0
    while start < len(rows):
        if not (row := _split_row(rows, start, header.delimiter)):
            raise InputError(
                f"{path}: line {line}: a quoted cell is cut short or does not end at its closing "
                'quote. Close the quote, and write a quote inside a cell as "".'
            )
        cells, end = row
        if "".join(cells).strip():
            if len(cells) != width or any(cells[named:]):
                count = f"{len(cells)} cells under a header of {named}"
                fix = _TOO_FEW if len(cells) < named else _TOO_MANY
                raise InputError(f"{path}: line {line}: {count}. {fix}")
            yield [*cells, line]
        line, start = line + (rows.count(b"\n", start, end) or 1), end
