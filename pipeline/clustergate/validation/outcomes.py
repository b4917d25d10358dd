"""Simulated populations: how long clusters are, and how their cases turn out."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Concatenate, NamedTuple, ParamSpec

import numpy as np

from clustergate.model.samples import Floats, Integers

# Marks the cases whose score the candidate's run lacks.
LOST = "lost"
_LONGEST = 400
_REPLICATES = 4
Generator = np.random.Generator
_Settings = ParamSpec("_Settings")

SIZES: dict[str, Callable[[Generator, int], Floats | Integers]] = {
    "independent": lambda rng, count: np.ones(count),
    "equal": lambda rng, count: np.full(count, 10),
    "uniform": lambda rng, count: rng.integers(1, 9, count),
    "log-normal 0.9": lambda rng, count: rng.lognormal(1.4, 0.9, count),
    "log-normal 1.4": lambda rng, count: rng.lognormal(1.1, 1.4, count),
    "log-normal 0.7": lambda rng, count: rng.lognormal(1.5, 0.7, count),
    "Pareto": lambda rng, count: 2 * (1 + rng.pareto(1.2, count)),
    "two-mode": lambda rng, count: np.where(rng.random(count) < 0.02, 35, 5),
}


@dataclass(frozen=True)
class World:
    """Many clusters, with ways to draw something for each of their cases."""

    rng: Generator
    sizes: Integers

    @classmethod
    def of(cls, rng: Generator, sizes: str, count: int) -> "World":
        return cls(rng, np.clip(np.rint(SIZES[sizes](rng, count)), 1, _LONGEST).astype(np.int64))

    @cached_property
    def clusters(self) -> Integers:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @property
    def length(self) -> Floats:
        """Each case's cluster size, in doublings from the median."""
        return np.log2(self.sizes / np.median(self.sizes))[self.clusters]

    def passes(self, chance: float | Floats) -> Floats:
        return (self.rng.random(len(self.clusters)) < chance).astype(np.float64)

    def tries(self, chance: Floats) -> Floats:
        return np.stack([self.passes(chance) for _ in range(_REPLICATES)], axis=1)

    def rates(self, mean: float, correlation: float) -> Floats:
        """Beta-distributed pass rates, shared within a cluster."""
        if correlation in (0, 1):
            return self.some(mean) if correlation else np.full(len(self.clusters), mean)
        total = 1 / correlation - 1
        return self.rng.beta(mean * total, (1 - mean) * total, len(self.sizes))[self.clusters]

    def normal(self, between: float, within: float) -> Floats:
        shared = self.rng.normal(0, between, len(self.sizes))[self.clusters]
        return shared + self.rng.normal(0, within, len(self.clusters))

    def some(self, share: float | Floats) -> Floats:
        """1 for the cases of randomly chosen clusters."""
        return (self.rng.random(len(self.sizes)) < share).astype(np.float64)[self.clusters]


class DrawnScores(NamedTuple):
    """One entry for each case, or a row of replicates."""

    own: Floats
    baseline: Floats | None = None
    # Other columns: one array for both runs, or one for each.
    columns: Mapping[str, Floats | list[Floats]] = {}


Outcome = Callable[[World], DrawnScores]
# Marks the cases that something happens to.
Event = Callable[[World], Floats]


def _outcome(
    draw: Callable[Concatenate[World, _Settings], DrawnScores],
) -> Callable[_Settings, Outcome]:
    """Lets the grid give a function's settings first, and a cell its `world` later."""
    return lambda *settings, **named: lambda world: draw(world, *settings, **named)


def rare(share: float) -> Event:
    return lambda world: world.some(share)


def longest(share: float) -> Event:
    """The longest clusters; ties are broken at random."""

    def event(world: World) -> Floats:
        jittered = world.sizes + world.rng.random(len(world.sizes))
        return (jittered > np.quantile(jittered, 1 - share)).astype(np.float64)[world.clusters]

    return event


def per_turn(chance: float) -> Event:
    return lambda world: world.some(1 - (1 - chance) ** world.sizes)


def beta_binomial(mean: float, correlation: float) -> Outcome:
    return lambda world: DrawnScores(world.passes(world.rates(mean, correlation)))


def failing(event: Event) -> Outcome:
    return lambda world: DrawnScores(world.passes(0.95) * (1 - event(world)))


def falling_with_size(world: World) -> DrawnScores:
    return DrawnScores(world.passes(1 / (1 + np.exp(0.6 * world.length - 2))))


@_outcome
def rerun(world: World, mean: float, correlation: float, change: float) -> DrawnScores:
    """Both runs draw afresh from each cluster's rate, and the candidate's rate is scaled."""
    rates = world.rates(mean, correlation)
    return DrawnScores(world.passes(rates * (1 + change)), world.passes(rates))


def unrelated_runs(world: World) -> DrawnScores:
    return DrawnScores(world.some(0.5), world.some(0.5))


@_outcome
def regressing(world: World, event: Event, flips: float = 0.0) -> DrawnScores:
    """The candidate flips a share of cases, and fails every case that the event marks."""
    baseline = world.passes(0.9)
    return DrawnScores(np.abs(baseline - world.passes(flips)) * (1 - event(world)), baseline)


def regressing_with_size(world: World) -> DrawnScores:
    return DrawnScores(falling_with_size(world).own, world.passes(0.88))


