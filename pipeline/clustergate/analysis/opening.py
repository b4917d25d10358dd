"""A `per_cluster` metric has one case for each conversation. A report shows that case's turns."""

from dataclasses import replace

import polars as pl

from clustergate.analysis.analysis import Analysis
from clustergate.analysis.flaws import Question
from clustergate.model.cases import GROUP, ID, REPLICATE
from clustergate.model.declarations import MetricSpec
from clustergate.model.listed_cases import ClusterDetail
from clustergate.model.names import fold


def opened(analysis: Analysis, question: Question, cluster: ClusterDetail) -> ClusterDetail:
    """With a case for each turn of the try that is shown. The worst turns take its flaw."""
    (whole,), metric = cluster.cases, question.measurement.metric
    declared = (*(analysis.policy.metrics if analysis.policy else ()), *analysis.runs[0].metrics)
    spec = next(spec for spec in declared if fold(spec.id) == fold(metric.id))
    own = _scores(analysis, spec, 0, whole.id, whole.replicate)
    before: dict[str, float | None] = {}
    if whole.baseline_run:
        before = _scores(analysis, spec, whole.baseline_run, whole.id, whole.baseline_replicate)
    if not own | before:  # A case without a group.
        return cluster
    merits = {
        turn: question.sign * (value - was)
        for turn, value in own.items()
        if value is not None and (was := before.get(turn) if before else 0.0) is not None
    }
    worst = None if whole.flaw == "missing" else min(merits.values(), default=None)
    turns = tuple(
        replace(
            whole,
            id=turn,
            value=own.get(turn),
            baseline_value=before.get(turn),
            flaw=whole.flaw if merits.get(turn) == worst else None,
        )
        for turn in own | before
    )
    return replace(cluster, group_id=whole.id, combined_by=spec.per_cluster or "mean", cases=turns)


def _scores(
    analysis: Analysis, spec: MetricSpec, run: int, group: str, replicate: str | None
) -> dict[str, float | None]:
    if GROUP not in analysis.runs[run].all_columns:
        return {}
    scores = analysis.catalog.read(spec, run).written(spec.columns[run > 0])
    kept = (pl.col(GROUP) == group) & (pl.col(REPLICATE) == replicate if replicate else True)
    rows = analysis.runs[run].scan().with_columns(scores.alias("@score")).filter(kept)
    return dict(rows.select(ID, "@score").collect().rows())
