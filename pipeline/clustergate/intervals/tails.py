"""How many resamples to take, and which of them are the bounds."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from clustergate.model.intervals import Bounds, Interval, Request
from clustergate.model.samples import Floats

# Resampling noise moves an order statistic further than this many deviations once in 1,000 tries.
NOISE_DEVIATIONS = 3.1
_MOST_RESAMPLES = 2_000_000
_MOST_DRAWS = 2e11


class Tail(NamedTuple):
    """A tail's order statistic, between the nearest and furthest that noise could have made it."""

    nearest: float
    value: float
    furthest: float


def resample_count(request: Request) -> int:
    for_tails = min(round(request.in_tail / request.alpha), _MOST_RESAMPLES) - 1
    return max(request.resamples, for_tails)


def affordable(resamples: int, cost: int) -> bool:
    """Whether this many resamples, of `cost` single draws each, finish in reasonable time."""
    return resamples <= min(_MOST_RESAMPLES, _MOST_DRAWS / cost)


def tail_rank(resamples: int, alpha: float) -> int:
    # The allowance keeps 10,000 × 0.04999… from rounding down to 499.
    return int((resamples + 1) * alpha + 1e-9)


def tail_ranks(rank: int) -> tuple[int, int, int]:
    """The ranks of a `Tail`, counted from its far end."""
    noise = math.ceil(NOISE_DEVIATIONS * math.sqrt(rank + 1))
    return rank + noise, rank, rank - noise


def upper_tail(draws: Floats, rank: int) -> Tail:
    """The `rank`-th largest draw. A rank before the first is infinite."""
    deepest, *ranks = tail_ranks(rank)
    first = max(len(draws) - deepest, 0)
    top = np.sort(np.partition(draws, first)[first:])
    value, furthest = (float(top[-k]) if k > 0 else math.inf for k in ranks)
    return Tail(float(top[0]), value, furthest)


def resampled_interval(
    below: Tail,
    above: Tail,
    to_bounds: Callable[[float, float], Bounds],
    resamples: int,
    cost: int,
) -> Interval:
    """An interval from two tails. `cost` is the work of one resample, in single draws."""
    narrowest, bounds, widest = map(to_bounds, below, above)
    return Interval(
        bounds=bounds,
        narrowest=narrowest,
        widest=widest,
        resamples=resamples,
        refinable=affordable(10 * resamples, cost),
    )
