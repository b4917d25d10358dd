"""A population as a finite pool of clusters, whose truth is known exactly, to draw suites from."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from clustergate.analysis.analysis import Analysis
from clustergate.analysis.measurement import Measurement
from clustergate.analysis.request import CheckedRequest
from clustergate.metrics.kind import Pooled, Summed
from clustergate.model.cases import GROUP, ID, REPLICATE, Run
from clustergate.model.policy import Policy
from clustergate.model.samples import Floats, Sample
from clustergate.model.scopes import GLOBAL
from clustergate.reduce.reduction import Subject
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
        self.truth, self._metric = measurement.estimate, measurement.metric
        selection, self._max_change = measurement.selection, max_change
        self.whole = selection.sample(None, max_change)
        self.replicated = selection.readings[0].replicates > 1
        self._sums = selection.sums() if isinstance(self._metric.kind, Summed) else None
        cases = selection.cases.only(selection.cases.observed)
        clusters = cases.positions if cases.clusters is None else cases.clusters
        self._cases = cases.take(np.argsort(clusters, kind="stable"))
        _, self._sizes = np.unique(clusters, return_counts=True)
        self._ends = np.cumsum(self._sizes)

    def draw(self, rng: np.random.Generator, count: int) -> Sample:
        """A suite of `count` clusters, drawn with replacement."""
        kind, drawn = self._metric.kind, rng.integers(len(self._sizes), size=count)
        if isinstance(kind, Summed) and self._sums:
            return kind.sample(self._metric, self._sums.take(drawn), self._max_change)
        assert isinstance(kind, Pooled)
        sizes = self._sizes[drawn]
        ends = np.cumsum(sizes)
        cases = self._cases.take(np.arange(ends[-1]) + np.repeat(self._ends[drawn] - ends, sizes))
        clusters = None if cases.clusters is None else np.repeat(np.arange(count), sizes)
        return kind.sample(
            self._metric, replace(cases, clusters=clusters, positions=np.arange(ends[-1]))
        )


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
    analysis = Analysis(
        [replace(run, identity=None) for run in runs],
        CheckedRequest(policy, compares=len(runs) > 1),
    )
    subject: Subject = "difference" if analysis.paired else "own"
    measurement = analysis.measurement(analysis.metric(_METRIC), GLOBAL, subject)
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
