"""A quantile of calls, such as the 95th percentile of latency."""

import math

import numpy as np
from pydantic import Field

from clustergate.metrics.kind import Metric, Pooled, registered
from clustergate.metrics.reduced import OPPOSITE, Calls, CaseSet, Fill
from clustergate.model.samples import Floats, Values


@registered
class Quantile(Pooled):
    type = "quantile"
    title = "quantile"
    reads_calls = True

    quantile: float = Field(gt=0, lt=1, description="0.95 for the 95th percentile.")

    def can_bound_missing(self, metric: Metric) -> bool:
        return True

    def sample(self, metric: Metric, cases: CaseSet, fill: Fill = None) -> Values:
        cases = cases.only(cases.eligible if fill else cases.observed)
        calls = [
            side.calls.filled(side.planned, side.ends[end == "high"]) if end else side.calls
            for side, end in zip(cases.sides, (fill, OPPOSITE[fill]), strict=False)
        ]
        own, other = calls[0], calls[-1]
        clusters = baseline_clusters = lengths = None
        if (
            cases.clusters is not None
            or cases.sides[0].several_calls
            or cases.sides[-1].several_calls
        ):
            # The calls of one case are no more independent than those of one cluster.
            owners = cases.positions if cases.clusters is None else cases.clusters
            if not (sizes := np.bincount(owners)).all():
                owners = (np.cumsum(sizes > 0) - 1)[owners]
            clusters, baseline_clusters = own.per_call(owners), other.per_call(owners)
            lengths = sizes[sizes > 0] if cases.design.has_lengths else None
        floor = metric.ends[0]
        if len(calls) > 1 and floor == -math.inf and not any((c.scores < 0).any() for c in calls):
            floor = 0.0
        return Values(
            values=own.scores,
            baseline=other.scores * cases.design.baseline_factor if len(calls) > 1 else None,
            clusters=clusters,
            baseline_clusters=None
            if np.array_equal(own.counts, other.counts)
            else baseline_clusters,
            quantile=self.quantile,
            by_cluster=cases.design.by_cluster,
            cases=lengths,
            largest_size=cases.design.max_group_size,
            floor=min(floor, floor * cases.design.baseline_factor),
        )

    def linearised(self, metric: Metric, cases: CaseSet) -> tuple[Floats, Floats]:
        """A quantile varies as the share of calls above it does."""
        runs = (side.calls for side in cases.sides)
        own, *baseline = (_share_above(calls, self._of(calls.scores)) for calls in runs)
        return own - sum(baseline), np.ones(len(own))

    def contributions(self, metric: Metric, cases: CaseSet) -> Floats:
        """Each case's share of calls above the quantile of all runs together."""
        pooled = _pooled(cases)
        line = self._of(pooled)
        # Where scores tie, a move onto the line or off it is half a move across.
        ties = 1.0 if math.isinf(line) else 0.5 * (np.count_nonzero(pooled == line) > 1)
        return np.stack([_share_above(side.calls, line, ties) for side in cases.sides])

    def change_from(self, cases: CaseSet, shift: float) -> float:
        pooled = _pooled(cases)
        pooled = pooled.clip(max=pooled[np.isfinite(pooled)].max(initial=0.0))
        return self._of(pooled, shift) - self._of(pooled)

    def _of(self, scores: Floats, shift: float = 0.0) -> float:
        rank = min(max(math.ceil((self.quantile + shift) * len(scores)), 1), len(scores)) - 1
        return float(np.partition(scores, rank)[rank])


def _pooled(cases: CaseSet) -> Floats:
    return np.concatenate([side.calls.scores for side in cases.sides])


def _share_above(calls: Calls, line: float, ties: float = 0.0) -> Floats:
    return calls.means((calls.scores > line) + ties * (calls.scores == line))
