"""Numbers as a spreadsheet shows them: `0,5`, `1.234,5` and `1,234.5`."""

from typing import NamedTuple

import polars as pl

from clustergate.model.cases import is_structural
from clustergate.model.errors import quoted
from clustergate.read.table import Table

# Text with no digit, other than the short marks for an empty cell.
_WORDS = r"^(\D{5,}|(?i:true|pass|fail|yes|no))$"
_SPACES = " \xa0\u202f'"


def _number(decimal: str, thousands: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{thousands}{_SPACES}]\d{{3}})+)"
    return rf"^\s*[-+−]?{whole}([{decimal}]\d+)?([eE][-+]?\d+)?\s*%?\s*$"


class _Spelling(NamedTuple):
    """Which cells of a column are numbers when the decimal mark is a comma, and when a point."""

    as_comma: pl.Series
    as_point: pl.Series

    @property
    def marks(self) -> set[str]:
        """The decimal marks that some cell proves."""
        proofs = {",": self.as_comma & ~self.as_point, ".": self.as_point & ~self.as_comma}
        return {mark for mark, cells in proofs.items() if cells.any()}


def with_plain_numbers(table: Table) -> Table:
    """Respell numbers with a decimal point. `1,234` alone could be either, so it is refused."""
    if not table.local_numbers:
        return table
    texts = {
        column.name: column
        for column in table.frame
        if column.dtype == pl.String
        and not (is_structural(column.name) or column.name in table.labels)
        and not column.drop_nulls().head(1000).str.contains(_WORDS).all()
    }
    marked = [c for c in texts.values() if c.str.contains(rf",|\d[{_SPACES}]\d").any()]
    grouped = {name for name, c in texts.items() if _may_be_thousands(c, table.semicolons)}
    if not (grouped or any(map(_spelling, marked))):
        return table
    spellings = {name: found for name, column in texts.items() if (found := _spelling(column))}
    file_marks = {mark for spelling in spellings.values() for mark in spelling.marks}
    for name, spelling in spellings.items():
        if mark := _decimal_mark(table, texts[name], spelling, file_marks, name in grouped):
            numbers = spelling.as_comma if mark == "," else spelling.as_point
            plain = texts[name].str.replace_all(f"[{'.' if mark == ',' else ','}{_SPACES}]", "")
            plain = plain.str.replace(",", ".", literal=True)
            table = table.adding(plain.zip_with(numbers, texts[name]))
    return table


def _may_be_thousands(column: pl.Series, semicolons: bool) -> bool:
    """Whether `2.101` may be 2101: in a file of semicolons, or beside a number such as `950`."""
    for cells in (column.head(1000), column):  # The first rows rule out most columns.
        dotted = cells.filter(cells.str.contains(".", literal=True))
        if not dotted.str.contains(_number(",", ".")).all():
            return False
    return len(dotted) > 0 and (semicolons or column.str.contains(r"^\s*\d{3}\s*$").any())


def _spelling(column: pl.Series) -> _Spelling | None:
    """None unless most of the cells that hold a digit are numbers."""
    as_comma = column.str.contains(_number(",", ".")).fill_null(False)
    as_point = column.str.contains(_number(".", ",")).fill_null(False)
    mostly = 2 * (as_comma | as_point).sum() > column.str.contains(r"\d").sum()
    return _Spelling(as_comma, as_point) if mostly else None


def _decimal_mark(
    table: Table, column: pl.Series, spelling: _Spelling, file_marks: set[str], grouped: bool
) -> str | None:
    if len(spelling.marks) == 1:
        return spelling.marks.pop()
    doubtful = spelling.as_comma & spelling.as_point & column.str.contains("[.,]").fill_null(False)
    if not doubtful.any():
        return None if spelling.marks else "."
    row = doubtful.arg_max() or 0
    has_comma = column.filter(doubtful).str.contains(",", literal=True).any()
    # Other columns settle a comma. A point among decimal commas may still be a program's.
    if not spelling.marks and len(file_marks) == 1 and (has_comma or file_marks == {"."}):
        return next(iter(file_marks))
    if not (has_comma or grouped or "," in file_marks):
        return None
    raise table.refusal(
        row,
        f"{quoted(column[row])} in the column {quoted(column.name)} could have decimals or "
        "thousands. Save numbers with a decimal point and no thousands separator or, if they are "
        "so already, give one of them a fourth decimal.",
    )
