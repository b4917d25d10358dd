"""Columns of metadata that hold JSON as text, as CSV files and database exports have it."""

import ast
import re
from contextlib import suppress
from dataclasses import replace

import polars as pl

from clustergate.model.cases import LINE
from clustergate.model.declarations import Columns
from clustergate.model.errors import InputError, quoted
from clustergate.model.values import BLANK_WORDS
from clustergate.read.table import Table

_NAN = re.compile(r"(?<=: )nan(?=[,}])")


def with_metadata_expanded(table: Table, columns: Columns) -> Table:
    """Their keys become columns, so that a conversation named there is not overlooked."""
    if name := table.find("metadata"):
        table = _expanded(table, name, columns)
    # MLflow names a trace's session here.
    if name := table.find("trace_metadata"):
        table = _expanded(table, name, columns)
        table = table.labelling(*(c for c in table.frame.columns if c.startswith(f"{name}.")))
    return table


def _expanded(table: Table, name: str, columns: Columns) -> Table:
    if table.frame[name].dtype != pl.String:
        return table
    cells = table.frame[name].str.strip_chars()
    cells = cells.set(cells.str.to_lowercase().is_in(BLANK_WORDS).fill_null(True), "{}")
    if not cells.str.starts_with("{").all():
        return table
    from clustergate.read.formats.records import from_records, numbered

    records = [{name: _parsed(cell, table, row)} for row, cell in enumerate(cells)]
    inner = from_records(numbered(records), table.origin, columns)
    added = [c for c in inner.frame.drop(LINE, strict=False) if not table.find(c.name)]
    frame = pl.DataFrame([*table.frame.drop(name), *added])
    return replace(table, frame=frame, notes=table.notes + inner.notes)


def _parsed(cell: str, table: Table, row: int) -> object:
    """JSON, or a dict as Python prints it, which is what pandas saves to CSV."""
    from clustergate.read.formats.json_text import decode

    with suppress(InputError):
        return decode(cell.encode(), table.origin)
    with suppress(ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return ast.literal_eval(_NAN.sub("None", cell))
    raise table.refusal(
        row,
        f"the metadata {quoted(cell)} is not valid JSON, and may name a cluster. Correct it or, "
        "to keep it as text, rename the column.",
    )