@_outcome
def replicated(world: World, mean: float, event: Event, paired: bool = False) -> DrawnScores:
    rates = world.rates(mean, 0.3)
    own = world.tries(rates * (1 - event(world)))
    return DrawnScores(own, world.tries(rates) if paired else None)


@_outcome
def judged(world: World, event: Event, paired: bool = False) -> DrawnScores:
    """Whole scores from 1 to 10, mostly high."""
    quality = 8 + world.normal(1.2, 1.0)
    own, baseline = (np.clip(np.rint(quality + world.normal(0.3, 0.5)), 1, 10) for _ in "ab")
    return DrawnScores(np.where(event(world), 1.0, own), baseline if paired else None)


@_outcome
def ranked(world: World, paired: bool = False) -> DrawnScores:
    """Per-query scores from 0 to 1, with many at zero."""
    ease = 0.2 + world.normal(0.25, 0.25)
    own, baseline = (np.clip(ease + world.normal(0.05, 0.15) + g, 0, 1) for g in (0.05, 0))
    return DrawnScores(own, baseline if paired else None)


@_outcome
def latency(
    world: World, sigma: float, event: Event, fold: float = 1, paired: bool = False
) -> DrawnScores:
    """Log-normal with a cluster effect of `sigma`; marked cases take `fold` times as long."""
    usual = 400 * np.exp(world.normal(sigma, 0.4))
    own, baseline = (usual * np.exp(world.normal(0.15, 0.25)) for _ in "ab")
    return DrawnScores(own * fold ** event(world), baseline if paired else None)


@_outcome
def rewards(world: World, paired: bool = False) -> DrawnScores:
    """Scores of either sign, with a long tail below."""
    usual = 1.5 - np.exp(world.normal(0.6, 0.4))
    return DrawnScores(usual + world.normal(0.2, 0.3), usual if paired else None)


@_outcome
def classified(
    world: World, prevalence: float, separation: float, event: Event, paired: bool = False
) -> DrawnScores:
    """Binormal risk scores; in marked clusters the candidate ranks the classes backwards."""
    labels = world.passes(world.rates(prevalence, 0.3))
    shared, signal = world.normal(0.5, 0.7), separation * (labels - 0.5)
    own = shared + world.normal(0.2, 0.5) + signal * (1 - 2 * event(world))
    baseline = shared + world.normal(0.2, 0.5) + signal
    return DrawnScores(own, baseline if paired else None, {"label": labels})


@_outcome
def confidently_wrong(
    world: World, prevalence: float, event: Event, paired: bool = False
) -> DrawnScores:
    """Near-perfect risk scores, but marked positives score lowest of all and negatives highest."""
    scores = classified(prevalence, 4.0, rare(0.0), paired)(world)
    labels = np.asarray(scores.columns["label"])
    return scores._replace(own=scores.own + event(world) * (50 - 100 * labels))


@_outcome
def predicted(
    world: World, prevalence: float, separation: float, event: Event, paired: bool = False
) -> DrawnScores:
    """Yes or no from risk scores. The baseline says yes less often, so denominators differ."""
    own, baseline, columns = classified(prevalence, separation, event, paired)(world)
    return DrawnScores(
        np.heaviside(own, 0),
        None if baseline is None else np.heaviside(baseline - 0.6, 0),
        columns,
    )


@_outcome
def word_errors(world: World, event: Event, paired: bool = False) -> DrawnScores:
    """Errors in sentences of uneven length. Marked cases get every word wrong."""
    words, rates = np.ceil(np.exp(2 + world.normal(0.4, 0.6))), world.rates(0.1, 0.1)
    own, baseline = (world.rng.poisson(words * rates).astype(np.float64) for _ in "ab")
    own = np.where(event(world), words, own)
    return DrawnScores(own, baseline if paired else None, {"per": words})


@_outcome
def cost_per_success(
    world: World, chance: float, baseline_chance: float | None = None
) -> DrawnScores:
    """Most clusters may have a cost and no success, and each run has its own successes."""
    own, baseline, _ = latency(0.5, rare(0.0), paired=baseline_chance is not None)(world)
    chances = [each for each in (chance, baseline_chance) if each]
    return DrawnScores(own, baseline, {"per": [world.passes(world.rates(c, 0.3)) for c in chances]})


@_outcome
def weighted(world: World, scores: Outcome, sigma: float, worst: bool = False) -> DrawnScores:
    """Log-normal weights. With `worst`, the candidate scores zero on the heaviest 1% of cases."""
    (own, baseline, _), weights = scores(world), np.exp(world.normal(sigma, sigma / 2))
    kept = weights < np.quantile(weights, 0.99) if worst else 1
    return DrawnScores(own * kept, baseline, {"weight": weights})


@_outcome
def by_category(world: World, paired: bool = False) -> DrawnScores:
    """Four categories of very unequal size, of which the rarer are the harder."""
    category = world.rng.choice(4, len(world.sizes), p=(0.55, 0.25, 0.12, 0.08))[world.clusters]
    rates = world.rates(0.9, 0.3) * (1 - 0.15 * category)
    own = world.passes(rates * (1 - 0.05 * category * paired))
    return DrawnScores(
        own, world.passes(rates) if paired else None, {"category": category.astype(np.float64)}
    )


@_outcome
def losing(world: World, scores: Outcome, share: float, hardest: bool = False) -> DrawnScores:
    """The candidate's scores go missing: at random, or only where it would have failed."""
    whole = scores(world)
    lost = world.passes(share * (whole.own == 0) if hardest else share)
    return whole._replace(columns={**whole.columns, LOST: lost})
