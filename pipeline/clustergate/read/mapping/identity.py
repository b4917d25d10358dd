"""Which case and replicate each row is, and what to do about rows that share both."""

import re
import shlex
from collections.abc import Sequence

import polars as pl

from clustergate.model.cases import ID, REPLICATE
from clustergate.model.declarations import Columns
from clustergate.model.errors import InputError, listed, quoted
from clustergate.model.names import fold
from clustergate.model.values import to_labels
from clustergate.read.mapping.cells import has_error, holds_scores, is_blank, repeated_rows
from clustergate.read.table import GROUP_NAMES, ID_NAMES, REPLICATE_NAMES, UNNAMED, Table

# The mapped columns go by these names until the source's own `id` is no longer needed.
NEW_ID, NEW_REPLICATE = f"@{ID}", f"@{REPLICATE}"
_SAMPLE_ROWS = 10_000
_SYSTEM_NAME = re.compile(r"model|system|provider|variant|version|agent|candidate|^run")
_SCORE_NAME = re.compile(r"score$|^pass|correct|reward|success|match|^acc$")
ID_NAME = re.compile(r"(?i:(^|[_. -])(id|uuid|key))$|[a-z]I[dD]$")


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
        raise table.refusal(row, "the row has no id. Give it one, or delete it if it is no case.")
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
    widespread = 2 * repeats.height >= table.frame.height
    fix = _way_out(table.holding(repeats), keys, columns, widespread)
    raise table.refusal(rows[again], f"{what} appears again, after {first}. {fix}")


def _way_out(repeats: Table, keys: list[str], columns: Columns, widespread: bool) -> str:
    some = repeats.frame[NEW_ID].head(_SAMPLE_ROWS // 10).implode()
    sample = repeats.frame.filter(pl.col(NEW_ID).is_in(some)).head(_SAMPLE_ROWS)
    cases = sample.n_unique(keys)
    ids = columns.id or (_standard_id(repeats),)
    group = next(filter(None, map(repeats.find, filter(None, (columns.group, *GROUP_NAMES)))), None)
    if group and sample.n_unique([*keys, group]) == sample.height:
        return (
            f"The column {quoted(group)} tells the rows apart. If ids restart in each group, use "
            f"{_id_options([group, *ids])}; otherwise keep each case in one group."
        )
    # Two copies of one case may differ in their scores, which is no reason to tell them apart.
    telling = [
        column
        for column in sample.select(repeats.own_columns())
        if column.name not in keys
        and not (column.has_nulls() or _SCORE_NAME.search(fold(column.name)))
        and sample.n_unique([*keys, column.name]) >= 1.5 * cases
        and (not holds_scores(column) or (widespread and _counts_rows(sample, column, keys)))
    ]
    if not telling:
        return "Remove the copy or, for repeats of a case, number them in a `replicate` column."
    best = min(telling, key=lambda c: (not _SYSTEM_NAME.search(fold(c.name)), c.n_unique()))
    name, values = shlex.quote(best.name), to_labels(best).unique().sort()
    found = f"The column {quoted(best.name)} tells the rows apart ({listed(values, 5)})."
    choose = "choose one with --where " + shlex.quote(f"{best.name}={quoted(values[0])[1:-1]}")
    if best.name == "file":
        both = _id_options([best.name, *ids])
        return f"{found} Give one of them or, if each holds other cases, use {both}."
    if _SYSTEM_NAME.search(fold(best.name)):
        return f"{found} To judge one system, {choose}."
    return (
        f"{found} For parts of one whole, such as turns, use {_id_options([*ids, best.name])} "
        f"--group {shlex.quote(ids[0])}. For repeats of a case, use --replicate {name}. For "
        f"separate systems, {choose}."
    )


def _counts_rows(sample: pl.DataFrame, column: pl.Series, keys: list[str]) -> bool:
    """Whether a numeric column behaves as a turn or a seed does: it differs within every case."""
    distinct = sample.group_by(keys).agg(pl.col(column.name).n_unique())[column.name]
    return bool((distinct > 1).all()) and column.n_unique() <= 2 * max(distinct)


def _standard_id(table: Table) -> str:
    for name in ID_NAMES:
        if column := table.find(name):
            return column
    guess = _guess_id(table)
    example = f", such as {_id_options(guess)}" if guess else ""
    raise InputError(
        f"{table.origin}: no `id` column among {listed(table.own_columns()) or 'its columns'}. "
        f"Name the column that identifies a case with --id, or several together{example}."
    )


def _guess_id(table: Table) -> list[str]:
    """A column with an id's name, or else the first few columns that are unique together."""
    names = [name for name in table.own_columns() if not name.startswith(UNNAMED)]
    sample = table.frame.head(_SAMPLE_ROWS)
    if named := [name for name in names if ID_NAME.search(name) and name not in GROUP_NAMES]:
        return [max(named, key=lambda name: sample[name].n_unique())]
    leading = (names[:count] for count in range(1, min(len(names), 4)))
    return next((some for some in leading if sample.n_unique(some) == sample.height), [])


def _id_options(names: Sequence[str]) -> str:
    return " ".join(f"--id {shlex.quote(name)}" for name in names)
