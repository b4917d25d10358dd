"""Decision states, their reasons, and the exit codes that they lead to."""

from collections.abc import Iterable
from enum import StrEnum, auto


class State(StrEnum):
    PASS = "PASS"
    FAIL = "FAIL"
    INSUFFICIENT_EVIDENCE = "INSUFFICIENT_EVIDENCE"
    MANUAL_REVIEW = "MANUAL_REVIEW"


class Action(StrEnum):
    ALLOW = "ALLOW"
    WARN = "WARN"
    BLOCK = "BLOCK"


class Reason(StrEnum):
    """Why a rule has its state. Each value is the member's name in lower case."""

    POLICY_REQUIRES_REVIEW = auto()
    UNSUPPORTED_DEPENDENCE_STRUCTURE = auto()
    APPROXIMATE_METHOD_NOT_PERMITTED = auto()
    ASSUMPTION_VIOLATED = auto()

    NO_OBSERVATIONS = auto()
    MISSINGNESS_EXCEEDS_POLICY = auto()
    MISSINGNESS_UNBOUNDED = auto()
    INSUFFICIENT_CLUSTERS = auto()
    INSUFFICIENT_SUPPORT = auto()
    INTERVAL_UNAVAILABLE = auto()
    INTERVAL_MONTE_CARLO_UNCERTAIN = auto()
    INTERVAL_UNBOUNDED = auto()
    FAMILY_CORRECTION_WITHHELD = auto()

    LOWER_BOUND_MEETS_MINIMUM = auto()
    UPPER_BOUND_BELOW_MINIMUM = auto()
    UPPER_BOUND_MEETS_MAXIMUM = auto()
    LOWER_BOUND_ABOVE_MAXIMUM = auto()
    INTERVAL_OVERLAPS_THRESHOLD = auto()

    OBSERVED_FAILURES_WITHIN_LIMIT = auto()
    OBSERVED_FAILURES_EXCEED_LIMIT = auto()
    MISSING_COULD_CHANGE_OUTCOME = auto()

    DIFFERENCE_ABOVE_ZERO = auto()
    DIFFERENCE_BELOW_ZERO = auto()
    INTERVAL_OVERLAPS_ZERO = auto()

    LOWER_BOUND_ABOVE_MARGIN = auto()
    UPPER_BOUND_BELOW_MARGIN = auto()
    INTERVAL_OVERLAPS_MARGIN = auto()

    NO_REGRESSION_DETECTED = auto()
    REGRESSION_DETECTED = auto()
    LARGE_LOSS_WITHIN_NOISE = auto()

    INTERVAL_WITHIN_MARGINS = auto()
    INTERVAL_OUTSIDE_MARGINS = auto()
    INTERVAL_OVERLAPS_MARGINS = auto()


EXIT_CODES = {
    State.PASS: 0,
    State.FAIL: 1,
    State.INSUFFICIENT_EVIDENCE: 3,
    State.MANUAL_REVIEW: 4,
}
_PRECEDENCE = (1, 5, 4, 3, 0)


def worst_exit_code(codes: Iterable[int]) -> int:
    """The code that speaks for several: 1, then 5, 4, 3 and 0."""
    return min(codes, key=_PRECEDENCE.index, default=0)
