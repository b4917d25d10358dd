"""The worst clusters, with their cases."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from clustergate.analysis.analysis import Analysis
from clustergate.analysis.metric_rows import main_subject
from clustergate.metrics import Metric
from clustergate.metrics.exact_sums import sum_by
from clustergate.metrics.kind import Pooled
from clustergate.metrics.reduced import CaseSet
from clustergate.model.cases import ID, PAYLOADS, Run
from clustergate.model.results import CaseDetail, ClusterDetail
from clustergate.model.samples import Integers
from clustergate.model.scopes import GLOBAL

_MOST_METRICS = 5
_MOST_CLUSTERS = 10
_MOST_CASES = 10


def worst_clusters(analysis: Analysis, metrics: Sequence[Metric]) -> tuple[ClusterDetail, ...]:
    """For the first few scores; a quantile and a mean of one column would list the same cases."""
    by_column: dict[str, Metric] = {}
    for metric in metrics:
        if metric.kind.reads_scores:
            by_column.setdefault(metric.source(), metric)
    listed = list(by_column.values())[:_MOST_METRICS]
    return tuple(detail for metric in listed for detail in _worst_of(analysis, metric))


def with_payloads(analysis: Analysis, worst: Sequence[ClusterDetail]) -> tuple[ClusterDetail, ...]:
    """The same clusters with their cases' errors, inputs and outputs."""
    ids = sorted({case.id for cluster in worst for case in cluster.cases})
    own, *baseline = (_payloads(run, ids) for run in analysis.runs)
    cases, errors = analysis.suite.sides[0].cases, {}
    if cases.errors is not None:
        listed = cases.ids.is_in(ids)
        errors = dict(zip(cases.ids.filter(listed), cases.errors.filter(listed), strict=True))

    def filled(case: CaseDetail) -> CaseDetail:
        other = baseline[0].get(case.id, {}) if baseline else {}
        shared = {key: other[key] for key in other.keys() - {"output"}}
        found = shared | own.get(case.id, {})
        return replace(
            case, error=errors.get(case.id), baseline_output=other.get("output"), **found
        )

    return tuple(replace(cluster, cases=tuple(map(filled, cluster.cases))) for cluster in worst)


def _payloads(run: Run, ids: list[str]) -> dict[str, dict[str, Any]]:
    # NaN in a payload is not JSON, so it is kept as a word.
    return {
        row[ID]: {key: json.loads(row[key], parse_constant=str) for key in PAYLOADS if row.get(key)}
        for row in run.payloads(ids).sort(pl.all(), descending=True).iter_rows(named=True)
    }


def _clusters(analysis: Analysis) -> Integers:
    clusters = analysis.suite.clusters
    return np.arange(len(analysis.suite)) if clusters is None else clusters


def _worst_of(analysis: Analysis, metric: Metric) -> Iterator[ClusterDetail]:
    """Clusters that hold a case short of the best, or one that regressed; then missing ones."""
    suite, clusters = analysis.suite, _clusters(analysis)
    selection = analysis.measurement(metric, GLOBAL, main_subject(analysis, metric)).selection.cases
    paired, observed = len(selection.sides) > 1, clusters[selection.observed]
    lower_is_better = metric.direction == "max"
    sign = -1.0 if lower_is_better else 1.0
    best = 0.0 if paired else metric.ends[not lower_is_better]
    flawed = selection.eligible & ~(sign * selection.values >= sign * best)

    means = np.full(clusters.max() + 1, np.nan)
    groups, sizes = np.unique(observed, return_counts=True)
    means[groups] = sum_by(observed, selection.values[selection.observed]) / sizes
    cases = pl.DataFrame(
        {
            ID: suite.ids,
            "row": np.arange(len(suite)),
            "cluster": clusters,
            "cluster_rank": sign * means[clusters],
            "case_rank": sign * selection.values,
        }
    ).filter(flawed)
    ranked = cases.group_by("cluster").agg(pl.first("cluster_rank"), pl.min(ID))
    chosen = ranked.bottom_k(_MOST_CLUSTERS, by=["cluster_rank", ID]).sort("cluster_rank", ID)
    for cluster in chosen["cluster"]:
        rows = cases.filter(cluster=cluster).sort("case_rank", ID)["row"].head(_MOST_CASES)
        yield ClusterDetail(
            metric=metric.id,
            kind="mean" if isinstance(metric.kind, Pooled) else metric.kind.type,
            unit=metric.unit,
            difference=paired,
            group_id=None if suite.groups is None else suite.groups[rows[0]],
            size=int((clusters == cluster).sum()),
            mean=_number(means[cluster]),
            cases=tuple(_case(suite.ids[row], selection, row) for row in rows),
        )


def _case(case: str, selection: CaseSet, row: int) -> CaseDetail:
    own, *baseline = (_number(side.values[row]) for side in selection.sides)
    return CaseDetail(id=case, value=own, baseline_value=next(iter(baseline), None))


def _number(value: float) -> float | None:
    return None if np.isnan(value) else float(value)
