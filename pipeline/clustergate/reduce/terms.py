"""What each case adds to a metric's sums, as expressions on the columns of its readings."""

import operator
from collections.abc import Iterator

import polars as pl

from clustergate.metrics.kind import Summed
from clustergate.reduce.readings import Reading

# One run's reading of a metric, or a candidate's and its baseline's.
Readings = tuple[Reading, ...]
# A sum's name and term, with a bound on the term where its sum has to be made exact. Without a
# term it counts every case.
_Term = tuple[str, pl.Expr | None, float | None]


def can_fill(readings: Readings) -> bool:
    """Whether some case is missing, and the sums can take it at an end of the range."""
    metric = readings[0].metric
    is_bounded = isinstance(metric.kind, Summed) and metric.value_range is not None
    return is_bounded and not all(reading.is_whole for reading in readings)


class Terms:
    def __init__(self, readings: Readings, prefixes: list[str]) -> None:
        self._readings, self._prefixes = readings, prefixes
        self._metric, self._paired = readings[0].metric, len(readings) > 1
        self._is_whole = all(reading.is_whole for reading in readings)
        self._is_sized = "size" in readings[0].addends
        self._are_counts = (
            self._metric.pass_fail
            and not self._is_sized
            and all(reading.replicates == 1 for reading in readings)
        )
        self._totals = self._each("total")
        self._observed = self._totals[0].is_not_null()
        if self._paired:
            self._observed &= self._totals[1].is_not_null()

    def listed(self, filled: bool, is_plain: bool) -> Iterator[_Term]:
        """In plain readings a case is either observed or wholly missing, which takes fewer sums."""
        if filled:
            low, high = self._each("low"), self._each("high")
            yield from self._sums("low.", self._eligible(), low[0], high[-1], "full_size")
            yield from self._sums("high.", self._eligible(), high[0], low[-1], "full_size")
            return
        yield "observed", None if self._is_whole else self._observed, None
        yield from [("eligible", None, None)] if is_plain else self._gaps()
        if isinstance(self._metric.kind, Summed):
            yield from self._scores()

    def _each(self, name: str) -> list[pl.Expr]:
        return [pl.col(prefix + name) for prefix in self._prefixes]

    def _eligible(self) -> pl.Expr:
        """A pair is excluded only when a run says so and neither has a score for it."""
        excluded, totals = self._each("excluded"), self._totals
        return ~(excluded[0] | excluded[-1]) | totals[0].is_not_null() | totals[-1].is_not_null()

    def _gaps(self) -> Iterator[_Term]:
        each, eligible, excluded = self._each, self._eligible(), self._each("excluded")
        shares = list(map(operator.truediv, each("lost"), each("planned")))
        if self._paired and self._readings[0].stance.as_rerun:
            # One baseline's gap costs no comparison while another baseline has the case.
            yield "baseline_unseen", shares[1] * eligible, 1.0
            shares[1] = shares[1].floor()
        unseen = pl.max_horizontal(shares)
        lost = [n for n, r in zip(each("lost"), self._readings, strict=True) if r.replicates > 1]
        yield "eligible", eligible, None
        yield "excluded", ~eligible, None
        yield "unseen", pl.max_horizontal(unseen, excluded[0] != excluded[-1]) * eligible, 1.0
        yield "blank", eligible & (unseen == 1), None
        yield "lost", sum(lost, self._observed * 0), None
        yield "timeouts", pl.sum_horizontal(each("timeouts")), None

    def _scores(self) -> Iterator[_Term]:
        own, other = self._totals[0], self._totals[-1]
        yield from self._sums("", None if self._is_whole else self._observed, own, other, "size")
        if not self._is_sized and (self._paired or not self._are_counts):
            # Taken about the middle of the scores, so that their spread survives rounding.
            yield (
                "squares",
                (own - (other if self._paired else self._readings[0].centre)) ** 2,
                None,
            )
        if not self._metric.value_range and min(r.extremes[0] for r in self._readings) < 0:
            yield "negatives", self._observed & ((own < 0) | (other < 0)), None

    def _sums(
        self, prefix: str, kept: pl.Expr | None, own: pl.Expr, other: pl.Expr, size: str
    ) -> Iterator[_Term]:
        terms = {"total": own - other, "baseline": other} if self._paired else {"total": own}
        if self._is_sized:
            terms |= dict(zip(("size", "baseline_size"), self._each(size), strict=False))
        largest = None if self._are_counts else self._widest()
        for name, term in terms.items():
            yield prefix + name, term if kept is None else pl.when(kept).then(term), largest

    def _widest(self) -> float:
        readings, declared = self._readings, self._metric.value_range or ()
        ends = [end for reading in readings for end in reading.extremes]
        ends += [end * max(reading.heaviest, 1) for reading in readings for end in declared]
        return max(ends) - min(ends)
