"""The studentized cluster bootstrap: T* = (θ* − θ) / se* over resamples of whole clusters."""

from collections.abc import Callable

import numpy as np

from clustergate.host.threads import map_threaded
from clustergate.intervals.ratio import Ratio
from clustergate.intervals.tails import resample_count, resampled_interval, tail_rank, upper_tail
from clustergate.model.intervals import Bounds, Interval, Request
from clustergate.model.samples import Floats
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
    resamples = resample_count(request)
    if len(ratio.counts) <= _FEW_KINDS:
        resamples = max(resamples, _RESAMPLES_FOR_FEW_KINDS)
    strata = stratify(ratio.residuals, ratio.sizes, ratio.counts)
    scaled = standard_error * studentized_resamples(strata, resamples, request.seed)
    rank = tail_rank(resamples, request.alpha)
    below, above = upper_tail(scaled, rank), upper_tail(-scaled, rank)
    return resampled_interval(below, above, to_bounds, resamples, strata.cost)


def studentized_resamples(strata: Strata, resamples: int, seed: int) -> Floats:
    fewest, most = _RESAMPLES_PER_TASK
    per_task = min(max(_DRAWS_PER_TASK // strata.cost, fewest), most)

    def task(first: int) -> Floats:
        sums = resample_sums(strata, seed, first, min(per_task, resamples - first))
        return _studentize(sums, strata.clusters)

    return np.concatenate(map_threaded(task, range(0, resamples, per_task)))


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
