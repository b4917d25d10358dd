"""One draw of clusters for many metrics, to find which resamples are worth working out exactly.

Without strata, the clusters that a resample draws depend only on their number and the seed. So
the metrics of a slice, and the runs of a backfill, can share a count of those draws.
"""

import math
from dataclasses import dataclass, field
from threading import Lock

import numpy as np
from numpy.typing import NDArray

from clustergate.host.threads import map_threaded
from clustergate.model.samples import Floats
from clustergate_kernels.counted_draws import CLUSTERS_AT_ONCE, studentize_counts
from clustergate_kernels.resampling import Strata, count_draws

# Each draw takes a byte: of one count, and of all those that are kept.
_MOST_DRAWS, _MOST_KEPT = 16_000_000, 48_000_000
_DRAWS_PER_TASK = 2_000_000
# Not a power of two, whose rows would compete for the same places in the processor's cache.
_TILE = 480
# Counting costs as much as resampling, so it waits until this many samples have wanted it.
_WORTH_COUNTING = 3
# Loading its kernels costs about as much as this many draws, which a small gate never takes.
_WORTH_LOADING = 20_000_000
_Counts = NDArray[np.uint8]


@dataclass
class _Draws:
    wanted: int = 0
    counts: _Counts | None = None
    lock: Lock = field(default_factory=Lock)


class _RecentDraws:
    """By their clusters, resamples and seed, the least recently wanted first."""

    def __init__(self) -> None:
        self._draws: dict[tuple[int, int, int], _Draws] = {}
        self._lock, self._wanted = Lock(), 0

    def counts(self, clusters: int, resamples: int, seed: int) -> _Counts | None:
        with self._lock:
            key = clusters, resamples, seed
            draws = self._draws[key] = self._draws.pop(key, _Draws())
            draws.wanted += 1
            self._wanted += clusters * resamples
            while draws.wanted == 1 and sum(g * b for g, b, _ in self._draws) > _MOST_KEPT:
                del self._draws[next(iter(self._draws))]
        if draws.wanted < _WORTH_COUNTING or self._wanted < _WORTH_LOADING:
            return None
        with draws.lock:
            if draws.counts is None:
                draws.counts = _count(*key)
        return draws.counts


_recent = _RecentDraws()


def _count(clusters: int, resamples: int, seed: int) -> _Counts:
    rows = clusters + -clusters % CLUSTERS_AT_ONCE
    counts = np.zeros((math.ceil(resamples / _TILE), rows, _TILE), np.uint8)
    word, step = np.uint64(seed % 2**64), math.ceil(_DRAWS_PER_TASK / (rows * _TILE))
    map_threaded(
        lambda tile: count_draws(clusters, word, tile * _TILE, counts[tile : tile + step]),
        range(0, len(counts), step),
    )
    return counts


def rough_resamples(strata: Strata, resamples: int, seed: int) -> tuple[Floats, float] | None:
    """Every T*, and the most that one is off as a share of 1 + |T*|. NaN is unknown.

    None where sharing would not pay.
    """
    clusters = strata.clusters
    if len(strata.rows) or clusters * resamples > _MOST_DRAWS:
        return None
    if (counts := _recent.counts(clusters, resamples, seed)) is None:
        return None
    tiles, rows, _ = counts.shape
    # T* is the same on any scale.
    residuals, sizes = scaled = np.zeros((2, rows), np.float32)
    scaled[:, :clusters] = [x / np.abs(x).max() for x in (strata.residuals, strata.sizes)]
    found = np.empty((tiles, _TILE))
    studentize_counts(counts, residuals, sizes, found)
    # A sum rounds G/4 + 8 times by 2⁻²⁴, Σ|e| is at most √(G·Σe²), and the kernel gives NaN where
    # cancellation would multiply that by more than √10.
    error = 1e-7 * (clusters + 40) ** 1.5
    return found.ravel()[:resamples] * math.sqrt(1 - 1 / clusters), error
