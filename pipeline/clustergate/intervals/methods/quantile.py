"""A quantile's interval: the guard on the share of cases at or below x, inverted."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np

from clustergate.intervals.guard import Guard
from clustergate.intervals.methods.method import IntervalMethod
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


class Quantile:
    standard_error, claims = None, ()

    def __init__(self, sample: Values) -> None:
        self.sample = sample

    @cached_property
    def estimate(self) -> float:
        own, *baseline = (quantile_of(run, self.sample, owners) for run, owners in self.sample.runs)
        # Two time-outs show no difference, where ∞ − ∞ would be NaN.
        return 0.0 if [own] == baseline else own - sum(baseline)

    def widening_intervals(self, request: Request) -> Iterator[Interval]:
        shares, q = _Shares(self.sample), self.sample.quantile
        ends = np.concatenate([[-math.inf], shares.values, [math.inf]])

        def could_reach(rank: int) -> bool:
            return shares.guard(rank).chance_beyond(q, end=1.0) >= request.alpha

        def must_reach(rank: int) -> bool:
            return shares.guard(rank).chance_beyond(q, end=0.0) <= request.alpha

        ranks = range(len(shares.values) + 1)
        lower, upper = (bisect_left(ranks, True, key=key) for key in (could_reach, must_reach))
        yield Interval.exact(Bounds(float(ends[lower]), float(ends[upper])))


class _Shares:
    """Each cluster's count among the lowest values, kept up to date as a bisection moves."""

    def __init__(self, sample: Values) -> None:
        self._sample = sample
        self._owners: Integers | None = None
        if sample.clusters is None:
            self.values = np.sort(sample.values)
            return
        order = np.argsort(sample.values)
        self.values, self._owners = sample.values[order], sample.clusters[order]
        self._sizes = np.bincount(sample.clusters).astype(np.float64)
        self._below = np.zeros(len(self._sizes))
        self._counted = 0

    def guard(self, rank: int) -> Guard:
        """The guard on the share of calls up to the `rank`-th lowest, with its ties."""
        count = rank and int(self.values.searchsorted(self.values[rank - 1], "right"))
        if self._owners is None:
            counts = np.array([len(self.values) - count, count], np.float64)
            return Guard(
                Ratio(np.arange(2.0)[counts > 0], np.ones(2)[counts > 0], counts[counts > 0])
            )
        start, stop = sorted((self._counted, count))
        moved = np.bincount(self._owners[start:stop], minlength=len(self._sizes))
        self._below += moved if count > self._counted else -moved
        self._counted = count
        if self._sample.by_cluster:
            return Guard(Ratio.of(self._below / self._sizes, np.ones(len(self._sizes))))
        return Guard(Ratio.of(self._below, self._sizes), self._sample.largest_size)


_quantile = partial(IntervalMethod, fit=Quantile, statistic="quantile")
METHODS = (
    _quantile("independent_quantile/1", clustered=False, approximate=False, validated=True),
    _quantile("clustered_quantile/1", clustered=True, validated=True),
)
