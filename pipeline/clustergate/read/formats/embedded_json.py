"""A `metadata` column that holds JSON as text, as CSV files and database exports have it."""

from dataclasses import replace

import polars as pl

from clustergate.model.cases import LINE
from clustergate.model.declarations import Columns
from clustergate.model.errors import InputError
from clustergate.read.table import Table


def with_metadata_expanded(table: Table, columns: Columns) -> Table:
    """Its keys become columns, so that a conversation named there is not overlooked."""
    name = table.find("metadata")
    if name is None or table.frame[name].dtype != pl.String:
        return table
    cells = table.frame[name].str.strip_chars().replace("", None).fill_null("{}")
    if not cells.str.starts_with("{").all():
        return table
    from clustergate.read.formats.json_text import decode
    from clustergate.read.formats.records import from_records, numbered

    try:
        records = [{name: decode(cell.encode(), table.origin)} for cell in cells]
    except InputError:
        return table.noting(f"the column {name!r} is not valid JSON, so its keys were not read.")
    inner = from_records(numbered(records), table.origin, columns)
    added = [c for c in inner.frame.drop(LINE, strict=False) if not table.find(c.name)]
    frame = pl.DataFrame([*table.frame.drop(name), *added])
    return replace(table, frame=frame, notes=table.notes + inner.notes)
