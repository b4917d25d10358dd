"""One metric on the cases of one scope: how many are observed, their sums, and their sample."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from clustergate.metrics.exact_sums import sum_by
from clustergate.metrics.kind import Pooled, Summed
from clustergate.metrics.reduced import CaseSet, ClusterSums, Design, Fill
from clustergate.model.counts import Counts
from clustergate.model.samples import Floats, Integers, Sample
from clustergate.reduce.query import SumsQuery, SumsTable
from clustergate.reduce.slices import Slice
from clustergate.reduce.terms import Readings, can_fill


@dataclass(frozen=True, kw_only=True)
class Selection:
    readings: Readings
    # Each of the suite's cases' cluster. The query groups by these, and by the slice's column.
    clusters: Integers | None
    design: Design
    query: SumsQuery
    part: Slice | None
    categories: Integers | None

    @property
    def paired(self) -> bool:
        return len(self.readings) > 1

    def sample(
        self, fill: Fill = None, max_change: float | None = None, factor: float = 1.0
    ) -> Sample:
        """Of a run, or of the candidate minus `factor` times the baseline."""
        metric, design = self.readings[0].metric, self.design._replace(baseline_factor=factor)
        if isinstance(metric.kind, Summed):
            return metric.kind.sample(metric, replace(self.sums(fill), design=design), max_change)
        assert isinstance(metric.kind, Pooled)
        return metric.kind.sample(metric, replace(self.cases, design=design), fill)

    @cached_property
    def counts(self) -> Counts:
        columns, strays = self._table.columns, self._strays[1].sum()
        observed, sizes = int(columns["observed"].sum()), self._with_strays(self._eligible, 1.0)
        eligible = int(sizes.sum())
        lacking = {
            n: columns[n].sum() if n in columns else 0
            for n in ("excluded", "baseline_unseen", "lost", "timeouts")
        }
        replicates = sum(reading.replicates for reading in self.readings if reading.replicates > 1)
        unseen = float(
            max(_lacking(self._table, "unseen").sum(), lacking["baseline_unseen"]) + strays
        )
        unseen = unseen and max(unseen / max(eligible, 1), self._unseen_stake())
        return Counts(
            observed=observed,
            missing=eligible - observed,
            excluded=int(lacking["excluded"] + self._errored("excluded")),
            missing_replicates=int(lacking["lost"] + strays * replicates),
            # Rounded, so that exactly 15% is not judged above 0.15 by the order of a sum.
            missing_fraction=round(unseen, 12),
            timeouts=int(lacking["timeouts"]),
            stray_timeouts=int(self._errored("timeouts")),
            clusters=int(np.count_nonzero(columns["observed"])),
            uneven=bool(((sizes > 0) & (sizes < sizes.max(initial=0))).any()),
        )

    def sums(self, fill: Fill = None) -> ClusterSums:
        """Of the observed cases or, with a `fill`, of the missing ones too."""
        columns, metric = self._table.columns, self.readings[0].metric
        if fill and can_fill(self.readings):
            columns = columns | self._own_rows(self.query.table(self.readings, filled=True)).columns
        low, high = metric.ends[:: -1 if fill == "high" else 1] if metric.value_range else (0, 0)
        own, other = (
            r.heaviest if "size" in columns else 1.0 for r in (self.readings[0], self.readings[-1])
        )

        def summed(name: str, stray: float) -> Floats | None:
            found = columns.get(f"{fill}.{name}", columns.get(name))
            return self._with_strays(found, stray) if fill and found is not None else found

        totals = summed("total", low * own - high * other * self.paired)
        assert totals is not None
        sums = ClusterSums(
            design=self.design,
            paired=self.paired,
            cases=self._with_strays(self._eligible, 1.0) if fill else columns["observed"],
            totals=totals,
            baseline_totals=summed("baseline", high * other),
            sizes=summed("size", own),
            baseline_sizes=summed("baseline_size", other),
            negatives=summed("negatives", 0.0),
        )
        if fill and not metric.value_range:
            unseen = self._with_strays(_lacking(self._table, "unseen"), 1.0)
            sums = replace(sums, pushed=np.where(unseen > 0, 1.0 if fill == "high" else -1.0, 0.0))
        return sums if sums.cases.all() else sums.take(sums.cases > 0)

    @property
    def independent_error(self) -> float:
        """The standard error of a summed metric, had its cases been independent. 0 if unknown."""
        columns, count = self._table.columns, self.counts.observed
        if "total" not in columns or "size" in columns:
            return 0.0
        shift = columns["total"].sum() / count - (0 if self.paired else self.readings[0].centre)
        # Passes and failures are their own squares.
        squares = columns.get("squares", columns["total"]).sum()
        spread = squares - count * shift**2
        return math.sqrt(spread / (count - 1) / count) if spread > 1e-12 * squares else 0.0

    @cached_property
    def cases(self) -> CaseSet:
        sides = tuple(reading.scores for reading in self.readings)
        every = np.arange(len(sides[0].values))
        has_stakes = bool(self.readings[0].metric.kind.stake)
        whole = CaseSet(
            design=self.design,
            sides=sides,
            positions=every,
            clusters=self.clusters,
            categories=self.categories,
            stakes=np.fmax(*(self.readings[n].stakes for n in (0, -1))) if has_stakes else None,
        )
        if self.part is None:
            return whole
        members, unlabelled = self.part.members, self.part.unlabelled
        if not len(unlabelled):
            return whole.take(members)
        strays = self.part.is_errored(unlabelled) | np.any(
            [s.lost[unlabelled] == s.planned[unlabelled] for s in sides], 0
        )
        cases = whole.take(np.concatenate([members, unlabelled[strays]]))
        added = np.arange(len(cases.positions)) >= len(members)
        return replace(cases, sides=tuple(side.without(added) for side in cases.sides))

    def _unseen_stake(self) -> float:
        """The missing share where cases count unequally, since a few may carry the metric."""
        kind = self.readings[0].metric.kind
        if not (kind.stake or kind.category):
            return 0.0
        cases = self.cases.only(self.cases.eligible)
        stakes = kind.stakes(cases)
        assert stakes is not None
        own, other = (cases.sides[n].lost / cases.sides[n].planned for n in (0, -1))
        as_rerun = self.readings[0].stance.as_rerun
        pairs = np.maximum(own, np.floor(other) if as_rerun else other)
        whole = np.nansum(stakes)
        return (
            float(max(np.nansum(stakes * lost) for lost in (pairs, other)) / whole)
            if whole
            else 0.0
        )

    @cached_property
    def _table(self) -> SumsTable:
        return self._own_rows(self.query.table(self.readings))

    def _own_rows(self, table: SumsTable) -> SumsTable:
        return table if self.part is None else table.rows(self.part.number, self.part.number + 1)

    @property
    def _eligible(self) -> Floats:
        return self._table.columns["eligible"]

    @cached_property
    def _others(self) -> list[SumsTable]:
        """The sums of the unlabelled cases outside this slice: the errored ones, then the rest."""
        numbers = self.part.unlabelled_numbers if self.part and self.part.slicing.has_gaps else ()
        return [self.query.table(self.readings).rows(number, number + 1) for number in numbers]

    def _errored(self, name: str) -> float:
        """A sum over the errored cases that have no label."""
        return float(np.sum(self._others[0].columns.get(name, 0))) if self._others else 0.0

    @cached_property
    def _strays(self) -> tuple[Integers, Floats]:
        """The clusters and counts of the cases with neither a label nor a result.

        Any slice could be theirs, so each counts them as missing.
        """
        clusters, counts = [np.empty(0, np.int64)], [np.empty(0)]
        for table, name in zip(self._others, ("eligible", "blank"), strict=False):
            strays = _lacking(table, name)
            counts.append(strays[strays > 0])
            if table.clusters is not None:
                clusters.append(table.clusters[strays > 0])
        return np.concatenate(clusters), np.concatenate(counts)

    def _with_strays(self, sums: Floats, each: float) -> Floats:
        clusters, counts = self._strays
        if not len(counts):
            return sums
        terms, own = np.concatenate([sums, counts * each]), self._table.clusters
        return terms if own is None else sum_by(np.concatenate([own, clusters]), terms)


def _lacking(table: SumsTable, name: str) -> Floats:
    """Plain readings have no sums of `unseen` or `blank`, since both are their missing cases."""
    columns = table.columns
    return columns[name] if name in columns else columns["eligible"] - columns["observed"]
