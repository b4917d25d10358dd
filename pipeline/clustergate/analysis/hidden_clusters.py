"""Clusters that nobody declared, but that the scores of an ungrouped suite give away."""

import math
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from clustergate.analysis.analysis import Analysis
from clustergate.analysis.measurement import Measurement
from clustergate.decide.rules import judge
from clustergate.model.advice import AdvisedError, ways_to_settle_cluster
from clustergate.model.cases import is_structural
from clustergate.model.errors import quoted
from clustergate.model.intervals import Request
from clustergate.model.name_hints import suggests_identifier
from clustergate.model.names import fold
from clustergate.model.policy import Rule
from clustergate.model.results import Decision
from clustergate.model.samples import Floats, Integers
from clustergate.model.states import State
from clustergate.model.values import to_labels
from clustergate.reduce.grouping import number_labels

# Fewer values than this are categories, such as languages.
_MANY_VALUES = 10
_LEAST_DESIGN_EFFECT = 1.2
# Clusters are taken as real when none of this many shuffles makes them look as alike.
_SHUFFLES = 2_000
_SHUFFLES_FOR_A_SCALE = 20
_BEYOND_DOUBT = 10
_ORDERED = 1.5
_ID_PREFIXES = (r"^(.+)[_/:#]", r"^(.+)[-. ]")
_GLANCE_ROWS = 100


def check_independence(analysis: Analysis, decisions: Sequence[Decision]) -> tuple[Decision, ...]:
    """Refuse a decision that a column's clusters would undo. An id's prefix only earns a remark."""
    sizes = analysis.suite.cluster_sizes
    if (sizes is not None and sizes.max() > 1) or any(r.columns.no_group for r in analysis.runs):
        return tuple(decisions)
    staked = {
        index: asked
        for index, asked in enumerate(analysis.asked)
        if decisions[index].method and decisions[index].state == _at_stake(asked[0])
    }
    checked = list(decisions)
    for name, clusters, is_ordered in _repeating_columns(analysis) if staked else ():
        for rule, measurement in staked.values():
            if _undoes(clusters, rule, measurement, analysis, is_ordered):
                raise AdvisedError(
                    f"{analysis.runs[0].title}: cases with the same {quoted(name)} score alike on "
                    f"{quoted(rule.metric)}, so they are not independent, and the rule "
                    f"{quoted(rule.id)} reads {_at_stake(rule)} only if they are.",
                    ways_to_settle_cluster(name),
                )
    for pattern, clusters in _id_prefixes(analysis) if staked else ():
        for index, (rule, measurement) in list(staked.items()):
            if _undoes(clusters, rule, measurement, analysis):
                remark = (
                    "independent_cases: cases whose ids begin alike are independent, although they "
                    f"score alike. If they belong together, this is no {_at_stake(rule)}: add "
                    f"--group-pattern {shlex.quote(pattern)}."
                )
                assumptions = (*checked[index].assumptions, remark)
                checked[index] = replace(checked[index], assumptions=assumptions)
                del staked[index]
    return tuple(checked)


def _at_stake(rule: Rule) -> State:
    """Cases taken as independent make an interval pass too easily, and a test fail too easily."""
    return State.FAIL if rule.test == "no_regression" else State.PASS


def _repeating_columns(analysis: Analysis) -> Iterator[tuple[str, Integers, bool]]:
    """Each with its clusters, and whether their order means something, as a rating's does."""
    side = analysis.suite.sides[0]
    judged = (name for _, m in analysis.asked for name in m.metric.spec.may_read)
    sliced = (*analysis.reduction.slicings, *analysis.options.slices, *side.run.slices)
    declared = analysis.catalog.declared_names()
    known = {fold(name).removeprefix("metadata.") for name in (*judged, *sliced, *declared)}
    for column in side.run.scan().collect():
        name = column.name
        if is_structural(name) or fold(name).removeprefix("metadata.") in known:
            continue
        numbers = column.cast(pl.Float64, strict=False)
        is_numeric = numbers.null_count() == column.null_count()
        if column.dtype == pl.Boolean or (is_numeric and (numbers != numbers.floor()).any()):
            continue
        labels = side.align(side.cases.per_case(numbers if is_numeric else to_labels(column))[0])
        if (clusters := _clusters(labels)) is not None:
            yield name, clusters, is_numeric and not suggests_identifier(name)


