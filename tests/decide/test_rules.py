import math

import pytest

from clustergate.decide.rules import judge
from clustergate.model.intervals import Bounds
from clustergate.model.policy import Rule

INF = math.inf
SUPERIOR = {"kind": "superiority"}
NOT_WORSE = {"kind": "non_inferiority", "margin": 2}
ALIKE = {"kind": "equivalence", "margin": 2}
OPEN = "INSUFFICIENT_EVIDENCE"

CASES = [
    ({"min": 5}, (5, 6), "PASS", "lower_bound_meets_minimum"),
    ({"min": 5}, (5, INF), "PASS", "lower_bound_meets_minimum"),
    ({"min": 5}, (4, 5), OPEN, "interval_overlaps_threshold"),
    ({"min": 5}, (4, INF), OPEN, "interval_overlaps_threshold"),
    ({"min": 5}, (-INF, 6), OPEN, "interval_unbounded"),
    ({"min": 5}, (-INF, 4.9), "FAIL", "upper_bound_below_minimum"),
    ({"max": 5}, (4, 5), "PASS", "upper_bound_meets_maximum"),
    ({"max": 5}, (5, 6), OPEN, "interval_overlaps_threshold"),
    ({"max": 5}, (4, INF), OPEN, "interval_unbounded"),
    ({"max": 5}, (5.1, INF), "FAIL", "lower_bound_above_maximum"),
    ({"max_failures": 2}, (1, 2), "PASS", "observed_failures_within_limit"),
    ({"max_failures": 2}, (2, 3), OPEN, "missing_could_change_outcome"),
    ({"max_failures": 2}, (3, 3), "FAIL", "observed_failures_exceed_limit"),
    (SUPERIOR, (0.1, INF), "PASS", "difference_above_zero"),
    (SUPERIOR, (0, 1), OPEN, "interval_overlaps_zero"),
    (SUPERIOR, (-1, 0), "FAIL", "difference_below_zero"),
    (NOT_WORSE, (-2, 9), "PASS", "lower_bound_above_margin"),
    (NOT_WORSE, (-3, -2), OPEN, "interval_overlaps_margin"),
    (NOT_WORSE, (-INF, 1), OPEN, "interval_unbounded"),
    (NOT_WORSE, (-3, -2.1), "FAIL", "upper_bound_below_margin"),
    (ALIKE, (-1.9, 1.9), "PASS", "interval_within_margins"),
    (ALIKE, (-2, 1), OPEN, "interval_overlaps_margins"),
    (ALIKE, (-1, 2), OPEN, "interval_overlaps_margins"),
    (ALIKE, (0, INF), OPEN, "interval_unbounded"),
    (ALIKE, (2, 3), "FAIL", "interval_outside_margins"),
    (ALIKE, (-3, -2), "FAIL", "interval_outside_margins"),
]


@pytest.mark.parametrize(("keys", "ends", "state", "reason"), CASES)
def test_each_rule_at_its_boundaries(keys, ends, state, reason):
    assert judge(Rule(id="r", metric="m", **keys), Bounds(*ends)) == (state, (reason,))
    if "kind" in keys:
        lower_is_better = Rule(id="r", metric="m", direction="max", **keys)
        assert judge(lower_is_better, Bounds(-ends[1], -ends[0])) == (state, (reason,))
