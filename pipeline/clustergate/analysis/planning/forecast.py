"""Where a larger suite's bounds would fall, if its clusters resemble those seen."""

import math
import operator
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from clustergate.decide.rules import passing_range
from clustergate.intervals.methods import Estimator
from clustergate.intervals.methods.mean import MeanFit
from clustergate.intervals.ratio import Ratio
from clustergate.model.intervals import Bounds, Request
from clustergate.model.policy import Rule
from clustergate.model.samples import Floats
from clustergate.model.states import State

POWER = 0.8
_MOST_CLUSTERS = 10_000_000
_NORMAL = NormalDist()
# Beyond this many kinds of cluster, bounds scale by the normal law and need no rescaled guard.
_MANY_KINDS = 5_000
# Beyond this many clusters the bootstrap adds nothing to the guard.
_MANY_CLUSTERS = 20_000


class Spread(NamedTuple):
    """A bound's median and standard deviation over suites of one size."""

    centre: float
    deviation: float

    def chance_above(self, threshold: float) -> float:
        if not self.deviation or math.isinf(threshold):
            return float(self.centre > threshold)
        return _NORMAL.cdf((self.centre - threshold) / self.deviation)


# From how many times larger the suite is, to one of its bounds.
_Forecast = Callable[[float], Spread]


def clusters_to_settle(
    rule: Rule, low: Estimator, high: Estimator, request: Request, clusters: int
) -> tuple[int, State] | None:
    """The least suite that settles the rule with the planned power, and which way.

    `low` and `high` are the samples of `clusters` clusters that each bound comes from.
    """
    lower, upper = _forecasts(low, request)
    if high is not low:
        upper = _forecasts(high, request)[1]
    found = _search(rule, lower, upper, clusters)
    if found is None or found[0] > _MANY_CLUSTERS:
        return found
    # The search sees only the guard. Near its answer, measure what the bootstrap adds.
    growth = found[0] / clusters
    lower = _widened(lower, low, request, 0, growth)
    upper = _widened(upper, high, request, 1, growth)
    return _search(rule, lower, upper, clusters)


def _rescalable(estimator: Estimator) -> MeanFit | None:
    fit = estimator.fit
    if isinstance(fit, MeanFit) and fit.rescalable and len(fit.ratio.counts) <= _MANY_KINDS:
        return fit
    return None


def _forecasts(estimator: Estimator, request: Request) -> list[_Forecast]:
    """Of the lower bound, which is side 0, and of the upper, which is side 1."""
    if (fit := _rescalable(estimator)) is None:
        return [_by_normal_law(estimator, request, side) for side in (0, 1)]

    directions = _directions(fit.ratio, fit.stretch)
    tilts: list[Floats | float] = [0.0, *(way * half for way in directions for half in (0.5, -0.5))]

    @cache
    def guarded(growth: float) -> list[Bounds]:
        return [fit.with_clusters(_mix(fit.ratio, growth, t)).guarded(request) for t in tilts]

    def spread(side: int, growth: float) -> Spread:
        centre, *tilted = (bounds[side] for bounds in guarded(growth))
        return Spread(centre, math.hypot(*map(operator.sub, tilted[::2], tilted[1::2])))

    return [partial(spread, side) for side in (0, 1)]


def _directions(ratio: Ratio, stretch: float) -> list[Floats]:
    """The independent ways in which a suite's mix moves a bound, each one standard error long.

    They are its estimate, its clusters' sizes and its variance, less what they share.
    """
    found: list[Floats] = []
    for feature in (np.ones(len(ratio.counts)), ratio.residuals, ratio.sizes, ratio.residuals**2):
        rest = feature - sum(way * (ratio.counts * way * feature).sum() for way in found)
        length = math.sqrt((ratio.counts * rest**2).sum())
        if length > 1e-6 * np.abs(feature).max():
            found.append(rest / length)
    return [stretch * way for way in found[1:2]] + found[2:]


