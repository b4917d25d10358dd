"""Permutation tests: if nothing changed, any run could have been the candidate in any cluster."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from clustergate.host.threads import map_threaded
from clustergate.intervals.tails import NOISE_DEVIATIONS, affordable
from clustergate.model.intervals import LEAST_RESAMPLES, SEED, Method, PValue
from clustergate.model.samples import Floats, Integers
from clustergate_kernels.shuffling import Pairs, add_picks

SHUFFLING = Method("shuffled_runs/1", approximate=False, validated=True)

# Sums this close, as a share of the largest possible, are ties that rounding has parted.
_ROUNDING = 1e-10
_MOST_OUTCOMES = 20_000
# A table of this many sums fits the processor's fastest cache.
_TABLE_ENTRIES = 1_024
# Equal rows are drawn together, by counts, once there are this many for each run.
_REPEATED = 256
_DRAWS_PER_TASK = 10_000
_BLOCKS_PER_TASK = 1_024
_BLOCKS_PER_CALL = 8
_RARE_TAIL = 0.001
# Random signs on d sum to a normal law, within this times Σ|d|³/(Σd²)^1.5 (Berry and Esseen).
_BERRY_ESSEEN = 0.56
# Where that bound is this tight, the true error is about as small as the noise of the draws.
_NEARLY_NORMAL = 0.1


class _Outcomes(NamedTuple):
    """The real part of a sum is the test's statistic, and the imaginary part the plain sum."""

    sums: Pairs
    # None for random draws, which are equally likely.
    chances: Floats | None


class Shuffles:
    """Whether the candidate's sum over clusters is lower than chance would make it.

    `table` has a row for each cluster and a column for each run, the candidate first. `weighted`
    lets steady clusters count for more than flaky ones. No bit of any result depends on the order
    of the rows or of the baselines.
    """

    def __init__(self, table: Floats, weighted: bool = True) -> None:
        # The p-value if every cluster got worse: no suite of this size can do better.
        self.least_p = float(table.shape[1]) ** -len(table)
        rows = np.sort(table, axis=1) + 0.0
        moving = rows[:, -1] - rows[:, 0] > _ROUNDING * np.abs(rows).max(initial=0.0)
        rows = rows[moving]
        weights = np.mean(rows * rows, axis=1) ** (-0.25 if weighted else 0.0)
        slack = _ROUNDING * _sorted_sum(weights * (rows[:, -1] - rows[:, 0]))
        self._observed = _sorted_sum(weights * table[moving, 0]) + slack
        kinds, self._counts = _tally(rows)
        self._rows: Pairs = rows[kinds] * (weights[kinds, None] + 1j)
        self._drawn: dict[int, _Outcomes] = {}

    def p_value(self, level: float | None = None) -> PValue:
        """Draws more, within reason, while noise could put p on the other side of `level`."""
        if (exact := self._enumerated) is not None:
            assert exact.chances is not None
            # Twelve digits drop the noise of logarithms, so that 1/64 is 1/64.
            p = float(f"{exact.chances[exact.sums.real <= self._observed].sum():.12g}")
            return PValue(p, p, p, 0)
        draws, half = LEAST_RESAMPLES, NOISE_DEVIATIONS / 2
        while True:
            hits = int(np.count_nonzero(self._draw(draws).sums.real <= self._observed))
            # The square root of a count has a standard deviation of at most a half.
            least, most = max(math.sqrt(hits) - half, 0) ** 2, (math.sqrt(hits + 1) + half) ** 2
            p, least, most = (min(count / (1 + draws), 1.0) for count in (1 + hits, least, most))
            draws, taken = 10 * draws + 9, draws
            if level is None or not least <= level < most or not affordable(draws, len(self._rows)):
                return PValue(p, least, most, taken)

    @property
    def is_exact(self) -> bool:
        return self._enumerated is not None

    def tail(self, alpha: float) -> float:
        """The candidate's plain sum falls below this with a chance of at most `alpha`."""
        draws = LEAST_RESAMPLES if alpha >= _RARE_TAIL else 10 * LEAST_RESAMPLES + 9
        sums, chances = self._enumerated or self._draw(draws)
        if chances is None:
            return float(np.partition(sums.imag, int(alpha * draws))[int(alpha * draws)])
        order = np.argsort(sums.imag, kind="stable")
        below = np.searchsorted(np.cumsum(chances[order]), alpha * (1 + _ROUNDING), "right")
        return float(sums.imag[order[below]])

    @cached_property
    def _enumerated(self) -> _Outcomes | None:
        """Every outcome with its chance, where there are few."""
        if 2 ** min(len(self._rows), 64) > _MOST_OUTCOMES:
            return None
        distinct = 1 + np.count_nonzero(np.diff(self._rows.imag), axis=1)
        ways = map(math.comb, self._counts + distinct - 1, distinct - 1)
        if math.prod(ways) > _MOST_OUTCOMES:
            return None
        sums, chances = np.zeros(1, np.complex128), np.ones(1)
        for row, count in zip(self._rows, self._counts, strict=True):
            own_sums, own_chances = _multinomial(row, count)
            sums, chances = (
                np.add.outer(sums, own_sums).ravel(),
                np.outer(chances, own_chances).ravel(),
            )
        return _Outcomes(sums, chances)

    def _draw(self, draws: int) -> _Outcomes:
        if draws not in self._drawn:
            self._drawn[draws] = _Outcomes(_shuffled_sums(self._rows, self._counts, draws), None)
        return self._drawn[draws]


