"""One metric in one run, case by case: replicates are averaged, and absent rows are missing."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import polars as pl

from clustergate.metrics.exact_sums import sum_by
from clustergate.metrics.kind import Metric, Range
from clustergate.metrics.reduced import Calls, CaseScores
from clustergate.model.errors import InputError, quoted
from clustergate.model.formatting import counted
from clustergate.model.samples import Floats, Integers
from clustergate.reduce.case_columns import case_values
from clustergate.reduce.rows import Rows, Stance, score_ends, score_rows
from clustergate.reduce.suite import Side

_SEEN, _LEFT_OUT = pl.col("seen"), pl.col("left_out")


class Reading:
    """Several `sides` are reruns of one system, and count as its replicates."""

    def __init__(
        self, metric: Metric, sides: Sequence[Side], stance: Stance, new: pl.Series | None
    ) -> None:
        """`new` marks the cases to leave out, since no baseline has them."""
        self.metric, self.stance, self._sides, self._new = metric, stance, sides, new
        self.replicates = sum(side.cases.replicates for side in sides)
        if (least := metric.kind.least_replicates) > self.replicates:
            raise InputError(
                f"{sides[0].run.title}: the metric {quoted(metric.id)} has k = {least}, but no "
                f"case has more than {counted(self.replicates, 'replicate')}. Lower k, or run "
                "more replicates."
            )
        self._rows = [score_rows(side.columns, metric, stance) for side in sides]
        self.addends = self._rows[0].addends.columns
        self.heaviest = max(rows.heaviest for rows in self._rows)
        self.has_timeouts = any(rows.timed_out is not None for rows in self._rows)
        self.knows_limit = all(rows.knows_limit for rows in self._rows)

    @cached_property
    def is_whole(self) -> bool:
        """Whether every case has its one score, which spares a large suite most of the work."""
        has_gaps = self._sides[0].lacks_cases or self._rows[0].addends["total"].has_nulls()
        return self._has_one_try and not has_gaps

    @cached_property
    def is_plain(self) -> bool:
        """Whether each case has one score or is simply missing, so that `plain_cases` says all."""
        rows, is_counted = self._rows[0], self.metric.kind.counts_missing
        is_unmarked = rows.excluded is None and rows.timed_out is None and not is_counted
        return self.is_whole or (self._has_one_try and is_unmarked)

    @property
    def _has_one_try(self) -> bool:
        return self.replicates == 1 and self._sides[0].planned is None and self._new is None

    @property
    def plain_cases(self) -> pl.LazyFrame:
        return self._sides[0].align_rows(self._rows[0].addends.lazy())

    @cached_property
    def extremes(self) -> tuple[float, float]:
        """The lowest and highest of its finite addends, and zero."""
        ends = [0.0, self.heaviest]
        for column in (column for rows in self._rows for column in rows.addends):
            finite = column.filter(column.is_finite()) if self.has_timeouts else column
            ends += (end for end in (finite.min(), finite.max()) if isinstance(end, float))
        return min(ends), max(ends)

    @cached_property
    def centre(self) -> float:
        """A round number near the usual score."""
        mean = None if self.metric.pass_fail else self._rows[0].addends["total"].mean()
        return float(f"{mean:.4g}") if isinstance(mean, float) else 0.0

    @cached_property
    def cases(self) -> pl.LazyFrame:
        """A row for each of the suite's cases, with its addends and what it lacks.

        `low` and `high` are its total with every lost replicate at that end of the range, and
        `full_size` is its size then.
        """
        size, kind = pl.col("size") if "size" in self.addends else pl.lit(1.0), self.metric.kind
        fewest = min(side.cases.replicates for side in self._sides)
        if kind.combines_tries and len(self._sides) > 1 and fewest >= kind.least_replicates:
            return self._mean_of_runs()
        if self.is_whole:
            total = pl.col("total")
            return self.plain_cases.with_columns(
                excluded=False, planned=1, lost=0, timeouts=0, low=total, high=total, full_size=size
            )
        excluded = (_LEFT_OUT > 0) & (_SEEN == 0)
        planned = sum(
            side.cases.replicates if side.planned is None else pl.lit(side.planned)
            for side in self._sides
        )
        planned = (planned - _LEFT_OUT).clip(1)
        lost = pl.when(excluded).then(0).otherwise(planned - _SEEN)

        heaviest = self.heaviest if "size" in self.addends else 1.0

        def filled(known: pl.Expr, each: float) -> pl.Expr:
            total = known + lost * (each if math.isfinite(each) else 0.0)
            return pl.when(excluded).then(each).otherwise(kind.over_replicates(total, _SEEN + lost))

        observed = pl.when(kind.least_replicates <= _SEEN)
        low, high = (filled(pl.col("total"), end * heaviest) for end in self.metric.ends)
        cases = self._sums_by_case().select(
            "timeouts",
            *(observed.then(kind.over_replicates(pl.col(a), _SEEN)).alias(a) for a in self.addends),
            excluded=excluded,
            planned=planned,
            lost=lost,
            low=low,
            high=high,
            full_size=filled(size, heaviest) if "size" in self.addends else size,
        )
        # A baseline's lost rows are only missing, or they would excuse the candidate's errors.
        if kind.counts_missing and not self.stance.is_baseline:
            counted = pl.when(~pl.col("excluded")).then("high")
            return cases.with_columns(total=counted, low="high", lost=0)
        return cases

    @cached_property
    def scores(self) -> CaseScores:
        """The same as arrays, for work that needs every case."""
        kind, side = self.metric.kind, self._sides[0]
        if self._has_one_try and not kind.counts_missing:
            return _case_scores(self._rows[0], side, score_ends(self.metric))
        cases = self.cases.select(*self.addends, "excluded", "planned", "lost").collect()
        reads_calls = kind.reads_calls and self.replicates > 1
        return CaseScores(
            addends={name: cases[name].to_numpy() for name in self.addends},
            excluded=cases["excluded"].to_numpy(),
            planned=cases["planned"].to_numpy(),
            lost=cases["lost"].to_numpy(),
            several_calls=self._calls(len(cases)) if reads_calls else None,
            ends=score_ends(self.metric),
        )

    @cached_property
    def stakes(self) -> Floats:
        values = [case_values(side, self.metric, self.stance.is_baseline) for side in self._sides]
        return pl.select(pl.max_horizontal(values)).to_series().to_numpy()

    def _mean_of_runs(self) -> pl.LazyFrame:
        """For a value of one run's tries, which tries pooled from several runs would not give."""
        runs = (Reading(self.metric, [side], self.stance, self._new).cases for side in self._sides)
        rows = pl.concat((run.with_row_index("case") for run in runs), how="vertical_relaxed")
        counted = ~pl.col("excluded") | pl.col("excluded").all()
        means = pl.col("total", "low", "high", "full_size").filter(counted).sort().mean()
        return rows.group_by("case", maintain_order=True).agg(
            means,
            pl.col("timeouts", "planned", "lost").filter(counted).sum(),
            pl.col("excluded").all(),
        )

    def _sums_by_case(self) -> pl.LazyFrame:
        sums = self._sums_of_rows()
        if self.stance.allows_new and self.stance.is_baseline:
            # A baseline from before a case was added has not lost that case.
            earlier = sum(
                side.never_ran.cast(pl.Int32) * side.cases.replicates for side in self._sides
            )
            sums = sums.with_columns(_LEFT_OUT + earlier)
        if self._new is not None:
            kept = ~pl.lit(self._new)
            sums = sums.with_columns(pl.col("seen", "timeouts") * kept, _LEFT_OUT + ~kept)
        return sums

    def _sums_of_rows(self) -> pl.LazyFrame:
        if self.replicates == 1:
            return self._sides[0].align_rows(_with_marks(self._rows[0])).fill_null(0)
        owners = [side.case_of_row for side in self._sides]
        every, cases = np.concatenate(owners), len(self._sides[0])

        def count(marks: Iterable[pl.Series | None]) -> Integers:
            marked = (o[m.to_numpy()] for o, m in zip(owners, marks, strict=True) if m is not None)
            return np.bincount(np.concatenate([every[:0], *marked]), minlength=cases)

        addends = pl.concat(rows.addends for rows in self._rows)
        sums: dict[str, Integers | Floats] = {
            "seen": np.bincount(every[~np.isnan(addends["total"].to_numpy())], minlength=cases),
            "left_out": count(rows.excluded for rows in self._rows),
            "timeouts": count(rows.timed_out for rows in self._rows),
        }
        has_row, largest = np.bincount(every, minlength=cases) > 0, max(map(abs, self.extremes))
        for column in addends:
            # A time-out's infinite duration matters only among the calls themselves.
            terms = np.nan_to_num(column.to_numpy().clip(-largest, largest))
            sums[column.name] = np.zeros(cases)
            sums[column.name][has_row] = sum_by(every, terms, largest)
        return pl.LazyFrame(sums)

    def _calls(self, cases: int) -> Calls:
        scores = np.concatenate([rows.addends["total"].to_numpy() for rows in self._rows])
        owners = np.concatenate([side.case_of_row for side in self._sides])
        kept = ~np.isnan(scores) & (True if self._new is None else ~self._new.to_numpy()[owners])
        scores, owners = scores[kept], owners[kept]
        # By case and then by score. Sorting one number for both is several times faster.
        order = np.argsort(scores)
        places = np.sort(owners[order] * len(order) + np.arange(len(order))) % max(len(order), 1)
        return Calls(scores[order[places]], np.bincount(owners, minlength=cases))


def _case_scores(rows: Rows, side: Side, ends: Range) -> CaseScores:
    """Where each case is one row, a query would cost more than the rest of a small decision."""
    addends = {column.name: side.align(column).to_numpy() for column in rows.addends}
    excluded = np.zeros(len(side), bool)
    if rows.excluded is not None:
        excluded = side.align(rows.excluded).fill_null(False).to_numpy()
    return CaseScores(
        addends=addends,
        excluded=excluded,
        planned=np.ones(len(side), np.int32),
        lost=(np.isnan(addends["total"]) & ~excluded).astype(np.int32),
        several_calls=None,
        ends=ends,
    )


def _with_marks(rows: Rows) -> pl.LazyFrame:
    marks = {
        "seen": pl.col("total").is_not_null(),
        "left_out": rows.excluded,
        "timeouts": rows.timed_out,
    }
    counts = {name: 0 if mark is None else mark for name, mark in marks.items()}
    return rows.addends.lazy().with_columns(**counts).cast(dict.fromkeys(marks, pl.Int32))
