"""What every interval method provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

from clustergate.model.formatting import counted
from clustergate.model.intervals import Interval, Method, Request
from clustergate.model.samples import Sample


class Fit(ABC):
    """A method's arithmetic on one sample, with the work that its intervals share."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample

    @property
    @abstractmethod
    def estimate(self) -> float: ...

    @property
    def standard_error(self) -> float | None:
        return None

    @abstractmethod
    def interval(self, request: Request) -> Interval: ...

    def excludes(self, value: float, request: Request) -> bool:
        lower, upper = self.interval(request).bounds
        return not lower <= value <= upper

    def resized(self, size: int) -> Self:
        """The same under a declared `max_group_size`, keeping any work that it cannot change."""
        return type(self)(replace(self.sample, largest_size=size))

    def excludes_up_to(self, size: int, value: float, request: Request) -> bool:
        """`excludes`, had clusters of up to `size` cases been declared."""
        return self.resized(size).excludes(value, request)

    def claims(self) -> Iterator[str]:
        """What the interval speaks for, each as `code: sentence`."""
        if (covered := self.sample.covered_size) is None:
            return
        if self.sample.largest_size:
            yield f"max_group_size: no cluster can have more than {counted(covered, 'case')}."
        else:
            yield (
                f"covered_size: the interval is for clusters of up to {counted(covered, 'case')}, "
                "the longest tested. Declare max_group_size to extend it to longer ones."
            )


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
            self.statistic == sample.statistic
            and self.paired == sample.paired
            and self.clustered in (None, sample.clustered)
            and self.bounded in (None, sample.value_range is not None)
        )
