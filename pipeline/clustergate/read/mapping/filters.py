"""--where: keep the rows that match, and the errored rows that might have."""

import polars as pl

from clustergate.model.cases import is_structural
from clustergate.model.errors import InputError, listed, quoted
from clustergate.model.options import Filter
from clustergate.model.values import matches_label, to_scores
from clustergate.read.mapping.cells import has_error, labels_of
from clustergate.read.mapping.identity import NEW_ID, keys_of
from clustergate.read.table import Table

_UNSURE = "@unsure"


def keep_matching(table: Table, where: Filter) -> Table:
    if not where:
        return table
    columns = [table.require(name, "--where") for name, _ in where]
    table, frame = table.labelling(*columns), table.frame
    matched = possible = pl.repeat(True, frame.height, eager=True)
    for column, (_, value) in zip(columns, where, strict=True):
        labels = labels_of(frame[column])
        equal = matches_label(labels, value)
        if not (matched & equal).any():
            values = labels.filter(matched).drop_nulls().unique().sort()
            raise InputError(
                f"{table.origin}: --where {quoted(f'{column}={value}')} matches no row. "
                + (f"Choose from {listed(values)}." if len(values) else "The column is empty.")
            )
        matched, possible = matched & equal.fill_null(False), possible & equal.fill_null(True)
    unsure = frame.select(pl.lit(possible & ~matched) & has_error(frame)).to_series()
    if not unsure.any():
        return table.holding(frame.filter(matched))
    kept = frame.with_columns(unsure.alias(_UNSURE)).filter(matched | unsure)
    return table.holding(_as_missing(kept, table.labels))


def _as_missing(frame: pl.DataFrame, labels: tuple[str, ...]) -> pl.DataFrame:
    """An errored row that may be another system's counts once, as missing, and never twice."""
    keys, unsure = keys_of(frame), pl.col(_UNSURE)
    spare = unsure & ((~unsure).any().over(keys) | ~pl.struct(keys).is_first_distinct())
    frame = frame.filter(~spare | pl.col(NEW_ID).is_null())
    scores = [c for c in frame if not is_structural(c.name) and c.name not in labels]
    return frame.with_columns(
        column.set(frame[_UNSURE] & to_scores(column).values.is_not_null(), None)
        for column in scores
    ).drop(_UNSURE)
