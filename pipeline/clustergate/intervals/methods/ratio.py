"""Ratios of sums within a range: precision, recall, F1, weighted means and macro averages."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Self

from clustergate.intervals.methods.mean import MeanFit
from clustergate.intervals.methods.method import IntervalMethod
from clustergate.intervals.ratio import Ratio
from clustergate.model.samples import Floats


class RatioFit(MeanFit):
    """A mean whose sizes are denominators, and may be zero."""

    @cached_property
    def runs(self) -> tuple["RatioFit", ...]:
        """Each run's own ratio: the candidate's, then any baseline's."""
        return (self,)

    def claims(self) -> Iterator[str]:
        yield from super().claims()
        if not self.sample.case_size:
            unit = "cluster" if self.sample.clustered else "case"
            limits = by_run([run.imagined for run in self.runs])
            yield (
                f"covered_denominator: the interval is for {unit}s whose denominator or weight is "
                f"at most {limits}."
            )


class RatioDifference(RatioFit):
    """The runs' denominators differ, so each cluster stands for its effect on the difference.

    Where the denominators agree, this is the difference of means.
    """

    # The method for one run alone.
    single = RatioFit

    def resized(self, size: int) -> Self:
        other = super().resized(size)
        other.runs = tuple(run.resized(size) for run in self.runs)
        return other

    @cached_property
    def runs(self) -> tuple[RatioFit, ...]:
        sample = self.sample
        assert sample.baseline_totals is not None and sample.baseline_sizes is not None
        own = replace(sample, paired=False, baseline_totals=None, baseline_sizes=None)
        baseline = replace(own, totals=sample.baseline_totals, sizes=sample.baseline_sizes)
        return self.single(own), self.single(baseline)

    @cached_property
    def ratio(self) -> Ratio:
        own, other = self.runs
        sizes = (own.sample.sizes / own.ratio.size + other.sample.sizes / other.ratio.size) / 2
        change = own.estimate - other.estimate
        return Ratio.of(effects(own) - effects(other) + change * sizes, sizes)

    @cached_property
    def imagined(self) -> float:
        return sum(run.imagined / run.ratio.size for run in self.runs) / 2


def effects(run: MeanFit) -> Floats:
    """How far each cluster moves its run's ratio: (t − θn) / Σn."""
    return (run.sample.totals - run.estimate * run.sample.sizes) / run.ratio.size


def by_run(figures: list[float]) -> str:
    """`12`, or `12 (in the baseline, 15)`."""
    own, *others = (f"{figure:,.6g}" for figure in figures)
    return own + "".join(f" (in the baseline, {other})" for other in others if other != own)


METHODS = (
    IntervalMethod("ratio/1", RatioFit, "ratio", bounded=True, validated=True),
    IntervalMethod(
        "ratio_difference/1", RatioDifference, "ratio", paired=True, bounded=True, validated=True
    ),
)