def _id_prefixes(analysis: Analysis) -> Iterator[tuple[str, Integers]]:
    ids = analysis.suite.ids
    for pattern in _ID_PREFIXES:
        if ids.head(_GLANCE_ROWS).str.contains(pattern).all():
            prefixes = ids.str.extract(pattern)
            if not prefixes.has_nulls() and (clusters := _clusters(prefixes)) is not None:
                yield pattern, clusters


def _clusters(labels: pl.Series) -> Integers | None:
    """Numbered in the labels' order, if many of them repeat. A case without one stands alone."""
    present = labels.drop_nulls()
    if not _MANY_VALUES <= (values := present.n_unique()) < len(present):
        return None
    clusters = values + labels.is_null().cum_sum().to_numpy().astype(np.int64) - 1
    clusters[labels.is_not_null().to_numpy()] = (
        number_labels(present)[0] if labels.dtype == pl.String else present.rank("dense") - 1
    )
    return clusters


def _undoes(
    clusters: Integers,
    rule: Rule,
    measurement: Measurement,
    analysis: Analysis,
    is_ordered: bool = False,
) -> bool:
    assert analysis.policy is not None
    cases = measurement.selection.cases
    groups, scores = clusters[cases.positions[cases.observed]], cases.values[cases.observed]
    order = np.lexsort((scores, groups))  # So that the rows' order cannot change a shuffle.
    groups, residuals = groups[order], scores[order] - scores.mean()
    totals = np.bincount(groups, residuals)
    if totals @ totals <= _LEAST_DESIGN_EFFECT * (residuals @ residuals):
        return False
    if is_ordered and _follows_order(groups, residuals):
        return False
    regrouped = measurement.regrouped(clusters)
    if rule.test == "no_regression":
        alpha = Request(confidence=analysis.confidence).alpha
        return regrouped.reruns(rule).p_value(alpha).value > alpha and _clearly_alike(
            groups, residuals
        )
    interval = regrouped.interval(
        regrouped.treatment(rule), Request(confidence=analysis.confidence)
    )
    enough = regrouped.counts.clusters >= analysis.policy.min_clusters
    if enough and interval and judge(rule, interval.bounds).state == State.PASS:
        return False
    return _clearly_alike(groups, residuals)


def _follows_order(groups: Integers, residuals: Floats) -> bool:
    """Whether scores rise or fall with the value, as with a length or another grader's score."""
    sizes = np.bincount(groups)
    means = np.bincount(groups, residuals)[sizes > 0] / sizes[sizes > 0]
    ranks = np.arange(len(means)) - (len(means) - 1) / 2
    # Were the order arbitrary, this would be about a standard normal deviate.
    return bool(abs(ranks @ means) > _ORDERED * math.sqrt(ranks @ ranks) * means.std())


def _clearly_alike(groups: Integers, residuals: Floats) -> bool:
    """A permutation test on the spread of the clusters' means."""
    sizes = np.maximum(np.bincount(groups), 1)

    def spread(values: Floats) -> float:
        return float((np.bincount(groups, values) ** 2 / sizes).sum())

    seen, generator, shuffled = spread(residuals), np.random.default_rng(0), []
    for count in range(1, _SHUFFLES + 1):
        shuffled.append(spread(generator.permutation(residuals)))
        if shuffled[-1] >= seen * (1 - 1e-9):
            return False
        may_stop = count == _SHUFFLES_FOR_A_SCALE and len(groups) > _SHUFFLES
        if may_stop and seen > np.mean(shuffled) + _BEYOND_DOUBT * np.std(shuffled):
            break
    return True
