"""A quantile's interval: the guard on the share of cases at or below x, inverted."""

import math
from bisect import bisect_left
from functools import cached_property, partial
from typing import Self

import numpy as np

from clustergate.intervals.guard import Guard, imagined_size
from clustergate.intervals.methods.method import Fit, IntervalMethod
from clustergate.intervals.ratio import Ratio
from clustergate.model.intervals import Bounds, Interval, Request
from clustergate.model.samples import Floats, Integers, Values

# Keeps 0.07 × 100 = 7.000000000000001 from rounding up to rank 8.
_ROUNDING = 1 - 1e-12


def quantile_of(values: Floats, sample: Values, clusters: Integers | None = None) -> float:
    """The value at rank ⌈qN⌉, or its weighted counterpart when clusters weigh alike."""
    clusters = sample.clusters if clusters is None else clusters
    if clusters is None or not sample.by_cluster:
        rank = math.ceil(sample.quantile * len(values) * _ROUNDING) - 1
        return float(np.partition(values, rank)[rank])
    order = np.lexsort((clusters, values))
    running = np.cumsum(1 / np.bincount(clusters)[clusters[order]])
    return float(values[order[np.searchsorted(running, sample.quantile * running[-1] * _ROUNDING)]])


class QuantileFit(Fit):
    sample: Values

    def __init__(self, sample: Values) -> None:
        super().__init__(sample)
        # For each value that `excludes` was asked of, the calls that lie below it.
        self._shares: dict[float, Ratio] = {}

    def resized(self, size: int) -> Self:
        other = super().resized(size)
        other.estimate, other._sizes, other._shares = self.estimate, self._sizes, self._shares
        return other

    @cached_property
    def estimate(self) -> float:
        own, *baseline = (quantile_of(run, self.sample, owners) for run, owners in self.sample.runs)
        # Two time-outs show no difference, where ∞ − ∞ would be NaN.
        return 0.0 if [own] == baseline else own - sum(baseline)

    def interval(self, request: Request) -> Interval:
        values, clusters = self.sample.values, self.sample.clusters
        order = slice(None) if clusters is None else np.argsort(values)
        values = np.sort(values) if clusters is None else values[order]
        owners = None if clusters is None else clusters[order]
        counted, below = 0, np.zeros(len(self._sizes))

        def guard(rank: int) -> Guard:
            """Each cluster's count up to the `rank`-th lowest value is kept as a search moves."""
            nonlocal counted, below
            count = rank and int(values.searchsorted(values[rank - 1], "right"))
            start, stop = sorted((counted, count))
            moved = (
                stop - start
                if owners is None
                else np.bincount(owners[start:stop], None, len(below))
            )
            below, counted = below + moved if count > counted else below - moved, count
            return self._guard(self._share(below))

        ranks, ends = range(len(values) + 1), np.concatenate([[-math.inf], values, [math.inf]])
        lower = bisect_left(ranks, True, key=lambda rank: self._could_reach(guard(rank), request))
        upper = bisect_left(ranks, True, key=lambda rank: self._must_reach(guard(rank), request))
        return Interval.exact(Bounds(float(ends[lower]), float(ends[upper])))

    def excludes(self, value: float, request: Request) -> bool:
        values, clusters, is_low = self.sample.values, self.sample.clusters, value < self.estimate
        if value not in self._shares:
            marked = values <= value if is_low else values < value
            below = [marked.sum()] if clusters is None else np.bincount(clusters, marked)
            self._shares[value] = self._share(np.asarray(below, np.float64))
        guard = self._guard(self._shares[value])
        return not self._could_reach(guard, request) if is_low else self._must_reach(guard, request)

    def _could_reach(self, share: Guard, request: Request) -> bool:
        return share.chance_beyond(self.sample.quantile, end=1.0) >= request.alpha

    def _must_reach(self, share: Guard, request: Request) -> bool:
        return share.chance_beyond(self.sample.quantile, end=0.0) <= request.alpha

    @cached_property
    def _sizes(self) -> Floats:
        """Each cluster's calls. Independent cases need only one count, of them all."""
        clusters = self.sample.clusters
        counts = [len(self.sample.values)] if clusters is None else np.bincount(clusters)
        return np.asarray(counts, np.float64)

    def _share(self, below: Floats) -> Ratio:
        """The share of calls that `below` counts."""
        sample, sizes = self.sample, self._sizes
        if sample.clusters is None:
            counts = np.concatenate([sizes - below, below])
            seen = counts > 0
            return Ratio(np.arange(2.0)[seen], np.ones(2)[seen], counts[seen])
        if sample.by_cluster:
            return Ratio.of(below / sizes, np.ones(len(sizes)))
        return Ratio.of(below, sizes)

    def _guard(self, share: Ratio) -> Guard:
        sample = self.sample
        if sample.clusters is None or sample.by_cluster:
            return Guard(share, 1.0)
        imagined = imagined_size(sample, float(share.sizes[-1]))
        return Guard(share, imagined, sample.largest_size is not None)


_quantile = partial(IntervalMethod, fit=QuantileFit, statistic="quantile")
METHODS = (
    _quantile("independent_quantile/1", clustered=False, approximate=False, validated=True),
    _quantile("clustered_quantile/2", clustered=True, validated=True),
)
