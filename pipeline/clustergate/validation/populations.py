"""What a cell of the grid simulates, and the row that it reports."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from clustergate.model.intervals import DEFAULT_CONFIDENCE
from clustergate.validation.outcomes import Outcome

# A `method` must pass and a `control` must fail. `power` cells hold a real loss, to be caught.
Role = Literal["method", "control", "power"]
Control = Literal["t_interval", "bootstrap_alone"]


@dataclass(frozen=True, kw_only=True)
class Population:
    """It makes a cell at each number of clusters."""

    name: str
    sizes: str
    # The keys of a metric declaration.
    metric: Mapping[str, Any] = field(default_factory=dict)
    # None for a population read from public results.
    outcome: Outcome | None = field(default=None, compare=False)
    weighting: Literal["case", "cluster"] = "case"
    # What the policy declares, with the population's true value.
    declares: Literal["", "max_group_size", "max_group_change", "range"] = ""
    # For a relative margin: the candidate is compared with this multiple of the baseline.
    baseline_factor: float = 1.0
    confidence: float = DEFAULT_CONFIDENCE
    role: Role = "method"
    control: Control | None = None
    cluster_counts: tuple[int, ...] = (10, 20, 36, 100, 400)

    @property
    def title(self) -> str:
        weighted = "weighting: cluster" if self.weighting == "cluster" else ""
        level = "" if self.confidence == DEFAULT_CONFIDENCE else f"at {self.confidence:.0%}"
        relative = (
            "" if self.baseline_factor == 1 else f"against {self.baseline_factor:g} × baseline"
        )
        parts = (self.name, self.sizes, weighted, self.declares, relative, level, self.control)
        return "; ".join(filter(None, parts))

    def generator(self, *words: object) -> np.random.Generator:
        """Seeds come from names, so that adding cells changes no other."""
        text = repr((self.name, self.sizes, *words))
        return np.random.default_rng(list(hashlib.sha256(text.encode()).digest()))


@dataclass(frozen=True, kw_only=True)
class CellResult:
    method: str
    role: Role
    population: str
    structure: str
    clusters: int
    confidence: float
    suites: int
    # Suites whose lower bound lay above what it claims to bound, and whose upper bound lay below.
    # In whole decisions, wrong passes and wrong fails.
    lower_misses: int
    upper_misses: int
    # The share of suites that passed a rule with room to spare, or caught a real loss.
    decided: float
    # Null when most suites lack a bound.
    median_width: float | None = None
    # Against the t interval or, for quantiles, the central 95% of the estimates.
    relative_width: float | None = None
    # The share of intervals that missed the whole population's value, on the worse side, and the
    # median distance by which they did.
    outside_share: float | None = None
    outside_by: float | None = None
