"""The metric rows of a report."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from clustergate.analysis.analysis import Analysis, Subject
from clustergate.analysis.measurement import Measurement
from clustergate.intervals.methods import Estimator
from clustergate.intervals.methods.quantile import quantile_of
from clustergate.model.errors import quoted
from clustergate.model.evidence import Metric
from clustergate.model.names import fold
from clustergate.model.results import MetricResult
from clustergate.model.samples import Values
from clustergate.model.scopes import GLOBAL, Scope
from clustergate.model.states import Reason
from clustergate.reduce.samples import sample_of, shares_of


def shown_metrics(analysis: Analysis) -> tuple[list[Metric], list[str]]:
    """What a policy judges or anything declares; without one, every column of scores. And notes."""
    catalog = analysis.catalog
    names = [rule.metric for rule in analysis.rules] + catalog.declared_names()
    notes = []
    if not analysis.rules:
        numeric, spoiled = catalog.discover(slice_columns(analysis))
        names += numeric
        if not names:
            catalog.refuse_without_metrics(spoiled)
        columns = catalog.columns[0]
        notes = [
            f"{columns.describe(column, columns.scores(column).first_bad_row or 0)}, which is not "
            "a score, so the column is not shown as a metric."
            for column in spoiled
        ]
    metrics = list({fold(name): analysis.metric(name) for name in names}.values())
    notes += filter(None, (catalog.mismatch(metric.id) for metric in metrics))
    if analysis.paired:
        notes += [
            f"The baseline has no {quoted(metric.id)}, so the candidate's own figure is shown."
            for metric in metrics
            if not catalog.has(metric.id, 1)
        ]
    return metrics, notes


def slice_columns(analysis: Analysis) -> list[str]:
    return list(dict.fromkeys(analysis.options.slices + analysis.runs[0].slices))


def main_subject(analysis: Analysis, metric: Metric) -> Subject:
    return "difference" if analysis.paired and analysis.catalog.has(metric.id, 1) else "own"


def metric_rows(analysis: Analysis, metrics: list[Metric]) -> Iterator[MetricResult]:
    for metric in metrics:
        sliced = [s for column in slice_columns(analysis) for s in analysis.scopes(column, metric)]
        ruled = [m.scope for _, m in analysis.asked if m.metric == metric]
        for scope in dict.fromkeys([GLOBAL, *sliced, *ruled]):
            yield metric_row(analysis, metric, scope)


def metric_row(analysis: Analysis, metric: Metric, scope: Scope) -> MetricResult:
    own = _figure(analysis, analysis.measurement(metric, scope, "own"))
    unpaired = scope.column and analysis.slicings[scope.column].conflict
    if main_subject(analysis, metric) == "own" or unpaired:
        return own
    baseline = _figure(analysis, analysis.measurement(metric, scope, "baseline"))
    difference = _figure(analysis, analysis.measurement(metric, scope, "difference"))
    return replace(difference, candidate=own, baseline=baseline)


def _figure(analysis: Analysis, measurement: Measurement) -> MetricResult:
    """The interval is the one that the metric's rules use, where they agree on one."""
    metric, counts, selection = measurement.metric, measurement.counts, measurement.selection
    treatments = {measurement.treatment(rule) for rule in analysis.rules_on[measurement]}
    treatment = treatments.pop() if len(treatments) == 1 else measurement.treatment(None)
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
    countable = (
        metric.kind == "rate" and selection.baseline is None and selection.own.replicates == 1
    )
    effect = design_effect(measurement) if interval else None
    return MetricResult(
        metric=metric.id,
        scope=str(measurement.scope),
        kind=metric.kind,
        description=metric.description,
        unit=metric.unit,
        difference=selection.baseline is not None,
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
        passes=int((selection.values == 1).sum()) if countable else None,
        clusters=counts.clusters if measurement.clustered else None,
        design_effect=effect,
        effective_sample_size=effect and _rounded(counts.observed / effect),
        value_range=metric.value_range,
    )


def design_effect(measurement: Measurement) -> float | None:
    """The estimate's variance over that of as many independent cases."""
    if not measurement.clustered or measurement.counts.clusters < 2:
        return None
    selection, estimator = measurement.selection, measurement.estimator()
    clustered, sample = estimator.standard_error, estimator.sample
    if measurement.metric.kind == "roc_auc":
        independent = Estimator(sample_of(selection.as_independent())).standard_error
    else:
        values = selection.observed_values
        if isinstance(sample, Values):
            # A quantile varies as the share of cases below it does.
            if sample.baseline_clusters is not None:
                return None
            values = (sample.values <= quantile_of(sample.values, sample)).astype(np.float64)
            if sample.baseline is not None:
                values -= sample.baseline <= quantile_of(sample.baseline, sample)
            clustered = Estimator(shares_of(selection, values, sample)).standard_error
        independent = float(np.std(values, ddof=1)) / math.sqrt(len(values))
    return _rounded((clustered / independent) ** 2) if clustered and independent else None


def _rounded(value: float) -> float:
    """Five digits, so that the order of a floating-point sum cannot show."""
    return float(f"{value:.5g}")
