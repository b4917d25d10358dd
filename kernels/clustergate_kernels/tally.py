"""Counting equal clusters, so that later work depends on how many differ."""

import numpy as np
from numpy.typing import NDArray

from clustergate_kernels.compiling import Floats, Integers, kernel


def tally(totals: Floats, sizes: Floats) -> tuple[Floats, Floats, Floats]:
    """Distinct (total, size) pairs and how many clusters have each, by size and then total."""
    # Adding zero merges -0.0 with 0.0, and gives the kernel one array type whatever came in.
    totals, sizes = np.add(totals, 0.0, dtype=np.float64), np.add(sizes, 0.0, dtype=np.float64)
    slots = np.zeros(2 << len(totals).bit_length(), np.uint32)
    counts = np.zeros(len(totals), np.int64)
    distinct = _count_in_place(totals.view(np.uint64), sizes.view(np.uint64), counts, slots)
    order = np.argsort(totals[:distinct])
    order = order[np.argsort(sizes[order], kind="stable")]
    return totals[order], sizes[order], counts[order].astype(np.float64)


@kernel
def _count_in_place(
    totals: NDArray[np.uint64],
    sizes: NDArray[np.uint64],
    counts: Integers,
    slots: NDArray[np.uint32],
) -> int:
    """Move the distinct pairs to the front, by open addressing, and return their number."""
    mask = len(slots) - 1
    odd, half = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)
    distinct = 0
    for row in range(len(totals)):
        total, size = totals[row], sizes[row]
        mixed = (total ^ (total >> half)) * odd + size
        slot = int(np.int64((mixed ^ (mixed >> half)) * odd >> half)) & mask
        while slots[slot] and (totals[slots[slot] - 1] != total or sizes[slots[slot] - 1] != size):
            slot = (slot + 1) & mask
        if not slots[slot]:
            totals[distinct], sizes[distinct] = total, size
            distinct += 1
            slots[slot] = distinct
        counts[slots[slot] - 1] += 1
    return distinct
