"""Which columns to show as metrics, where no rule or option names any."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import polars as pl

from clustergate.model.cases import ERROR, is_structural, visible_columns
from clustergate.model.errors import InputError, listed, quoted
from clustergate.model.name_hints import suggests_code
from clustergate.model.names import fold
from clustergate.reduce.columns import ScoreColumns

# Among more columns than this, the likeliest scores move to the front.
_FEW_COLUMNS = 20
# The years 2001 to 2065, in seconds since 1970.
_RECENT_SECONDS = (1e9, 3e9)


class Discovery(NamedTuple):
    metrics: list[str]
    # Columns that are only partly numeric, and those whose numbers are times or codes.
    spoiled: list[str]
    codes: list[str]


def discover(columns: ScoreColumns, passed_over: Collection[str]) -> Discovery:
    skipped = {fold(name) for name in (*columns.run.labels, *passed_over)}
    found, order = Discovery([], [], []), {}
    for column in columns.run.all_columns:
        name = fold(column)
        if is_structural(name) or name in skipped or name.startswith("metadata."):
            continue
        if columns.is_text(column):
            continue
        if columns.scores(column).first_bad_row is not None:
            found.spoiled.append(column)
        elif _is_code(columns, column):
            found.codes.append(column)
        else:
            found.metrics.append(column)
            order[column] = _unlikeliness(columns.sound(column))
    if len(found.metrics) > _FEW_COLUMNS:
        found.metrics.sort(key=order.__getitem__)
    return found


def refuse_without_scores(columns: ScoreColumns, found: Discovery) -> None:
    if any(columns.written(column).count() for column in found.metrics):
        return
    for column in found.spoiled:
        columns.written(column)
    if found.metrics:
        return
    if columns.all_errored:
        raise InputError(
            f"{columns.describe(ERROR, 0)}. Every row has an error and none has a score, so "
            "there is nothing to show. Run the cases again."
        )
    names = listed(visible_columns(columns.run.scan().head(0).collect()))
    raise InputError(
        f"{columns.run.title} has no column of scores. Its columns are {names}; a metric holds "
        "numbers, true/false, pass/fail or yes/no. To score labels, declare a metric with `values` "
        "or `equals`."
    )


def remarks(columns: ScoreColumns, found: Discovery) -> Iterator[str]:
    for column in found.spoiled:
        yield (
            f"{columns.describe(column, columns.scores(column).first_bad_row or 0)}, which is not "
            "a score, so the column is not shown. To say what it means, declare the metric with "
            "`values`."
        )
    if found.codes:
        yield f"Taken as times or codes, and shown only by --metric: {listed(found.codes)}."


def rating_hint(columns: ScoreColumns, column: str) -> str | None:
    """For a column of a few whole numbers with no declared range."""
    scores = columns.sound(column).drop_nulls()
    if not (scores.is_between(0, 10).all() and (scores > 2).any() and (scores % 1 == 0).all()):
        return None
    ends = f"{int((scores >= 1).all())}:{5 if (scores <= 5).all() else 10}"
    return f"If {quoted(column)} is a rating, --range {column}={ends} narrows its interval."


def _is_code(columns: ScoreColumns, column: str) -> bool:
    if columns.is_pass_fail(column):
        return False
    first, last = _RECENT_SECONDS
    low, high = _ends(columns.sound(column))
    return suggests_code(column) or any(
        first <= low / 1000**n and high / 1000**n <= last for n in range(4)
    )


def _unlikeliness(scores: pl.Series) -> tuple[bool, ...]:
    """Scores that vary come first, and among them those from 0 to 1, and then to 10."""
    low, high = _ends(scores)
    return low == high, *(low < 0 or high > top for top in (1, 10))


def _ends(scores: pl.Series) -> tuple[float, float]:
    low, high = (end if isinstance(end, float) else 0.0 for end in (scores.min(), scores.max()))
    return low, high
