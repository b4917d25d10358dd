"""A difference of quantiles: Exp(1) cluster weights shared by both runs, and an imagined cluster.

For the upper bound the imagined cluster's candidate scores are +∞ and its baseline scores are at
the floor; the lower bound mirrors that.
"""

import math
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from clustergate.host.threads import map_threaded
from clustergate.intervals.guard import imagined_size
from clustergate.intervals.methods.method import Fit, IntervalMethod
from clustergate.intervals.methods.quantile import QuantileFit
from clustergate.intervals.tails import resample_count, resampled_interval, tail_rank, upper_tail
from clustergate.model.intervals import Bounds, Interval, Request
from clustergate.model.samples import Floats, Integers, Values
from clustergate_kernels.weighted_ranks import Weights, exponential_weights, weighted_ranks

_WEIGHTS_PER_TASK = 200_000
_RESAMPLES_PER_TASK = (32, 1024)
# A weight and its use cost about as much as this many bootstrap draws.
_WEIGHT_COST = 10
# `excludes` looks at this many resamples in turn, until luck is this unlikely to explain them.
_GLANCES = (48, 144, 384, 512, 512)
_DOUBT = 1e-5
# A sketch takes each run's interval at this fraction of α.
_STRICTER = 10
_MOST_TO_RESAMPLE_AGAIN = 500
_SPLITS = 256
# A Gamma weight costs about as much as this many exponential ones.
_WORTH_MERGING = 10


class _Window(NamedTuple):
    """The floor, the run's sorted values that a weighted quantile can plausibly reach, and +∞."""

    values: Floats
    owners: Integers
    # Per cluster: how many of its calls lie before the window, and how many it has.
    before: Integers
    calls: Integers
    # The size of the imagined cluster in this run.
    imagined: float


