"""Sums in which every cluster picks one of its values at random.

A few clusters at a time make a table of all their possible sums, so that one random number picks
for them all. Values are complex only so that one addition serves two sums.
"""

import numpy as np
from numpy.typing import NDArray

from clustergate_kernels.compiling import kernel

Pairs = NDArray[np.complex128]


@kernel
def add_picks(blocks: Pairs, chances: NDArray[np.uint32], table: Pairs, sums: Pairs) -> None:
    """Add one pick from each cluster to each of `sums` (D,).

    `blocks` is (B, C, R): C clusters of R values each. `chances` (B, D) holds uniform random
    words, and `table` (R**C,) is room to work in.
    """
    runs = blocks.shape[2]
    for block in range(len(blocks)):
        table[0], filled = 0, 1
        for cluster in range(blocks.shape[1]):
            for run in range(runs - 1, -1, -1):
                value = blocks[block, cluster, run]
                for entry in range(filled):
                    table[np.uint64(run * filled + entry)] = table[entry] + value
            filled *= runs
        entries, words = np.uint64(filled), chances[block]
        for draw in range(len(sums)):
            sums[draw] += table[np.uint64(words[draw]) * entries >> np.uint64(32)]
