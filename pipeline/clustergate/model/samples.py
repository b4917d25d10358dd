"""One metric in one scope, reduced to what an interval needs."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]


@dataclass(frozen=True, kw_only=True)
class _Lengths:
    """How long clusters are, and could be."""

    # Each cluster's number of cases. None where length cannot matter: for independent cases, and
    # when every cluster weighs alike.
    cases: Floats | Integers | None = None
    # The most cases that a cluster could have, where the policy declares it.
    largest_size: float | None = None
    # What one unseen case could add to a cluster's size, where the sizes seen may not show it.
    case_size: float = 0.0

    @property
    def covered_size(self) -> int | None:
        """The longest cluster that an interval speaks for, in cases."""
        return None if self.cases is None else int(self.largest_size or self.cases.max())


@dataclass(frozen=True, kw_only=True)
class Sums(_Lengths):
    """A total and a size for each cluster: rates, means, ratios and their differences."""

    # When paired these are the differences, unless `baseline_sizes` is given.
    totals: Floats
    sizes: Floats
    clustered: bool
    paired: bool = False
    # The range of a cluster's mean, or of its change. None for an open metric.
    value_range: tuple[float, float] | None
    # What the ratio of the sums stands for. A metric kind with a method of its own names it here.
    statistic: str = "mean"
    # Open metrics: whether any score is below zero and, when paired, the baseline's own totals.
    signed: bool = False
    baseline_totals: Floats | None = None
    # Ratios cannot be subtracted case by case, so each run keeps its own totals and sizes.
    baseline_sizes: Floats | None = None


@dataclass(frozen=True, kw_only=True)
class Values(_Lengths):
    """Every call's score, for a quantile or a difference of quantiles. A time-out's may be +∞."""

    values: Floats
    # The baseline's scores on the same cases, when paired.
    baseline: Floats | None = None
    # Each call's cluster, numbered from 0 without gaps in an order that rows cannot change.
    # None for an independent suite.
    clusters: Integers | None
    # The same for `baseline`, where its calls differ from those of `values`. Both number the same
    # clusters, and every cluster has a call in both.
    baseline_clusters: Integers | None = None
    quantile: float
    # Whether every cluster weighs alike, rather than every case.
    by_cluster: bool = False
    # The lowest possible score.
    floor: float = -math.inf
    statistic: str = "quantile"
    value_range: None = None

    @property
    def clustered(self) -> bool:
        return self.clusters is not None

    @property
    def paired(self) -> bool:
        return self.baseline is not None

    @property
    def runs(self) -> list[tuple[Floats, Integers | None]]:
        """The scores and their clusters: the candidate's, then any baseline's."""
        own = (self.values, self.clusters)
        if self.baseline is None:
            return [own]
        clusters = self.clusters if self.baseline_clusters is None else self.baseline_clusters
        return [own, (self.baseline, clusters)]


Sample = Sums | Values
