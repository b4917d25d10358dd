"""Where a larger suite's bounds would fall, if its clusters resemble those seen."""

import math
from collections.abc import Callable
from dataclasses import replace
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from clustergate.decide.rules import passing_range
from clustergate.intervals import means
from clustergate.intervals.methods import Estimator
from clustergate.intervals.ratio import Ratio
from clustergate.model.intervals import Request
from clustergate.model.policy import Rule
from clustergate.model.samples import Sums
from clustergate.model.states import State

POWER = 0.8
MOST_CLUSTERS = 10_000_000
_NORMAL = NormalDist()
# Beyond this many kinds of cluster, bounds scale by the normal law and need no rescaled guard.
_MANY_KINDS = 5_000


class Spread(NamedTuple):
    """A bound's median and standard deviation over suites of one size."""

    centre: float
    deviation: float

    def chance_above(self, threshold: float) -> float:
        if not self.deviation or math.isinf(threshold):
            return float(self.centre > threshold)
        return _NORMAL.cdf((self.centre - threshold) / self.deviation)


# From how many times larger the suite is, to one of its bounds.
BoundForecast = Callable[[float], Spread]


def forecast_bound(estimator: Estimator, request: Request, side: int) -> BoundForecast:
    """`side` is 0 for the lower bound and 1 for the upper."""
    sample = estimator.sample
    if isinstance(sample, Sums) and len(estimator.ratio.counts) <= _MANY_KINDS:
        return lambda growth: _by_rescaling(sample, estimator.ratio, request, side, growth)
    return _by_normal_law(estimator, request, side)


def _by_rescaling(sample: Sums, ratio: Ratio, request: Request, side: int, growth: float) -> Spread:
    """The guard on the same mix of clusters, and on mixes half a standard error to either side."""

    def bound(tilt: float) -> float:
        counts = ratio.counts * growth
        if scale := math.sqrt((counts * ratio.residuals**2).sum()):
            tilted = counts * np.exp(tilt * ratio.residuals / scale)
            counts = tilted * (counts.sum() / tilted.sum())
        rescaled = Ratio(ratio.totals, ratio.sizes, counts)
        return next(means.widening_intervals(sample, rescaled, request)).bounds[side]

    half = means.stretch(sample) / 2
    return Spread(bound(0.0), abs(bound(half) - bound(-half)))


def _by_normal_law(estimator: Estimator, request: Request, side: int) -> BoundForecast:
    """Sampling error shrinks as 1/√G, and the imagined cluster's pull as 1/G."""
    estimate, z = estimator.estimate, -_NORMAL.inv_cdf(request.alpha)
    if estimator.standard_error is not None:
        plain = z * estimator.standard_error
        whole = abs(next(estimator.widening_intervals(request)).bounds[side] - estimate)
    else:
        unguarded = Estimator(replace(estimator.sample, largest_size=1e-9)).interval(request).bounds
        plain = (unguarded.upper - unguarded.lower) / 2
        whole = abs(estimator.interval(request).bounds[side] - estimate)
    # A bound that does not exist yet is taken to lie three plain distances away.
    pull = max(whole - plain, 0.0) if math.isfinite(whole) else 2 * plain

    def spread(growth: float) -> Spread:
        distance = plain / math.sqrt(growth) + pull / growth
        return Spread(estimate + (2 * side - 1) * distance, plain / z / math.sqrt(growth))

    return spread


def clusters_to_settle(
    rule: Rule, lower: BoundForecast, upper: BoundForecast, clusters: int
) -> tuple[int, State] | None:
    """The least suite that settles the rule with the planned power, and which way."""
    least, most = passing_range(rule)

    def outcome(total: int) -> State | None:
        low, high = lower(total / clusters), upper(total / clusters)
        if low.chance_above(least) - high.chance_above(most) >= POWER:
            return State.PASS
        fails = 1 - high.chance_above(least) + low.chance_above(most)
        return State.FAIL if fails >= POWER else None

    too_few, enough = clusters, max(MOST_CLUSTERS, 100 * clusters)
    if (state := outcome(enough)) is None:
        return None
    while enough - too_few > max(1, too_few // 200):
        middle = max(round(math.sqrt(too_few * enough)), too_few + 1)
        too_few, enough = (too_few, middle) if outcome(middle) else (middle, enough)
    return enough, state
