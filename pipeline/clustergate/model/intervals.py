"""What is asked of an interval method, and what it answers."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple

LEAST_RESAMPLES = 9_999
SEED = 0
DEFAULT_CONFIDENCE = 0.95


class Bounds(NamedTuple):
    """An infinite bound does not exist."""

    lower: float
    upper: float

    def existing(self) -> tuple[float | None, float | None]:
        lower, upper = (float(end) if math.isfinite(end) else None for end in self)
        return lower, upper


@dataclass(frozen=True, kw_only=True)
class Request:
    confidence: float = DEFAULT_CONFIDENCE
    # The least number. A high confidence level, or very few kinds of cluster, takes more.
    resamples: int = LEAST_RESAMPLES
    # How many of them are to lie beyond each bound, at least.
    in_tail: int = 100
    seed: int = SEED
    # Take no resamples: `narrowest` and `widest` then enclose whatever they could give.
    sketch: bool = False

    @property
    def alpha(self) -> float:
        """The chance left to each side."""
        return (1 - self.confidence) / 2


@dataclass(frozen=True, kw_only=True)
class Interval:
    bounds: Bounds
    # Where resampling noise could have put the bounds. Both equal `bounds` without resampling.
    narrowest: Bounds
    widest: Bounds
    resamples: int = 0
    # Whether ten times the resamples would still finish in reasonable time.
    refinable: bool = False
    # What the interval speaks for, each as `code: sentence`.
    claims: tuple[str, ...] = ()
    # The longest cluster that the interval speaks for, in cases. None where length cannot matter.
    covered_size: int | None = None

    @classmethod
    def exact(cls, bounds: Bounds) -> "Interval":
        return cls(bounds=bounds, narrowest=bounds, widest=bounds)


class PValue(NamedTuple):
    value: float
    # Where the noise of random draws could have put it. Both equal `value` when it is exact.
    least: float
    most: float
    # 0 when nothing was drawn.
    draws: int


@dataclass(frozen=True)
class Method:
    """A way to compute an interval. Its id changes whenever its results could."""

    id: str
    _: KW_ONLY
    approximate: bool = True
    # Whether it passed the grid, and so may decide. A test holds this against the grid's results.
    validated: bool = False


@dataclass(frozen=True, kw_only=True)
class ClusterInterval:
    """The estimate of Σ totals / Σ sizes and its interval."""

    estimate: float
    lower: float
    upper: float
    # None for a single cluster.
    standard_error: float | None
    clusters: int
    resamples: int