class QuantileDifference(QuantileFit):
    @cached_property
    def _resampler(self) -> "_Resampler":
        return _Resampler(self.sample)

    @cached_property
    def _runs(self) -> list[QuantileFit]:
        alone = replace(self.sample, baseline=None, baseline_clusters=None)
        return [QuantileFit(replace(alone, values=v, clusters=c)) for v, c in self.sample.runs]

    @cached_property
    def _ranges(self) -> list[Floats]:
        """For each run, how low and how high ever heavier imagined clusters take its quantile."""
        q = self.sample.quantile
        shares = np.linspace(0, min(q, 1 - q), _SPLITS, endpoint=False)
        levels = np.stack([q - shares, np.full(_SPLITS, q)]) / (1 - shares)
        return [np.sort(v)[np.ceil(levels * len(v)).astype(int) - 1] for v, _ in self.sample.runs]

    def excludes_up_to(self, size: int, value: float, request: Request) -> bool:
        """In a large suite, only where each run by itself keeps to its side of a split of `value`.

        Resampling such a suite for every size would take a hundred times as long as its interval.
        """
        if len(self._sizes) <= _MOST_TO_RESAMPLE_AGAIN:
            return super().excludes_up_to(size, value, request)
        upwards = value > self.estimate
        own, other = self._ranges[0][int(upwards)], self._ranges[1][int(not upwards)]
        if not (
            fit := np.flatnonzero(own < other + value if upwards else own > other + value)
        ).size:
            return False
        split = float(own[fit[-1]] + other[fit[-1]] + value) / 2
        # Half of α for each run, and half of that to leave room for the noise of resampling.
        stricter = Request(confidence=1 - request.alpha / 2)
        return all(
            run.excludes_up_to(size, end, stricter)
            for run, end in zip(self._runs, (split, split - value), strict=True)
        )

    def interval(self, request: Request) -> Interval:
        if request.sketch:
            return self._sketch(request)
        resampler, resamples = self._resampler, resample_count(request)
        rank = tail_rank(resamples, request.alpha)
        per_task = int(np.clip(_WEIGHTS_PER_TASK // resampler.units, *_RESAMPLES_PER_TASK))

        def task(first: int) -> Floats:
            generator = np.random.Generator(np.random.SFC64([request.seed % 2**64, first]))
            return resampler.differences(generator, min(per_task, resamples - first))

        falls, rises = np.concatenate(map_threaded(task, range(0, resamples, per_task)), axis=1)
        return resampled_interval(
            upper_tail(falls, rank),
            upper_tail(rises, rank),
            lambda below, above: Bounds(-below + 0.0, above),
            resamples,
            _WEIGHT_COST * resampler.units,
        )

    def _sketch(self, request: Request) -> Interval:
        """A difference passes an end of `widest` only if a run passes an end of its own interval.

        Those are taken at so small a level that a tail of resamples cannot hold enough such draws.
        """
        sample, widest = self.sample, Bounds(-math.inf, math.inf)
        if sample.baseline_clusters is None:
            stricter = Request(confidence=1 - 2 * request.alpha / _STRICTER)
            own, other = (run.interval(stricter).bounds for run in self._runs)
            if not math.isnan(own.lower - other.upper) and not math.isnan(own.upper - other.lower):
                widest = Bounds(own.lower - other.upper, own.upper - other.lower)
        return Interval(
            bounds=widest, narrowest=Bounds(self.estimate, self.estimate), widest=widest
        )

    def excludes(self, value: float, request: Request) -> bool:
        """A few resamples settle it when far more than α of them reach the value, or far fewer."""
        generator = np.random.Generator(np.random.SFC64(request.seed % 2**64))
        taken = down = up = 0
        for count in _GLANCES:
            if count * self._resampler.units > 10 * _WEIGHTS_PER_TASK:
                break
            falls, rises = self._resampler.differences(generator, count)
            down += int((falls >= -value).sum())
            up += int((rises >= value).sum())
            taken += count
            # Chernoff's bound on so high or so low a count, had the value lain on the bound.
            seen, expected = min(down, up), taken * request.alpha
            if seen * math.log(max(seen, 1) / expected) - seen + expected > -math.log(_DOUBT):
                return seen < expected
        return Fit.excludes(self, value, request)


class _Resampler:
    """Clusters with no call in either window differ only in their counts, so equal ones merge
    into one unit with a Gamma weight. The work then grows as √N rather than N."""

    def __init__(self, sample: Values) -> None:
        if sample.clusters is None and (baseline := sample.baseline) is not None:
            # Number the cases by their scores, so that row order cannot change a bit.
            own_rank, other_rank = (np.unique_inverse(run)[1] for run in (sample.values, baseline))
            order = np.argsort(own_rank * len(baseline) + other_rank)
            sample = replace(
                sample,
                values=sample.values[order],
                baseline=baseline[order],
                clusters=np.arange(len(order)),
            )
        own, other = windows = [_window(*run, sample) for run in sample.runs]

        sizes = own.calls + other.calls
        longest = np.flatnonzero(sizes == sizes.max())
        doubted = len(longest) == 1 and sample.largest_size is None and not sample.by_cluster
        active = np.zeros(len(sizes), bool)
        active[own.owners] = active[other.owners] = active[longest[0]] = True
        kinds, members = _alike(np.flatnonzero(~active), own, other)
        merges = members >= _WORTH_MERGING
        apart, self._members = np.repeat(kinds[~merges], members[~merges]), members[merges]
        units = np.concatenate([np.flatnonzero(active), apart, kinds[merges]])
        unit_of = np.cumsum(active) - 1

        self.units = len(units)
        self._sample = sample
        # As in `Guard`, a cluster that alone is the longest counts against a bound, never for it.
        self._doubted = unit_of[longest[0]] if doubted else None
        self._windows = [
            each._replace(
                owners=unit_of[each.owners], before=each.before[units], calls=each.calls[units]
            )
            for each in windows
        ]

    def differences(self, generator: np.random.Generator, count: int) -> Floats:
        """(2, count): the falls that make the lower bound, and the rises that make the upper."""
        weights = exponential_weights(generator, self.units, count)
        if merged := len(self._members):
            weights[-merged:] = generator.standard_gamma(self._members[:, None], (merged, count))
        unseen = generator.standard_exponential(count)
        differences = self._differences(weights, unseen)
        if self._doubted is not None:
            weights[self._doubted] = 0.0
            differences = np.maximum(differences, self._differences(weights, unseen))
        return differences

    def _differences(self, weights: Weights, unseen: Floats) -> Floats:
        own, other = (_quantiles(each, weights, unseen, self._sample) for each in self._windows)
        # ∞ − ∞ arises only from missing scores and time-outs, and counts against the bound.
        with np.errstate(invalid="ignore"):
            return np.fmin((other[1] - own[0], own[1] - other[0]), np.inf)


def _alike(quiet: Integers, own: _Window, other: _Window) -> tuple[Integers, Integers]:
    """One of each set of clusters with the same counts in both runs, and how many it stands for."""
    if not len(quiet):
        return quiet, quiet
    sizes = own.calls[quiet] * (other.calls.max() + 1) + other.calls[quiet]
    profile = [np.unique(sizes).searchsorted(sizes), own.before[quiet], other.before[quiet]]
    keys = np.ravel_multi_index(profile, [counts.max() + 1 for counts in profile])
    kinds, members = np.unique_counts(keys)
    examples = np.empty(len(kinds), np.int64)
    examples[kinds.searchsorted(keys)] = quiet
    return examples, members


def _window(values: Floats, clusters: Integers | None, sample: Values) -> _Window:
    assert clusters is not None
    calls = np.bincount(clusters)
    per_call = 1 / calls if sample.by_cluster else np.ones(len(calls))
    imagined = imagined_size(sample, 1.0 if sample.by_cluster else float(calls.max()))

    order = np.argsort(values)
    ordered, owners = values[order], clusters[order]
    if not (rises := ordered[1:] != ordered[:-1]).all():
        # Ties go in the order of their clusters, so that row order cannot change a bit.
        levels = np.cumsum(np.append(False, rises)) * len(calls)
        owners = np.sort(levels + owners) - levels
    running = np.cumsum(per_call[owners])
    centre = sample.quantile * running[-1]
    below = np.bincount(owners[: running.searchsorted(centre)], minlength=len(calls))
    # A quantile outside the window counts against the bound, so this reach affects only width.
    reach = (
        5 * math.sqrt((((below - sample.quantile * calls) * per_call) ** 2).sum()) + 15 * imagined
    )
    first, last = running.searchsorted((centre - reach, centre + reach))
    before, inside = np.bincount(owners[:first], minlength=len(calls)), slice(first, last + 1)
    reachable = np.concatenate([[sample.floor], ordered[inside], [np.inf]])
    return _Window(reachable, owners[inside], before, calls, imagined)


def _quantiles(window: _Window, weights: Weights, unseen: Floats, sample: Values) -> Floats:
    """(2, B): the weighted quantile with the imagined cluster at the floor, and with it at +∞."""
    q, calls = sample.quantile, window.calls
    scales = 1 / calls if sample.by_cluster else np.ones(len(calls))
    targets = np.outer((q - 1, q), window.imagined * unseen)
    ranks = np.empty(targets.shape, np.int64)
    weighted_ranks(weights, scales, window.owners, q * calls - window.before, targets, ranks)
    # Outside the window, each takes the nearest value on its own cautious side.
    np.minimum(ranks[0], len(window.owners) - 1, out=ranks[0])
    np.maximum(ranks[1], 0, out=ranks[1])
    return window.values[ranks + 1]


METHODS = (
    IntervalMethod(
        "quantile_difference/3", QuantileDifference, "quantile", paired=True, validated=True
    ),
)
