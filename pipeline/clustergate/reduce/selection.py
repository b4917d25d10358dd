"""One metric on the cases of one scope, and how many of them are observed."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from clustergate.model.evidence import Counts, Metric
from clustergate.model.samples import Floats, Integers
from clustergate.reduce.scores import CaseScores, Flags

_Array = TypeVar("_Array", bound=NDArray[np.generic])


@dataclass(frozen=True, kw_only=True)
class Selection:
    """A run's scores, or a candidate's and its baseline's, with how the policy weighs them."""

    metric: Metric
    own: CaseScores
    baseline: CaseScores | None
    clusters: Integers | None
    # Which of the suite's cases these are.
    cases: Integers | slice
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
        return kept(self.values, self.observed)

    @cached_property
    def counts(self) -> Counts:
        observed, eligible = int(self.observed.sum()), int(self.eligible.sum())
        unseen = self.own.unseen
        if self.baseline is not None:
            one_sided = self.own.excluded != self.baseline.excluded
            unseen = np.maximum.reduce([unseen, self.baseline.unseen, one_sided]) * self.eligible
        clusters, uneven = observed, False
        if self.clusters is not None:
            clusters = int(np.count_nonzero(np.bincount(kept(self.clusters, self.observed))))
            sizes = np.bincount(kept(self.clusters, self.eligible))
            uneven = bool(((sizes > 0) & (sizes < sizes.max(initial=0))).any())
        return Counts(
            observed=observed,
            missing=eligible - observed,
            excluded=len(self.observed) - eligible,
            missing_replicates=sum(
                round((side.unseen * side.planned).sum())
                for side in self.sides
                if side.replicates > 1
            ),
            # Rounded, so that exactly 15% is not judged above 0.15 by the order of a sum.
            missing_fraction=round(float(unseen.sum()) / max(eligible, 1), 12),
            timeouts=sum(round(s.timeouts.sum()) for s in self.sides if s.timeouts is not None),
            clusters=clusters,
            uneven=uneven,
        )

    def as_independent(self) -> "Selection":
        return replace(self, clusters=None, by_cluster=False, max_group_size=None)


def kept(array: _Array, keep: Flags) -> _Array:
    """Most suites keep every case, and large ones cannot afford the copy."""
    return array if keep.all() else array[keep]  # type: ignore[return-value]
