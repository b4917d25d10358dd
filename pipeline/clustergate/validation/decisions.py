"""Cells that go through the whole decision, from a table of cases to a state.

The rule's threshold is the truth itself, so every PASS is a lower bound that missed, and every FAIL
an upper bound that did.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
import polars as pl

from clustergate.analysis.evaluation import decide
from clustergate.model.cases import Run
from clustergate.model.samples import Integers
from clustergate.model.scopes import GLOBAL
from clustergate.model.states import State
from clustergate.validation import outcomes as o
from clustergate.validation.cells import ROOM_IN_RANGE
from clustergate.validation.populations import CellResult, Population
from clustergate.validation.simulating import (
    METRIC,
    analysis_of,
    frames_of,
    members,
    run_of,
    simulate,
)

WHOLE_DECISION = "whole_decision"
_POOL_CLUSTERS = 10_000
_DECIDING_SUITES = 200
_PARTS = 5


@dataclass(frozen=True, kw_only=True)
class DecisionPopulation(Population):
    # Further keys of the rule.
    rule: Mapping[str, Any] = field(default_factory=dict)
    # How five parts of the suite make a Holm family: as the `slices` of a rule, or as `rules`.
    family: str = ""


def decision_populations() -> Iterator[DecisionPopulation]:
    rates, worse = o.beta_binomial(0.8, 0.3), o.rerun(0.8, 0.3, -0.1)
    yield _population("rate 0.8", "log-normal 0.7", 100, o.beta_binomial(0.8, 1))

    at_random = {"max_missing_fraction": 0.5}
    yield _population("10% missing at random", "uniform", 36, o.losing(rates, 0.1), rule=at_random)
    name, worst = "failures missing, worst_case", {**at_random, "missing": "worst_case"}
    yield _population(name, "uniform", 36, o.losing(rates, 0.5, True), rule=worst)
    yield _population(f"{name}, paired", "independent", 100, o.losing(worse, 0.5, True), rule=worst)

    by_case, by_cluster = o.beta_binomial(0.5, 0), o.beta_binomial(0.5, 1)
    yield _population("Holm over five slices", "independent", 400, by_case, family="slices")
    yield _population("Holm over five rules", "equal", 100, by_cluster, family="rules")

    macro = {"average_over": "category"}
    yield _population("average_over", "uniform", 100, o.by_category(), metric=macro)
    yield _population("average_over, paired", "independent", 400, o.by_category(True), metric=macro)

    yield _population("relative margin on a rate", "equal", 100, worse, rule={"relative": True})
    slower = o.latency(0.3, o.rare(0.5), 1.5, paired=True)
    ceiling = {"relative": True, "direction": "max"}
    yield _population("relative margin on latency", "independent", 100, slower, rule=ceiling)


def _population(
    name: str, sizes: str, clusters: int, outcome: o.Outcome, **keys: Any
) -> DecisionPopulation:
    return DecisionPopulation(
        name=f"decision, {name}", sizes=sizes, outcome=outcome, cluster_counts=(clusters,), **keys
    )


class _Suites:
    """A pool of clusters with their cases, and the policy that judges suites drawn from it."""

    def __init__(self, population: DecisionPopulation) -> None:
        self._population = population
        world, scores = simulate(population, _POOL_CLUSTERS)
        self.sizes, self._starts = world.sizes, np.cumsum(world.sizes) - world.sizes
        self._frames, self._complete = frames_of(scores), frames_of(scores, complete=True)
        self.paired = len(self._frames) > 1
        self.threshold = cache(self._threshold)

    def runs(self, drawn: Integers, complete: bool = False) -> list[Run]:
        rows, owners = members(self.sizes, self._starts, drawn)
        part = pl.Series("part", owners % _PARTS)
        clusters = None if self._population.sizes == "independent" else owners
        frames = self._complete if complete else self._frames
        return [run_of(frame[rows].with_columns(part), clusters) for frame in frames]

    def policy(self, threshold: float) -> dict[str, Any]:
        """`threshold` is a minimum or, when paired, a margin."""
        population = self._population
        test = (
            {"kind": "non_inferiority", "margin": threshold} if self.paired else {"min": threshold}
        )
        parts = {"": [], "slices": ["*"], "rules": list(map(str, range(_PARTS)))}[population.family]
        rules = [
            {"id": f"r{index}", "metric": METRIC, **test, **population.rule, **scope}
            for index, scope in enumerate([{"scope": f"slice/part={p}"} for p in parts] or [{}])
        ]
        family = {"id": "all", "correction": "holm", "rules": [rule["id"] for rule in rules]}
        return {
            "allow_approximate_methods": True,
            "metrics": [{"id": METRIC, **population.metric}] if population.metric else [],
            "rules": rules,
            "families": [family] if len(rules) > 1 else [],
        }

    def _threshold(self, longest: int) -> float:
        """The one that the complete population only just meets, up to this length of cluster."""
        runs = self.runs(np.flatnonzero(self.sizes <= longest), complete=True)
        analysis = analysis_of(runs, self.policy(0.5))
        own, *baseline = (
            analysis.measurement(analysis.metric(METRIC), GLOBAL, subject).estimator().estimate
            for subject in (("own", "baseline") if self.paired else ("own",))
        )
        if not baseline:
            return own
        return abs(own - baseline[0]) / (baseline[0] if "relative" in self._population.rule else 1)


def decision_cells(population: DecisionPopulation, suites: int) -> Iterator[CellResult]:
    pool = _Suites(population)
    room = ROOM_IN_RANGE if pool.paired else -ROOM_IN_RANGE
    for clusters in population.cluster_counts:
        rng, counts = population.generator(clusters), Counter[str]()
        for index in range(suites):
            drawn = rng.integers(len(pool.sizes), size=clusters)
            runs, threshold = pool.runs(drawn), pool.threshold(int(pool.sizes[drawn].max()))
            states = _states(runs, pool.policy(threshold))
            counts.update(passed=states == {State.PASS}, failed=State.FAIL in states)
            if index < _DECIDING_SUITES:
                counts["decided"] += _states(runs, pool.policy(threshold + room)) == {State.PASS}
        yield CellResult(
            method=WHOLE_DECISION,
            role=population.role,
            population=population.title,
            structure="paired" if pool.paired else "single",
            clusters=clusters,
            confidence=population.confidence,
            suites=suites,
            lower_misses=int(counts["passed"]),
            upper_misses=int(counts["failed"]),
            decided=round(counts["decided"] / min(suites, _DECIDING_SUITES), 3),
        )


def _states(runs: list[Run], policy: Mapping[str, Any]) -> set[State]:
    return {decision.state for decision in decide(analysis_of(runs, policy)).decisions}
