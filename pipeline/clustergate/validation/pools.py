"""A population as a finite pool of clusters, whose truth is known exactly, to draw suites from."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property, reduce
from pathlib import Path
from typing import Any

import numpy as np

from clustergate.analysis.measurement import Measurement
from clustergate.intervals.methods import Estimator
from clustergate.intervals.methods.method import Fit
from clustergate.intervals.methods.open_mean import OpenMean
from clustergate.intervals.methods.open_ratio import OpenRatio
from clustergate.intervals.methods.quantile import quantile_of
from clustergate.intervals.methods.ratio import RatioFit
from clustergate.metrics.reduced import CaseSet
from clustergate.metrics.roc_auc import placement_sums
from clustergate.model.cases import GROUP
from clustergate.model.samples import Floats, Integers, Sample, Sums, Values
from clustergate.model.scopes import GLOBAL
from clustergate.reduce.reduction import Subject
from clustergate.validation.populations import Population
from clustergate.validation.public import public_runs
from clustergate.validation.simulating import (
    METRIC,
    analysis_of,
    frames_of,
    members,
    run_of,
    simulate,
)

_POOL_CLUSTERS = 30_000


class ClusterPool(ABC):
    """Clusters are put in order of length and then of their figures, however they came."""

    # The size of the metric, or of the baseline's, for rules that are stated as a share of it.
    level: float

    def __init__(self, whole: Sample, *figures: Floats | Integers) -> None:
        self.whole = whole
        lengths = np.ones(len(figures[0])) if whole.cases is None else whole.cases
        self._order = np.lexsort((*figures, lengths))
        self._lengths = lengths[self._order]
        self._truth_up_to: Callable[[int], float] = cache(
            lambda count: Estimator(self.take(self._order[:count])).estimate
        )

    @cached_property
    def truth(self) -> float:
        """The whole population's value."""
        return self._truth_up_to(len(self._order))

    @abstractmethod
    def take(self, clusters: Integers) -> Sample: ...

    def draw(self, rng: np.random.Generator, count: int) -> Sample:
        """A suite of `count` clusters, drawn with replacement."""
        return self.take(self._order[rng.integers(len(self._order), size=count)])

    def claimed(self, fit: Fit) -> float:
        """The true value of what a suite's interval says that it is for."""
        return self._truth_up_to(self._covered(fit))

    def _covered(self, fit: Fit) -> int:
        """How many of the pool's clusters are no longer than the suite's claim allows."""
        return int(self._lengths.searchsorted(fit.sample.covered_size or 1, "right"))


class _SumsPool(ClusterPool):
    """Clusters that reduce alike in any suite, so that the pool's sums serve."""

    whole: Sums

    def __init__(self, whole: Sums) -> None:
        self._arrays = {k: v for k, v in vars(whole).items() if isinstance(v, np.ndarray)}
        super().__init__(whole, *(self._arrays[name] for name in sorted(self._arrays)))
        totals = whole.totals if whole.baseline_totals is None else whole.baseline_totals
        sizes = whole.sizes if whole.baseline_sizes is None else whole.baseline_sizes
        self.level = float(np.abs(totals).sum() / sizes.sum())

    def take(self, clusters: Integers) -> Sums:
        taken: dict[str, Any] = {name: each[clusters] for name, each in self._arrays.items()}
        if self.whole.signed:
            # A suite with no cluster below zero gets the narrower interval of unsigned scores.
            own, baseline = taken["totals"], taken.get("baseline_totals")
            if baseline is not None:
                own = np.minimum(own if "baseline_sizes" in taken else own + baseline, baseline)
            taken["signed"] = bool(own.min() < 0)
        return replace(self.whole, **taken)

    @cached_property
    def _runs(self) -> list["_PooledRun"]:
        pool = self.take(self._order)
        runs = [_PooledRun(pool.totals, pool.sizes)]
        if pool.baseline_totals is not None and pool.baseline_sizes is not None:
            runs.append(_PooledRun(pool.baseline_totals, pool.baseline_sizes))
        return runs

    def claimed(self, fit: Fit) -> float:
        """Few clusters lie beyond a claim's limits, so only those are visited."""
        count, runs = self._covered(fit), self._runs
        if isinstance(fit, OpenMean):
            (run,), (lowest, highest) = runs, fit.ends
            capped = run.by_mean.outside(lowest, highest, count)
            sizes = run.sizes[capped]
            excess = _excess(run.totals[capped], lowest * sizes, highest * sizes)
            return self._truth_up_to(count) - excess / run.sums(count)[1]
        if not isinstance(fit, RatioFit) or fit.sample.case_size:
            return super().claimed(fit)
        limits = zip(runs, (each.imagined for each in fit.runs), strict=True)
        left_out = reduce(np.union1d, (run.by_size.outside(0, most, count) for run, most in limits))
        ratios = []
        for index, run in enumerate(runs):
            cap = fit.numerator_caps[index] if isinstance(fit, OpenRatio) else np.inf
            capped = np.setdiff1d(run.by_total.outside(-cap, cap, count), left_out, True)
            total, size = run.sums(count)
            total -= run.totals[left_out].sum() + _excess(run.totals[capped], -cap, cap)
            ratios.append(float(total / (size - run.sizes[left_out].sum())))
        return ratios[0] - sum(ratios[1:])


