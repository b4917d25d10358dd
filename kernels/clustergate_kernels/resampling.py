"""Cluster bootstrap resamples, reduced to the five sums that a studentized ratio needs.

Drawing G clusters with replacement is the same as splitting the G draws among strata by a chain
of binomials, then drawing within each stratum. Three kinds of stratum make that cheap:

- a repeated cluster needs only its binomial, however often it repeats;
- a block of equal-size clusters fits the processor's cache, takes six draws from each random
  word, and sums only e and e²;
- the rest are drawn two to a word.

Each resample has its own SplitMix64 stream, keyed by the seed and its number, so the way that
resamples are shared among threads cannot change them.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from clustergate_kernels.compiling import Floats, Integers, helper, kernel

_INDEX_BITS = 10
_LARGEST_BLOCK = 1 << _INDEX_BITS
_SMALLEST_BLOCK = 64
# A binomial costs about as much as this many single draws.
_BINOMIAL_COST = 32
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_LOG_FACTORIALS = np.array([math.lgamma(k + 1) for k in range(1024)])
_Word = np.uint64


class Strata(NamedTuple):
    """Clusters laid out for drawing: each stratum's rows in turn, then the rest."""

    residuals: Floats
    sizes: Floats
    # Per stratum: how many rows it has (1 for a repeated cluster), and how many clusters.
    rows: Integers
    members: Integers
    clusters: int

    @property
    def cost(self) -> int:
        """The work of one resample, in single draws."""
        return len(self.residuals) + _BINOMIAL_COST * len(self.rows)


