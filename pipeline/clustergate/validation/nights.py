"""Cells of the regression test: false alarms on an unchanged system, and real losses caught.

Each night is a fresh suite of conversations, run once by the candidate and once for each baseline.
A conversation has its own chance to derail, and then fails from a random turn in its first half.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import polars as pl
from scipy.special import stdtrit

from clustergate.analysis.evaluation import decide
from clustergate.intervals.ratio import Ratio
from clustergate.intervals.shuffling import SHUFFLING, Shuffles
from clustergate.model.cases import ERROR
from clustergate.model.intervals import Request
from clustergate.model.samples import Floats
from clustergate.model.states import Action, State
from clustergate.validation.outcomes import World
from clustergate.validation.populations import CellResult, Population
from clustergate.validation.simulating import analysis_of, run_of

PAIRED_T_TEST = "paired_t_test"
_ALPHA = Request().alpha
_BROKEN = 0.97
_ERRORS = 0.015
_TOPICS = 4
# Catching a loss is measured on a quarter as many suites, as no limit depends on it.
_POWER_SHARE = 4
_NIGHTLY = {"kind": "no_regression", "metric": "correct"}
_POLICY = {
    "max_missing_fraction": 0.05,
    "metrics": [
        {"id": "judge", "type": "mean", "range": (1, 5)},
        {
            "id": "p95",
            "type": "quantile",
            "source": "latency_ms",
            "quantile": 0.95,
            "direction": "max",
        },
    ],
    "rules": [
        {**_NIGHTLY, "id": "quality", "max_loss": 0.1},
        {**_NIGHTLY, "id": "topics", "scope": "slice/topic=*", "max_loss": 0.25},
        {**_NIGHTLY, "id": "judge", "metric": "judge", "max_loss": 0.4},
        {
            **_NIGHTLY,
            "id": "speed",
            "metric": "p95",
            "relative": True,
            "tolerance": 0,
            "max_loss": 0.5,
        },
    ],
}


class _Temper(NamedTuple):
    """The shares of sound, flaky and hopeless conversations, and the chance that each derails."""

    shares: tuple[float, float, float]
    sound: float
    flaky: tuple[float, float]
    hopeless: float
    # The chance that any other turn fails.
    slip: float


_TEMPERS = {
    "steady": _Temper((0.85, 0.07, 0.08), 0.002, (0.05, 0.4), 0.97, 0.002),
    "mixed": _Temper((0.65, 0.25, 0.10), 0.01, (0.1, 0.6), 0.92, 0.02),
}
Change = Literal["unchanged", "5% break", "all derail 6% more"]


@dataclass(frozen=True, kw_only=True)
class NightPopulation(Population):
    temper: str
    change: Change
    baselines: int
    # What judges a night: the test on one metric, a peer of it, or a whole policy.
    judge: Literal["shuffles", "t test", "policy"]


def night_populations() -> Iterator[NightPopulation]:
    cells: list[tuple[Change, int, Literal["shuffles", "t test", "policy"], tuple[int, ...]]] = [
        *(("unchanged", baselines, "shuffles", (20, 100, 400)) for baselines in (1, 7)),
        ("unchanged", 7, "policy", (100,)),
    ]
    for change in ("5% break", "all derail 6% more"):
        cells += [(change, 1, "t test", (100, 200, 400))]
        cells += [(change, baselines, "shuffles", (100, 200, 400)) for baselines in (1, 3, 7)]
    for temper in _TEMPERS:
        for change, baselines, judge, counts in cells:
            yield NightPopulation(
                name=f"nights, {temper}, {change}, {judge} against {baselines}",
                sizes="log-normal 0.7",
                role="method" if change == "unchanged" else "power",
                cluster_counts=counts,
                temper=temper,
                change=change,
                baselines=baselines,
                judge=judge,
            )


def night_cells(population: NightPopulation, suites: int) -> Iterator[CellResult]:
    unchanged = population.change == "unchanged"
    suites = suites if unchanged else suites // _POWER_SHARE
    judge = {"shuffles": _shuffles, "t test": _t_test, "policy": _policy}[population.judge]
    for clusters in population.cluster_counts:
        rng = population.generator(clusters)
        worlds = (World.of(rng, population.sizes, clusters) for _ in range(suites))
        failed, allowed = np.sum([judge(w, _passes(w, population)) for w in worlds], axis=0)
        yield CellResult(
            method=PAIRED_T_TEST if population.judge == "t test" else SHUFFLING.id,
            role=population.role,
            population=population.title,
            structure="paired",
            clusters=clusters,
            confidence=population.confidence,
            suites=suites,
            lower_misses=0,
            upper_misses=int(failed) if unchanged else 0,
            decided=round(int(allowed if unchanged else failed) / suites, 3),
        )


def _passes(world: World, population: NightPopulation) -> Floats:
    """(runs, turns): 1 where a turn passed. The candidate is first."""
    rng, sizes, temper = world.rng, world.sizes, _TEMPERS[population.temper]
    kind = rng.choice(3, len(sizes), p=temper.shares)
    chance = np.choose(
        kind, [temper.sound, rng.uniform(*temper.flaky, len(sizes)), temper.hopeless]
    )
    chances = np.tile(chance, (1 + population.baselines, 1))
    if population.change == "5% break":
        chances[0, rng.random(len(sizes)) < 0.05] = _BROKEN
    elif population.change != "unchanged":
        chances[0] += 0.06 * (1 - chance)
    derails_at = np.floor(rng.random(chances.shape) * sizes / 2)
    sound_turns = np.where(rng.random(chances.shape) < chances, derails_at, sizes)
    turn = np.arange(sizes.sum()) - (np.cumsum(sizes) - sizes)[world.clusters]
    sound = turn < sound_turns[:, world.clusters]
    passes: Floats = 1.0 * (sound & (rng.random(sound.shape) >= temper.slip))
    return passes


def _totals(world: World, passes: Floats) -> Floats:
    return np.add.reduceat(passes, np.cumsum(world.sizes) - world.sizes, axis=1)


def _shuffles(world: World, passes: Floats) -> tuple[bool, bool]:
    """Whether the night FAILs, and whether it is allowed."""
    totals = _totals(world, passes)
    table = (totals - totals.mean(axis=0)).T
    fails = bool(table[:, 0].sum() < 0 and Shuffles(table).p_value(_ALPHA).value <= _ALPHA)
    return fails, not fails


def _t_test(world: World, passes: Floats) -> tuple[bool, bool]:
    own, baseline = _totals(world, passes)
    ratio = Ratio.of(own - baseline, world.sizes.astype(np.float64))
    fails = bool(ratio.estimate < (ratio.standard_error or 0) * stdtrit(len(own) - 1, _ALPHA))
    return fails, not fails


def _policy(world: World, passes: Floats) -> tuple[bool, bool]:
    """Quality, a judge's score, p95 and four slices, with provider errors in every run."""
    usual, style = world.normal(0.3, 0.3), world.normal(0.3, 0.3)
    topics = world.rng.integers(_TOPICS, size=len(world.sizes))[world.clusters]
    runs = []
    for correct in passes:
        lost = world.passes(_ERRORS) > 0
        scores = {
            "correct": correct,
            "judge": np.clip(np.rint(2 + 2.3 * correct + style + world.normal(0.2, 0.5)), 1, 5),
            "latency_ms": 800 * np.exp(usual + world.normal(0.1, 0.3)),
        }
        columns = {name: np.where(lost, np.nan, values) for name, values in scores.items()}
        frame = pl.DataFrame({**columns, "topic": topics}, nan_to_null=True)
        errors = pl.Series(ERROR, ["provider error", None]).gather(1 - lost)
        runs.append(run_of(frame.with_columns(errors), world.clusters))
    night = decide(analysis_of(runs, _POLICY))
    return any(each.state == State.FAIL for each in night.decisions), night.action == Action.ALLOW
