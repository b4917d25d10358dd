"""Rates, bounded means and their differences: the guard, widened by the bootstrap."""

import math
from functools import cached_property, partial
from typing import Self

from clustergate.intervals.bootstrap import bootstrap_interval
from clustergate.intervals.guard import Guard, imagined_size
from clustergate.intervals.methods.method import Fit, IntervalMethod
from clustergate.intervals.ratio import Ratio
from clustergate.model.intervals import Bounds, Interval, Request
from clustergate.model.samples import Sums

_UNBOUNDED = Bounds(-math.inf, math.inf)


class MeanFit(Fit):
    sample: Sums
    # How many times the guard's distance from the estimate the bootstrap may reach. Uncapped, a
    # degenerate bootstrap gives 35 good conversations in 36 a lower bound of 0.
    cap = 1.25
    # How many times its sums' standard error the metric's is.
    stretch = 1.0
    # Whether its bounds follow from `ratio` alone, so that `with_clusters` serves.
    rescalable = True

    def resized(self, size: int) -> Self:
        other = super().resized(size)
        other.ratio = self.ratio
        return other

    def with_clusters(self, ratio: Ratio) -> "MeanFit":
        """The same method on the sample's clusters in other numbers, for a forecast."""
        other = type(self)(self.sample)
        other.ratio = ratio
        return other

    @cached_property
    def ratio(self) -> Ratio:
        return Ratio.of(self.sample.totals, self.sample.sizes)

    @property
    def estimate(self) -> float:
        return self.ratio.estimate

    @property
    def standard_error(self) -> float | None:
        return self.ratio.standard_error and self.stretch * self.ratio.standard_error

    @cached_property
    def ends(self) -> Bounds:
        """Where the imagined cluster stands. They meet if open scores, all zero, give no scale."""
        assert self.sample.value_range
        return Bounds(*self.sample.value_range)

    @cached_property
    def imagined(self) -> float:
        return imagined_size(self.sample, float(self.ratio.sizes[-1]))

    @cached_property
    def guard(self) -> Guard:
        return Guard(self.ratio, self.imagined, self.sample.largest_size is not None)

    def guarded(self, request: Request) -> Bounds:
        """The interval before the bootstrap widens it."""
        if self.ends.lower == self.ends.upper:
            return _UNBOUNDED
        return self._guard_bounds(request)

    def interval(self, request: Request) -> Interval:
        if self.cap == 1 or not (error := self.ratio.standard_error):
            return Interval.exact(self.guarded(request))
        widened = partial(self._widened, self._guard_bounds(request))
        return bootstrap_interval(self.ratio, error, request, widened)

    def excludes(self, value: float, request: Request) -> bool:
        if not self.ends.lower < value < self.ends.upper:
            return super().excludes(value, request)
        estimate, end = self.estimate, self.ends[bool(value > self.estimate)]
        reach = self._as_guarded(value, end, request) - estimate

        def beyond(factor: float) -> bool:
            """Whether the value is more than `factor` times the guard's distance away."""
            return self.guard.chance_beyond(estimate + reach / factor, end) < request.alpha

        if not reach or not beyond(1.0):
            return False
        if self.cap == 1 or beyond(self.cap):
            return True
        if error := self.ratio.standard_error:
            below, above = bootstrap_interval(self.ratio, error, request, Bounds).bounds
            if not estimate - below <= value <= estimate + above:
                return True
        return super().excludes(value, request)

    def _guard_bounds(self, request: Request) -> Bounds:
        return self.guard.bounds(self.ends, request.alpha)

    def _as_guarded(self, value: float, end: float, request: Request) -> float:
        """The guard's own bound that `_guard_bounds` would turn into this value."""
        return value

    @property
    def _limits(self) -> Bounds:
        """The furthest that the bootstrap may move a bound."""
        return self.ends

    def _widened(self, guard: Bounds, below: float, above: float) -> Bounds:
        """`below` and `above` are the bootstrap's distances from the estimate."""

        def bound(guarded: float, distance: float) -> float:
            reach = guarded - self.estimate
            if not reach or math.isinf(reach):
                return guarded
            factor = min(max(distance / abs(reach), 1.0), self.cap)
            return guarded if factor == 1 else self.estimate + factor * reach

        lowest, highest = self._limits
        return Bounds(
            max(bound(guard.lower, below), min(lowest, guard.lower)),
            min(bound(guard.upper, above), max(highest, guard.upper)),
        )


class GuardAlone(MeanFit):
    cap = 1.0


_independent = partial(IntervalMethod, fit=GuardAlone, clustered=False, bounded=True)
_clustered = partial(IntervalMethod, fit=MeanFit, clustered=True, bounded=True)
METHODS = (
    _independent("independent_mean/1", approximate=False, validated=True),
    _independent("independent_mean_difference/1", paired=True, approximate=False, validated=True),
    _clustered("clustered_mean/2", validated=True),
    _clustered("clustered_mean_difference/2", paired=True, validated=True),
)
