"""From case scores to the sample that an interval is computed on."""

import math
from dataclasses import replace
from typing import Literal

import numpy as np

from clustergate.model.errors import InputError, quoted
from clustergate.model.samples import Floats, Integers, Sample, Sums, Values
from clustergate.reduce.calls import Calls
from clustergate.reduce.grouping import sum_by
from clustergate.reduce.placements import class_weights, placements
from clustergate.reduce.scores import CaseScores
from clustergate.reduce.selection import Selection, kept

# Which way missing cases push the metric, or None to leave them out.
Fill = Literal["low", "high"] | None


def sample_of(selection: Selection, fill: Fill = None, max_change: float | None = None) -> Sample:
    """`max_change` limits how far a cluster's mean may move between the runs."""
    cases = selection.eligible if fill else selection.observed
    opposite: Fill = fill and ("high" if fill == "low" else "low")
    if any(side.calls is not None for side in selection.sides):
        return _calls_sample(selection, np.flatnonzero(cases), (fill, opposite))
    own = kept(_filled(selection.own, fill), cases)
    baseline = (
        None if selection.baseline is None else kept(_filled(selection.baseline, opposite), cases)
    )
    clusters = None if selection.clusters is None else kept(selection.clusters, cases)
    if selection.metric.kind == "quantile":
        return _quantile_sample(selection, own, baseline, clusters)
    if selection.metric.kind == "roc_auc":
        return _auc_sample(selection, own, baseline, clusters)
    return _mean_sample(selection, own, baseline, clusters, max_change)


def shares_of(selection: Selection, marks: Floats, like: Values) -> Sums:
    """The share of a quantile sample's cases that are marked."""
    totals, sizes = _sum_cases(selection, marks, like.clusters)
    return Sums(
        totals=totals,
        sizes=sizes,
        clustered=like.clustered,
        value_range=(0.0, 1.0),
        largest_size=like.largest_size,
    )


def _sum_cases(
    selection: Selection, values: Floats, clusters: Integers | None
) -> tuple[Floats, Floats]:
    """Totals and sizes, as the policy weights them."""
    if clusters is None:
        return values, np.ones(len(values))
    _, totals, sizes = sum_by(clusters, values)
    return (totals / sizes, np.ones(len(sizes))) if selection.by_cluster else (totals, sizes)


def _largest_size(selection: Selection) -> float | None:
    return None if selection.by_cluster or selection.clusters is None else selection.max_group_size


def _mean_sample(
    selection: Selection,
    own: Floats,
    baseline: Floats | None,
    clusters: Integers | None,
    max_change: float | None,
) -> Sums:
    value_range = selection.metric.value_range
    values = own if baseline is None else own - baseline
    if value_range and baseline is not None:
        value_range = (value_range[0] - value_range[1], value_range[1] - value_range[0])
    if max_change is None:
        totals, sizes = _sum_cases(selection, values, clusters)
    else:
        limit = min(max_change, value_range[1]) if value_range else max_change
        value_range = (-limit, limit)
        # An open score that is missing fills as ±∞, which takes its cluster to the limit.
        infinite = np.isinf(values)
        totals, sizes = _sum_cases(selection, np.where(infinite, 0.0, values), clusters)
        pushed = _sum_cases(selection, np.sign(values) * infinite, clusters)[0]
        totals = np.where(pushed, np.sign(pushed) * limit * sizes, totals)
        totals = np.clip(totals, -limit * sizes, limit * sizes)
    sample = Sums(
        totals=totals,
        sizes=sizes,
        clustered=clusters is not None,
        paired=baseline is not None,
        value_range=value_range,
        largest_size=_largest_size(selection),
    )
    if value_range or not len(own):
        return sample
    if baseline is None:
        return replace(sample, signed=bool(own.min() < 0))
    return replace(
        sample,
        signed=bool(min(own.min(), baseline.min()) < 0),
        baseline_totals=_sum_cases(selection, baseline, clusters)[0],
    )


def _quantile_sample(
    selection: Selection, own: Floats, baseline: Floats | None, clusters: Integers | None
) -> Values:
    floor = selection.own.ends[0]
    if baseline is not None and floor == -math.inf and not ((own < 0) | (baseline < 0)).any():
        floor = 0.0
    if clusters is not None:
        clusters = (np.cumsum(np.bincount(clusters) > 0) - 1)[clusters]
    return Values(
        values=own,
        baseline=baseline,
        clusters=clusters,
        quantile=selection.metric.quantile or 0.5,
        by_cluster=selection.by_cluster and clusters is not None,
        largest_size=_largest_size(selection),
        floor=floor,
    )


def _calls_sample(selection: Selection, cases: Integers, fills: tuple[Fill, Fill]) -> Values:
    """A quantile is of calls, and those of one case are no more independent than a cluster's."""
    owners = cases if selection.clusters is None else selection.clusters[cases]
    sides = []
    for side, fill in zip(selection.sides, fills, strict=False):
        calls = side.calls or Calls(side.values[side.observed], side.observed.astype(np.int64))
        calls = calls.take(cases)
        calls = (
            calls.filled(side.planned[cases].astype(np.int64), side.ends[fill == "high"])
            if fill
            else calls
        )
        sides.append((calls.scores, np.repeat(owners, calls.counts)))
    (own, clusters), *others = sides
    sample = _quantile_sample(selection, own, None, clusters)
    largest = sample.largest_size and sample.largest_size * selection.own.replicates
    for baseline, its_clusters in others:
        paired = _quantile_sample(selection, baseline, None, its_clusters)
        floor = (
            sample.floor
            if sample.floor > -math.inf or (own < 0).any() or (baseline < 0).any()
            else 0.0
        )
        sample = replace(sample, baseline=baseline, baseline_clusters=paired.clusters, floor=floor)
    return replace(sample, largest_size=largest)


def _auc_sample(
    selection: Selection, own: Floats, baseline: Floats | None, clusters: Integers | None
) -> Sums:
    """Empty unless both classes are observed."""
    labels, *others = (
        kept(s.labels, selection.observed) for s in selection.sides if s.labels is not None
    )
    if any((labels != other).any() for other in others):
        raise InputError(
            f"The two runs disagree on the true class {quoted(selection.metric.label)} of a case. "
            "Compare runs that share their labels."
        )
    totals = sizes = np.empty(0)
    if 0 < labels.sum() < len(labels):
        placed = placements(own, labels)
        if baseline is not None:
            placed -= placements(baseline, labels)
        sizes = class_weights(labels)
        totals = placed * sizes
    # The largest cluster weighs most when it is all of the rarer class; the whole suite weighs 2.
    largest, heaviest = _largest_size(selection), float(sizes.max(initial=0.0))
    if clusters is not None and len(sizes):
        groups, totals, cases = sum_by(clusters, totals)
        positives = np.bincount(clusters, weights=labels)[groups]
        sizes = positives / labels.sum() + (cases - positives) / (len(labels) - labels.sum())
    return Sums(
        totals=totals,
        sizes=sizes,
        clustered=clusters is not None,
        paired=baseline is not None,
        value_range=(0.0 if baseline is None else -1.0, 1.0),
        largest_size=largest and min(largest * heaviest, 2.0),
        statistic="roc_auc",
    )


def _filled(scores: CaseScores, fill: Fill) -> Floats:
    if fill is None:
        return scores.values
    values, end = (scores.lows, scores.ends[0]) if fill == "low" else (scores.highs, scores.ends[1])
    # What one run excludes and the other scores is a missing pair.
    return np.where(scores.excluded, end, values)