class SignFlips:
    """Whether paired differences, one for each cluster, lean either way beyond chance."""

    def __init__(self, differences: Floats) -> None:
        total, squares = _sorted_sum(differences), _sorted_sum(differences * differences)
        self._table = np.outer(differences, (1, -1) if total < 0 else (-1, 1))
        # Hoeffding's inequality holds for every suite, and spares the draws for a plain difference.
        self._at_most = 2 * math.exp(-total * total / (2 * squares)) if squares else 1.0
        scaled = np.abs(differences) / (math.sqrt(squares) or 1.0)
        self._normal = math.erfc(abs(total) / (math.sqrt(2 * squares) or 1.0))
        self._normal_error = 2 * _BERRY_ESSEEN * _sorted_sum(scaled * scaled * scaled)

    @cached_property
    def _shuffles(self) -> Shuffles:
        return Shuffles(self._table, weighted=False)

    def p_value(self, level: float | None = None) -> PValue:
        """Two-sided. A p-value too small for the draws to resolve is given by its upper bound."""
        if self._at_most < min(level or 1.0, 1 / LEAST_RESAMPLES):
            return PValue(self._at_most, 0.0, self._at_most, 0)
        # Many clusters need no draws to show that p is well above the level.
        p, error = self._normal, self._normal_error
        if level and error < min(_NEARLY_NORMAL, p - level) and not self._shuffles.is_exact:
            return PValue(p, p - error, min(p + error, 1.0), 0)
        *one_sided, draws = self._shuffles.p_value(level and level / 2)
        p, least, most = (min(2 * chance, 1.0) for chance in one_sided)
        return PValue(p, least, most, int(draws))


def _sorted_sum(values: Floats) -> float:
    return float(np.sort(values).sum())


def _tally(rows: Floats) -> tuple[Integers, Integers]:
    """One of each distinct row, in an order that depends only on their values, and its count."""
    # Sorting by one number is far quicker than by every column, and tells nearly all rows apart.
    keys = (rows * np.exp(np.sqrt(np.arange(rows.shape[1])))).sum(axis=1)
    order = np.argsort(keys)
    changes = (rows[order[1:]] != rows[order[:-1]]).any(axis=1)
    if (changes & (np.diff(keys[order]) == 0)).any():
        order = np.lexsort(rows.T)
        changes = (rows[order[1:]] != rows[order[:-1]]).any(axis=1)
    firsts = np.flatnonzero(np.append(len(rows) > 0, changes))
    return order[firsts], np.diff(firsts, append=len(rows))


def _multinomial(row: Pairs, count: int) -> tuple[Pairs, Floats]:
    """Every sum of `count` picks from one row, and its chance."""
    values, repeats = np.unique(row, return_counts=True)
    log_factorials = np.array([math.lgamma(k + 1) for k in range(count + 1)])
    left, sums, logs = np.array([count]), np.zeros(1, np.complex128), log_factorials[-1:]
    for value, share in zip(values, repeats / len(row), strict=True):
        # Each outcome so far branches by how many picks take this value. The last takes the rest.
        parent, taken = np.arange(len(left)), left
        if value != values[-1]:
            parent, taken = np.nonzero(np.arange(count + 1) <= left[:, None])
        left, sums = left[parent] - taken, sums[parent] + taken * value
        logs = logs[parent] + taken * math.log(share) - log_factorials[taken]
    return sums, np.exp(logs)


def _shuffled_sums(rows: Pairs, counts: Integers, draws: int) -> Pairs:
    """Tasks are cut and seeded by their place alone, so threads cannot change a bit."""
    runs = rows.shape[1]
    repeated = counts >= _REPEATED * runs
    singles = np.repeat(rows, np.where(repeated, 0, counts), axis=0)
    per_block = max(int(math.log(_TABLE_ENTRIES, runs)), 1)
    padding = np.zeros((-len(singles) % per_block, runs), np.complex128)
    blocks = np.concatenate([singles, padding]).reshape(-1, per_block, runs)
    starts = range(0, max(len(blocks), 1), _BLOCKS_PER_TASK)

    def task(place: tuple[int, int]) -> Pairs:
        first_draw, start = place
        generator = np.random.Generator(np.random.SFC64([SEED, *place]))
        sums = np.zeros(_DRAWS_PER_TASK, np.complex128)
        table = np.empty(runs**per_block, np.complex128)
        for first in range(start, min(start + _BLOCKS_PER_TASK, len(blocks)), _BLOCKS_PER_CALL):
            some = blocks[first : first + _BLOCKS_PER_CALL]
            words = generator.bit_generator.random_raw((len(some), len(sums) // 2))
            add_picks(some, words.view(np.uint32), table, sums)
        if not start:
            for row, count in zip(rows[repeated], counts[repeated], strict=True):
                values, repeats = np.unique(row, return_counts=True)
                picks = generator.multinomial(count, repeats / runs, len(sums))
                sums += np.einsum("dv,v->d", picks, values)
        return sums[: draws - first_draw]

    def batch(first_draw: int) -> Pairs:
        parts: Pairs = np.sum(map_threaded(task, [(first_draw, start) for start in starts]), axis=0)
        return parts

    return np.concatenate([batch(first) for first in range(0, draws, _DRAWS_PER_TASK)])
