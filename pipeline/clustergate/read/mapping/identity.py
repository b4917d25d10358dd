"""Which case and replicate each row is, and what to do about rows that share both."""

from collections.abc import Sequence

import polars as pl

from clustergate.model.advice import AdvisedError
from clustergate.model.cases import ID, REPLICATE
from clustergate.model.declarations import Columns
from clustergate.model.errors import InputError, listed, quoted
from clustergate.model.names import fold
from clustergate.model.values import to_labels
from clustergate.read.mapping import ways_out
from clustergate.read.mapping.cells import has_error, is_blank, repeated_rows
from clustergate.read.table import GROUP_NAMES, ID_NAMES, REPLICATE_NAMES, Table

# The mapped columns go by these names until the source's own `id` is no longer needed.
NEW_ID, NEW_REPLICATE = f"@{ID}", f"@{REPLICATE}"


def filled(table: Table, name: str, option: str) -> str:
    """The column that an option names, which must hold something."""
    column = table.require(name, option)
    if is_blank(table.frame[column]):
        raise InputError(f"{table.origin}: {option} {quoted(column)}: the column is empty.")
    return column


def with_ids(table: Table, columns: Columns) -> Table:
    """Add the id: one column, or several joined by `/`. It is null where a part is empty."""
    sources = [filled(table, name, "--id") for name in columns.id] or [_standard_id(table)]
    parts = [to_labels(table.frame[source]) for source in sources]
    ids = parts[0]
    if len(parts) > 1:
        # Escaping keeps (a/b, c) apart from (a, b/c).
        escaped = (part.str.replace_many(["\\", "/"], ["\\\\", "\\/"]) for part in parts)
        ids = pl.select(pl.concat_str(escaped, separator="/")).to_series()
    return table.adding(ids.alias(NEW_ID)).labelling(*sources)


def with_replicates(table: Table, columns: Columns) -> Table:
    if columns.replicate:
        source = filled(table, columns.replicate, "--replicate")
        if fold(source) in map(fold, columns.id):
            raise InputError(f"--id and --replicate both name {quoted(source)}. Keep one.")
    else:
        taken = {fold(name) for name in (*table.labels, columns.group or "")}
        found = filter(None, (table.find(name) for name in REPLICATE_NAMES if name not in taken))
        source = next((name for name in found if not is_blank(table.frame[name])), "")
        if not source:
            return table
    return table.adding(to_labels(table.frame[source]).alias(NEW_REPLICATE)).labelling(source)


def require_keys(table: Table) -> Table:
    """Refuse a row with no id, or a result with no replicate."""
    frame, unnumbered = table.frame, pl.col(NEW_REPLICATE).is_null()
    for row in table.rows_at_fault(pl.col(NEW_ID).is_null()):
        raise table.refusal(row, "the row has no id. Give it one.")
    if NEW_REPLICATE not in frame.columns or not frame[NEW_REPLICATE].has_nulls():
        return table
    for row in table.rows_at_fault(unnumbered & ~has_error(frame)):
        raise table.refusal(row, "the row has no replicate, although others do. Number it.")
    spare = pl.format("error {}", unnumbered.cum_sum().over(NEW_ID))
    return table.adding(pl.col(NEW_REPLICATE).fill_null(spare))


def keys_of(frame: pl.DataFrame) -> list[str]:
    return [key for key in (NEW_ID, NEW_REPLICATE) if key in frame.columns]


def refuse_repeated_ids(table: Table, columns: Columns, within: Sequence[str] = ()) -> None:
    """Name the first repeat, both of its places, and the option that would resolve it."""
    keys = [*keys_of(table.frame), *within]
    rows = repeated_rows(table.frame, keys)
    if rows.is_empty():
        return
    repeats = table.frame[rows]
    again = repeats.select(~pl.struct(keys).is_first_distinct()).to_series().arg_max() or 0
    values = repeats.select(keys).row(again, named=True)
    same = repeats.select(pl.all_horizontal(pl.col(k).eq_missing(v) for k, v in values.items()))
    first = table.place(rows[same.to_series().arg_max() or 0]).removeprefix(f"{table.origin}: ")
    what = ", ".join(f"{key.lstrip('@')} {quoted(value)}" for key, value in values.items())
    ids = [table.require(name, "--id") for name in columns.id] or [_standard_id(table)]
    group = next(filter(None, map(table.find, filter(None, (columns.group, *GROUP_NAMES)))), None)
    found, ways, otherwise = ways_out.for_repeats(table, repeats, keys, ids, group)
    raise AdvisedError(
        f"{table.place(rows[again])}: {what} appears again, after {first}.{found}", ways, otherwise
    )


def _standard_id(table: Table) -> str:
    for name in ID_NAMES:
        if column := table.find(name):
            return column
    raise AdvisedError(
        f"{table.origin}: no `id` column among {listed(table.own_columns()) or 'its columns'}.",
        ways_out.for_no_id(table),
        "Add one, or name the columns that identify a case with --id.",
    )
