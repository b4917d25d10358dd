"""The clusters behind each decision, worst first, each with all its turns."""

from collections.abc import Sequence
from dataclasses import replace

from clustergate.analysis.analysis import Analysis
from clustergate.analysis.conversations import turns_of
from clustergate.analysis.flaws import Question, flawed_clusters
from clustergate.analysis.measurement import Measurement
from clustergate.analysis.metric_rows import main_subject
from clustergate.analysis.opening import opened
from clustergate.analysis.tries import Tries
from clustergate.metrics import Metric
from clustergate.model.listed_cases import CaseDetail, ClusterDetail
from clustergate.model.results import Decision
from clustergate.model.scopes import GLOBAL
from clustergate.model.states import Reason, State

_MOST_CLUSTERS = 10
# Shared among the decisions that block, of which each lists at least one cluster.
_MOST_BLOCKING_CLUSTERS = 100
_MOST_OTHER_LISTS = 5
_MOST_CLUSTERS_AFTER_A_BLOCK = 3
_MOST_TURNS = 50
_FOR_MISSING_CASES = {
    Reason.NO_OBSERVATIONS,
    Reason.MISSINGNESS_EXCEEDS_POLICY,
    Reason.MISSINGNESS_UNBOUNDED,
    Reason.MISSING_COULD_CHANGE_OUTCOME,
}


def worst_clusters(
    analysis: Analysis, decisions: Sequence[Decision], metrics: Sequence[Metric]
) -> tuple[ClusterDetail, ...]:
    """For every decision that blocks, and then for a few other decisions or metrics."""
    asked = _questions(analysis, decisions, metrics)
    blocking = [question for question, ds in asked.items() if any(d.blocks for d in ds)]
    others = [question for question in asked if question not in blocking][:_MOST_OTHER_LISTS]
    share = min(_MOST_CLUSTERS, max(1, _MOST_BLOCKING_CLUSTERS // max(1, len(blocking))))
    lengths = dict.fromkeys(blocking, share) | dict.fromkeys(
        others, _MOST_CLUSTERS_AFTER_A_BLOCK if blocking else _MOST_CLUSTERS
    )
    tries = Tries()
    clusters = []
    for question, most in lengths.items():
        rule_ids = tuple(decision.rule_id for decision in asked[question])
        for cluster in flawed_clusters(question, tries, most):
            if question.measurement.metric.spec.per_cluster:
                cluster = opened(analysis, question, cluster)
            clusters.append(replace(cluster, rule_ids=rule_ids, blocks=question in blocking))
    turns = turns_of(analysis.runs, {c.group_id for c in clusters if c.group_id is not None})
    return tuple(_whole(c, turns[c.group_id]) if c.group_id in turns else c for c in clusters)


def _questions(
    analysis: Analysis, decisions: Sequence[Decision], metrics: Sequence[Metric]
) -> dict[Question, list[Decision]]:
    """The gravest first. Slices that pass have nothing to explain."""
    asked: dict[Question, list[Decision]] = {}
    judged = zip(decisions, (measurement for _, measurement in analysis.asked), strict=True)
    for decision, measurement in sorted(judged, key=lambda pair: _mildness(pair[0])):
        if decision.state != State.PASS or measurement.scope == GLOBAL:
            asked.setdefault(_question(decision, measurement), []).append(decision)
    covered = {question.measurement.metric.source() for question in asked}
    for metric in metrics:
        if metric.source() not in covered and len(asked) < len(decisions) + _MOST_OTHER_LISTS:
            covered.add(metric.source())  # A quantile and a mean would list the same cases.
            measurement = analysis.measurement(metric, GLOBAL, main_subject(analysis, metric))
            asked[Question(measurement, -1 if metric.direction == "max" else 1)] = []
    return asked


def _mildness(decision: Decision) -> tuple[bool, bool, bool]:
    return not decision.blocks, decision.state != State.FAIL, decision.state == State.PASS


def _question(decision: Decision, measurement: Measurement) -> Question:
    lower_is_better = decision.direction == "max"
    if decision.kind == "equivalence":  # What moved it counts, whichever way that was.
        lower_is_better = (decision.estimate or 0) > 0
    held = decision.kind in ("min", "max") and decision.unit == "number"
    missing = measurement.counts.timeouts or _FOR_MISSING_CASES.intersection(decision.reasons)
    limit = decision.threshold if held else None
    return Question(measurement, -1 if lower_is_better else 1, limit, bool(missing))


def _whole(cluster: ClusterDetail, turns: list[str]) -> ClusterDetail:
    """With every turn in order. Of a very long one, those with a flaw and then the first."""
    known = {case.id: case for case in cluster.cases}
    flawed = {case.id for case in cluster.cases if case.flaw}
    kept = set(sorted(turns, key=lambda case: case not in flawed)[:_MOST_TURNS])
    cases = (
        known.get(c) or CaseDetail(id=c, value=None, counted=False) for c in turns if c in kept
    )
    return replace(cluster, size=len(turns), cases=tuple(cases))
