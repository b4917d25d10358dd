"""A population as a finite pool of clusters, whose truth is known exactly, to draw suites from."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from clustergate.analysis.analysis import Subject
from clustergate.analysis.evaluation import analyse
from clustergate.analysis.measurement import Measurement
from clustergate.model.cases import GROUP, ID, REPLICATE, Run
from clustergate.model.options import Options
from clustergate.model.policy import Policy
from clustergate.model.samples import Floats, Sample, Sums
from clustergate.model.scopes import GLOBAL
from clustergate.reduce.samples import sample_of
from clustergate.validation.grid import Population
from clustergate.validation.outcomes import World
from clustergate.validation.public import public_runs

_POOL_CLUSTERS = 30_000
_METRIC = "score"


def seeded(*words: object) -> np.random.Generator:
    """A cell's seed comes from its name, so that adding cells changes no other."""
    return np.random.default_rng(list(hashlib.sha256(repr(words).encode()).digest()))


class ClusterPool:
    """The observed clusters of a measurement."""

    def __init__(self, measurement: Measurement, max_change: float | None = None) -> None:
        assert measurement.estimate is not None
        self.truth = measurement.estimate
        self._selection = selection = measurement.selection
        self.whole = sample_of(selection, None, max_change)
        self.replicated = selection.own.replicates > 1
        observed = np.flatnonzero(selection.observed)
        clusters = observed if selection.clusters is None else selection.clusters[observed]
        self._cases = observed[np.argsort(clusters, kind="stable")]
        _, self._sizes = np.unique(clusters, return_counts=True)
        self._ends = np.cumsum(self._sizes)

    def draw(self, rng: np.random.Generator, count: int) -> Sample:
        """A suite of `count` clusters, drawn with replacement."""
        whole, drawn = self.whole, rng.integers(len(self._sizes), size=count)
        if isinstance(whole, Sums) and not (whole.statistic != "mean" or whole.signed):
            # These clusters reduce alike in any suite, so the pool's sums serve.
            others = None if whole.baseline_totals is None else whole.baseline_totals[drawn]
            return replace(
                whole, totals=whole.totals[drawn], sizes=whole.sizes[drawn], baseline_totals=others
            )
        sizes = self._sizes[drawn]
        ends = np.cumsum(sizes)
        cases = self._cases[np.arange(ends[-1]) + np.repeat(self._ends[drawn] - ends, sizes)]
        clusters = np.repeat(np.arange(len(drawn)), sizes) if whole.clustered else None
        own, *baseline = (side.take(cases) for side in self._selection.sides)
        other = next(iter(baseline), None)
        return sample_of(replace(self._selection, own=own, baseline=other, clusters=clusters))


def pool_of(population: Population, public_data: Path | None) -> ClusterPool:
    """Read, reduced and estimated by the same code as a user's results."""
    runs = public_runs(population, public_data) if public_data else _simulate(population)
    metric: dict[str, Any] = {"id": _METRIC, **population.metric}
    settings: dict[str, Any] = {"weighting": population.weighting}
    if population.declares == "range":
        metric["range"] = (0, max(float(run.cases[_METRIC].to_numpy().max()) for run in runs))
    if population.declares == "max_group_size":
        settings["max_group_size"] = runs[0].cases[GROUP].unique_counts().max()
    review = {"id": "any", "metric": _METRIC, "requires_manual_review": True}
    policy = Policy.model_validate({"metrics": [metric], "rules": [review], **settings})
    analysis = analyse(runs[0], runs[1] if runs[1:] else None, policy, Options())
    subject: Subject = "difference" if analysis.paired else "own"
    measurement = analysis.measurement(analysis.catalog.metric(_METRIC), GLOBAL, subject)
    limited = population.declares == "max_group_change"
    return ClusterPool(measurement, measurement.largest_change if limited else None)


def _simulate(population: Population) -> list[Run]:
    assert population.outcome is not None
    world = World.of(seeded(population.name, population.sizes), population.sizes, _POOL_CLUSTERS)
    own, baseline, labels = population.outcome(world)
    cases = pl.DataFrame({ID: np.arange(len(own)), GROUP: world.clusters}).cast(pl.String)
    if population.sizes == "independent":
        cases = cases.drop(GROUP)
    if labels is not None:
        cases = cases.with_columns(label=labels)
    return [_run(cases, scores) for scores in (own, baseline) if scores is not None]


def _run(cases: pl.DataFrame, scores: Floats) -> Run:
    if scores.ndim > 1:
        cases = pl.concat(
            cases.with_columns(pl.lit(str(index)).alias(REPLICATE))
            for index in range(scores.shape[1])
        )
    return Run(cases=cases.with_columns(pl.Series(_METRIC, scores.T.ravel())), origin="simulation")
