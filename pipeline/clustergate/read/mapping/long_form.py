"""The long form: a row per case and criterion, which names a score and gives its value."""

from dataclasses import replace
from typing import NamedTuple

import polars as pl

from clustergate.model.cases import SEVERAL_GROUPS, is_structural
from clustergate.model.declarations import Columns, MetricSpec
from clustergate.model.errors import InputError, quoted
from clustergate.model.names import fold
from clustergate.model.options import Options
from clustergate.model.values import to_labels, to_scores
from clustergate.read.mapping.cells import has_error
from clustergate.read.mapping.groups import NEW_GROUP, refuse_two_groups
from clustergate.read.mapping.identity import keys_of, refuse_repeated_ids
from clustergate.read.mapping.roles import ID_NAME
from clustergate.read.mapping.sparse import Spreader
from clustergate.read.mapping.trace_exports import has_typed_scores
from clustergate.read.table import GROUP_NAMES, RESERVED, Table, check_width, tidy_names

_NAMES = ("criterion", "metric", "metric_name", "score_name", "scorer", "evaluator", "key", "name")
_ROWS = "@rows"
_VALUES = ("passed", "score", "value")


class LongForm(NamedTuple):
    """The columns that name a score and that hold it."""

    criterion: str
    values: list[str]
    # The column of the case, where `id` is only the id of the row.
    case: str | None = None


def find_long_form(table: Table, options: Options) -> LongForm | None:
    """`criterion` says so itself. Commoner names must show that a case has several scores."""
    values = list(filter(None, map(table.find, _VALUES)))
    mapped = {fold(name) for name in (*table.labels, options.columns.group) if name}
    filtered = {fold(name) for name, _ in options.where}
    frame, keys = table.frame, keys_of(table.frame)
    for name in filter(None, map(table.find, _NAMES if values else ())):
        if fold(name) in mapped:
            continue
        if fold(name) == "criterion":
            return LongForm(name, [value for value in values if fold(value) != "value"] or values)
        if fold(name) in filtered or frame[name].dtype != pl.String:
            continue
        distinct = frame[name].drop_nulls().n_unique()
        if distinct == 1 and has_typed_scores(table):
            return LongForm(name, values)
        if not 1 < distinct < frame.height:
            continue
        named = frame.drop_nulls(name)
        if named.n_unique([*keys, name]) > named.n_unique(keys):
            return LongForm(name, values)
        only_value = [fold(value) for value in values] == ["value"]
        if only_value or fold(name) != "name":
            case = None if options.columns.id else _case_column(table, name)
            if case or (only_value and 2 * named[name].n_unique() <= named.height):
                return LongForm(name, values, case)
    return None


def _case_column(table: Table, criterion: str) -> str | None:
    """An id that repeats, but never with the same criterion, such as that of a trace."""
    frame = table.frame
    for name in filter(ID_NAME.search, table.own_columns()):
        repeats = not frame[name].has_nulls() and frame[name].n_unique() < frame.height
        if repeats and name not in GROUP_NAMES and frame.n_unique([name, criterion]) == len(frame):
            return name
    return None


def widen(table: Table, form: LongForm, columns: Columns) -> Table:
    """A row per case and a column per criterion. A case that lacks a criterion is missing it."""
    criterion, values, _ = form
    ends = list(filter(None, map(table.find, ("score_min", "score_max"))))
    table = table.adding(to_labels(table.frame[criterion]))
    _check_rows(table, criterion, columns)
    keys = keys_of(table.frame)
    others = [
        name for name in table.frame.columns if name not in (*keys, criterion, *values, *ends)
    ]
    cases, varying = _cases(table, others, values)
    frame = table.frame
    parts = (
        frame.with_row_index(_ROWS)
        .drop_nulls(criterion)
        .group_by(criterion)
        .agg(
            _ROWS,
            *(pl.col(name).is_not_null().any() for name in varying),
            *(
                pl.col(name).cast(pl.String).str.strip_chars().is_in(("", "NaN")).not_().any()
                for name in values
            ),
            *(pl.col(name).drop_nulls().unique() for name in ends),
        )
        .sort(criterion)
    )
    check_width(parts.height, table.origin)
    numbered = cases.select(keys).with_row_index(_ROWS)
    case_of_row = frame.select(keys).join(numbered, keys, "left", maintain_order="left")[_ROWS]
    spreader = Spreader(list(parts[_ROWS]), case_of_row, cases.height)
    wide, metrics, labels = list(cases), [], list[str]()
    for number, holds in enumerate(parts.drop(_ROWS).iter_rows(named=True)):
        name = holds[criterion]
        given = [value for value in values if holds[value]] or values[:1]
        names = {value: f"{name}.{fold(value)}" for value in given} | {given[0]: name}
        details = {other: f"{name}.{other}" for other in varying if holds[other]}
        for source, target in (names | details).items():
            wide.append(spreader.spread(frame[source], number).alias(target))
        labels += details.values()
        score = names.get(table.find("score") or "")
        if score and (bounds := _range(table, [parts[end][number] for end in ends], name)):
            metrics.append(MetricSpec(id=score, range=bounds))
    tidy_names([column.name for column in wide if not column.name.startswith("@")], table.origin)
    widened = replace(table, frame=pl.DataFrame(wide), metrics=table.metrics + tuple(metrics))
    return widened.labelling(*labels)


def _check_rows(table: Table, criterion: str, columns: Columns) -> None:
    frame = table.frame
    for row in table.rows_at_fault(pl.col(criterion).is_null() & ~has_error(frame)):
        raise table.refusal(row, "the row has no criterion. Name what it scores.")
    name = frame[criterion].str.to_lowercase()
    for row in table.rows_at_fault(name.is_in(RESERVED) | name.str.contains(r"^@|^\*$|^\^.*\$$")):
        problem = f"the criterion {quoted(frame[criterion][row])} has a reserved name. Rename it."
        raise table.refusal(row, problem)
    refuse_repeated_ids(table.holding(frame.drop_nulls(criterion)), columns, [criterion])
    if NEW_GROUP in frame.columns:
        refuse_two_groups(table, NEW_GROUP, keys_of(frame))


def _cases(table: Table, others: list[str], values: list[str]) -> tuple[pl.DataFrame, list[str]]:
    """What describes each case as a whole, and the columns that differ between its criteria."""
    frame, keys = table.frame, keys_of(table.frame)
    own = [name for name in others if not is_structural(name)]
    counts = frame.group_by(keys).agg(pl.col(name).drop_nulls().n_unique() for name in own)
    varying = [name for name in own if (counts[name] > 1).any()]
    # A case keeps one line, so let it be the one that a message about a bad value would need.
    for value in values:
        if (row := to_scores(frame[value]).first_bad_row) is not None:
            frame = pl.concat([frame.slice(row, 1), frame])
    summaries = [
        pl.col(name).any() if name == SEVERAL_GROUPS else pl.col(name).drop_nulls().first()
        for name in others
        if name not in varying
    ]
    return frame.group_by(keys, maintain_order=True).agg(summaries), varying


def _range(table: Table, ends: list[pl.Series], criterion: str) -> tuple[float, float] | None:
    readings = [to_scores(end) for end in ends]
    found = [reading.values.drop_nulls().unique().to_list() for reading in readings]
    if all(reading.first_bad_row is None for reading in readings):
        if not any(found):
            return None
        if [len(end) for end in found] == [1, 1] and found[0] < found[1]:
            return found[0][0], found[1][0]
    raise InputError(
        f"{table.origin}: the criterion {quoted(criterion)} needs one score_min and one larger "
        "score_max, the same on all of its rows. Correct them, or remove both."
    )
