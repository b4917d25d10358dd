"""One metric's score for each case of a suite: replicates averaged, absent rows missing."""

import math
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from clustergate.model.cases import PLANNED, excluded_column
from clustergate.model.errors import InputError, quoted
from clustergate.model.evidence import Metric
from clustergate.model.name_hints import is_duration
from clustergate.model.samples import Floats, Integers
from clustergate.reduce.calls import Calls
from clustergate.reduce.grouping import sum_by
from clustergate.reduce.metrics import ScoreColumns
from clustergate.reduce.suite import Side

Flags = NDArray[np.bool_]
# What a time-out's duration is taken as: missing, at its limit, or the least or most it could be.
Timeouts = Literal["missing", "limit", "low", "high"]


@dataclass(frozen=True, kw_only=True)
class CaseScores:
    """Arrays with one entry for each case."""

    # NaN where the case is missing or excluded.
    values: Floats
    # The score with every missing replicate at its lowest, and at its highest.
    lows: Floats
    highs: Floats
    # The share of the case's replicates that are missing, out of those `planned`.
    unseen: Floats
    planned: Floats
    excluded: Flags
    # The true class, for a ROC-AUC.
    labels: Floats | None
    # For a quantile of replicated cases.
    calls: Calls | None = None
    # How many of each case's calls timed out, where the metric is a duration and some did.
    timeouts: Floats | None = None
    knows_limit: bool = True
    replicates: int
    ends: tuple[float, float]

    @cached_property
    def observed(self) -> Flags:
        return ~np.isnan(self.values)

    def take(self, cases: Integers, strays: int = 0) -> Self:
        """These cases, of which the last `strays` count as missing."""
        arrays: dict[str, Any] = {
            field.name: array[cases]
            for field in fields(self)
            if isinstance(array := getattr(self, field.name), np.ndarray)
        }
        if self.calls is not None:
            taken = self.calls.take(cases[: len(cases) - strays])
            arrays["calls"] = Calls(taken.scores, np.append(taken.counts, np.zeros(strays, int)))
        if strays:
            arrays["values"][-strays:] = np.nan
            arrays["lows"][-strays:], arrays["highs"][-strays:] = self.ends
            arrays["unseen"][-strays:] = ~arrays["excluded"][-strays:]
        return replace(self, **arrays)


def case_scores(
    side: Side, columns: ScoreColumns, metric: Metric, is_baseline: bool, timeouts: Timeouts
) -> CaseScores:
    replicates, column = side.cases.replicates, metric.columns[is_baseline]
    if metric.k and metric.k > replicates:
        raise InputError(
            f"{side.run.title}: the metric {quoted(metric.id)} has "
            f"k = {metric.k}, but no case has more than {replicates} "
            f"replicate{'s' * (replicates > 1)}. Lower k, or run more replicates."
        )
    ends = metric.value_range or (-math.inf, math.inf)
    rows = columns.numbers(column)
    # An AUC's range is not that of its scores.
    if metric.kind != "roc_auc" and ((rows < ends[0]) | (rows > ends[1])).any():
        rows = rows.clip(*ends)
    if (errored := columns.errors.errored) is not None and metric.direction and not metric.label:
        # An errored row's score counts only where it is the worst that the rule could meet.
        low, high = (0.0, 1.0) if metric.pass_fail else ends
        worst = high if (metric.direction == "max") != is_baseline else low
        rows = np.where(errored & (columns.written(column) == worst).fill_null(False), worst, rows)
    late, knows_limit = columns.errors.timed_out, True
    if not is_duration(column) or metric.pass_fail or metric.label or metric.direction == "min":
        late = None
    elif metric.kind == "quantile":
        ends = ends[0], math.inf  # A declared range ends at the limit, and a call may outlast that.
    if late is not None:
        limit, knows_limit = columns.errors.time_limit(columns.written(column), column)
        limit = min(limit, (metric.value_range or ends)[1])
        longest = limit if knows_limit and metric.kind != "quantile" else ends[1]
        knows_limit = metric.kind == "quantile" or math.isfinite(longest)
        # A slow baseline would help the candidate, so its time-outs may have taken no time at all.
        least = max(ends[0], 0.0) if is_baseline else math.nextafter(limit, longest)
        taken = {"missing": math.nan, "limit": limit, "low": least, "high": longest}[timeouts]
        rows = np.where(late, taken if knows_limit else math.nan, rows)
    excluded = np.zeros(len(side.cases.ids if side.positions is None else side.positions), bool)
    flags = excluded_column(columns.find(column) or column)
    planned = np.broadcast_to(float(replicates), len(excluded))
    if PLANNED in side.run.cases.columns:
        stated = side.align(side.cases.per_case(side.run.cases[PLANNED])[0]).fill_null(replicates)
        planned = np.maximum(stated.to_numpy(), _sum_rows(side, np.ones(len(rows)))[1])
    if flags in side.run.cases.columns:
        left_out = side.run.cases[flags].fill_null(False).to_numpy()
        rows = np.where(left_out, np.nan, rows)
        # A case is excluded when a row says so and none of its rows has a score.
        rows_left_out = _sum_rows(side, left_out * 1.0)[0]
        excluded = (rows_left_out > 0) & (_sum_rows(side, np.isfinite(rows) * 1.0)[0] == 0)
        planned = np.maximum(planned - rows_left_out, 1)

    labels = None
    if metric.label:
        label_rows = columns.numbers(metric.label)
        labels = _class_labels(side, metric.label, label_rows)
        rows = np.where(np.isnan(label_rows), np.nan, rows)

    if side.cases.case_of_row is None and side.positions is None and not np.isnan(rows).any():
        # The usual suite is whole, and a large one cannot afford the copies below.
        values = lows = highs = rows
        unseen = np.zeros(len(rows))
    else:
        totals, seen = _sum_rows(side, np.where(np.isinf(rows), 0.0, rows))
        if np.isinf(rows).any():
            totals[_sum_rows(side, np.isinf(rows) * 1.0)[0] > 0] = math.inf
        lost = np.where(excluded, 0.0, planned - seen)
        values, lows, highs = _over_replicates(metric, totals, seen, lost, ends)
        unseen = lost / planned
    return CaseScores(
        values=values,
        lows=lows,
        highs=highs,
        unseen=unseen,
        planned=planned,
        excluded=excluded,
        labels=labels,
        calls=_calls(side, rows) if metric.kind == "quantile" and replicates > 1 else None,
        timeouts=None if late is None else _sum_rows(side, late.to_numpy() * 1.0)[0],
        knows_limit=knows_limit,
        replicates=replicates,
        ends=ends,
    )


