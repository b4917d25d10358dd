"""The one statistic: θ = Σt / Σn over G clusters, and its standard error."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from clustergate.intervals.tails import Tail
from clustergate.model.samples import Floats
from clustergate_kernels.tally import tally

_ROUNDING = 1e-14


@dataclass(frozen=True)
class Ratio:
    """Distinct clusters in a fixed order, so that row order cannot change a bit of any result."""

    totals: Floats
    sizes: Floats
    counts: Floats
    # The bootstrap's tails of T* by what they were asked with, and the cost of a resample.
    tails: dict[tuple[int, int, int], tuple[Tail, Tail, int]] = field(
        default_factory=dict, init=False, compare=False
    )

    @classmethod
    def of(cls, totals: Floats, sizes: Floats) -> "Ratio":
        return cls(*tally(totals, sizes))

    @cached_property
    def clusters(self) -> int:
        return round(float(self.counts.sum()))

    @property
    def largest_is_alone(self) -> bool:
        """Clusters are in order of size. A forecast's counts need not be whole."""
        return bool(
            len(self.sizes) > 1 and self.sizes[-2] < self.sizes[-1] and self.counts[-1] < 1.5
        )

    @cached_property
    def size(self) -> float:
        return float((self.counts * self.sizes).sum())

    @cached_property
    def estimate(self) -> float:
        return float((self.counts * self.totals).sum()) / self.size

    @cached_property
    def residuals(self) -> Floats:
        """e = t − θn, with rounding noise set to the zero that it stands for."""
        residuals = self.totals - self.estimate * self.sizes
        residuals[np.abs(residuals) <= _ROUNDING * np.abs(self.totals)] = 0.0
        return residuals

    @cached_property
    def standard_error(self) -> float | None:
        if self.clusters < 2:
            return None
        squares = float((self.counts * self.residuals * self.residuals).sum())
        return math.sqrt(self.clusters / (self.clusters - 1) * squares) / self.size