class _Ranking:
    def __init__(self, figures: Floats) -> None:
        self._places = np.argsort(figures, kind="stable")
        self._figures = figures[self._places]

    def outside(self, lowest: float, highest: float, count: int) -> Integers:
        """Those of the first `count` clusters whose figure lies outside a range."""
        low, high = self._figures.searchsorted(lowest), self._figures.searchsorted(highest, "right")
        places = np.concatenate([self._places[:low], self._places[high:]])
        return places[places < count]


class _PooledRun:
    def __init__(self, totals: Floats, sizes: Floats) -> None:
        self.totals, self.sizes = totals, sizes
        self.by_total, self.by_size = _Ranking(totals), _Ranking(sizes)
        self.by_mean = _Ranking(totals / np.where(sizes, sizes, 1))
        self._running = np.cumsum([totals, sizes], axis=1)

    def sums(self, count: int) -> tuple[float, float]:
        """The total and size of the first `count` clusters."""
        return float(self._running[0, count - 1]), float(self._running[1, count - 1])


def _excess(totals: Floats, lowest: Floats | float, highest: Floats | float) -> float:
    return float((totals - np.minimum(np.maximum(totals, lowest), highest)).sum())


class _Rows:
    """Columns whose rows belong to clusters, to be taken a cluster at a time."""

    def __init__(self, clusters: Integers | None, *columns: Floats) -> None:
        owners = np.arange(len(columns[0])) if clusters is None else np.unique_inverse(clusters)[1]
        order, self.sizes = np.lexsort((*columns, owners)), np.bincount(owners)
        self._starts = np.cumsum(self.sizes) - self.sizes
        self._columns = [column[order] for column in columns]
        self.totals = [np.add.reduceat(column, self._starts) for column in self._columns]

    def take(self, clusters: Integers) -> tuple[Integers, list[Floats]]:
        rows, owners = members(self.sizes, self._starts, clusters)
        return owners, [column[rows] for column in self._columns]


class _ValuesPool(ClusterPool):
    whole: Values

    def __init__(self, whole: Values) -> None:
        assert whole.baseline_clusters is None
        self._rows = _Rows(whole.clusters, *(values for values, _ in whole.runs))
        super().__init__(whole, *self._rows.totals)
        self.level = quantile_of(whole.runs[-1][0], whole)

    def take(self, clusters: Integers) -> Values:
        whole, (owners, runs) = self.whole, self._rows.take(clusters)
        return replace(
            whole,
            values=runs[0],
            baseline=runs[1] if whole.paired else None,
            clusters=owners if whole.clustered else None,
            cases=None if whole.cases is None else whole.cases[clusters],
        )


class _PlacementsPool(ClusterPool):
    """A case's placement depends on the rest of its suite, so each suite is ranked afresh."""

    level = 1.0

    def __init__(self, cases: CaseSet, factor: float) -> None:
        self._design = cases.design._replace(baseline_factor=factor)
        labels = cases.sides[0].addends["label"]
        self._rows = _Rows(cases.clusters, labels, *(side.values for side in cases.sides))
        super().__init__(self.take(np.arange(len(self._rows.sizes))), *self._rows.totals)

    def take(self, clusters: Integers) -> Sums:
        owners, (labels, *runs) = self._rows.take(clusters)
        starts = np.flatnonzero(np.diff(owners, prepend=-1))
        return placement_sums(runs, labels, lambda v: np.add.reduceat(v, starts), self._design)


def pool_from(
    measurement: Measurement, max_change: float | None = None, factor: float = 1.0
) -> ClusterPool:
    """The observed clusters of a measurement."""
    whole = measurement.estimator(None, max_change, factor=factor).sample
    if isinstance(whole, Values):
        return _ValuesPool(whole)
    if whole.statistic == "roc_auc":
        cases = measurement.selection.cases
        return _PlacementsPool(cases.only(cases.observed), factor)
    return _SumsPool(whole)


def pool_of(population: Population, public_data: Path | None = None) -> ClusterPool:
    """Read and reduced by the same code as a user's results."""
    if population.outcome is None:
        assert public_data is not None
        runs = public_runs(population, public_data)
    else:
        world, scores = simulate(population, _POOL_CLUSTERS)
        clusters = None if population.sizes == "independent" else world.clusters
        runs = [run_of(frame, clusters) for frame in frames_of(scores)]
    metric: dict[str, Any] = {"id": METRIC, **population.metric}
    settings: dict[str, Any] = {"weighting": population.weighting}
    if population.declares == "range":
        metric["range"] = (0, max(float(run.cases[METRIC].to_numpy().max()) for run in runs))
    if population.declares == "max_group_size":
        settings["max_group_size"] = runs[0].cases[GROUP].unique_counts().max()
    review = {"id": "any", "metric": METRIC, "requires_manual_review": True}
    analysis = analysis_of(runs, {"metrics": [metric], "rules": [review], **settings})
    subject: Subject = "difference" if analysis.paired else "own"
    measurement = analysis.measurement(analysis.metric(METRIC), GLOBAL, subject)
    limited = population.declares == "max_group_change"
    return pool_from(
        measurement, measurement.largest_change if limited else None, population.baseline_factor
    )
