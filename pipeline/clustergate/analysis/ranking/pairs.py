"""Which pairs of systems differ: random signs on their clusters' differences, under Holm."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np
import polars as pl

from clustergate.host.threads import map_threaded
from clustergate.intervals.shuffling import SignFlips
from clustergate.intervals.tails import affordable
from clustergate.metrics import Metric
from clustergate.metrics.reduced import Calls, CaseScores, CaseSet
from clustergate.model.intervals import PValue
from clustergate.model.samples import Floats

# Two systems, by their places in the ranking.
Places = tuple[int, int]
_NO_EVIDENCE = PValue(1.0, 1.0, 1.0, 0)
# A p-value that equals its level may exceed it by rounding.
_ROUNDING = 1 + 1e-9


class PairTest(NamedTuple):
    p_value: float
    different: bool


def compare_pairs(
    metric: Metric, cases: CaseSet, estimates: Sequence[float], alpha: float
) -> dict[Places, PairTest]:
    """`cases` has a side for each system, best first, with no result missing.

    Its cases must stand in an order that the runs' rows cannot change, since floats are summed.
    """
    sides, sign = cases.sides, -1 if metric.direction == "max" else 1
    if metric.kind.reads_predictions and metric.kind.reads_calls:
        sides = tuple(map(_as_ranks, sides))

    def p_value(places: Places, level: float) -> PValue:
        first, second = places
        if estimates[first] == estimates[second]:
            return _NO_EVIDENCE
        pair = replace(cases, sides=(sides[first], sides[second]))
        own, other = metric.kind.contributions(metric, pair)
        differences = _by_cluster(sign * (own - other), cases)
        # Among tied scores, a quantile and the share of calls above it can lean opposite ways.
        return SignFlips(differences).p_value(level) if differences.sum() >= 0 else _NO_EVIDENCE

    return _holm(list(combinations(range(len(sides)), 2)), p_value, alpha)


def _holm(
    pairs: Sequence[Places], p_value: Callable[..., PValue], alpha: float
) -> dict[Places, PairTest]:
    """Each pair that is shown to differ leaves its share of α to the others."""
    found: dict[Places, PValue] = {}
    standing = list(pairs)
    while standing:
        level = alpha / len(standing) * _ROUNDING
        unsure = [p for p in standing if p not in found or _is_unsure(found[p], level)]
        answers = map_threaded(partial(p_value, level=level), unsure)
        found.update(zip(unsure, answers, strict=True))
        left = [pair for pair in standing if found[pair].value > level]
        if left == standing:
            break
        standing = left
    alike = set(standing)
    return {pair: PairTest(found[pair].value, pair not in alike) for pair in pairs}


def _is_unsure(p: PValue, level: float) -> bool:
    """Whether the noise of its draws spans the level, and there could be more draws."""
    return p.least <= level < p.most and affordable(10 * p.draws, 1)


def _by_cluster(values: Floats, cases: CaseSet) -> Floats:
    if cases.clusters is None:
        return values
    sizes = np.bincount(cases.clusters)
    totals: Floats = np.bincount(cases.clusters, values)[sizes > 0].astype(np.float64)
    return totals / sizes[sizes > 0] if cases.design.by_cluster else totals


def _as_ranks(scores: CaseScores) -> CaseScores:
    """One system may score in probabilities and another in logits. Their ranks share a scale."""
    ranks = pl.Series(scores.calls.scores).rank().to_numpy().astype(np.float64)
    return replace(scores, several_calls=Calls(ranks, scores.calls.counts))
