"""Intervals for anything that reduces to totals and sizes: rates, means, AUC and differences."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from clustergate.intervals.bootstrap import bootstrap_distances
from clustergate.intervals.guard import Guard
from clustergate.intervals.ratio import Ratio
from clustergate.intervals.tails import resampled_interval
from clustergate.model.intervals import Bounds, Interval, Request
from clustergate.model.samples import Floats, Sums

# Uncapped, a degenerate bootstrap gives 35 good conversations in 36 a lower bound of 0.
_BOOTSTRAP_CAP = 1.25
# A case moves the AUC both through its own placement and through the other class's.
_PLACEMENT_STRETCH = 2.0
_ENOUGH_FOR_A_TAIL = 20


def stretch(sample: Sums) -> float:
    """How many times further the metric strays than the ratio of the sample's sums."""
    return _PLACEMENT_STRETCH if sample.statistic == "roc_auc" else 1.0


def uses_guard_alone(sample: Sums) -> bool:
    return not (sample.clustered or sample.statistic == "roc_auc" or sample.value_range is None)


def widening_intervals(sample: Sums, ratio: Ratio, request: Request) -> Iterator[Interval]:
    """The guard, then the guard widened by the bootstrap where that applies."""
    lowest, highest = sample.value_range or _assumed_range(sample, ratio)
    if lowest == highest:
        # Open scores that are all zero say nothing about their scale.
        yield Interval.exact(Bounds(-math.inf, math.inf))
        return
    assumed = None if sample.value_range else Bounds(lowest, highest)
    cap = math.inf if assumed else _BOOTSTRAP_CAP
    estimate = ratio.estimate
    guard = Guard(ratio, sample.largest_size).bounds((lowest, highest), request.alpha)

    def bound(guarded: float, distance: float) -> float:
        reach = guarded - estimate
        factor = stretch(sample) * min(max(distance / abs(reach), 1.0), cap) if reach else 1.0
        return min(max(guarded if factor == 1 else estimate + factor * reach, lowest), highest)

    def to_bounds(below: float, above: float) -> Bounds:
        return Bounds(bound(guard.lower, below), bound(guard.upper, above))

    yield replace(Interval.exact(to_bounds(0.0, 0.0)), assumed_range=assumed)
    if ratio.standard_error and not uses_guard_alone(sample):
        below, above, resamples, cost = bootstrap_distances(ratio, ratio.standard_error, request)
        interval = resampled_interval(below, above, to_bounds, resamples, cost)
        yield replace(interval, assumed_range=assumed)


def _assumed_range(sample: Sums, ratio: Ratio) -> tuple[float, float]:
    """Where the imagined cluster of an open metric stands."""
    means = ratio.totals / ratio.sizes
    least, most = float(means.min()), float(means.max())
    if sample.baseline_totals is None:
        # The largest of a handful of clusters says less about the tail.
        reach = max(-least, most) * max(1, 2 - ratio.clusters / _ENOUGH_FOR_A_TAIL)
        return (least - reach if sample.signed else 0.0), most + reach
    fall = _unseen_change(sample.baseline_totals + sample.totals, sample.sizes)
    rise = _unseen_change(sample.baseline_totals, sample.sizes)
    if sample.signed:
        fall = rise = max(fall, rise)
    return min(2 * least, -fall), max(2 * most, rise)


def _unseen_change(totals: Floats, sizes: Floats) -> float:
    """What one run adds if an average cluster grows fivefold, or its largest by half."""
    magnitudes = np.abs(totals)
    # Summed in sorted order, so that row order cannot change a bit.
    mean = np.sort(magnitudes).sum() / sizes.sum()
    return float(max(4 * mean, (magnitudes / sizes).max() / 2))
