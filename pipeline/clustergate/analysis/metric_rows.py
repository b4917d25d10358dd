"""The metric rows of a report."""

from collections import defaultdict
from dataclasses import replace
from itertools import islice

import numpy as np

from clustergate.analysis.analysis import Analysis
from clustergate.analysis.measurement import Measurement, Treatment, find_together
from clustergate.intervals.ratio import Ratio
from clustergate.metrics import Metric
from clustergate.metrics.kind import Pooled
from clustergate.metrics.mean import Rate
from clustergate.model.errors import quoted
from clustergate.model.names import fold
from clustergate.model.results import MetricResult
from clustergate.model.scopes import GLOBAL, Scope
from clustergate.model.states import Reason
from clustergate.reduce.discovery import discover, rating_hint, refuse_without_scores, remarks
from clustergate.reduce.query import METRICS_AT_ONCE
from clustergate.reduce.reduction import Subject


def shown_metrics(analysis: Analysis) -> tuple[list[Metric], list[str]]:
    """What a policy judges or anything declares; without one, every column of scores. And notes."""
    catalog, asked = analysis.catalog, analysis.options.metrics
    names = [*(rule.metric for rule in analysis.rules), *(asked or catalog.declared_names())]
    notes: list[str] = []
    if discovers := not (analysis.rules or asked):
        found = discover(catalog.columns[0], [*slice_columns(analysis), *catalog.inputs()])
        if not names:
            refuse_without_scores(catalog.columns[0], found)
        names += found.metrics
        notes += remarks(catalog.columns[0], found)
    metrics = list({fold(name): analysis.metric(name) for name in names}.values())
    unbounded = [m for m in metrics if discovers and not (m.value_range or m.spec.is_definition)]
    hints = (rating_hint(catalog.columns[0], metric.source()) for metric in unbounded)
    notes += islice(filter(None, hints), 1)
    notes += filter(None, (catalog.mismatch(metric.id) for metric in metrics))
    if analysis.paired:
        notes += [
            f"A baseline has no {quoted(metric.id)}, so the candidate's own figure is shown."
            for metric in metrics
            if main_subject(analysis, metric) == "own"
        ]
    return metrics, notes


def slice_columns(analysis: Analysis) -> list[str]:
    return list(dict.fromkeys(analysis.options.slices + analysis.runs[0].slices))


def main_subject(analysis: Analysis, metric: Metric) -> Subject:
    baselines = range(1, len(analysis.runs))
    return (
        "difference"
        if baselines and all(analysis.catalog.has(metric.id, n) for n in baselines)
        else "own"
    )


def metric_rows(analysis: Analysis, metrics: list[Metric]) -> list[MetricResult]:
    ruled: defaultdict[Metric, list[Scope]] = defaultdict(list)
    for _, measurement in analysis.asked:
        ruled[measurement.metric].append(measurement.scope)
    if len(metrics) <= METRICS_AT_ONCE:
        return _rows(analysis, metrics, ruled)
    # Memory must not follow metrics × cases, as most cells of so wide a table may be empty.
    rows = []
    for start in range(0, len(metrics), METRICS_AT_ONCE):
        with analysis.in_passing():
            rows += _rows(analysis, metrics[start : start + METRICS_AT_ONCE], ruled)
    return rows


def _rows(
    analysis: Analysis, metrics: list[Metric], ruled: defaultdict[Metric, list[Scope]]
) -> list[MetricResult]:
    # Every measurement is made before any is read, so that one query serves them all.
    rows = [
        _measurements(analysis, metric, scope)
        for metric in metrics
        for scope in dict.fromkeys([GLOBAL, *_sliced(analysis, metric), *ruled[metric]])
    ]
    find_together([(m, _treatment(analysis, m)) for row in rows for m in row], analysis.confidence)
    return [_row(analysis, *row) for row in rows]


def overall_row(analysis: Analysis, metric: Metric) -> MetricResult:
    return _row(analysis, *_measurements(analysis, metric, GLOBAL))


