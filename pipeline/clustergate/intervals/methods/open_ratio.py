"""Ratios of sums with no range, such as word error rate or the cost of each success.

A cluster's own ratio says little here, as its denominator may be zero. So it is the numerator that
has an assumed end, and the imagined cluster takes whichever denominator is worst.
"""

import math
from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from clustergate.intervals.guard import Guard
from clustergate.intervals.methods.method import Fit, IntervalMethod
from clustergate.intervals.methods.open_mean import headroom
from clustergate.intervals.methods.ratio import RatioDifference, RatioFit, by_run, effects
from clustergate.model.intervals import Bounds, Request


class _OpenGuard(Guard):
    def __init__(self, fit: "OpenRatio", pull: Callable[[float, float], float]) -> None:
        super().__init__(fit.ratio, fit.imagined, fit.sample.largest_size is not None)
        self._imagined_pull = pull

    def _pull(self, x: float, end: float) -> float:
        return self._imagined_pull(x, end)


class OpenRatio(RatioFit):
    @cached_property
    def numerator_caps(self) -> list[float]:
        """For each run, the assumed end of a numerator's size. A run of zeros takes the other's."""
        largest = [
            float(np.abs(run.ratio.totals).max() * run.imagined / run.ratio.sizes[-1])
            for run in self.runs
        ]
        return [(own or max(largest)) * (1 + headroom(self.ratio.clusters)) for own in largest]

    def claims(self) -> Iterator[str]:
        yield from super().claims()
        unit = "cluster" if self.sample.clustered else "case"
        yield (
            f"assumed_range: the interval is for each {unit}'s numerator capped at "
            f"{'±' * self.sample.signed}{by_run(self.numerator_caps)}."
        )

    @cached_property
    def ends(self) -> Bounds:
        if not any(self.numerator_caps):
            return Bounds(0.0, 0.0)
        return Bounds(-math.inf if self.sample.signed or self.sample.paired else 0.0, math.inf)

    @cached_property
    def guard(self) -> Guard:
        return _OpenGuard(self, self._pull)

    def _pull(self, x: float, end: float) -> float:
        return self._worst(0, x, upwards=end > x)

    def _worst(self, run: int, x: float, upwards: bool) -> float:
        """The most that t − x·n, or x·n − t, can be for one of a run's unseen clusters."""
        total = self.numerator_caps[run] if upwards or self.sample.signed else 0.0
        return total + self.runs[run].imagined * max(-x if upwards else x, 0.0)


class OpenRatioDifference(RatioDifference, OpenRatio):
    single = OpenRatio
    rescalable = False

    def excludes(self, value: float, request: Request) -> bool:
        # The guard's chance shows that a value is covered, but `_guard_bounds` can cover more.
        if not super().excludes(value, request):
            return False
        return Fit.excludes(self, value, request)

    def _pull(self, x: float, end: float) -> float:
        return sum(
            self._worst(index, run.estimate, upwards=(end > x) != index) / run.ratio.size
            for index, run in enumerate(self.runs)
        )

    def _guard_bounds(self, request: Request) -> Bounds:
        """Where few clusters have a denominator, a ratio strays much further up than a straight
        line shows. So also combine the runs' own bounds, allowing for their correlation."""
        own, other = (effects(run) for run in self.runs)
        # Summed in sorted order, so that row order cannot change a bit.
        both, first, second = (np.sort(p).sum() for p in (own * other, own * own, other * other))
        correlation = min(both / math.sqrt(first * second), 1.0) if first and second else 0.0
        (own_down, own_up), (other_down, other_up) = (
            [
                abs(bound - run.estimate) if run.ratio.totals.any() else 0.0
                for bound in run.guarded(request)
            ]
            for run in self.runs
        )

        def joined(a: float, b: float) -> float:
            return (
                math.sqrt((a - b) ** 2 + 2 * (1 - correlation) * a * b)
                if a + b < math.inf
                else math.inf
            )

        lower, upper = super()._guard_bounds(request)
        return Bounds(
            min(lower, self.estimate - joined(own_down, other_up)),
            max(upper, self.estimate + joined(own_up, other_down)),
        )


METHODS = (
    IntervalMethod("open_ratio/1", OpenRatio, "ratio", bounded=False, validated=True),
    IntervalMethod(
        "open_ratio_difference/1",
        OpenRatioDifference,
        "ratio",
        paired=True,
        bounded=False,
        validated=True,
    ),
)
