"""The registry of interval methods, and the way in to them."""

from dataclasses import replace

from clustergate.intervals.methods import (
    mean,
    open_mean,
    open_ratio,
    quantile,
    quantile_difference,
    ratio,
    roc_auc,
)
from clustergate.intervals.methods.method import Fit
from clustergate.model.intervals import Interval, Request
from clustergate.model.samples import Sample

_FILES = (mean, open_mean, ratio, open_ratio, quantile, quantile_difference, roc_auc)
METHODS = tuple(method for file in _FILES for method in file.METHODS)


class Estimator:
    """One sample and the method that applies to it. Its figures need at least one case."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self.method = next(method for method in METHODS if method.applies_to(sample))
        self.fit: Fit = self.method.fit(sample)

    @property
    def estimate(self) -> float:
        return self.fit.estimate

    @property
    def standard_error(self) -> float | None:
        return self.fit.standard_error

    def interval(self, request: Request) -> Interval:
        claims, covered = tuple(self.fit.claims()), self.sample.covered_size
        return replace(self.fit.interval(request), claims=claims, covered_size=covered)

    def excludes(self, value: float, request: Request) -> bool:
        """Whether the value lies outside the interval. Most answers need no bound to be found."""
        return self.fit.excludes(value, request)