def _mix(ratio: Ratio, growth: float, tilt: Floats | float) -> Ratio:
    """The same kinds of cluster in a larger suite, in proportions tilted by chance."""
    counts = ratio.counts * np.exp(tilt / math.sqrt(growth))
    return Ratio(ratio.totals, ratio.sizes, counts * (growth * ratio.clusters / counts.sum()))


def _widened(
    forecast: _Forecast, estimator: Estimator, request: Request, side: int, growth: float
) -> _Forecast:
    """Move a forecast out by what the bootstrap adds in the unlucky suite that must just settle."""
    if (fit := _rescalable(estimator)) is None or not estimator.standard_error:
        return forecast
    unlucky = (2 * side - 1) * _NORMAL.inv_cdf(POWER) * _directions(fit.ratio, 1.0)[0]
    mix = _mix(fit.ratio, growth, unlucky)
    counts = np.diff(np.rint(np.cumsum(mix.counts)), prepend=0)
    whole = Ratio(mix.totals[counts > 0], mix.sizes[counts > 0], counts[counts > 0])
    unlucky_suite = fit.with_clusters(whole)
    added = unlucky_suite.interval(request).bounds[side] - unlucky_suite.guarded(request)[side]

    def widened(larger: float) -> Spread:
        centre, deviation = forecast(larger)
        return Spread(centre + added * growth / larger, deviation)

    return widened


def _by_normal_law(estimator: Estimator, request: Request, side: int) -> _Forecast:
    """Sampling error shrinks as 1/√G, and the imagined cluster's pull as 1/G."""
    estimate, z = estimator.estimate, -_NORMAL.inv_cdf(request.alpha)
    first_growth = 1
    if isinstance(fit := estimator.fit, MeanFit):
        plain = z * (fit.standard_error or 0.0)
        whole = abs(fit.guarded(request)[side] - estimate)
        # A bound that does not exist yet is taken to lie three plain distances away.
        whole = whole if math.isfinite(whole) else 3 * plain
    else:
        unguarded = _guarded_less(estimator, 1e9, request)
        plain = (unguarded.upper - unguarded.lower) / 2
        whole = abs(estimator.interval(request).bounds[side] - estimate)
        # A quantile has no bound until the imagined cluster fits into its tail.
        while math.isinf(whole) and math.isfinite(plain) and first_growth < _MOST_CLUSTERS:
            first_growth *= 2
            whole = abs(_guarded_less(estimator, first_growth, request)[side] - estimate)
    pull = max(whole - plain, 0.0) * first_growth

    def spread(growth: float) -> Spread:
        distance = plain / math.sqrt(growth) + pull / growth if growth >= first_growth else math.inf
        return Spread(estimate + (2 * side - 1) * distance, plain / z / math.sqrt(growth))

    return spread


def _guarded_less(estimator: Estimator, growth: float, request: Request) -> Bounds:
    """The bounds with the imagined cluster as light as it is in a suite this many times larger."""
    sample = estimator.sample
    largest = sample.largest_size or (1.0 if sample.cases is None else float(sample.cases.max()))
    return Estimator(replace(sample, largest_size=largest / growth)).interval(request).bounds


def _search(
    rule: Rule, lower: _Forecast, upper: _Forecast, clusters: int
) -> tuple[int, State] | None:
    least, most = passing_range(rule)

    def outcome(total: int) -> State | None:
        low, high = lower(total / clusters), upper(total / clusters)
        if low.chance_above(least) - high.chance_above(most) >= POWER:
            return State.PASS
        fails = 1 - high.chance_above(least) + low.chance_above(most)
        return State.FAIL if fails >= POWER else None

    too_few, enough = clusters, max(_MOST_CLUSTERS, 100 * clusters)
    if (state := outcome(enough)) is None:
        return None
    while enough - too_few > max(1, too_few // 200):
        middle = max(round(math.sqrt(too_few * enough)), too_few + 1)
        too_few, enough = (too_few, middle) if outcome(middle) else (middle, enough)
    return enough, state
