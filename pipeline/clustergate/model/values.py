"""How a cell becomes a score or a label. Every stage reads values through these functions."""

from typing import Literal, NamedTuple

import polars as pl

BLANK_WORDS = ("", "nan", "-nan", "n/a", "na", "#n/a", "<na>", "null", "none", "-", "–", "—")
_TRUE_WORDS = ("true", "pass", "passed", "yes")
_FALSE_WORDS = ("false", "fail", "failed", "no")
_WORD_SCORES = dict.fromkeys(_TRUE_WORDS, 1.0) | dict.fromkeys(_FALSE_WORDS, 0.0)
# Squares of larger scores, summed over a suite, could overflow.
LARGEST_SCORE = 1e100
LARGEST_EXACT_INTEGER = 2.0**53


class Scores(NamedTuple):
    """A column as finite Float64 values, null where missing or unreadable."""

    values: pl.Series
    first_bad_row: int | None


def to_scores(column: pl.Series) -> Scores:
    """Read numbers, booleans, pass/fail, yes/no and percentages. NaN and N/A are missing."""
    values = column.cast(pl.Float64, strict=False)
    if column.dtype == pl.Boolean or column.dtype.is_integer():
        return Scores(values, None)
    unreadable = None
    if values.null_count() > column.null_count():
        values, unreadable = _read_words(column)
    values = values.fill_nan(None)
    bad = (values.abs() > LARGEST_SCORE).fill_null(False)
    if unreadable is not None:
        bad |= unreadable
    if not bad.any():
        return Scores(values, None)
    return Scores(values.set(bad, None), bad.arg_max())


def engine_for(rows: int) -> Literal["in-memory", "streaming"]:
    """For few rows, streaming costs more than it saves."""
    return "in-memory" if rows <= 100_000 else "streaming"


def spellings(label: str) -> tuple[str, ...]:
    """Every way to write the same pass or failure, in lower case. Any other label has only one."""
    for words in ((*_TRUE_WORDS, "1"), (*_FALSE_WORDS, "0")):
        if label in words:
            return words
    return (label,)


def _read_words(column: pl.Series) -> tuple[pl.Series, pl.Series]:
    word = pl.col("word")
    percent = word.str.strip_suffix("%").str.strip_chars_end() + "e-2"
    value = pl.coalesce(
        word.cast(pl.Float64, strict=False),
        word.replace_strict(_WORD_SCORES, default=None, return_dtype=pl.Float64),
        pl.when(word.str.ends_with("%")).then(percent.cast(pl.Float64, strict=False)),
    )
    read = (
        column.to_frame("word")
        .select(word.str.strip_chars().str.to_lowercase().str.replace("−", "-", literal=True))
        .with_columns(value=value)
        .select("value", bad=pl.col("value").is_null() & ~word.is_in(BLANK_WORDS).fill_null(True))
    )
    return read["value"].alias(column.name), read["bad"]


def to_labels(column: pl.Series) -> pl.Series:
    """A column as the text that ids, groups, filters and slices compare. Empty is null.

    Whole floats lose their fraction, since pandas and spreadsheets turn 81 into 81.0.
    """
    if column.dtype.is_float():
        number = pl.first().fill_nan(None)
        whole = (number == number.floor()) & (number.abs() <= LARGEST_EXACT_INTEGER)
        as_integer = number.cast(pl.Int64, strict=False).cast(pl.String)
        label = pl.when(whole).then(as_integer).otherwise(number.cast(pl.String))
        return column.to_frame().select(label).to_series().alias(column.name)
    if column.dtype != pl.String:
        return column.cast(pl.String)
    # A clean column of millions of rows is not copied.
    text = pl.first()
    clean = (text.str.strip_chars().str.len_bytes() == text.str.len_bytes()) & (text != "")
    query = column.to_frame().lazy().select(clean.all())
    is_clean = query.collect(engine=engine_for(len(column))).item()
    return column if is_clean else column.str.strip_chars().replace("", None)


def label_keys(labels: pl.Series) -> pl.Series:
    """The form in which labels are compared: `TRUE` is `true`, and `1.0` is `1`.

    Spreadsheets and pandas respell those two kinds. Other text, such as `007`, is left alone.
    """
    label, lower = pl.first(), pl.first().str.to_lowercase()
    whole = label.str.replace(r"^(-?\d+)\.0+$", "${1}")
    key = pl.when(lower.is_in(["true", "false"])).then(lower).otherwise(whole)
    return labels.to_frame().select(key).to_series()


def matches_label(labels: pl.Series, value: str) -> pl.Series:
    """Which labels are `value`, as a filter or a slice names it. Null where there is no label."""
    spellings = labels.drop_nulls().unique()
    wanted = label_keys(pl.Series([value.strip()])).item()
    return labels.is_in(spellings.filter(label_keys(spellings) == wanted).implode())
