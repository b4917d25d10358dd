"""What a rule is judged on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from clustergate.model.declarations import Direction
from clustergate.model.intervals import Interval, Method, Request
from clustergate.model.results import MetricKind, Unit
from clustergate.model.scopes import Scope

# How missing cases enter an interval. `unstated` leaves them out with nothing to justify it.
MissingTreatment = Literal["none_missing", "worst_case", "at_random", "unstated"]


@dataclass(frozen=True, kw_only=True)
class Metric:
    """A metric whose kind and range are settled, over both runs and before slicing."""

    id: str
    kind: MetricKind
    # In a run or candidate, and in a baseline.
    columns: tuple[str, str]
    # The range of one score. None for an open metric.
    value_range: tuple[float, float] | None
    # Whether every score is pass or fail, so that failures can be counted.
    pass_fail: bool
    # Which way is worse when an errored row has a score. None where the rules ask for both.
    direction: Direction | None = None
    quantile: float | None = None
    label: str | None = None
    k: int | None = None

    @property
    def unit(self) -> Unit:
        shares = ("rate", "pass_all_k", "pass_at_k")
        return "share" if self.kind in shares else "index" if self.kind == "roc_auc" else "number"

    @property
    def description(self) -> str:
        if self.kind == "mean" and self.value_range:
            return "mean, range {:.12g} to {:.12g}".format(*self.value_range)
        return {
            "rate": "pass rate",
            "mean": "open mean",
            "roc_auc": "ROC-AUC",
            "pass_all_k": "pass on all of k",
            "pass_at_k": "pass at k",
        }.get(self.kind, self.kind)


@dataclass(frozen=True, kw_only=True)
class Counts:
    """Cases, or pairs. The first three add up to the scope."""

    observed: int
    missing: int
    excluded: int
    missing_replicates: int
    # Of the replicate rows that the metric applies to.
    missing_fraction: float
    # The missing calls that outlasted their time limit, where the metric is a duration.
    timeouts: int
    # With an observed case. In an independent suite, each case is one.
    clusters: int
    # Whether the clusters differ in size, counting missing cases.
    uneven: bool


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """One rule's metric in one scope, treated as that rule asks."""

    metric: Metric
    scope: Scope
    counts: Counts
    clustered: bool
    estimate: float | None
    # None when no validated method fits, and then `obstacle` says why.
    method: Method | None
    obstacle: str | None
    # None when the data allow no interval.
    interval: Callable[[Request], Interval | None]
    missing: MissingTreatment
    can_bound_missing: bool
    knows_time_limit: bool
    # What the data show against the policy's declared limits.
    violations: tuple[str, ...] = ()
    # For `max_failures`: the cases that failed, and the others that lack a replicate.
    failures: int = 0
    possible_failures: int = 0
