"""A difference of quantiles: Exp(1) cluster weights shared by both runs, and an imagined cluster.

For the upper bound the imagined cluster's candidate scores are +∞ and its baseline scores are at
the floor; the lower bound mirrors that.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from clustergate.host.threads import map_threaded
from clustergate.intervals.guard import imagined_size
from clustergate.intervals.methods.method import IntervalMethod
from clustergate.intervals.methods.quantile import Quantile
from clustergate.intervals.tails import resample_count, resampled_interval, tail_rank, upper_tail
from clustergate.model.intervals import Bounds, Interval, Request
from clustergate.model.samples import Floats, Integers, Values
from clustergate_kernels.weighted_ranks import weighted_ranks

_WEIGHTS_PER_TASK = 500_000
_MOST_RESAMPLES_PER_TASK = 320
# An exponential weight costs about as much as this many bootstrap draws.
_WEIGHT_COST = 10


class _Window(NamedTuple):
    """The run's sorted values that a weighted quantile can plausibly reach."""

    values: Floats
    owners: Integers
    # Per cluster, how many of its calls lie before the window, and how many it has.
    before: Integers
    calls: Integers
    # The size of the imagined cluster in this run.
    imagined: float


class QuantileDifference(Quantile):
    def widening_intervals(self, request: Request) -> Iterator[Interval]:
        """The same order statistic of ever more resamples, which can only move outwards."""
        resampler = _Resampler(self.sample)
        resamples = resample_count(request)
        rank = tail_rank(resamples, request.alpha)
        per_task = min(max(_WEIGHTS_PER_TASK // resampler.units, 1), _MOST_RESAMPLES_PER_TASK)
        starts = range(0, resamples, per_task)

        def task(first: int) -> Floats:
            generator = np.random.Generator(np.random.SFC64([request.seed % 2**64, first]))
            return resampler.differences(generator, min(per_task, resamples - first))

        parts: list[Floats] = []
        while len(parts) < len(starts):
            goal = max(2 * len(parts), math.ceil(2.5 * rank / per_task))
            parts += map_threaded(task, starts[len(parts) : goal])
            lows, highs = np.concatenate(parts, axis=1)
            yield resampled_interval(
                upper_tail(-lows, rank),
                upper_tail(highs, rank),
                lambda below, above: Bounds(-below + 0.0, above),
                len(lows),
                _WEIGHT_COST * resampler.units,
            )


class _Resampler:
    """Clusters with no call in either window differ only in their counts, so equal ones merge
    into one unit with a Gamma weight. The work then grows as √N rather than N."""

    def __init__(self, sample: Values) -> None:
        if sample.clusters is None and (baseline := sample.baseline) is not None:
            clusters = np.empty(len(baseline), np.int64)
            clusters[np.lexsort((baseline, sample.values))] = np.arange(len(baseline))
            sample = replace(sample, clusters=clusters)
        own, other = windows = [_window(*run, sample) for run in sample.runs]

        active = np.zeros(len(own.calls), bool)
        active[own.owners] = active[other.owners] = True
        quiet = np.flatnonzero(~active)
        sizes = own.calls[quiet] * (other.calls.max() + 1) + other.calls[quiet]
        profile = [np.unique_inverse(sizes)[1], own.before[quiet], other.before[quiet]]
        keys = np.ravel_multi_index(profile, [counts.max(initial=0) + 1 for counts in profile])
        _, first, members = np.unique(keys, return_index=True, return_counts=True)
        units = np.concatenate([np.flatnonzero(active), quiet[first]])
        unit_of = np.cumsum(active) - 1

        self.units = len(units)
        self._sample = sample
        self._members = members.astype(np.float64)
        self._windows = [
            each._replace(
                owners=unit_of[each.owners], before=each.before[units], calls=each.calls[units]
            )
            for each in windows
        ]

    def differences(self, generator: np.random.Generator, count: int) -> Floats:
        """(2, count): the differences that make the lower bound, and those that make the upper."""
        weights = generator.standard_exponential((count, self.units))
        merged = len(self._members)
        weights[:, self.units - merged :] = generator.standard_gamma(self._members, (count, merged))
        unseen = generator.standard_exponential(count)
        (candidate_low, candidate_high), (baseline_low, baseline_high) = (
            _quantiles(window, weights, unseen, self._sample) for window in self._windows
        )
        # ∞ − ∞ arises only from missing scores and time-outs, and counts against the bound.
        with np.errstate(invalid="ignore"):
            lows, highs = candidate_low - baseline_high, candidate_high - baseline_low
        return np.stack([np.fmax(lows, -np.inf), np.fmin(highs, np.inf)])


def _window(values: Floats, clusters: Integers | None, sample: Values) -> _Window:
    assert clusters is not None
    calls = np.bincount(clusters)
    per_call = 1 / calls if sample.by_cluster else np.ones(len(calls))
    sizes = calls * per_call
    declared = sample.largest_size
    if declared is not None and len(values) != len(sample.values):
        declared = max(declared * len(values) / len(sample.values), sizes.max())
    imagined = imagined_size(sizes.max(), sizes.mean(), declared)
    reach = 5 * math.sqrt((sizes * sizes).sum()) + 15 * imagined
    centre = sample.quantile * sizes.sum()

    order = np.lexsort((clusters, values))
    owners = clusters[order]
    first, last = np.searchsorted(np.cumsum(per_call[owners]), (centre - reach, centre + reach))
    before = np.bincount(owners[:first], minlength=len(calls))
    inside = slice(first, last + 1)
    return _Window(values[order[inside]], owners[inside], before, calls, imagined)


def _quantiles(
    window: _Window, weights: Floats, unseen: Floats, sample: Values
) -> tuple[Floats, Floats]:
    """The weighted quantile with the imagined cluster at the floor, and with it at +∞."""
    if sample.by_cluster:
        weights = weights * (1 / window.calls)
    imagined = window.imagined * unseen
    whole, before = (np.einsum("bu,u->b", weights, 1.0 * n) for n in (window.calls, window.before))
    left = sample.quantile * (whole + imagined) - before
    targets = np.stack([left - imagined, left], axis=1)
    ranks = np.empty(targets.shape, np.int64)
    weighted_ranks(weights, window.owners, targets, ranks)
    low = window.values[np.minimum(ranks[:, 0], len(window.values) - 1)]
    low[targets[:, 0] <= 0] = sample.floor
    return low, np.append(window.values, np.inf)[ranks[:, 1]]


METHODS = (
    IntervalMethod(
        "quantile_difference/1", QuantileDifference, "quantile", paired=True, validated=True
    ),
)
