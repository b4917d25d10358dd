"""The steps from any format's raw table to a `Run`, in order."""

import polars as pl

from clustergate.model.cases import GROUP, ID, LINE, REPLICATE, TIME_ORDER, Run, is_structural
from clustergate.model.errors import InputError, quoted
from clustergate.model.names import fold
from clustergate.model.options import Options
from clustergate.model.values import to_labels
from clustergate.read.mapping import groups, identity, long_form, payloads
from clustergate.read.mapping.cells import is_blank, is_empty, with_boolean_flags, with_errors
from clustergate.read.mapping.filters import keep_matching
from clustergate.read.mapping.named_clusters import refuse_undeclared_cluster
from clustergate.read.mapping.numbers import with_plain_numbers
from clustergate.read.mapping.suite import ExpectedCases, join_suite, with_absent_cases
from clustergate.read.mapping.trace_exports import with_categories, with_failed_traces
from clustergate.read.table import Table, with_lines

_MAPPED = {ID: identity.NEW_ID, GROUP: groups.NEW_GROUP, REPLICATE: identity.NEW_REPLICATE}


def to_run(table: Table, options: Options, suite: ExpectedCases | None) -> Run:
    if table.frame.is_empty():
        raise InputError(f"{table.origin}: has no cases. Check the job that writes it.")
    columns = options.columns
    if LINE in (*columns.id, columns.replicate):
        table = table.holding(with_lines(table.frame))
    table = payloads.lift(table, payloads.names_in(options))
    table = with_categories(with_failed_traces(table))
    frame = with_boolean_flags(with_errors(table.frame))
    table = identity.with_ids(table.holding(frame), columns)
    table = groups.with_declared_groups(identity.with_replicates(table, columns))
    if (form := long_form.find_long_form(table, options)) and form.case:
        columns = columns.model_copy(update={"id": (form.case,)})
        table = identity.with_ids(table, columns).noting(f"cases are named by {quoted(form.case)}.")
    if options.where or suite or form:
        # Only these move rows. Numbering them otherwise would make polars copy a large table.
        table = table.holding(with_lines(table.frame).with_row_index(payloads.ROW))
    table = with_plain_numbers(_labelled(table, options))
    table = groups.with_chosen_groups(_select_rows(table, options, suite), columns)
    if form:
        table = long_form.widen(table, form, columns)
    identity.refuse_repeated_ids(table, columns)
    refuse_undeclared_cluster(table, columns)
    table = _with_final_names(table)
    names = set(table.frame.columns)
    return Run(
        cases=table.frame.drop(payloads.ROW, strict=False),
        origin=table.origin,
        line_unit=table.line_unit,
        payloads=payloads.by_id(table.frame, table.payloads),
        metrics=table.metrics,
        columns=columns,
        labels=tuple(name for name in table.labels if name in names and not is_structural(name)),
        notes=table.notes,
    )


def _labelled(table: Table, options: Options) -> Table:
    """Columns that filter, group or describe the cases hold labels, even if they look numeric."""
    named = {fold(name) for name in (*dict(options.where), options.columns.group or "")}
    return table.labelling(
        *(c for c in table.own_columns() if fold(c) in named or fold(c).startswith("metadata."))
    )


def _select_rows(table: Table, options: Options, suite: ExpectedCases | None) -> Table:
    if suite is None:
        return identity.require_keys(keep_matching(table, options.where))
    table, suite = join_suite(table, suite, options)
    kept = identity.require_keys(keep_matching(table, options.where))
    return with_absent_cases(kept, table, suite, options.where)


def _with_final_names(table: Table) -> Table:
    """The mapped columns take their names. One that they displace is kept as `original_NAME`."""
    frame = with_boolean_flags(table.frame)
    for name, mapped in _MAPPED.items():
        if _is_displaced(frame, name, mapped) and not table.find(f"original_{name}"):
            frame = frame.rename({name: f"original_{name}"})
            table = table.labelling(f"original_{name}")
    if TIME_ORDER in frame.columns and is_blank(frame[TIME_ORDER]):
        frame = frame.drop(TIME_ORDER)
    first = [frame[mapped].alias(name) for name, mapped in _MAPPED.items() if mapped in frame]
    rest = frame.drop(*_MAPPED, *_MAPPED.values(), strict=False)
    return table.holding(pl.DataFrame([*first, *rest]))


def _is_displaced(frame: pl.DataFrame, name: str, mapped: str) -> bool:
    if name not in frame.columns:
        return False
    if mapped not in frame.columns:
        return name == REPLICATE and not is_empty(frame[name])
    return not frame[name].equals(frame[mapped]) and (to_labels(frame[name]) != frame[mapped]).any()