def _calls(side: Side, rows: Floats) -> Calls:
    assert side.cases.case_of_row is not None
    cases, scores = side.cases.case_of_row[~np.isnan(rows)], rows[~np.isnan(rows)]
    counts = np.bincount(cases, minlength=len(side.cases.ids) + 1)
    calls = Calls(scores[np.lexsort((scores, cases))], counts)
    return calls.take(side.align_numbers(np.arange(len(counts) - 1.0), -1).astype(np.int64))


def _over_replicates(
    metric: Metric, totals: Floats, seen: Floats, lost: Floats, ends: tuple[float, float]
) -> tuple[Floats, Floats, Floats]:
    """Each case's score, and what it would be with its lost replicates at either end."""
    with np.errstate(invalid="ignore"):
        if metric.k:
            values = np.where(seen >= metric.k, _pass_k(metric, totals, seen), np.nan)
            lows, highs = (_pass_k(metric, totals + lost * end, seen + lost) for end in ends)
        else:
            values = totals / seen
            lows, highs = (
                np.where(lost > 0, (totals + lost * end) / (seen + lost), values) for end in ends
            )
    return values, lows, highs


def _sum_rows(side: Side, rows: Floats) -> tuple[Floats, Floats]:
    """For each of the suite's cases, the total and the count of its rows that are not NaN."""
    present = ~np.isnan(rows)
    if side.cases.case_of_row is None:
        totals, seen = np.where(present, rows, 0.0), present.astype(np.float64)
    else:
        totals, seen = np.zeros((2, len(side.cases.ids)))
        cases, *sums = sum_by(side.cases.case_of_row[present], rows[present])
        totals[cases], seen[cases] = sums
    return side.align_numbers(totals, 0.0), side.align_numbers(seen, 0.0)


def _class_labels(side: Side, column: str, rows: Floats) -> Floats:
    positives, seen = _sum_rows(side, rows)
    if ((positives > 0) & (positives < seen)).any():
        raise InputError(
            f"{side.run.title}: the replicates of a case disagree on its "
            f"label {quoted(column)}. A case has one true class."
        )
    return np.where(seen > 0, positives > 0, np.nan)


def _pass_k(metric: Metric, passes: Floats, tries: Floats) -> Floats:
    """C(passes, k)/C(tries, k), or for pass@k one minus the same of the failures."""
    chosen = passes if metric.kind == "pass_all_k" else tries - passes
    chance = np.ones(len(passes))
    for drawn in range(metric.k or 0):
        chance *= np.maximum(chosen - drawn, 0) / np.maximum(tries - drawn, 1)
    return chance if metric.kind == "pass_all_k" else 1 - chance
