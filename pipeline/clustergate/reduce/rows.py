"""What each row of a run adds to a metric, once its errors and exclusions are allowed for."""

import math
from typing import Literal, NamedTuple

import polars as pl

from clustergate.metrics.kind import UNIT_RANGE, Metric, Range
from clustergate.model.cases import ERROR, NEVER_RAN, excluded_column
from clustergate.model.values import to_labels
from clustergate.reduce.columns import ScoreColumns
from clustergate.reduce.per_cluster import AT_LIMIT, KNOWS_LIMIT, SETTLED

# What a time-out's duration is taken as: missing, at its limit, or the least or most it could be.
Timeouts = Literal["missing", "limit", "low", "high"]


class Rows(NamedTuple):
    # The kind's addends, all null where the row is missing or excluded.
    addends: pl.DataFrame
    # None stands for no row at all.
    excluded: pl.Series | None
    timed_out: pl.Series | None
    # False where time-outs cannot be counted, since nothing says what their limit was.
    knows_limit: bool
    # For a kind that gives rows sizes: the largest, missing rows included.
    heaviest: float


class Stance(NamedTuple):
    """How a run is read, which depends on the part that it plays."""

    is_baseline: bool = False
    timeouts: Timeouts = "missing"
    # As one rerun among others. All are then read alike, so an error's own score never counts.
    as_rerun: bool = False
    # Whether it is compared under `--allow-new-cases`.
    allows_new: bool = False


def score_ends(metric: Metric) -> Range:
    """A duration's declared range ends at its time limit, which a single call may outlast."""
    outlasts = metric.kind.reads_calls and metric.kind.clock(metric)
    return metric.ends[0], math.inf if outlasts else metric.ends[1]


def score_rows(columns: ScoreColumns, metric: Metric, stance: Stance) -> Rows:
    is_baseline = stance.is_baseline
    columns = columns.recoded(metric.kind.recodings(metric.spec, is_baseline))
    source, *others = metric.kind.columns(metric.spec, is_baseline)
    cells = {name: columns.written(name) for name in others}
    scores, clock = _scores(columns, metric, stance), metric.kind.clock(metric, is_baseline)
    timed_out, knows_limit = columns.errors.timed_out if clock else None, True
    if clock and timed_out is not None:
        if AT_LIMIT in columns.run.cases.columns:
            slowed, knows_limit = _late_clusters(columns, metric, stance)
            scores = slowed.zip_with(timed_out, scores)
        else:
            durations = _durations(columns, metric, clock, is_baseline)
            took, knows_limit = durations.get(stance.timeouts), bool(durations)
            late = {} if took is None else metric.kind.late_cells(metric, is_baseline, took)
            scores = scores.set(timed_out, late.get(source))
            cells |= {n: cells[n].set(timed_out, late[n]) for n in others if n in late}
    excluded = columns.run.cases.get_column(
        excluded_column(columns.find(source) or source), default=None
    )
    if excluded is not None:
        excluded = excluded.fill_null(False)
        scores = scores.set(excluded, None)
    score = pl.lit(scores)
    addends = metric.kind.addends(score, lambda name: pl.lit(cells[name]))
    if len(addends) == 1 and addends["total"] is score:
        frame = scores.to_frame("total")
    else:
        frame = pl.select(terms.alias(name) for name, terms in addends.items())
    heaviest = frame["size"].max() if "size" in frame.columns else None
    if frame.width > 1:
        frame = frame.select(pl.when(pl.all_horizontal(pl.all().is_not_null())).then(pl.all()))
    return Rows(
        frame,
        excluded,
        timed_out,
        knows_limit,
        max(heaviest if isinstance(heaviest, float) else 0.0, metric.kind.case_size),
    )


def _scores(columns: ScoreColumns, metric: Metric, stance: Stance) -> pl.Series:
    source = metric.source(stance.is_baseline)
    scores, errored = columns.sound(source), columns.errors.errored
    if not metric.kind.reads_scores:
        return scores
    if metric.value_range and not (metric.pass_fail or metric.kind.fixed_range):
        scores = scores.clip(*metric.value_range)
    if errored is not None and stance.is_baseline and columns.is_built_in(source):
        return scores.set(columns.run.cases[ERROR].eq_missing(NEVER_RAN), None)
    if errored is None or metric.direction is None:
        return scores
    if stance.as_rerun:
        # Reruns are read alike, and only a failure that no error caused is a result.
        errored &= columns.run.cases.get_column(SETTLED, default=errored & False)
    # A row that lost its weight or its category to the error would count for next to nothing.
    if stake := metric.kind.stake:
        errored &= columns.written(stake).ne_missing(0)
    if name := metric.kind.category:
        column = columns.run.label_column(name)
        errored &= to_labels(columns.run.column(column)).is_not_null() if column else False
    # An errored row's score counts only where it is the worst that the rule could meet.
    low, high = UNIT_RANGE if metric.pass_fail else metric.ends
    worst = (
        high if (metric.direction == "max") != (stance.is_baseline and not stance.as_rerun) else low
    )
    return scores.set(errored & columns.written(source).eq_missing(worst), worst)


def _durations(
    columns: ScoreColumns, metric: Metric, clock: str, is_baseline: bool
) -> dict[Timeouts, float]:
    """What a time-out counts as. In a mean that is its limit, so nothing if that is unknown."""
    limit, is_stated = columns.errors.time_limit(columns.written(clock), clock)
    low, longest = 0.0, math.inf
    if metric.kind.reads_scores:
        (low, longest), limit = score_ends(metric), min(limit, metric.ends[1])
    if not metric.kind.reads_calls:
        longest = limit if is_stated else longest
        if math.isinf(longest):
            return {}
    # A slow baseline would help the candidate, so its time-outs may have taken no time at all.
    least = max(low, 0.0) if is_baseline else math.nextafter(limit, longest)
    if clock != metric.source(is_baseline):
        least, longest = longest, least  # Below the line, a longer time gives a lower ratio.
    return {"limit": limit, "low": least, "high": longest}


def _late_clusters(columns: ScoreColumns, metric: Metric, stance: Stance) -> tuple[pl.Series, bool]:
    """The same under `per_cluster`, where each cluster has its own, and whether that is known."""
    cases, (low, high) = columns.run.cases, metric.ends
    took: pl.Expr = pl.col(AT_LIMIT).clip(low, high)
    if not (is_known := metric.kind.reads_calls or bool(cases[KNOWS_LIMIT].all())):
        took, is_known = pl.lit(high), math.isfinite(high)
    if stance.timeouts == "missing" or not is_known:
        took = pl.lit(None)
    elif stance.timeouts == "low" and stance.is_baseline:
        took = pl.lit(max(low, 0.0))
    elif stance.timeouts == "high" and metric.kind.reads_calls:
        took = pl.lit(score_ends(metric)[1])
    return cases.with_columns(took.cast(pl.Float64).alias(AT_LIMIT))[AT_LIMIT], is_known
