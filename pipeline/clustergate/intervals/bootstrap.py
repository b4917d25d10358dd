"""The studentized cluster bootstrap: T* = (θ* − θ) / se* over resamples of whole clusters."""

import math
from collections.abc import Callable

import numpy as np

from clustergate.host.threads import map_threaded
from clustergate.intervals.ratio import Ratio
from clustergate.intervals.shared_draws import rough_resamples
from clustergate.intervals.tails import (
    Tail,
    resample_count,
    resampled_interval,
    tail_rank,
    tail_ranks,
    upper_tail,
)
from clustergate.model.intervals import Bounds, Interval, Request
from clustergate.model.samples import Floats, Integers
from clustergate_kernels.resampling import Strata, resample_sums, stratify

# With so few kinds of cluster T* moves in large jumps, and resamples cost next to nothing.
_FEW_KINDS = 3
_RESAMPLES_FOR_FEW_KINDS = 99_999
_DRAWS_PER_TASK = 2_000_000
_RESAMPLES_PER_TASK = (128, 16_384)
_ZERO_SQUARES = 1e-12


def bootstrap_interval(
    ratio: Ratio,
    standard_error: float,
    request: Request,
    to_bounds: Callable[[float, float], Bounds],
) -> Interval:
    """`to_bounds` takes how far below and above θ the bootstrap reaches. Either may be infinite."""
    if request.sketch:
        any_reach = Tail(0.0, 0.0, math.inf)
        return resampled_interval(any_reach, any_reach, to_bounds, 0, 1)
    resamples = resample_count(request)
    if len(ratio.counts) <= _FEW_KINDS:
        resamples = max(resamples, _RESAMPLES_FOR_FEW_KINDS)
    rank = tail_rank(resamples, request.alpha)
    if (asked := (resamples, request.seed, rank)) not in ratio.tails:
        strata = stratify(ratio.residuals, ratio.sizes, ratio.counts)
        draws = _tails(strata, *asked)
        ratio.tails[asked] = upper_tail(draws, rank), upper_tail(-draws, rank), strata.cost
    *tails, cost = ratio.tails[asked]
    below, above = (Tail(*(standard_error * t for t in tail)) for tail in tails)
    return resampled_interval(below, above, to_bounds, resamples, cost)


def _tails(strata: Strata, resamples: int, seed: int, rank: int) -> Floats:
    """Enough T* for both tails. Those at or near their order statistics are exact."""
    ranks = np.array(tail_ranks(rank))
    if ranks.min() < 1 or (found := rough_resamples(strata, resamples, seed)) is None:
        return studentized_resamples(strata, np.arange(resamples), seed, int(ranks.max()))
    draws, error = found
    if len(doubtful := np.flatnonzero(np.isnan(draws))):
        draws[doubtful] = studentized_resamples(strata, doubtful, seed)
    marks = np.sort(draws)[np.concatenate([ranks - 1, -ranks])]
    # Each draw, and so each order statistic, is within its error of the exact one.
    slack = np.where(np.isinf(marks), 0.0, 3 * error * (1 + np.abs(marks)))
    least, most = marks - slack, marks + slack
    numbers = np.flatnonzero((draws <= most[0]) | (draws >= least[len(ranks)]))
    draws = draws[numbers]
    near = ((least[:, None] <= draws) & (draws <= most[:, None])).any(axis=0) & np.isfinite(draws)
    draws[near] = studentized_resamples(strata, numbers[near], seed)
    return draws


def studentized_resamples(strata: Strata, numbers: Integers, seed: int, depth: int = 0) -> Floats:
    """T* of the resamples with these numbers. Given a `depth`, only enough for tails that deep."""
    fewest, most = _RESAMPLES_PER_TASK
    per_task = min(max(_DRAWS_PER_TASK // strata.cost, fewest), most)

    def task(first: int) -> Floats:
        sums = resample_sums(strata, seed, numbers[first : first + per_task])
        draws = _studentize(sums, strata.clusters)
        if 0 < 4 * depth < len(draws):
            draws.sort()
            return np.concatenate([draws[:depth], draws[-depth:]])
        return draws

    return np.concatenate(map_threaded(task, range(0, max(len(numbers), 1), per_task)))


def _studentize(sums: Floats, clusters: int) -> Floats:
    """T* from Σe, Σn, Σe², Σen and Σn². With se* = 0 it is ±∞ by its sign, or 0 if θ* = θ."""
    e, n, ee, en, nn = sums.T
    with np.errstate(divide="ignore", invalid="ignore"):
        shift = e / n
        squares = ee - shift * (2 * en - shift * nn)
        # A resample with no denominator gives NaN, and counts as one with no spread.
        squares[~(squares >= _ZERO_SQUARES * ee)] = 0.0
        studentized: Floats = e / np.sqrt(clusters / (clusters - 1) * squares)
    studentized[e == 0] = 0.0
    return studentized
