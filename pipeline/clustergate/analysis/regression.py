"""The regression test of one metric in one scope: is the candidate worse than a rerun would be?"""

from functools import cached_property

import numpy as np

from clustergate.intervals.shuffling import Shuffles
from clustergate.metrics import Metric
from clustergate.metrics.reduced import CaseSet
from clustergate.model.intervals import PValue
from clustergate.model.samples import Floats

# Changes this small, beside the scores themselves, are rounding.
_ROUNDING = 1e-12


class Reruns:
    """`cases` has a side for each run, the candidate first, and all of them read alike."""

    def __init__(self, metric: Metric, cases: CaseSet, lower_is_better: bool) -> None:
        self.metric, self.sign = metric, -1.0 if lower_is_better else 1.0
        # Which cases count must not depend on which run is the candidate.
        self.cases = cases.only(np.sum([side.observed for side in cases.sides], axis=0) > 1)

    @cached_property
    def scores(self) -> Floats:
        """(runs, cases): what each case adds to the metric, with lower always worse."""
        return self.sign * self.metric.kind.contributions(self.metric, self.cases)

    @cached_property
    def table(self) -> Floats:
        """(clusters, runs): how far each run stands from the mean of them all."""
        seen = ~np.isnan(self.scores)
        # Summed in sorted order, so that the order of the baselines cannot change a bit.
        means = np.sort(np.where(seen, self.scores, 0.0), axis=0).sum(axis=0) / seen.sum(axis=0)
        apart = np.where(seen, self.scores - means, 0.0)
        apart[np.abs(apart) <= _ROUNDING * np.abs(means)] = 0.0
        return np.stack([self.by_cluster(run) for run in apart], axis=1)

    def by_cluster(self, values: Floats) -> Floats:
        """Each cluster's part in the mean of these values, as the policy weighs clusters."""
        totals = self.cases.by_cluster(values)
        return (
            totals / self._sizes / len(totals)
            if self.cases.design.by_cluster
            else totals / len(values)
        )

    @property
    def least_p(self) -> float:
        return self._shuffles.least_p if len(self.cases.positions) else 1.0

    def p_value(self, level: float | None = None) -> PValue:
        return self._shuffles.p_value(level)

    def noise(self, alpha: float) -> float:
        """The loss, in the metric's units, that shuffles exceed with chance `alpha`."""
        runs = len(self.cases.sides)
        # The candidate stands further from the other runs than from a mean that includes it.
        return self.in_units(max(-self._shuffles.tail(alpha), 0.0) * runs / (runs - 1))

    def in_units(self, loss: float) -> float:
        return abs(self.metric.kind.change_from(self.cases, -self.sign * loss))

    @cached_property
    def _sizes(self) -> Floats:
        return self.cases.by_cluster(np.ones(len(self.cases.positions)))

    @cached_property
    def _shuffles(self) -> Shuffles:
        return Shuffles(self.table)
