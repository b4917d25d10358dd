"""The mean of categories' means, in which a small task counts as much as a large one."""

import numpy as np
from pydantic import Field

from clustergate.metrics.kind import Metric, Pooled, registered
from clustergate.metrics.reduced import OPPOSITE, CaseSet, Fill
from clustergate.model.declarations import Name
from clustergate.model.samples import Floats, Integers, Sums


@registered
class MacroAverage(Pooled):
    type = "macro_average"
    title = "macro average"
    implied_by = "average_over"
    no_interval = (
        "A category has no observed case, or every score is zero.",
        "Run that category's cases again, or declare the metric's range.",
    )

    average_over: Name = Field(description="The column with each case's category.")

    @property
    def category(self) -> str:
        return self.average_over

    def stakes(self, cases: CaseSet) -> Floats:
        return _weights(cases)

    def obstacle(self, by_cluster: bool) -> str | None:
        return "a macro average weighs categories alike, not clusters" if by_cluster else None

    def sample(self, metric: Metric, cases: CaseSet, fill: Fill = None) -> Sums:
        """Empty where a category is lost, since the average would then be of other tasks."""
        known, cases = (
            cases.only(cases.eligible),
            cases.only(cases.eligible if fill else cases.observed),
        )
        assert known.categories is not None and cases.categories is not None
        if not np.isin(known.categories[known.categories >= 0], cases.categories).all():
            cases = cases.take(np.empty(0, np.int64))
        weights, design, paired = _weights(cases), cases.design, len(cases.sides) > 1
        runs = [
            side.filled(end) for side, end in zip(cases.sides, (fill, OPPOSITE[fill]), strict=False)
        ]
        sizes = cases.by_cluster(weights)
        return Sums(
            totals=cases.by_cluster(weights * runs[0]),
            sizes=sizes,
            baseline_totals=cases.by_cluster(weights * runs[1]) * design.baseline_factor
            if paired
            else None,
            baseline_sizes=sizes if paired else None,
            clustered=design.clustered,
            paired=paired,
            value_range=design.range_of(metric.value_range, paired),
            statistic="ratio",
            cases=cases.by_cluster(np.ones(len(weights))) if design.has_lengths else None,
            largest_size=design.max_group_size,
            case_size=weights.max(initial=0.0),
            signed=any((scores < 0).any() for scores in runs),
        )

    def contributions(self, metric: Metric, cases: CaseSet) -> Floats:
        return super().contributions(metric, cases) * _weights(cases)


def _weights(cases: CaseSet) -> Floats:
    """One over each case's category's size, scaled to a mean of 1."""
    assert cases.categories is not None
    categories: Integers = cases.categories
    # A case that lost its label to an error could be of any category, so it weighs the most.
    unknown = (categories < 0) & ~cases.observed
    _, which, sizes = np.unique(categories[~unknown], return_inverse=True, return_counts=True)
    weights = np.full(len(categories), 1 / sizes.min(initial=len(categories) + 1))
    weights[~unknown] = 1 / sizes[which]
    weights *= len(which) / max(len(sizes), 1)
    return weights
