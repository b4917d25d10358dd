"""Weighted quantiles of sorted values, for many sets of cluster weights."""

from clustergate_kernels.compiling import Floats, Integers, kernel


@kernel
def weighted_ranks(weights: Floats, owners: Integers, targets: Floats, ranks: Integers) -> None:
    """For each resample, count the sorted values whose running weight stays under each target.

    `weights` is (B, U), one per resample and cluster, and `owners` (N,) gives each value's
    cluster. `targets` is (B, K), rising along a row. The counts go into `ranks` (B, K).
    """
    for r in range(len(weights)):
        row = weights[r]
        rank, running = 0, 0.0
        for k in range(targets.shape[1]):
            target = targets[r, k]
            while rank < len(owners) and running + row[owners[rank]] < target:
                running += row[owners[rank]]
                rank += 1
            ranks[r, k] = rank
