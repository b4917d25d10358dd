"""--where: keep the rows that match, and the rows that failed before they could say."""

import polars as pl

from clustergate.model.cases import ERROR, is_structural
from clustergate.model.errors import InputError, listed, quoted
from clustergate.model.options import Filter
from clustergate.model.values import matches_label, to_labels, to_scores
from clustergate.read.mapping.cells import NO_LABEL, has_error, with_errors
from clustergate.read.mapping.identity import NEW_ID, keys_of
from clustergate.read.table import Table

_UNSURE = "@unsure"


def keep_matching(table: Table, where: Filter) -> Table:
    if not where:
        return table
    columns = [table.require(name, "--where") for name, _ in where]
    frame = table.frame
    matched = possible = pl.repeat(True, frame.height, eager=True)
    for column, (_, value) in zip(columns, where, strict=True):
        labels = to_labels(frame[column])
        equal = matches_label(labels, value).fill_null(False)
        if not (matched & equal).any():
            values = labels.filter(matched).drop_nulls().unique().sort()
            raise InputError(
                f"{table.origin}: --where {quoted(f'{column}={value}')} matches no row. "
                + (f"Choose from {listed(values)}." if len(values) else "The column is empty.")
            )
        matched = matched & equal
        possible = possible & (equal | labels.is_in(NO_LABEL).fill_null(True))
    if not (unlabelled := possible & ~matched).any():
        return table.holding(frame.filter(matched))
    scored = pl.DataFrame(
        [
            to_scores(column).values.is_not_null()
            for column in frame
            if not is_structural(column.name) and column.name not in table.labels
        ]
    )
    failed = has_error(frame) | (_lacks_scores(scored, matched) & pl.col(NEW_ID).is_not_null())
    unsure = unlabelled & frame.select(failed).to_series()
    if others := (unlabelled & ~unsure).sum():
        table = table.noting(f"--where left out {others:,} rows with no {listed(columns)}.")
    reasons = unsure.replace_strict(
        {True: f"no {' or '.join(columns)}, and no score"}, default=None
    )
    frame = frame.with_columns(
        *(frame[cells.name].set(unsure & cells, None) for cells in scored),
        frame.get_column(ERROR, default=reasons).fill_null(reasons).alias(ERROR),
        unsure.alias(_UNSURE),
    )
    return table.holding(_counted_once(frame.filter(matched | unsure)))


def _lacks_scores(scored: pl.DataFrame, matched: pl.Series) -> pl.Expr:
    """The rows that have no score, or lack one that most of the matching rows have."""
    counts = {cells.name: (cells & matched).sum() for cells in scored}
    if not any(counts.values()):
        return pl.lit(False)
    usual = [scored[name] for name, count in counts.items() if 2 * count > matched.sum()]
    return ~pl.all_horizontal(pl.any_horizontal(*scored), *usual)


def _counted_once(frame: pl.DataFrame) -> pl.DataFrame:
    """A failed row that may be another system's counts once, as missing, and never twice."""
    keys, unsure = keys_of(frame), pl.col(_UNSURE)
    spare = unsure & ((~unsure).any().over(keys) | ~pl.struct(keys).is_first_distinct())
    return with_errors(frame.filter(~spare | pl.col(NEW_ID).is_null()).drop(_UNSURE))
