"""Means with no declared range, such as latency and cost: the guard on an assumed one."""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from clustergate.intervals.methods.mean import MeanFit
from clustergate.intervals.methods.method import IntervalMethod
from clustergate.model.formatting import format_interval
from clustergate.model.intervals import Bounds, Request
from clustergate.model.samples import Floats

_ENOUGH_FOR_A_TAIL = 20


def headroom(clusters: int) -> float:
    """How far past the largest value seen an assumed end lies, as a multiple of that value.

    The largest of a handful of clusters says less about the tail.
    """
    return max(1, 2 - clusters / _ENOUGH_FOR_A_TAIL)


class OpenMean(MeanFit):
    cap = math.inf

    def claims(self) -> Iterator[str]:
        yield from super().claims()
        unit, paired = "cluster" if self.sample.clustered else "case", self.sample.paired
        what, cure = ("change", "max_group_change or a range") if paired else ("mean", "a range")
        ends = format_interval(*self.ends, "mean", difference=paired)
        yield (
            f"assumed_range: the interval is for each {unit}'s {what} capped at {ends}. "
            f"Declare {cure} to replace these ends."
        )

    def excludes(self, value: float, request: Request) -> bool:
        """No bound lies beyond the assumed ends, where a generous limit often does."""
        least, most = self.ends
        return (least < most and not least <= value <= most) or super().excludes(value, request)

    @cached_property
    def _limits(self) -> Bounds:
        """The cluster means seen. One outlier can send the bootstrap far beyond all the others."""
        means = self.ratio.totals / self.ratio.sizes
        return Bounds(float(means.min()), float(means.max()))

    @cached_property
    def ends(self) -> Bounds:
        sample, (least, most) = self.sample, self._limits
        if sample.baseline_totals is None:
            reach = max(-least, most) * headroom(self.ratio.clusters)
            return Bounds(least - reach if sample.signed else 0.0, most + reach)
        # Scores are not negative, so a fall is at most the baseline's score, and a rise the
        # candidate's. A run of zeros has no scale of its own, and takes the other's.
        fall = _unseen_change(sample.baseline_totals, sample.sizes)
        rise = _unseen_change(sample.baseline_totals + sample.totals, sample.sizes)
        if sample.signed or not (fall and rise):
            fall = rise = max(fall, rise)
        return Bounds(min(2 * least, -fall), max(2 * most, rise))


def _unseen_change(totals: Floats, sizes: Floats) -> float:
    """What one run adds if an average cluster grows fivefold, or its largest by half."""
    magnitudes = np.abs(totals)
    # Summed in sorted order, so that row order cannot change a bit.
    mean = np.sort(magnitudes).sum() / sizes.sum()
    return float(max(4 * mean, (magnitudes / sizes).max() / 2))


METHODS = (
    IntervalMethod("open_mean/2", OpenMean, bounded=False, validated=True),
    IntervalMethod("open_mean_difference/2", OpenMean, paired=True, bounded=False, validated=True),
)
