"""The way in: a sample's method, estimate and intervals."""

from collections import deque
from collections.abc import Iterator
from functools import cached_property

from clustergate.intervals import means, quantile_differences
from clustergate.intervals.quantiles import quantile_bounds, quantile_of
from clustergate.intervals.ratio import Ratio
from clustergate.model.intervals import Interval, Method, Request
from clustergate.model.samples import Sample, Sums, Values


def method_for(sample: Sample) -> Method:
    structure = "clustered" if sample.clustered else "independent"
    if isinstance(sample, Values):
        name = "quantile" if sample.paired else f"{structure}_quantile"
        approximate = sample.paired or sample.clustered
    else:
        open_name = "open_mean" if sample.value_range is None else f"{structure}_mean"
        name = "roc_auc" if sample.statistic == "roc_auc" else open_name
        approximate = not means.uses_guard_alone(sample)
    return Method(f"{name}{'_difference' if sample.paired else ''}/1", approximate)


class Estimator:
    """One sample of at least one case, with the work that its intervals share."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample

    @cached_property
    def ratio(self) -> Ratio:
        assert isinstance(self.sample, Sums)
        return Ratio.of(self.sample.totals, self.sample.sizes)

    @cached_property
    def estimate(self) -> float:
        sample = self.sample
        if isinstance(sample, Sums):
            return self.ratio.estimate
        own, *baseline = (quantile_of(values, sample, owners) for values, owners in sample.runs)
        # Two time-outs show no difference, where ∞ − ∞ would be NaN.
        return 0.0 if [own] == baseline else own - sum(baseline)

    @property
    def standard_error(self) -> float | None:
        if isinstance(self.sample, Values) or self.ratio.standard_error is None:
            return None
        return means.stretch(self.sample) * self.ratio.standard_error

    def interval(self, request: Request) -> Interval:
        return deque(self.widening_intervals(request), maxlen=1)[0]

    def widening_intervals(self, request: Request) -> Iterator[Interval]:
        """Intervals of rising cost, each inside the next. The last is the method's own.

        A caller that asks only whether a value is covered can stop at the first that covers it.
        """
        sample = self.sample
        if isinstance(sample, Sums):
            yield from means.widening_intervals(sample, self.ratio, request)
        elif sample.baseline is None:
            yield Interval.exact(quantile_bounds(sample, request.alpha))
        else:
            yield from quantile_differences.widening_intervals(sample, sample.baseline, request)
