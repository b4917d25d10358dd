"""Labels, errors and repeats, found without copying a column of millions of rows."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from clustergate.model.cases import ERROR
from clustergate.model.values import BLANK_WORDS, to_labels, to_scores
from clustergate.read.table import is_flag

# How other programs write an empty cell. `NA` and `none` could be a region or a topic.
NO_LABEL = ("NaN", "nan", "null", "NULL", "None", "N/A", "n/a", "#N/A", "<NA>", "[]")
_BLOCK_ROWS = 500_000
_NO_ERROR = (*BLANK_WORDS, "false", "no", "0", "0.0", "{}", "[]")


def is_empty(column: pl.Series) -> bool:
    return column.null_count() == len(column)


def is_blank(column: pl.Series) -> bool:
    """Whether no cell holds a label. The first cell nearly always settles it."""
    return is_empty(to_labels(column.head(1))) and is_empty(to_labels(column))


def holds_scores(column: pl.Series) -> bool:
    return not is_empty(to_scores(column).values)


def with_errors(frame: pl.DataFrame) -> pl.DataFrame:
    """`error` as text, null where a row has none, and absent when no row has one."""
    if ERROR not in frame.columns:
        return frame
    errors = to_labels(frame[ERROR])
    errors = errors.set(errors.str.to_lowercase().is_in(_NO_ERROR).fill_null(False), None)
    return frame.drop(ERROR) if is_empty(errors) else frame.with_columns(errors)


def with_boolean_flags(frame: pl.DataFrame) -> pl.DataFrame:
    """Our own marks on a row, which a file may spell as text or leave empty."""
    flags = (column for column in frame if is_flag(column.name))
    return frame.with_columns((to_scores(flag).values == 1).fill_null(False) for flag in flags)


def has_error(frame: pl.DataFrame) -> pl.Expr:
    return pl.col(ERROR).is_not_null() if ERROR in frame.columns else pl.lit(False)


def repeated_rows(frame: pl.DataFrame, keys: Sequence[str]) -> pl.Series:
    """The positions of the rows whose keys are not unique. Hashes rule out most, cheaply."""
    rows = frame.select(keys)
    # Filled a block at a time and sorted in place, so that the hashes are held only once.
    ordered = np.empty(rows.height, np.uint64)
    for start in range(0, rows.height, _BLOCK_ROWS):
        ordered[start : start + _BLOCK_ROWS] = _hashes(rows.slice(start, _BLOCK_ROWS)).to_numpy()
    ordered.sort()
    shared = pl.Series(ordered[1:][ordered[1:] == ordered[:-1]])
    if shared.is_empty():
        return pl.Series(dtype=pl.UInt32)
    suspects = _hashes(rows).is_in(shared.unique().implode()).arg_true()
    return suspects.filter(rows[suspects].is_duplicated())


def _hashes(rows: pl.DataFrame) -> pl.Series:
    return rows.to_series().hash() if rows.width == 1 else rows.hash_rows()
