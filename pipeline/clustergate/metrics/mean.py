"""Means of scores, and pass rates."""

import numpy as np

from clustergate.metrics.kind import UNIT_RANGE, Metric, Summed, registered
from clustergate.metrics.reduced import ClusterSums
from clustergate.model.samples import Sums


@registered
class Mean(Summed):
    type = "mean"
    title = "mean"

    def sample(self, metric: Metric, sums: ClusterSums, max_change: float | None) -> Sums:
        design, ends = sums.design, sums.design.range_of(metric.value_range, sums.paired)
        totals, sizes, baseline = sums.totals, sums.cases, sums.baseline_totals
        if baseline is not None and (factor := design.baseline_factor) != 1:
            totals, baseline = totals - (factor - 1) * baseline, factor * baseline
        if design.by_cluster:
            baseline = None if baseline is None else baseline / sizes
            totals, sizes = totals / sizes, np.ones(len(sizes))
        if max_change is not None:
            limit = min(max_change, ends[1]) if ends else max_change
            if sums.pushed is not None:
                totals = np.where(sums.pushed, sums.pushed * limit * sizes, totals)
            ends, totals = (-limit, limit), np.clip(totals, -limit * sizes, limit * sizes)
        return Sums(
            totals=totals,
            sizes=sizes,
            clustered=design.clustered,
            paired=sums.paired,
            value_range=ends,
            cases=sums.cases if design.has_lengths else None,
            largest_size=design.max_group_size,
            signed=not ends and sums.signed,
            baseline_totals=None if ends else baseline,
        )


@registered
class Rate(Mean):
    type = "rate"
    title = "pass rate"
    unit = "share"
    fixed_range = UNIT_RANGE
    reads_pass_fail = True
