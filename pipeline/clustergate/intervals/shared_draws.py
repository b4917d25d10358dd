"""One draw of clusters for many metrics, to find which resamples are worth working out exactly.

Without strata, the clusters that a resample draws depend only on their number and the seed. So
the metrics of a slice, and the runs of a backfill, can share a count of those draws.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from clustergate.host.threads import map_threaded
from clustergate.model.samples import Floats
from clustergate_kernels.counted_draws import CLUSTERS_AT_ONCE, studentize_counts
from clustergate_kernels.resampling import Strata, count_draws

# Up to here, counting draws is no dearer than resampling, even if no other sample shares them.
_MOST_CLUSTERS = 1_600
# Draws are counted a batch at a time, and each takes a byte.
_DRAWS_PER_BATCH, _BATCHES_KEPT = 2_000_000, 32
# Counts of more batches than this would push out those that many samples share.
_MOST_TO_KEEP = 8
# Not a power of two, whose rows would compete for the same places in the processor's cache.
_TILE = 480
# Loading its kernels costs about as much as this many draws, which a small gate never takes.
_WORTH_LOADING = 20_000_000
_draws_so_far = 0


def rough_resamples(strata: Strata, resamples: int, seed: int) -> tuple[Floats, float] | None:
    """Every T*, and the most that one is off as a share of 1 + |T*|. NaN is unknown.

    None where that would be no quicker than the exact ones.
    """
    global _draws_so_far
    clusters = strata.clusters
    if len(strata.rows) or clusters > _MOST_CLUSTERS:
        return None
    _draws_so_far += clusters * resamples
    if _draws_so_far < _WORTH_LOADING:
        return None
    # T* is the same on any scale.
    residuals, sizes = scaled = np.zeros((2, _padded(clusters)), np.float32)
    scaled[:, :clusters] = [x / np.abs(x).max() for x in (strata.residuals, strata.sizes)]
    found = np.empty((math.ceil(resamples / _TILE), _TILE))
    step = math.ceil(_DRAWS_PER_BATCH / (clusters * _TILE))
    firsts = range(0, len(found), step)
    is_kept = len(firsts) <= _MOST_TO_KEEP

    def batch(first: int) -> None:
        tiles = found[first : first + step]
        counts = (_kept_counts if is_kept else _counts)(clusters, seed, first, len(tiles))
        studentize_counts(counts, residuals, sizes, tiles)

    # With its counts at hand, a batch takes less time than starting a thread does.
    list(map(batch, firsts) if is_kept else map_threaded(batch, firsts))
    # A sum rounds G/4 + 8 times by 2⁻²⁴, Σ|e| is at most √(G·Σe²), and the kernel gives NaN where
    # cancellation would multiply that by more than √10.
    error = 1e-7 * (clusters + 40) ** 1.5
    return found.ravel()[:resamples] * math.sqrt(1 - 1 / clusters), error


def _padded(clusters: int) -> int:
    return clusters + -clusters % CLUSTERS_AT_ONCE


def _counts(clusters: int, seed: int, first_tile: int, tiles: int) -> NDArray[np.uint8]:
    counts = np.zeros((tiles, _padded(clusters), _TILE), np.uint8)
    count_draws(clusters, np.uint64(seed % 2**64), first_tile * _TILE, counts)
    return counts


_kept_counts = lru_cache(_BATCHES_KEPT)(_counts)
