"""What a ranking found."""

from dataclasses import dataclass
from typing import Literal

from clustergate.model.formatting import Unit
from clustergate.model.policy import Weighting
from clustergate.model.results import SCHEMA_VERSION

# What becomes of the cases that only some systems have a row for.
AbsentCases = Literal["missing", "drop"]


@dataclass(frozen=True, kw_only=True)
class RankedSystem:
    """One system's figure, with each missing result at its worst, and the ranks it may hold."""

    name: str
    estimate: float
    # A null bound does not exist.
    lower: float | None
    upper: float | None
    best_rank: int
    worst_rank: int
    # Cases that lack a result, in any replicate.
    missing: int
    # The figure without them. Null where nothing is left.
    observed_estimate: float | None
    source: str
    run_id: str | None


@dataclass(frozen=True, kw_only=True)
class RankedPair:
    """The test of two systems, of which `first` is listed higher."""

    first: str
    second: str
    # First minus second.
    difference: float
    # Two-sided, and before the correction for many pairs.
    p_value: float
    # Whether `first` is shown to be better, after that correction.
    different: bool


@dataclass(frozen=True, kw_only=True)
class RankDocument:
    """The JSON document of `rank`. Systems come best first."""

    schema_version: int = SCHEMA_VERSION
    metric: str
    description: str
    unit: Unit
    lower_is_better: bool
    confidence_level: float
    weighting: Weighting
    cases: int
    # Null for an independent suite.
    clusters: int | None
    systems: tuple[RankedSystem, ...]
    pairs: tuple[RankedPair, ...]
    notes: tuple[str, ...]
