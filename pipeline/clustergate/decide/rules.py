"""What each kind of rule makes of an interval or a count."""

import math
from typing import NamedTuple

from clustergate.model.intervals import Bounds
from clustergate.model.policy import Rule
from clustergate.model.states import Reason, State


class Verdict(NamedTuple):
    state: State
    reasons: tuple[Reason, ...]


# The reasons for PASS, FAIL and INSUFFICIENT_EVIDENCE.
_REASONS = {
    "min": (
        Reason.LOWER_BOUND_MEETS_MINIMUM,
        Reason.UPPER_BOUND_BELOW_MINIMUM,
        Reason.INTERVAL_OVERLAPS_THRESHOLD,
    ),
    "max": (
        Reason.UPPER_BOUND_MEETS_MAXIMUM,
        Reason.LOWER_BOUND_ABOVE_MAXIMUM,
        Reason.INTERVAL_OVERLAPS_THRESHOLD,
    ),
    "max_failures": (
        Reason.OBSERVED_FAILURES_WITHIN_LIMIT,
        Reason.OBSERVED_FAILURES_EXCEED_LIMIT,
        Reason.MISSING_COULD_CHANGE_OUTCOME,
    ),
    "superiority": (
        Reason.DIFFERENCE_ABOVE_ZERO,
        Reason.DIFFERENCE_BELOW_ZERO,
        Reason.INTERVAL_OVERLAPS_ZERO,
    ),
    "non_inferiority": (
        Reason.LOWER_BOUND_ABOVE_MARGIN,
        Reason.UPPER_BOUND_BELOW_MARGIN,
        Reason.INTERVAL_OVERLAPS_MARGIN,
    ),
    "no_regression": (
        Reason.NO_REGRESSION_DETECTED,
        Reason.REGRESSION_DETECTED,
        Reason.LARGE_LOSS_WITHIN_NOISE,
    ),
    "equivalence": (
        Reason.INTERVAL_WITHIN_MARGINS,
        Reason.INTERVAL_OUTSIDE_MARGINS,
        Reason.INTERVAL_OVERLAPS_MARGINS,
    ),
}


def passing_range(rule: Rule) -> Bounds:
    """The values that satisfy the rule, on the metric's own scale."""
    threshold = rule.threshold or 0.0
    if rule.test == "min":
        return Bounds(threshold, math.inf)
    if rule.test == "equivalence":
        return Bounds(0.0 - threshold, threshold)
    if rule.test == "review":
        return Bounds(-math.inf, math.inf)
    if rule.kind and rule.direction != "max":
        return Bounds(0.0 - threshold, math.inf)
    return Bounds(-math.inf, threshold)


def judge(rule: Rule, bounds: Bounds) -> Verdict:
    """PASS when the interval lies within the passing range, and FAIL when it lies outside."""
    (lower, upper), (least, most) = bounds, passing_range(rule)
    if rule.test in ("superiority", "equivalence"):
        passes = (least < lower or least == -math.inf) and (upper < most or most == math.inf)
        fails = upper <= least or lower >= most
    else:
        passes = least <= lower and upper <= most
        fails = upper < least or lower > most
    passed, failed, overlapping = _REASONS[rule.test]
    if passes:
        return Verdict(State.PASS, (passed,))
    if fails:
        return Verdict(State.FAIL, (failed,))
    unbounded = lower == -math.inf < least or most < upper == math.inf
    return Verdict(
        State.INSUFFICIENT_EVIDENCE, (Reason.INTERVAL_UNBOUNDED if unbounded else overlapping,)
    )
