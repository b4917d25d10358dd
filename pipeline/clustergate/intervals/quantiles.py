"""A quantile's interval: the guard on the share of cases at or below x, inverted."""

import math
from bisect import bisect_left

import numpy as np

from clustergate.intervals.guard import Guard
from clustergate.intervals.ratio import Ratio
from clustergate.model.intervals import Bounds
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


def quantile_bounds(sample: Values, alpha: float) -> Bounds:
    shares = _Shares(sample)
    ranks = range(len(shares.values))
    q = sample.quantile

    def could_reach(count: int) -> bool:
        return shares.guard(count).chance_beyond(q, end=1.0) >= alpha

    def must_reach(count: int) -> bool:
        return shares.guard(count).chance_beyond(q, end=0.0) <= alpha

    lower = -math.inf
    if not could_reach(0):
        lower = shares.values[bisect_left(ranks, True, key=lambda r: could_reach(shares.upto(r)))]
    upper = bisect_left(ranks, True, key=lambda rank: must_reach(shares.upto(rank)))
    return Bounds(float(lower), float(shares.values[upper]) if upper < len(ranks) else math.inf)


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

    def upto(self, rank: int) -> int:
        """How many values are at most the one at `rank`."""
        return int(self.values.searchsorted(self.values[rank], "right"))

    def guard(self, count: int) -> Guard:
        """The guard on the share of cases that are among the `count` lowest."""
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
