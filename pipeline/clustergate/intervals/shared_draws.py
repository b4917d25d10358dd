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

# Each draw takes a byte.
_MOST_DRAWS = 16_000_000
_DRAWS_PER_TASK = 2_000_000
_TILE = 512
# Counting costs as much as resampling, so it waits until this many samples have wanted it.
_WORTH_COUNTING = 3
# Loading its kernels costs about as much as this many draws, which a small gate never takes.
_WORTH_LOADING = 20_000_000


class _Draws:
    # By all samples together.
    wanted_in_all = 0

    def __init__(self, clusters: int, resamples: int, seed: int) -> None:
        self.clusters, self.resamples, self.seed = clusters, resamples, seed
        self.wanted = 0
        self.counts: NDArray[np.uint8] | None = None

    def count(self) -> NDArray[np.uint8]:
        rows = self.clusters + -self.clusters % CLUSTERS_AT_ONCE
        counts = np.zeros((math.ceil(self.resamples / _TILE), rows, _TILE), np.uint8)
        seed, step = np.uint64(self.seed % 2**64), math.ceil(_DRAWS_PER_TASK / (rows * _TILE))
        map_threaded(
            lambda tile: count_draws(self.clusters, seed, tile * _TILE, counts[tile : tile + step]),
            range(0, len(counts), step),
        )
        return counts


_recent_draws = lru_cache(maxsize=3)(_Draws)


def rough_resamples(strata: Strata, resamples: int, seed: int) -> tuple[Floats, float] | None:
    """Every T*, and the most that one is off as a share of 1 + |T*|. NaN is unknown.

    None where sharing would not pay.
    """
    clusters = strata.clusters
    if len(strata.rows) or clusters * resamples > _MOST_DRAWS:
        return None
    draws = _recent_draws(clusters, resamples, seed)
    draws.wanted += 1
    _Draws.wanted_in_all += clusters * resamples
    if draws.wanted < _WORTH_COUNTING or _Draws.wanted_in_all < _WORTH_LOADING:
        return None
    if draws.counts is None:
        draws.counts = draws.count()
    tiles, rows, _ = draws.counts.shape
    # T* is the same on any scale.
    residuals, sizes = scaled = np.zeros((2, rows), np.float32)
    scaled[:, :clusters] = [x / np.abs(x).max() for x in (strata.residuals, strata.sizes)]
    found = np.empty((tiles, _TILE))
    studentize_counts(draws.counts, residuals, sizes, found)
    # A sum rounds G/4 + 6 times by 2⁻²⁴, Σ|e| is at most √(G·Σe²), and the kernel gives NaN where
    # cancellation would multiply that by more than √10.
    error = 1e-7 * (clusters + 30) ** 1.5
    return found.ravel()[:resamples] * math.sqrt(1 - 1 / clusters), error
