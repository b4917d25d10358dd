"""Rates, bounded means and their differences: the guard, widened by the bootstrap."""

import math
from collections.abc import Iterator
from functools import cached_property, partial

from clustergate.intervals.bootstrap import bootstrap_interval
from clustergate.intervals.guard import Guard
from clustergate.intervals.methods.method import IntervalMethod
from clustergate.intervals.ratio import Ratio
from clustergate.model.intervals import Bounds, Interval, Request
from clustergate.model.samples import Sums


class Mean:
    # How many times the guard's distance from the estimate the bootstrap may reach. Uncapped, a
    # degenerate bootstrap gives 35 good conversations in 36 a lower bound of 0.
    cap = 1.25
    # How many times further the metric strays than the ratio of the sample's sums.
    stretch = 1.0

    def __init__(self, sample: Sums, ratio: Ratio | None = None) -> None:
        """A forecast gives `ratio`, to have the sample's clusters in other proportions."""
        self.sample, self._ratio = sample, ratio

    @cached_property
    def ratio(self) -> Ratio:
        return self._ratio or Ratio.of(self.sample.totals, self.sample.sizes)

    @property
    def estimate(self) -> float:
        return self.ratio.estimate

    @property
    def standard_error(self) -> float | None:
        return self.ratio.standard_error and self.stretch * self.ratio.standard_error

    @cached_property
    def ends(self) -> Bounds:
        """Where the imagined cluster stands."""
        assert self.sample.value_range
        return Bounds(*self.sample.value_range)

    @property
    def claims(self) -> tuple[str, ...]:
        return ()

    def widening_intervals(self, request: Request) -> Iterator[Interval]:
        ratio, estimate, (lowest, highest) = self.ratio, self.estimate, self.ends
        if lowest == highest:
            # Open scores that are all zero say nothing about their scale.
            yield Interval.exact(Bounds(-math.inf, math.inf))
            return
        guard = Guard(ratio, self.sample.largest_size).bounds(self.ends, request.alpha)

        def bound(guarded: float, distance: float) -> float:
            reach = guarded - estimate
            factor = self.stretch * min(max(distance / abs(reach), 1.0), self.cap) if reach else 1.0
            return min(max(guarded if factor == 1 else estimate + factor * reach, lowest), highest)

        def to_bounds(below: float, above: float) -> Bounds:
            return Bounds(bound(guard.lower, below), bound(guard.upper, above))

        yield Interval.exact(to_bounds(0.0, 0.0))
        if ratio.standard_error and self.cap > 1:
            yield bootstrap_interval(ratio, ratio.standard_error, request, to_bounds)


class GuardAlone(Mean):
    cap = 1.0


_independent = partial(IntervalMethod, fit=GuardAlone, clustered=False, bounded=True)
_clustered = partial(IntervalMethod, fit=Mean, clustered=True, bounded=True)
METHODS = (
    _independent("independent_mean/1", approximate=False, validated=True),
    _independent("independent_mean_difference/1", paired=True, approximate=False, validated=True),
    _clustered("clustered_mean/1", validated=True),
    _clustered("clustered_mean_difference/1", paired=True, validated=True),
)
