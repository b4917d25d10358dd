"""Random cluster weights, and weighted quantiles of sorted values for many sets of them."""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

from clustergate_kernels.compiling import Floats, Integers, kernel

Weights = NDArray[np.float32]
_STRIDE = 16
_STEPS = 2**16


def exponential_weights(generator: np.random.Generator, units: int, count: int) -> Weights:
    """(units, count): Exp(1) in 65,536 equally likely steps, so that a random word gives four."""
    words = generator.bit_generator.random_raw(math.ceil(units * count / 4))
    weights = np.empty(units * count, np.float32)
    _look_up(_step_means(), words.astype("<u8", copy=False).view("<u2"), weights)
    return weights.reshape(units, count)


@cache
def _step_means() -> Weights:
    """The law's mean within each step, from the integral of −log(u), which is u − u·log(u)."""
    shares = np.arange(1, _STEPS + 1) / _STEPS
    return np.asarray(np.diff(shares * (1 - np.log(shares)), prepend=0.0) * _STEPS, np.float32)


@kernel
def _look_up(table: Weights, steps: NDArray[np.uint16], found: Weights) -> None:
    for i in range(len(found)):
        found[i] = table[steps[i]]


@kernel
def weighted_ranks(
    weights: Weights,
    scales: Floats,
    owners: Integers,
    needs: Floats,
    targets: Floats,
    ranks: Integers,
) -> None:
    """For each resample, count the sorted values whose running weight stays under each target.

    `weights` is (U, B), one per cluster and resample, to be multiplied by `scales` (U,). `owners`
    (N,) gives each value's cluster. Each of `targets` (K, B) is first raised by the weighted sum
    of `needs` (U,). The counts go into `ranks` (K, B), and are −1 for a target of zero or less.
    """
    resamples = weights.shape[1]
    running = np.zeros(resamples)
    for unit in range(len(weights)):
        row, need = weights[unit], scales[unit] * needs[unit]
        for r in range(resamples):
            running[r] -= need * row[r]
    # All resamples advance together, which the processor does several at a time. Each then takes
    # its last few steps alone, from the last stop at which it was still under its target.
    stops = np.empty(targets.shape)
    for k in range(len(targets)):
        for r in range(resamples):
            stops[k, r], ranks[k, r] = running[r], -1
    for start in range(0, len(owners), _STRIDE):
        still_under = 0
        for k in range(len(targets)):
            target, stop, rank = targets[k], stops[k], ranks[k]
            for r in range(resamples):
                under = running[r] < target[r]
                stop[r], rank[r] = running[r] if under else stop[r], start if under else rank[r]
                still_under += under
        if not still_under:
            break
        for owner in owners[start : start + _STRIDE]:
            row, scale = weights[owner], scales[owner]
            for r in range(resamples):
                running[r] += scale * row[r]
    for k in range(len(targets)):
        for r in range(resamples):
            at, total = ranks[k, r], stops[k, r]
            while 0 <= at < len(owners):
                total += scales[owners[at]] * weights[owners[at], r]
                if total >= targets[k, r]:
                    break
                at += 1
            ranks[k, r] = at
