"""One cell: how often an interval misses the truth, and how wide it is."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np
from scipy.special import stdtrit

from clustergate.intervals.bootstrap import bootstrap_interval
from clustergate.intervals.methods import Estimator
from clustergate.intervals.methods.mean import Mean
from clustergate.model.intervals import Bounds, Request
from clustergate.model.samples import Sums
from clustergate.validation.grid import Control, Population, Role
from clustergate.validation.pools import ClusterPool, pool_of, seeded

_REQUEST = Request()
# Widths need whole intervals, which cost far more than knowing whether one covers the truth.
_WIDTH_SUITES = 51
_SPREAD_SUITES = 500
# A bound that equals the truth, as with tied scores, covers it whatever rounding does.
_ROUNDING = 1e-12


@dataclass(frozen=True, kw_only=True)
class CellResult:
    method: str
    role: Role
    population: str
    structure: str
    clusters: int
    suites: int
    # Suites whose lower bound lay above the truth, and whose upper bound lay below it.
    lower_misses: int
    upper_misses: int
    # Null when most suites lack a bound.
    median_width: float | None
    # Against the t interval or, for quantiles, the central 95% of the estimates.
    relative_width: float | None


def run_cells(population: Population, suites: int, public_data: Path | None) -> list[CellResult]:
    pool = pool_of(population, None if population.outcome else public_data)
    return [_run_cell(population, pool, count, suites) for count in population.cluster_counts]


def _run_cell(population: Population, pool: ClusterPool, clusters: int, suites: int) -> CellResult:
    rng = seeded(population.name, population.sizes, clusters)
    least, most = (pool.truth + sign * _ROUNDING * abs(pool.truth) for sign in (-1, 1))
    lower_misses = upper_misses = 0
    widths: list[float] = []
    t_widths: list[float] = []
    estimates: list[float] = []
    for _ in range(suites):
        sample = pool.draw(rng, clusters)
        if isinstance(sample, Sums) and not len(sample.totals):
            continue  # An AUC of one class has no interval, so it decides nothing.
        estimator, measuring = Estimator(sample), len(widths) < _WIDTH_SUITES
        for lower, upper in _widening_bounds(estimator, population.control):
            if lower <= most and upper >= least and not measuring:
                break
        lower_misses += lower > most
        upper_misses += upper < least
        if measuring:
            widths.append(upper - lower)
            t_widths.append(2 * _t_distance(estimator))
        if len(estimates) < _SPREAD_SUITES:
            estimates.append(estimator.estimate)

    width = median(widths) if widths else math.inf
    spread = float(np.ptp(np.quantile(estimates or [0], (0.025, 0.975))))
    reference = median(t_widths or [0]) if isinstance(pool.whole, Sums) else spread
    structure = "paired" if pool.whole.paired else "single"
    return CellResult(
        method=population.control or Estimator(pool.whole).method.id,
        role=population.role,
        population=population.title,
        structure=f"{structure}, replicated" if pool.replicated else structure,
        clusters=clusters,
        suites=suites,
        lower_misses=lower_misses,
        upper_misses=upper_misses,
        median_width=float(f"{width:.4g}") if width < math.inf else None,
        relative_width=round(width / reference, 3) if reference and width < math.inf else None,
    )


def _t_distance(estimator: Estimator) -> float:
    if not (isinstance(fit := estimator.fit, Mean) and fit.standard_error):
        return 0.0
    return fit.standard_error * float(stdtrit(fit.ratio.clusters - 1, 1 - _REQUEST.alpha))


def _widening_bounds(estimator: Estimator, control: Control | None) -> Iterator[Bounds]:
    def around(below: float, above: float) -> Bounds:
        return Bounds(fit.estimate - below, fit.estimate + above)

    fit = estimator.fit
    if control is None:
        yield from (interval.bounds for interval in fit.widening_intervals(_REQUEST))
    elif control == "bootstrap_alone" and isinstance(fit, Mean) and fit.standard_error:
        yield bootstrap_interval(fit.ratio, fit.standard_error, _REQUEST, around).bounds
    else:
        yield around(*[_t_distance(estimator)] * 2)
