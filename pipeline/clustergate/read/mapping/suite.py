"""--suite: the cases that should be there, with their groups and metadata."""

from typing import NamedTuple

import polars as pl

from clustergate.model.cases import ERROR, NEVER_RAN, SEVERAL_GROUPS, TIME_ORDER
from clustergate.model.declarations import Columns
from clustergate.model.errors import InputError, listed, quoted
from clustergate.model.names import find_column, fold
from clustergate.model.options import Filter, Options
from clustergate.model.values import matches_label, to_labels
from clustergate.read.mapping.cells import holds_scores, repeated_rows
from clustergate.read.mapping.groups import NEW_GROUP, refuse_two_groups, with_declared_groups
from clustergate.read.mapping.identity import NEW_ID, NEW_REPLICATE, keys_of, require_keys, with_ids
from clustergate.read.mapping.payloads import lift, names_in
from clustergate.read.table import GROUP_NAMES, REPLICATE_NAMES, Table, stack


class ExpectedCases(NamedTuple):
    """A row per case: its id and what may join the results."""

    cases: pl.DataFrame
    origin: str


def to_suite(table: Table, options: Options) -> ExpectedCases:
    if table.frame.is_empty():
        raise InputError(f"{table.origin}: the suite has no cases. List them by id.")
    table = lift(table, names_in(options))
    has_ids = all(table.find(name) for name in options.columns.id)
    table = with_ids(table, options.columns if has_ids else Columns())
    table = with_declared_groups(require_keys(table))
    named = {fold(name) for name in (*names_in(options), TIME_ORDER)}
    # A suite may be an earlier run, whose scores must never stand in for this one's.
    joining = [
        name
        for name in table.own_columns()
        if fold(name) not in (ERROR, *GROUP_NAMES, *REPLICATE_NAMES)
        and (_describes_case(name, named) or not holds_scores(table.frame[name]))
    ]
    ours = [name for name in (NEW_ID, NEW_GROUP, SEVERAL_GROUPS) if name in table.frame.columns]
    cases = table.frame.select(*ours, *joining)
    if not repeated_rows(cases, [NEW_ID]).is_empty():
        cases = _one_row_each(cases, table, options.columns)
    return ExpectedCases(cases, table.origin)


def _describes_case(name: str, named: set[str]) -> bool:
    return fold(name) in named or fold(name).startswith("metadata.")


def _one_row_each(cases: pl.DataFrame, table: Table, columns: Columns) -> pl.DataFrame:
    """Where a suite repeats its cases, only what is the same in every row describes them."""
    varies = cases.select(pl.exclude(NEW_ID).drop_nulls().n_unique().over(NEW_ID) > 1)
    varying = [column.name for column in varies if column.any()]
    for name in {NEW_GROUP, table.find(columns.group or GROUP_NAMES[0])}.intersection(varying):
        refuse_two_groups(table, str(name), [NEW_ID])
    steady = cases.drop(varying).group_by(NEW_ID, maintain_order=True)
    return steady.agg(pl.all().drop_nulls().first())


def join_suite(table: Table, suite: ExpectedCases, options: Options) -> tuple[Table, ExpectedCases]:
    """Fill the results' gaps from the suite, and keep of the suite only what joined."""
    spelled = suite.cases.rename(lambda name: table.find(name) or name)
    theirs = table.frame.select(NEW_ID).join(spelled, NEW_ID, "left", maintain_order="left")
    group_columns = (NEW_GROUP, table.find(options.columns.group or GROUP_NAMES[0]))
    labels = {fold(name) for name in (*table.labels, TIME_ORDER, *dict(options.where))}
    frame, added = table.frame, []
    for column in theirs.drop(NEW_ID):
        name = column.name
        if name in frame.columns:
            own = frame[name]
            if name in group_columns:
                _refuse_conflict(table, to_labels(own), to_labels(column), suite.origin)
            elif name == SEVERAL_GROUPS:
                own = own | column
            elif not _describes_case(name, labels) and any(map(holds_scores, (own, column))):
                spelled = spelled.drop(name)
                continue
            if own.dtype != column.dtype:
                own, column = to_labels(own), to_labels(column)
            column = own.fill_null(column)
        elif not name.startswith("@"):
            added.append(name)
        frame = frame.with_columns(column)
    return table.holding(frame).labelling(*added), suite._replace(cases=spelled)


def _refuse_conflict(table: Table, own: pl.Series, theirs: pl.Series, origin: str) -> None:
    for row in table.rows_at_fault(own != theirs):
        raise table.refusal(
            row,
            f"the id {quoted(table.frame[NEW_ID][row])} is in the group {quoted(own[row])} here "
            f"and in {quoted(theirs[row])} in {origin}. Correct one of them.",
        )


def with_absent_cases(kept: Table, whole: Table, suite: ExpectedCases, where: Filter) -> Table:
    """Add a missing row for each case of the suite that `kept`, the filtered `whole`, lacks."""
    ids = kept.frame[NEW_ID]
    outside = ~ids.is_in(suite.cases[NEW_ID].implode())
    for row in kept.rows_at_fault(outside):
        raise kept.refusal(
            row,
            f"the suite {suite.origin} lacks {listed(ids.filter(outside).unique().sort(), 3)}. Add "
            "those cases to it, or leave them out with --where.",
        )
    # Where no id repeats, the filter chose cases, not a system, so the rest did run.
    if where and repeated_rows(whole.frame, keys_of(whole.frame)).is_empty():
        ids = whole.frame[NEW_ID]
    absent = suite.cases.filter(~pl.col(NEW_ID).is_in(ids.implode()))
    for name, value in where:
        if column := find_column(name, absent.columns):
            absent = absent.filter(matches_label(to_labels(absent[column]), value).fill_null(True))
    if absent.is_empty():
        return kept
    absent = absent.with_columns(pl.lit(NEVER_RAN).alias(ERROR))
    if NEW_REPLICATE in kept.frame.columns:
        absent = absent.with_columns(pl.lit(kept.frame[NEW_REPLICATE].min()).alias(NEW_REPLICATE))
    return kept.holding(stack([kept.frame, absent]))