def _sliced(analysis: Analysis, metric: Metric) -> list[Scope]:
    return [
        scope for column in slice_columns(analysis) for scope in analysis.scopes(column, metric)
    ]


def _measurements(analysis: Analysis, metric: Metric, scope: Scope) -> list[Measurement]:
    unpaired = scope.column and analysis.slicing(scope.column, metric).conflict
    subjects: tuple[Subject, ...] = ("own", "baseline", "difference")
    shown = 1 if unpaired or main_subject(analysis, metric) == "own" else 3
    return [analysis.measurement(metric, scope, subject) for subject in subjects[:shown]]


def _row(analysis: Analysis, *measurements: Measurement) -> MetricResult:
    own, *others = (_figure(analysis, measurement) for measurement in measurements)
    return replace(others[1], candidate=own, baseline=others[0]) if others else own


def _treatment(analysis: Analysis, measurement: Measurement) -> Treatment:
    """A row's interval is the one that the metric's rules use, where they agree on one."""
    rules = analysis.rules_on.get(measurement, ())
    treatments = {measurement.treatment(rule)._replace(factors=(1.0, 1.0)) for rule in rules}
    return treatments.pop() if len(treatments) == 1 else measurement.treatment(None)


def _figure(analysis: Analysis, measurement: Measurement) -> MetricResult:
    metric, counts, selection = measurement.metric, measurement.counts, measurement.selection
    treatment = _treatment(analysis, measurement)
    method, _ = measurement.method(treatment)
    interval = measurement.best_interval(treatment, analysis.confidence)
    lower, upper = interval.bounds.existing() if interval else (None, None)
    no_interval = None
    if method is None:
        no_interval = Reason.UNSUPPORTED_DEPENDENCE_STRUCTURE
    elif interval is None:
        no_interval = Reason.INTERVAL_UNAVAILABLE if counts.observed else Reason.NO_OBSERVATIONS
    elif lower is None and upper is None:
        no_interval = Reason.INTERVAL_UNBOUNDED
    countable = metric.kind.type == Rate.type and [r.replicates for r in selection.readings] == [1]
    effect = design_effect(measurement) if interval else None
    return MetricResult(
        metric=metric.id,
        scope=str(measurement.scope),
        kind=metric.kind.type,
        description=metric.description,
        unit=metric.unit,
        difference=selection.paired,
        estimate=measurement.estimate,
        lower=lower,
        upper=upper,
        no_interval=no_interval,
        standard_error=measurement.estimator().standard_error if interval else None,
        method=method.id if method else None,
        approximate=bool(method and method.approximate),
        resamples=interval.resamples if interval else 0,
        observed=counts.observed,
        missing=counts.missing,
        excluded=counts.excluded,
        missing_replicates=counts.missing_replicates,
        passes=int(selection.sums().totals.sum()) if countable else None,
        clusters=counts.clusters if measurement.clustered else None,
        design_effect=effect,
        effective_sample_size=effect and _rounded(counts.observed / effect),
        value_range=metric.value_range,
    )


def design_effect(measurement: Measurement) -> float | None:
    """The estimate's variance over that of as many independent cases."""
    if not measurement.clustered or measurement.counts.clusters < 2:
        return None
    metric, selection = measurement.metric, measurement.selection
    if not isinstance(metric.kind, Pooled):
        clustered, independent = measurement.estimator().standard_error, selection.independent_error
    elif selection.cases.clusters is None:
        return None
    else:
        cases = selection.cases.only(selection.cases.observed)
        alone = metric.kind.linearised(metric, cases)
        totals, sizes = map(cases.by_cluster, alone)
        if cases.design.by_cluster:
            totals, sizes = totals / sizes, np.ones(len(sizes))
        clustered, independent = (
            Ratio.of(*sums).standard_error or 0.0 for sums in ((totals, sizes), alone)
        )
    return _rounded((clustered / independent) ** 2) if clustered and independent else None


def _rounded(value: float) -> float:
    """Five digits, so that the order of a floating-point sum cannot show."""
    return float(f"{value:.5g}")
