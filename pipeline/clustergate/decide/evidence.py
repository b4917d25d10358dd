"""What a rule is judged on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Protocol

from clustergate.metrics import Metric
from clustergate.model.counts import Counts
from clustergate.model.intervals import Bounds, Interval, Method, PValue, Request
from clustergate.model.scopes import Scope

# How missing cases enter an interval. `unstated` leaves them out with nothing to justify it.
MissingTreatment = Literal["none_missing", "worst_case", "at_random", "unstated"]


class RegressionTest(Protocol):
    @property
    def least_p(self) -> float:
        """The p-value if every cluster had got worse."""

    def p_value(self, level: float | None = None) -> PValue: ...
    def noise(self, alpha: float) -> float: ...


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
    # For `no_regression`: the test, and the change in the bad direction.
    test: RegressionTest | None = None
    loss: float = 0.0
    # The run that `--retry-errors` could mend.
    retry: str | None = None
    # The largest `max_group_size` under which the interval would keep within the given bounds.
    holds_up_to: Callable[[Bounds, Request], int]
