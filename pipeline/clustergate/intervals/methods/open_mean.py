"""Means with no declared range, such as latency and cost. The guard takes an assumed one."""

import math
from functools import cached_property

import numpy as np

from clustergate.intervals.methods.mean import Mean
from clustergate.intervals.methods.method import IntervalMethod
from clustergate.model.formatting import format_interval
from clustergate.model.intervals import Bounds
from clustergate.model.samples import Floats

_ENOUGH_FOR_A_TAIL = 20


class OpenMean(Mean):
    cap = math.inf

    @property
    def claims(self) -> tuple[str, ...]:
        ends = format_interval(*self.ends, "mean", difference=self.sample.paired)
        unit = "cluster" if self.sample.clustered else "case"
        return (
            f"assumed_range: an unseen {unit} changes within {ends}, which lets an average one "
            "change fivefold. Declare max_group_change or a range to replace this assumption."
            if self.sample.paired
            else f"assumed_range: an unseen {unit}'s mean lies within {ends}. "
            "Declare the metric's range to replace this assumption.",
        )

    @cached_property
    def ends(self) -> Bounds:
        sample, means = self.sample, self.ratio.totals / self.ratio.sizes
        least, most = float(means.min()), float(means.max())
        if sample.baseline_totals is None:
            # The largest of a handful of clusters says less about the tail.
            reach = max(-least, most) * max(1, 2 - self.ratio.clusters / _ENOUGH_FOR_A_TAIL)
            return Bounds(least - reach if sample.signed else 0.0, most + reach)
        fall = _unseen_change(sample.baseline_totals + sample.totals, sample.sizes)
        rise = _unseen_change(sample.baseline_totals, sample.sizes)
        if sample.signed:
            fall = rise = max(fall, rise)
        return Bounds(min(2 * least, -fall), max(2 * most, rise))


def _unseen_change(totals: Floats, sizes: Floats) -> float:
    """What one run adds if an average cluster grows fivefold, or its largest by half."""
    magnitudes = np.abs(totals)
    # Summed in sorted order, so that row order cannot change a bit.
    mean = np.sort(magnitudes).sum() / sizes.sum()
    return float(max(4 * mean, (magnitudes / sizes).max() / 2))


METHODS = (
    IntervalMethod("open_mean/1", OpenMean, bounded=False, validated=True),
    IntervalMethod("open_mean_difference/1", OpenMean, paired=True, bounded=False, validated=True),
)
