"""What every interval method provides."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

from clustergate.model.intervals import Interval, Method, Request
from clustergate.model.samples import Sample


class Fit(Protocol):
    """A method's arithmetic on one sample, with the work that its intervals share."""

    @property
    def estimate(self) -> float: ...
    @property
    def standard_error(self) -> float | None: ...
    @property
    def claims(self) -> tuple[str, ...]: ...
    def widening_intervals(self, request: Request) -> Iterator[Interval]:
        """Intervals of rising cost, each inside the next. The last is the method's own."""


@dataclass(frozen=True)
class IntervalMethod(Method):
    fit: Callable[[Any], Fit]
    # What it applies to. None stands for either.
    statistic: str = "mean"
    paired: bool = False
    clustered: bool | None = None
    bounded: bool | None = None

    def applies_to(self, sample: Sample) -> bool:
        return (
            (self.statistic, self.paired) == (sample.statistic, sample.paired)
            and self.clustered in (None, sample.clustered)
            and self.bounded in (None, sample.value_range is not None)
        )
