"""The one query that adds up every metric by slice and cluster.

It is made of row-wise expressions and a single group-by, so polars can stream it, and its memory
follows the clusters rather than the cases.
"""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import polars as pl

from clustergate.metrics.exact_sums import exact_sum, group_key
from clustergate.metrics.kind import Summed
from clustergate.model.samples import Floats, Integers
from clustergate.reduce.readings import Reading

# One run's reading of a metric, or a candidate's and its baseline's.
Readings = tuple[Reading, ...]
# A sum's name and term, with a bound on the term where its sum has to be made exact.
_Term = tuple[str, pl.Expr, float | None]
# Up to this many cases, streaming costs more than it saves.
_FEW_CASES = 100_000
# Planning a query takes more than linear time in its width.
METRICS_AT_ONCE = 32
# A query holds each metric's sums twice for a moment, which tells in a huge suite.
_SCORES_AT_ONCE = 64_000_000


@dataclass(frozen=True)
class SumsTable:
    """Named sums, with a row for each slice and cluster, in that order."""

    columns: dict[str, Floats]
    slices: Integers | None
    clusters: Integers | None

    def rows(self, start: int, stop: int) -> "SumsTable":
        """The rows of the slices numbered from `start` to just before `stop`."""
        assert self.slices is not None
        at = slice(*self.slices.searchsorted([start, stop]))
        clusters = None if self.clusters is None else self.clusters[at]
        return SumsTable({name: sums[at] for name, sums in self.columns.items()}, None, clusters)


class SumsQuery:
    """Takes requests until the first answer is needed, and then answers them together."""

    def __init__(self, cases: int, slices: Integers | None, clusters: Integers | None) -> None:
        keys = {"slice": slices, "cluster": clusters}
        self._keys = [group_key(name, key) for name, key in keys.items() if key is not None]
        self._cases, self._clustered = cases, clusters is not None
        self._pending: dict[Readings, None] = {}
        self._tables: dict[Readings, SumsTable] = {}

    def request(self, readings: Readings) -> None:
        if readings not in self._tables:
            self._pending[readings] = None

    def table(self, readings: Readings) -> SumsTable:
        self.request(readings)
        at_once = min(METRICS_AT_ONCE, max(_SCORES_AT_ONCE // self._cases, 1))
        while readings in self._pending:
            self._answer(list(islice(self._pending, at_once)))
        return self._tables[readings]

    def _answer(self, requests: Sequence[Readings]) -> None:
        numbers = {r: n for n, r in enumerate(dict.fromkeys(r for each in requests for r in each))}
        frames = [r.cases.select(pl.all().name.prefix(f"{n}.")) for r, n in numbers.items()]
        keys = [key.name for key in self._keys]
        cases = pl.concat(
            [*frames, *(key.to_frame().lazy() for key in self._keys)], how="horizontal"
        )
        if len(keys) == 1 and self._keys[0].flags["SORTED_ASC"]:
            cases = cases.set_sorted(keys[0])  # Then no table of every cluster is held.
        names: list[list[str]] = [[] for _ in requests]
        sums = {}
        for index, readings in enumerate(requests):
            for name, terms, largest in _terms(readings, [f"{numbers[r]}." for r in readings]):
                names[index].append(name)
                sums[f"{index}.{name}"] = self._sum(terms.cast(pl.Float64), largest)
        query = cases.group_by(keys).agg(**sums) if self._clustered else cases.select(*keys, **sums)
        found = query.collect(engine="in-memory" if self._cases <= _FEW_CASES else "streaming")
        if keys and not (len(keys) == 1 and found[keys[0]].is_sorted()):
            found = found.sort(keys)
        slices, clusters = (
            found[k].to_numpy() if k in keys else None for k in ("slice", "cluster")
        )
        for index, readings in enumerate(requests):
            columns = {
                name: found.drop_in_place(f"{index}.{name}").to_numpy() for name in names[index]
            }
            self._tables[readings] = SumsTable(columns, slices, clusters)
            del self._pending[readings]

    def _sum(self, terms: pl.Expr, largest: float | None) -> pl.Expr:
        if not self._clustered:
            return terms.fill_null(0.0)
        return terms.sum() if largest is None else exact_sum(terms, largest)


def _terms(readings: Readings, prefixes: list[str]) -> Iterator[_Term]:
    metric, paired = readings[0].metric, len(readings) > 1

    def each(name: str) -> list[pl.Expr]:
        return [pl.col(prefix + name) for prefix in prefixes]

    totals = each("total")
    present = [total.is_not_null() for total in totals]
    observed = eligible = present[0] & present[-1]
    yield "observed", observed, None
    if not (is_whole := all(reading.is_whole for reading in readings)):
        excluded = each("excluded")
        # A pair is excluded only when a run says so and neither has a score for it.
        eligible = ~(excluded[0] | excluded[-1]) | present[0] | present[-1]
        shares = list(map(operator.truediv, each("lost"), each("planned")))
        if paired and readings[0].stance.as_rerun:
            # One baseline's gap costs no comparison while another baseline has the case.
            yield "baseline_unseen", shares[1] * eligible, 1.0
            shares[1] = shares[1].floor()
        unseen = pl.max_horizontal(shares)
        lost = [lost for lost, r in zip(each("lost"), readings, strict=True) if r.replicates > 1]
        yield "eligible", eligible, None
        yield "excluded", ~eligible, None
        yield "unseen", pl.max_horizontal(unseen, excluded[0] != excluded[-1]) * eligible, 1.0
        yield "blank", eligible & (unseen == 1), None
        yield "lost", sum(lost, observed * 0), None
        yield "timeouts", pl.sum_horizontal(each("timeouts")), None
    if not isinstance(metric.kind, Summed):
        return
    is_sized = "size" in readings[0].addends
    ends = [end for reading in readings for end in reading.extremes]
    ends += [end * max(r.heaviest, 1) for r in readings for end in metric.value_range or ()]
    are_counts = metric.pass_fail and not is_sized and all(r.replicates == 1 for r in readings)
    largest = None if are_counts else max(ends) - min(ends)

    def sums(
        prefix: str, kept: pl.Expr, own: pl.Expr, other: pl.Expr, size: str
    ) -> Iterator[_Term]:
        terms = {"total": own - other, "baseline": other} if paired else {"total": own}
        if is_sized:
            terms |= dict(zip(("size", "baseline_size"), each(size), strict=False))
        return ((prefix + name, pl.when(kept).then(term), largest) for name, term in terms.items())

    yield from sums("", observed, totals[0], totals[-1], "size")
    if not is_sized and (paired or not are_counts):
        # Taken about the middle of the scores, so that their spread survives rounding.
        yield "squares", (totals[0] - (totals[1] if paired else readings[0].centre)) ** 2, None
    if not metric.value_range and min(ends) < 0:
        yield "negatives", observed & ((totals[0] < 0) | (totals[-1] < 0)), None
    if metric.value_range and not is_whole:
        yield from sums("low.", eligible, each("low")[0], each("high")[-1], "full_size")
        yield from sums("high.", eligible, each("high")[0], each("low")[-1], "full_size")
