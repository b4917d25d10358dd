"""Weighted quantiles of sorted values, for many sets of cluster weights."""

import numpy as np

from clustergate_kernels.compiling import Floats, Integers, kernel

_STRIDE = 16


@kernel
def weighted_ranks(
    weights: Floats,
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
        for k in range(len(targets)):
            target, stop, rank = targets[k], stops[k], ranks[k]
            for r in range(resamples):
                under = running[r] < target[r]
                stop[r], rank[r] = running[r] if under else stop[r], start if under else rank[r]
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
