"""From case scores to the sample that an interval is computed on."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from clustergate.model.errors import InputError, quoted
from clustergate.model.evidence import Counts, Metric
from clustergate.model.samples import Floats, Integers, Sample, Sums, Values
from clustergate.reduce.grouping import sum_by
from clustergate.reduce.placements import class_weights, placements
from clustergate.reduce.scores import CaseScores, Flags

# Which way missing cases push the metric, or None to leave them out.
Fill = Literal["low", "high"] | None
_Array = TypeVar("_Array", bound=NDArray[np.generic])


@dataclass(frozen=True, kw_only=True)
class Selection:
    """One metric on the cases of one scope: a run's scores, or a candidate's and its baseline's."""

    metric: Metric
    own: CaseScores
    baseline: CaseScores | None
    clusters: Integers | None
    by_cluster: bool = False
    max_group_size: int | None = None

    @property
    def sides(self) -> tuple[CaseScores, ...]:
        return (self.own,) if self.baseline is None else (self.own, self.baseline)

    @cached_property
    def observed(self) -> Flags:
        return self.own.observed & self.sides[-1].observed

    @cached_property
    def eligible(self) -> Flags:
        """A pair is excluded only when a run says so and neither has a score for it."""
        own, other = self.own, self.sides[-1]
        return ~(own.excluded | other.excluded) | own.observed | other.observed

    @cached_property
    def values(self) -> Floats:
        """Each case's score or difference; NaN where there is none."""
        return self.own.values if self.baseline is None else self.own.values - self.baseline.values

    @property
    def observed_values(self) -> Floats:
        return _where(self.values, self.observed)

    @cached_property
    def counts(self) -> Counts:
        observed, eligible = int(self.observed.sum()), int(self.eligible.sum())
        unseen = self.own.unseen
        if self.baseline is not None:
            one_sided = self.own.excluded != self.baseline.excluded
            unseen = np.maximum.reduce([unseen, self.baseline.unseen, one_sided]) * self.eligible
        clusters, uneven = observed, False
        if self.clusters is not None:
            clusters = int(np.count_nonzero(np.bincount(_where(self.clusters, self.observed))))
            sizes = np.bincount(_where(self.clusters, self.eligible))
            uneven = bool(((sizes > 0) & (sizes < sizes.max(initial=0))).any())
        return Counts(
            observed=observed,
            missing=eligible - observed,
            excluded=len(self.observed) - eligible,
            missing_replicates=sum(
                round(side.unseen.sum() * side.replicates)
                for side in self.sides
                if side.replicates > 1
            ),
            # Rounded, so that exactly 15% is not judged above 0.15 by the order of a sum.
            missing_fraction=round(float(unseen.sum()) / max(eligible, 1), 12),
            clusters=clusters,
            uneven=uneven,
        )

    def as_independent(self) -> "Selection":
        return replace(self, clusters=None, by_cluster=False, max_group_size=None)

    def sample(self, fill: Fill = None, max_change: float | None = None) -> Sample:
        """`max_change` limits how far a cluster's mean may move between the runs."""
        cases = self.eligible if fill else self.observed
        opposite: Fill = fill and ("high" if fill == "low" else "low")
        own = _where(_filled(self.own, fill), cases)
        baseline = (
            None if self.baseline is None else _where(_filled(self.baseline, opposite), cases)
        )
        clusters = None if self.clusters is None else _where(self.clusters, cases)
        if self.metric.kind == "quantile":
            return self._quantile_sample(own, baseline, clusters)
        if self.metric.kind == "roc_auc":
            return self._auc_sample(own, baseline, clusters)
        return self._mean_sample(own, baseline, clusters, max_change)

    def shares(self, marks: Floats, like: Values) -> Sums:
        """The share of a quantile sample's cases that are marked."""
        totals, sizes = self._sum_cases(marks, like.clusters)
        return Sums(
            totals=totals,
            sizes=sizes,
            clustered=like.clustered,
            value_range=(0.0, 1.0),
            largest_size=like.largest_size,
        )

    def _sum_cases(self, values: Floats, clusters: Integers | None) -> tuple[Floats, Floats]:
        """Totals and sizes, as the policy weights them."""
        if clusters is None:
            return values, np.ones(len(values))
        _, totals, sizes = sum_by(clusters, values)
        return (totals / sizes, np.ones(len(sizes))) if self.by_cluster else (totals, sizes)

    @property
    def _largest_size(self) -> float | None:
        return None if self.by_cluster or self.clusters is None else self.max_group_size

    def _mean_sample(
        self,
        own: Floats,
        baseline: Floats | None,
        clusters: Integers | None,
        max_change: float | None,
    ) -> Sums:
        value_range = self.metric.value_range
        values = own if baseline is None else own - baseline
        if value_range and baseline is not None:
            value_range = (value_range[0] - value_range[1], value_range[1] - value_range[0])
        if max_change is None:
            totals, sizes = self._sum_cases(values, clusters)
        else:
            limit = min(max_change, value_range[1]) if value_range else max_change
            value_range = (-limit, limit)
            # An open score that is missing fills as ±∞, which takes its cluster to the limit.
            infinite = np.isinf(values)
            totals, sizes = self._sum_cases(np.where(infinite, 0.0, values), clusters)
            pushed = self._sum_cases(np.sign(values) * infinite, clusters)[0]
            totals = np.where(pushed, np.sign(pushed) * limit * sizes, totals)
            totals = np.clip(totals, -limit * sizes, limit * sizes)
        sample = Sums(
            totals=totals,
            sizes=sizes,
            clustered=clusters is not None,
            paired=baseline is not None,
            value_range=value_range,
            largest_size=self._largest_size,
        )
        if value_range or not len(own):
            return sample
        if baseline is None:
            return replace(sample, signed=bool(own.min() < 0))
        return replace(
            sample,
            signed=bool(min(own.min(), baseline.min()) < 0),
            baseline_totals=self._sum_cases(baseline, clusters)[0],
        )

    def _quantile_sample(
        self, own: Floats, baseline: Floats | None, clusters: Integers | None
    ) -> Values:
        floor = self.own.ends[0]
        if baseline is not None and floor == -math.inf and not ((own < 0) | (baseline < 0)).any():
            floor = 0.0
        if clusters is not None:
            clusters = (np.cumsum(np.bincount(clusters) > 0) - 1)[clusters]
        return Values(
            values=own,
            baseline=baseline,
            clusters=clusters,
            quantile=self.metric.quantile or 0.5,
            by_cluster=self.by_cluster and clusters is not None,
            largest_size=self._largest_size,
            floor=floor,
        )

    def _auc_sample(self, own: Floats, baseline: Floats | None, clusters: Integers | None) -> Sums:
        """Empty unless both classes are observed."""
        labels, *others = (
            _where(s.labels, self.observed) for s in self.sides if s.labels is not None
        )
        if any((labels != other).any() for other in others):
            raise InputError(
                f"The two runs disagree on the true class {quoted(self.metric.label)} of a case. "
                "Compare runs that share their labels."
            )
        totals = sizes = np.empty(0)
        if 0 < labels.sum() < len(labels):
            placed = placements(own, labels)
            if baseline is not None:
                placed -= placements(baseline, labels)
            sizes = class_weights(labels)
            totals = placed * sizes
        heaviest = float(sizes.max(initial=0.0))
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
            largest_size=self._largest_size and min(self._largest_size * heaviest, 2.0),
            placements=True,
        )


def _filled(scores: CaseScores, fill: Fill) -> Floats:
    if fill is None:
        return scores.values
    values, end = (scores.lows, scores.ends[0]) if fill == "low" else (scores.highs, scores.ends[1])
    # What one run excludes and the other scores is a missing pair.
    return np.where(scores.excluded, end, values)


def _where(array: _Array, keep: Flags) -> _Array:
    """Most suites keep every case, and large ones cannot afford the copy."""
    return array if keep.all() else array[keep]  # type: ignore[return-value]
