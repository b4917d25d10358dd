"""Which cluster each row is in. No option makes the declared clusters any finer."""

import polars as pl

from clustergate.model.cases import GROUP, SEVERAL_GROUPS
from clustergate.model.declarations import Columns
from clustergate.model.errors import InputError, quoted
from clustergate.model.values import to_labels
from clustergate.read.mapping.cells import NO_LABEL, is_empty
from clustergate.read.mapping.identity import NEW_ID
from clustergate.read.table import GROUP_NAMES, Table

NEW_GROUP = f"@{GROUP}"
_LIST = r"""^\[\s*(?:"[^"]*"|'[^']*'|[\d.-]+)(?:\s*,.*)?\s*\]$"""
_LIST_ITEM = r""""[^"]*"|'[^']*'|[\d.-]+"""


def with_declared_groups(table: Table) -> Table:
    """Add the groups of `group_id`, or of `cluster_id` on rows that have none."""
    sources = list(filter(None, map(table.find, GROUP_NAMES)))
    groups = None
    for source in sources:
        table, found = _read_groups(table, source)
        groups = found if groups is None else groups.fill_null(found)
    return _holding_groups(table, groups).labelling(*sources)


def with_chosen_groups(table: Table, columns: Columns) -> Table:
    """Apply --group or --group-pattern, which may only merge the groups declared already."""
    if columns.group:
        source = table.require(columns.group, "--group")
        option = f"--group {quoted(source)}"
        table, groups = _read_groups(table.labelling(source), source)
        if is_empty(groups):
            raise InputError(f"{table.origin}: {option}: the column is empty.")
    elif columns.group_pattern:
        option = f"--group-pattern {quoted(columns.group_pattern)}"
        groups = _capture(table, columns.group_pattern, option)
    else:
        declared = table.frame.get_column(NEW_GROUP, default=None)
        table = _holding_groups(table, _shared_within_case(table, declared))
        if columns.no_group and NEW_GROUP in table.frame.columns and not table.implied_groups:
            return table.noting("--no-group cannot override its groups, so it stays clustered.")
        return table
    if NEW_GROUP in table.frame.columns:
        groups = _merging(table, groups, option)
    return _holding_groups(table, _shared_within_case(table, groups))


def refuse_two_groups(table: Table, column: str, keys: list[str]) -> None:
    for row in table.rows_at_fault(pl.col(column).drop_nulls().n_unique().over(keys) > 1):
        case = quoted(table.frame[NEW_ID][row])
        raise table.refusal(row, f"the id {case} is in two groups. Keep one.")


def _holding_groups(table: Table, groups: pl.Series | None) -> Table:
    if groups is None or is_empty(groups):
        return table.holding(table.frame.drop(NEW_GROUP, strict=False))
    return table.adding(groups.alias(NEW_GROUP))


def _read_groups(table: Table, source: str) -> tuple[Table, pl.Series]:
    """A column's groups. A list stands for its first, and marks the row if it has more."""
    groups = to_labels(table.frame[source])
    if table.frame[source].dtype != pl.String:
        return table, groups
    if (blank := groups.is_in(NO_LABEL).fill_null(False)).any():
        groups = groups.set(blank, None)
    if not groups.str.starts_with("[").any():
        return table, groups
    is_list = pl.first().str.contains(_LIST)
    items = pl.first().str.extract_all(_LIST_ITEM).list.unique().list.sort()
    read = groups.to_frame().select(
        first=pl.when(is_list)
        .then(items.list.first().str.strip_chars("\"'"))
        .otherwise(pl.first()),
        several=(is_list & (items.list.len() > 1)).fill_null(False),
    )
    several = read["several"] | table.frame.get_column(SEVERAL_GROUPS, default=False)
    if several.any():
        table = table.adding(several.alias(SEVERAL_GROUPS))
    return table, to_labels(read["first"])


def _capture(table: Table, pattern: str, option: str) -> pl.Series:
    try:
        groups = to_labels(table.frame[NEW_ID].str.extract(pattern, 1))
    except pl.exceptions.ComputeError as error:
        cause = str(error).rpartition("error: ")[2].partition("\n")[0]
        raise InputError(f"{option}: not a usable regular expression: {cause}.") from None
    for row in table.rows_at_fault(groups.is_null()):
        raise table.refusal(
            row,
            f"{option} captures nothing in the id {quoted(table.frame[NEW_ID][row])}. It must "
            "match every id, with the group in parentheses, such as '^(.+)_'.",
        )
    return groups


def _shared_within_case(table: Table, groups: pl.Series | None) -> pl.Series | None:
    """A replicate that failed before it named its group is in the group of its case."""
    if groups is None or not groups.has_nulls():
        return groups
    ids, ungrouped = table.frame[NEW_ID], groups.is_null()
    hashes = ids.hash()
    related = hashes.is_in(hashes.filter(ungrouped).implode())
    if not (related & ~ungrouped).any():
        return groups
    rows = related.arg_true()
    pairs = pl.DataFrame({"case": ids[rows], "group": groups[rows]})
    filled = pairs.select(pl.col("group").fill_null(pl.col("group").min().over("case")))
    return groups.clone().scatter(rows, filled.to_series())


def _merging(table: Table, chosen: pl.Series, option: str) -> pl.Series:
    declared = table.frame[NEW_GROUP]
    if chosen.equals(declared):
        return chosen
    new, old = pl.col("new"), pl.col("old")
    pairs = pl.DataFrame({"new": chosen, "old": declared}).with_columns(
        split=old.is_not_null() & (new.drop_nulls().n_unique().over(old) > 1),
        merged=pl.when(old.is_null()).then(new).otherwise(new.min().over(old)),
    )
    for row in table.rows_at_fault(pairs["split"]):
        raise table.refusal(
            row,
            f"{option} would split the declared group {quoted(declared[row])}. It may only merge "
            "whole groups: drop it, or use --slice to see figures for each value.",
        )
    return pairs["merged"].fill_null(declared)
