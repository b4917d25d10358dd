"""Each system's figure and the ranks that it may hold."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from clustergate.analysis.analysis import Analysis
from clustergate.analysis.ranking.pairs import compare_pairs
from clustergate.analysis.ranking.worst_results import read_systems
from clustergate.host.threads import map_threaded
from clustergate.intervals.methods import Estimator
from clustergate.metrics import Metric
from clustergate.metrics.kind import Pooled, Summed
from clustergate.metrics.reduced import CaseScores, CaseSet, ClusterSums
from clustergate.model.cases import Run
from clustergate.model.errors import InputError, quoted
from clustergate.model.formatting import counted
from clustergate.model.intervals import Request
from clustergate.model.ranks import RankDocument, RankedPair, RankedSystem
from clustergate.model.samples import Sample, Sums
from clustergate.model.scopes import GLOBAL

# Figures that agree to this many digits are tied: only the order of a sum has parted them.
_DIGITS = 12


class _Figure(NamedTuple):
    # Its ranks are not known yet.
    system: RankedSystem
    scores: CaseScores


def standings(analysis: Analysis, metric: Metric, notes: Sequence[str]) -> RankDocument:
    """`analysis` has a run for each system, and `metric` has a direction."""
    measurement = analysis.measurement(metric, GLOBAL, "own")
    suite, whole = measurement.suite, measurement.selection.cases
    if obstacle := suite.obstacle or metric.kind.obstacle(whole.design.by_cluster):
        raise InputError(f"cannot rank by {quoted(metric.id)}, since {obstacle}.")
    if problem := analysis.unlike_cases(metric):
        raise InputError(f"cannot rank, since {problem}")
    observed, completed = zip(*read_systems(metric, suite.sides), strict=True)
    scored = np.any([scores.observed for scores in observed], axis=0)
    if not scored.any():
        raise InputError(f"No system has a score for {quoted(metric.id)}. Check their errors.")
    by_id = suite.ids.arg_sort().to_numpy().astype(np.int64)
    kept = by_id[scored[by_id]]
    seen, cases = (replace(whole, sides=sides).take(kept) for sides in (observed, completed))

    def figure(n: int) -> _Figure:
        own = replace(cases, sides=(cases.sides[n],))
        return _figure(metric, analysis.runs[n], own, seen.sides[n], analysis.confidence)

    figures = map_threaded(figure, range(len(analysis.runs)))
    sign = 1 if metric.direction == "max" else -1
    figures.sort(key=lambda each: (sign * _rounded(each.system.estimate), each.system.name))
    systems, sides = zip(*figures, strict=True)
    estimates, alpha = [_rounded(system.estimate) for system in systems], 1 - analysis.confidence
    tests = compare_pairs(metric, replace(cases, sides=sides), estimates, alpha)
    worse = Counter(first for (first, _), test in tests.items() if test.different)
    better = Counter(second for (_, second), test in tests.items() if test.different)
    owners = cases.positions if metric.spec.per_cluster else cases.clusters
    clusters = None if owners is None else len(np.unique(owners))
    remarks = _notes(len(suite), len(cases.positions), clusters, alpha / len(tests))
    return RankDocument(
        metric=metric.id,
        description=metric.description,
        unit=metric.unit,
        lower_is_better=metric.direction == "max",
        confidence_level=analysis.confidence,
        weighting=analysis.weighting,
        cases=len(cases.positions),
        clusters=clusters,
        systems=tuple(
            replace(system, best_rank=1 + better[place], worst_rank=len(systems) - worse[place])
            for place, system in enumerate(systems)
        ),
        pairs=tuple(
            RankedPair(
                first=systems[first].name,
                second=systems[second].name,
                difference=estimates[first] - estimates[second],
                **test._asdict(),
            )
            for (first, second), test in tests.items()
        ),
        notes=(*notes, *remarks),
    )


def _figure(
    metric: Metric, run: Run, cases: CaseSet, observed: CaseScores, confidence: float
) -> _Figure:
    if (estimator := _estimator(metric, cases)) is None:
        cause, fix = metric.kind.no_interval
        raise InputError(f"{run.title} has no figure for {quoted(metric.id)}. {cause} {fix}")
    lower = upper = None
    if estimator.method.validated:
        lower, upper = estimator.interval(Request(confidence=confidence)).bounds.existing()
    missing = int(np.count_nonzero(~observed.observed | (observed.lost > 0)))
    without = _estimator(metric, replace(cases, sides=(observed,))) if missing else estimator
    system = RankedSystem(
        name=run.name or run.title,
        estimate=estimator.estimate + 0.0,
        lower=lower,
        upper=upper,
        best_rank=0,
        worst_rank=0,
        missing=missing,
        observed_estimate=without.estimate + 0.0 if without else None,
        source=run.title,
        run_id=run.run_id,
    )
    return _Figure(system, cases.sides[0])


def _estimator(metric: Metric, cases: CaseSet) -> Estimator | None:
    """Of one system's observed cases. None where they give no figure."""
    sample: Sample
    if isinstance(metric.kind, Summed):
        sample = metric.kind.sample(metric, _sums(cases.only(cases.observed)), None)
    else:
        assert isinstance(metric.kind, Pooled)
        sample = metric.kind.sample(metric, cases)
    present = sample.totals if isinstance(sample, Sums) else sample.values
    return Estimator(sample) if len(present) else None


def _sums(cases: CaseSet) -> ClusterSums:
    totals, sizes = cases.values, cases.sides[0].addends.get("size")
    owners = cases.positions if cases.clusters is None else cases.clusters
    return ClusterSums(
        design=cases.design,
        paired=False,
        cases=np.unique(owners, return_counts=True)[1].astype(np.float64),
        totals=cases.by_cluster(totals),
        sizes=None if sizes is None else cases.by_cluster(sizes),
        negatives=cases.by_cluster((totals < 0).astype(np.float64)) if (totals < 0).any() else None,
    )


def _notes(known: int, scored: int, clusters: int | None, level: float) -> Iterator[str]:
    if known > scored:
        yield f"Left out: {counted(known - scored, 'case')} that no system has a score for."
    # The least p-value is that of every cluster leaning one way or every cluster the other.
    if (clusters or scored) < (needed := math.ceil(math.log2(2 / level))):
        units = "clusters" if clusters else "cases"
        yield f"It takes at least {needed} {units} to tell any two of these systems apart."


def _rounded(value: float) -> float:
    return float(f"{value:.{_DIGITS}g}")
