"""Cases never pass as independent while a column's name says that they share a cluster."""

import polars as pl

from clustergate.model.advice import AdvisedError, ways_to_settle_cluster
from clustergate.model.cases import GROUP
from clustergate.model.declarations import Columns
from clustergate.model.errors import quoted
from clustergate.model.names import fold
from clustergate.model.values import to_labels
from clustergate.read.mapping.cells import NO_LABEL, has_error
from clustergate.read.mapping.groups import NEW_GROUP
from clustergate.read.mapping.identity import NEW_ID
from clustergate.read.mapping.roles import CLUSTER, REPEAT, TURN, is_named
from clustergate.read.table import Table

_VALUE, _CASE, _GROUP = pl.col("value"), pl.col("case"), pl.col("group")


def refuse_undeclared_cluster(table: Table, columns: Columns) -> None:
    if columns.no_group:
        return
    frame = table.frame
    groups = frame.get_column(NEW_GROUP, default=None)
    if groups is not None:
        _refuse_first_rows_only(table, groups, columns.group or GROUP)
    for name in _likely_clusters(table, columns):
        values = to_labels(frame[name])
        if groups is not None and values.equals(groups):
            continue
        _refuse_first_rows_only(table, values, name)
        rows = pl.DataFrame({"value": values, "case": frame[NEW_ID], "group": groups})
        rows = rows.cast(pl.String).filter(~_VALUE.is_in(NO_LABEL))
        if table.implied_groups and not (columns.group or columns.group_pattern):
            rows = rows.with_columns(case=_GROUP.fill_null(_CASE), group=None)
        if shared := _spanning(rows.filter(_GROUP.is_null()), _CASE):
            problem = "no group covers them"
        # One value on every row describes the run. More values than groups are parts of them.
        elif 1 < rows["value"].n_unique() < rows["group"].drop_nulls().n_unique():
            shared, problem = _spanning(rows, _GROUP), "the groups split them"
        if shared:
            raise AdvisedError(
                f"{table.origin}: the column {quoted(name)} repeats, as in {quoted(shared)}, so "
                f"those cases may not be independent, and {problem}.",
                ways_to_settle_cluster(name),
            )


def _spanning(rows: pl.DataFrame, unit: pl.Expr) -> object:
    """A value that more than one unit holds, or None."""
    values = rows.select(_VALUE, unit).unique()["value"]
    return None if values.n_unique() == len(values) else values.filter(values.is_duplicated()).min()


def _refuse_first_rows_only(table: Table, values: pl.Series, name: str) -> None:
    """Merged cells, once saved as CSV, would make every case a cluster of one."""
    if not values.has_nulls():
        return
    rows = table.frame.select(value=values, case=NEW_ID, errored=has_error(table.frame))
    rows = rows.filter(_VALUE.is_not_null() | ~pl.col("errored"))
    named = _VALUE.is_not_null()
    heads = (named & _VALUE.shift(-1, fill_value="").is_null()).sum()
    continued = ((_VALUE.shift() == _VALUE) & (_CASE.shift() != _CASE)).any()
    if rows.select(named.first() & (heads > 1) & ~continued).item():
        row = (values.is_null() & values.shift().is_not_null()).arg_max()
        raise table.refusal(
            row,
            f"the column {quoted(name)} names each group on one row only, as merged cells do. "
            "Fill it down or, if the cases between stand alone, add --no-group.",
        )


def _likely_clusters(table: Table, columns: Columns) -> list[str]:
    named = [name for name in table.own_columns() if is_named(name, CLUSTER)]
    # In `--id question --id turn`, the turn counts the parts of a question.
    wholes = [name for name in columns.id if not is_named(name, TURN, REPEAT)]
    counted = wholes[-1:] if len(wholes) < len(columns.id) else []
    found = named + [table.require(name, "--id") for name in counted]
    in_use = (GROUP, fold(columns.group or ""))
    return [n for n in found if fold(n) not in in_use and table.frame[n].dtype != pl.Boolean]
