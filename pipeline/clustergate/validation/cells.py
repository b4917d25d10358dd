"""A cell of an interval method: how often it misses the truth, how wide it is, what it decides."""

import math
from collections import Counter
from pathlib import Path
from statistics import median

import numpy as np
from scipy.special import stdtrit

from clustergate.intervals.bootstrap import bootstrap_interval
from clustergate.intervals.methods import Estimator
from clustergate.intervals.methods.mean import MeanFit
from clustergate.intervals.methods.method import Fit
from clustergate.model.intervals import Bounds, Interval, Request
from clustergate.model.samples import Sample, Sums
from clustergate.validation.pools import ClusterPool, pool_of
from clustergate.validation.populations import CellResult, Population

# Every suite counts towards the misses. The other figures cost more, and take the first few.
_WIDTH_SUITES = 51
_DECIDING_SUITES = 200
_OUTSIDE_SUITES = 1_000
_OUTSIDE_DISTANCES = 9
# The room that the rule behind `decided` leaves: a share of a score's range, or of an open level.
ROOM_IN_RANGE, ROOM_IN_LEVEL = 0.1, 0.25
# A bound that equals the truth, as with tied scores, covers it whatever rounding does.
_ROUNDING = 1e-12


class _TInterval(MeanFit):
    def interval(self, request: Request) -> Interval:
        distance = _t_distance(self, request)
        return Interval.exact(self._around(distance, distance))

    def excludes(self, value: float, request: Request) -> bool:
        return Fit.excludes(self, value, request)

    def _around(self, below: float, above: float) -> Bounds:
        return Bounds(self.estimate - below, self.estimate + above)


class _BootstrapAlone(_TInterval):
    def interval(self, request: Request) -> Interval:
        if not self.standard_error:
            return super().interval(request)
        return bootstrap_interval(self.ratio, self.standard_error, request, self._around)


_CONTROLS = {"t_interval": _TInterval, "bootstrap_alone": _BootstrapAlone}


def interval_cells(
    population: Population, suites: int, public_data: Path | None
) -> list[CellResult]:
    pool = pool_of(population, public_data)
    return [_cell(population, pool, count, suites) for count in population.cluster_counts]


def _cell(population: Population, pool: ClusterPool, clusters: int, suites: int) -> CellResult:
    request, method = Request(confidence=population.confidence), Estimator(pool.whole).method
    fit_of = _CONTROLS[population.control] if population.control else method.fit
    room, rng = _room(pool), population.generator(clusters)
    misses, outside, decided = Counter[int](), Counter[int](), 0
    measured: list[Fit] = []
    distances: list[float] = []
    for index in range(suites):
        sample = pool.draw(rng, clusters)
        if not _has_estimate(sample):
            continue
        fit = fit_of(sample)
        claimed = pool.claimed(fit)
        side = _side(fit, claimed, request)
        misses[side] += 1
        if index < _DECIDING_SUITES:
            decided += _side(fit, claimed + room, request) * room > 0
        if index < _OUTSIDE_SUITES:
            side = side if claimed == pool.truth else _side(fit, pool.truth, request)
            outside[side] += 1
            if side and len(distances) < _OUTSIDE_DISTANCES:
                distances.append(abs(fit.interval(request).bounds[side > 0] - pool.truth))
            measured.append(fit)

    width, reference = _widths(measured, request)
    return CellResult(
        method=population.control or method.id,
        role=population.role,
        population=population.title,
        structure="paired" if pool.whole.paired else "single",
        clusters=clusters,
        confidence=population.confidence,
        suites=suites,
        lower_misses=misses[-1],
        upper_misses=misses[1],
        decided=round(decided / min(suites, _DECIDING_SUITES), 3),
        median_width=float(f"{width:.4g}") if width < math.inf else None,
        relative_width=round(width / reference, 3) if reference and width < math.inf else None,
        outside_share=round(max(outside[-1], outside[1]) / min(suites, _OUTSIDE_SUITES), 3),
        outside_by=float(f"{median(distances):.2g}") if distances else None,
    )


def _has_estimate(sample: Sample) -> bool:
    """An AUC of one class, or a ratio with no denominator, has no interval and decides nothing."""
    if not isinstance(sample, Sums) or sample.statistic == "mean":
        return True
    return bool(
        sample.sizes.any() and (sample.baseline_sizes is None or sample.baseline_sizes.any())
    )


def _side(fit: Fit, value: float, request: Request) -> int:
    """−1 if the value lies below the interval, 1 if above, and otherwise 0."""
    side = 1 if value > fit.estimate else -1
    value -= side * _ROUNDING * abs(value)
    return side if side * (value - fit.estimate) > 0 and fit.excludes(value, request) else 0


def _room(pool: ClusterPool) -> float:
    """From the truth to an easy threshold: a floor for scores with a range, and else a ceiling."""
    if pool.whole.value_range is None:
        return ROOM_IN_LEVEL * pool.level
    lowest, highest = pool.whole.value_range
    return -ROOM_IN_RANGE * (highest - lowest) / (1 + pool.whole.paired)


def _widths(fits: list[Fit], request: Request) -> tuple[float, float]:
    """The median width, and that of the plain interval which it is measured against."""
    if not (first := fits[:_WIDTH_SUITES]):
        return math.inf, 0.0
    width = median(upper - lower for lower, upper in (f.interval(request).bounds for f in first))
    if isinstance(first[0], MeanFit):
        return width, median(2 * _t_distance(fit, request) for fit in first)
    estimates = [fit.estimate for fit in fits]
    return width, float(np.ptp(np.quantile(estimates, (request.alpha, 1 - request.alpha))))


def _t_distance(fit: Fit, request: Request) -> float:
    if not (isinstance(fit, MeanFit) and fit.standard_error):
        return 0.0
    return fit.standard_error * float(stdtrit(fit.ratio.clusters - 1, 1 - request.alpha))