def stratify(residuals: Floats, sizes: Floats, counts: Floats) -> Strata:
    """Lay out D distinct clusters, given in order of size: e = t − θn, n and their counts."""
    repeats = counts.astype(np.int64)
    rows = np.repeat(np.arange(len(counts)), repeats) if repeats.max() < _BINOMIAL_COST else None
    if rows is not None and not _has_block(sizes[rows]):
        return Strata(residuals[rows], sizes[rows], repeats[:0], repeats[:0], len(rows))
    repeated = np.flatnonzero(repeats >= _BINOMIAL_COST)
    singles = np.repeat(np.arange(len(counts)), np.where(repeats < _BINOMIAL_COST, repeats, 0))
    edges = np.flatnonzero(np.diff(sizes[singles], prepend=-1.0, append=-1.0))
    in_block = np.zeros(len(singles), bool)
    blocks: list[int] = []
    for run in np.flatnonzero(np.diff(edges) >= _SMALLEST_BLOCK):
        start, length = edges[run], int(edges[run + 1] - edges[run])
        length -= length % _SMALLEST_BLOCK
        in_block[start : start + length] = True
        blocks += [_LARGEST_BLOCK] * (length // _LARGEST_BLOCK)
        blocks += [1 << bit for bit in range(_INDEX_BITS) if length >> bit & 1]
    order = np.concatenate([repeated, singles[in_block], singles[~in_block]])
    return Strata(
        residuals[order],
        sizes[order],
        np.array([1] * len(repeated) + blocks, np.int64),
        np.array([*repeats[repeated], *blocks], np.int64),
        int(repeats.sum()),
    )


def _has_block(sizes: Floats) -> bool:
    return bool((sizes[_SMALLEST_BLOCK - 1 :] == sizes[: 1 - _SMALLEST_BLOCK]).any())


def resample_sums(strata: Strata, seed: int, numbers: Integers) -> Floats:
    """Σe, Σn, Σe², Σen and Σn² (R, 5) of the resamples with these numbers (R,)."""
    sums = np.zeros((len(numbers), 5))
    draws_left = np.full(len(numbers), strata.clusters, np.int64)
    _resample(*strata, np.uint64(seed % 2**64), numbers.astype(np.uint64), draws_left, sums)
    return sums


@kernel
def count_draws(clusters: int, seed: _Word, first: int, counts: NDArray[np.uint8]) -> None:
    """How often each resample draws each cluster, where there are no strata.

    `counts` is (T, G or more, B): T tiles of B resamples, numbered from `first`.
    """
    width = counts.shape[2]
    streams, picks = np.empty(width, np.uint64), np.empty((2, width), np.uint32)
    for tile in range(len(counts)):
        drawn = counts[tile]
        for r in range(width):
            streams[r] = _stream(seed, np.uint64(first + tile * width + r))
        for left in range(clusters, 0, -2):
            # Apart from the counting, the processor can draw for several resamples at a time.
            for r in range(width):
                streams[r] += _GOLDEN
                picks[0, r], picks[1, r] = _two_rows(streams[r], clusters)
            for rows in picks[: min(left, 2)]:
                for r in range(width):
                    drawn[rows[r], r] += 1


@kernel
def _resample(
    residuals: Floats,
    sizes: Floats,
    rows: Integers,
    members: Integers,
    clusters: int,
    seed: _Word,
    streams: NDArray[np.uint64],
    draws_left: Integers,
    sums: Floats,
) -> None:
    for r in range(len(streams)):
        streams[r] = _stream(seed, streams[r])
    start = 0
    # Strata are the outer loop, so that a block is read from memory once for all resamples.
    for stratum in range(len(rows)):
        size, chance = sizes[start], members[stratum] / clusters
        block = residuals[start : start + rows[stratum]]
        for r in range(len(streams)):
            draws, stream = _binomial(draws_left[r], chance, streams[r])
            if len(block) == 1:
                total, squares = draws * block[0], draws * block[0] * block[0]
            else:
                total, squares, stream = _draw_block(block, draws, stream)
            streams[r] = stream
            draws_left[r] -= draws
            sums[r, 0] += total
            sums[r, 1] += draws * size
            sums[r, 2] += squares
            sums[r, 3] += total * size
            sums[r, 4] += draws * size * size
        start += rows[stratum]
        clusters -= members[stratum]
    for r in range(len(streams)):
        _draw_rest(residuals[start:], sizes[start:], draws_left[r], streams[r], sums[r])


@helper
def _draw_block(block: Floats, draws: int, stream: _Word) -> tuple[float, float, _Word]:
    """Σe and Σe² of `draws` rows from a block whose length is a power of two."""
    mask = np.uint64(len(block) - 1)
    total, squares = 0.0, 0.0
    for _ in range(draws // 6):
        stream += _GOLDEN
        word = _mix(stream)
        a = block[word & mask]
        b = block[(word >> np.uint64(_INDEX_BITS)) & mask]
        c = block[(word >> np.uint64(2 * _INDEX_BITS)) & mask]
        d = block[(word >> np.uint64(3 * _INDEX_BITS)) & mask]
        e = block[(word >> np.uint64(4 * _INDEX_BITS)) & mask]
        f = block[(word >> np.uint64(5 * _INDEX_BITS)) & mask]
        total += (a + b) + (c + d) + (e + f)
        squares += (a * a + b * b) + (c * c + d * d) + (e * e + f * f)
    stream += _GOLDEN
    word = _mix(stream)
    for _ in range(draws % 6):
        a = block[word & mask]
        word >>= np.uint64(_INDEX_BITS)
        total += a
        squares += a * a
    return total, squares, stream


@helper
def _draw_rest(residuals: Floats, sizes: Floats, draws: int, stream: _Word, sums: Floats) -> None:
    """Add `draws` rows of any size to one resample's sums."""
    e, n, ee, en, nn = sums[0], sums[1], sums[2], sums[3], sums[4]
    for left in range(draws, 0, -2):
        stream += _GOLDEN
        i, j = _two_rows(stream, len(residuals))
        e1, n1 = residuals[i], sizes[i]
        e2, n2 = (residuals[j], sizes[j]) if left > 1 else (0.0, 0.0)
        e += e1 + e2
        n += n1 + n2
        ee += e1 * e1 + e2 * e2
        en += e1 * n1 + e2 * n2
        nn += n1 * n1 + n2 * n2
    sums[0], sums[1], sums[2], sums[3], sums[4] = e, n, ee, en, nn


@helper
def _stream(seed: _Word, number: _Word) -> _Word:
    return _mix(_mix(seed + _GOLDEN) + number * _GOLDEN)


@helper
def _two_rows(stream: _Word, rows: int) -> tuple[_Word, _Word]:
    word, length, half = _mix(stream), np.uint64(rows), np.uint64(32)
    return (word >> half) * length >> half, (word & np.uint64(0xFFFFFFFF)) * length >> half


@helper
def _binomial(trials: int, chance: float, stream: _Word) -> tuple[int, _Word]:
    rarer = 1.0 - chance if chance > 0.5 else chance
    if trials * rarer < 10.0:
        hits, stream = _binomial_by_inversion(trials, rarer, stream)
    else:
        hits, stream = _binomial_by_rejection(trials, rarer, stream)
    return (trials - hits if chance > 0.5 else hits), stream


@helper
def _binomial_by_inversion(trials: int, chance: float, stream: _Word) -> tuple[int, _Word]:
    stream += _GOLDEN
    left = _uniform(stream)
    mass, odds = math.exp(trials * math.log1p(-chance)), chance / (1.0 - chance)
    hits = 0
    while left > mass > 0.0 and hits < trials:
        left -= mass
        mass *= odds * (trials - hits) / (hits + 1)
        hits += 1
    return hits, stream


@helper
def _binomial_by_rejection(trials: int, chance: float, stream: _Word) -> tuple[int, _Word]:
    """Hörmann's transformed rejection (BTRS), for a chance of at most 1/2 and a mean from 10."""
    spread = math.sqrt(trials * chance * (1.0 - chance))
    b = 1.15 + 2.53 * spread
    a = -0.0873 + 0.0248 * b + 0.01 * chance
    while True:
        u, v = _uniform(stream + _GOLDEN) - 0.5, _uniform(stream + _GOLDEN + _GOLDEN)
        stream += _GOLDEN + _GOLDEN
        edge = 0.5 - abs(u)
        proposal = (2.0 * a / edge + b) * u + trials * chance + 0.5
        if not 0.0 <= proposal < trials + 1.0:
            continue
        hits = int(proposal)
        if edge >= 0.07 and v <= 0.92 - 4.2 / b:
            return hits, stream
        mode = int((trials + 1) * chance)
        log_ratio = (
            (hits - mode) * math.log(chance / (1.0 - chance))
            + (_log_factorial(mode) - _log_factorial(hits))
            + (_log_factorial(trials - mode) - _log_factorial(trials - hits))
        )
        if math.log(v * (2.83 + 5.1 / b) * spread / (a / (edge * edge) + b)) <= log_ratio:
            return hits, stream


@helper
def _log_factorial(k: int) -> float:
    if k < len(_LOG_FACTORIALS):
        return float(_LOG_FACTORIALS[k])
    return (k + 0.5) * math.log(k) - k + 0.5 * math.log(2.0 * math.pi) + 1.0 / (12.0 * k)


@helper
def _uniform(stream: _Word) -> float:
    """Strictly between 0 and 1."""
    return (float(np.int64(_mix(stream) >> np.uint64(12))) + 0.5) / 4503599627370496.0


@helper
def _mix(word: _Word) -> _Word:
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))
