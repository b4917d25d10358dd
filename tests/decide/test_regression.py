"""The nightly rule, from case tables to states."""

import itertools
import json

import numpy as np
import polars as pl
import pytest
from scipy import stats
from tests.nightly import METRICS, POLICY, RULES, Nights
from tests.suites import cases, policy, replicated, verdict

import clustergate as cg

OPEN = "INSUFFICIENT_EVIDENCE"
RULE = {"kind": "no_regression", "max_loss": 0.5}
PASSED, FAILED = ("PASS", "no_regression_detected"), ("FAIL", "regression_detected")


def totals(*each, size=3):
    """Clusters of `size` cases, of which this many pass."""
    return cases([int(turn < total) for total in each for turn in range(size)], size)


def broken(count, clusters=36):
    return totals(*[0] * count, *[3] * (clusters - count))


def strict(*rules, **settings):
    return policy(
        *(RULE | rule for rule in rules or [{}]), allow_approximate_methods=False, **settings
    )


@pytest.mark.parametrize(
    ("candidate", "baselines", "p"),
    [
        (broken(6), [broken(0)], 1 / 64),
        (broken(5), [broken(0)], 1 / 32),
        (broken(2), [broken(0) for _ in range(7)], 1 / 64),
        (
            totals(0, 1, 2, 4, 1, 5, 0, 2, size=9),
            [totals(4, 3, 2, 3, 2, 9, 1, 3, size=9)],
            10 / 256,
        ),
        (
            totals(0, 0, 2, 1, 6, size=6),
            [totals(*t, size=6) for t in ((3, 0, 2, 2, 6), (3, 4, 2, 2, 5), (3, 4, 0, 2, 6))],
            82 / 1024,
        ),
    ],
)
def test_reference_p_values(candidate, baselines, p):
    decision = cg.compare(candidate, baselines, strict()).decisions[0]
    assert decision.p_value == pytest.approx(p, abs=1e-12)
    assert decision.state == ("FAIL" if p <= 0.025 else "PASS")


def test_tau_benchs_trials_are_reruns(public_data):
    rows = pl.DataFrame(
        {"id": row["task_id"], "run": row["trial"], "score": row["reward"]}
        for row in json.loads((public_data / "taubench/gpt-4o-airline.json").read_bytes())
    )
    own, *others = (rows.filter(run=trial).drop("run") for trial in (2, 0, 1, 3))
    assert cg.compare(own, others, strict()).decisions[0].p_value == pytest.approx(0.294, abs=0.015)


def test_one_baseline_agrees_with_scipy():
    own, other = np.random.default_rng(0).uniform(0, 1, (2, 12, 3))
    rules = strict(metrics=[{"id": "score", "range": (0, 1)}])
    decision = cg.compare(cases(own.ravel(), 3), cases(other.ravel(), 3), rules).decisions[0]

    def statistic(first, second):
        change = first - second
        return (change / np.sqrt(np.abs(change))).sum()

    sums = own.sum(1), other.sum(1)
    found = stats.permutation_test(sums, statistic, permutation_type="samples", alternative="less")
    assert decision.p_value == pytest.approx(found.pvalue)
    changes = np.array(list(itertools.product((-1, 1), repeat=12))) @ (sums[0] - sums[1]) / 36
    assert decision.noise == pytest.approx(-np.sort(changes)[int(0.025 * 4096)])


@pytest.mark.parametrize(
    ("count", "limits", "expected"),
    [
        (0, {}, PASSED),
        (5, {}, PASSED),
        (6, {}, FAILED),
        (6, {"tolerance": 1 / 6}, PASSED),
        (6, {"max_loss": 0.1}, FAILED),
        (5, {"max_loss": 5 / 36}, PASSED),
        (5, {"max_loss": 0.1}, (OPEN, "large_loss_within_noise")),
        (6, {"tolerance": 0.17, "relative": True}, PASSED),
    ],
)
def test_the_loss_against_tolerance_noise_and_max_loss(count, limits, expected):
    assert verdict(cg.compare(broken(count), broken(0), strict(limits))) == expected


def test_a_pass_claims_no_proof():
    decision = cg.compare(broken(3), broken(0), strict()).decisions[0]
    assert (decision.lower, decision.upper, decision.noise) == (None, None, pytest.approx(3 / 36))
    assert "No regression was detected. The change is -8.3 points" in decision.explanation
    assert "noise reaches 8.3 points" in decision.explanation


def test_too_few_clusters_cannot_pass_nor_be_waved_through():
    result = cg.compare(broken(5, 5), broken(0, 5), strict(warn_on=[OPEN]))
    assert (*verdict(result), result.exit_code) == (OPEN, "insufficient_clusters", 3)
    assert verdict(cg.compare(broken(0, 5), broken(0, 5), strict())) == (
        OPEN,
        "insufficient_clusters",
    )
    assert verdict(cg.compare(broken(0, 5), [broken(0, 5), broken(0, 5)], strict())) == PASSED


def test_rules_share_one_budget_and_a_clear_loss_frees_its_share():
    def states(other):
        own = broken(6).with_columns(second=broken(other)["score"])
        rules = strict({}, {"metric": "second"})
        result = cg.compare(own, broken(0).with_columns(second=1), rules)
        return [decision.state for decision in result.decisions]

    assert states(0) == ["PASS", "PASS"]
    assert states(10) == ["FAIL", "FAIL"]


def test_slices_share_only_their_own_rules_part():
    own, other = (broken(n).with_columns(part=pl.int_range(108) // 27) for n in (7, 0))
    result = cg.compare(own, other, strict({}, {"scope": "slice/part=*", "max_loss": 0.9}))
    assert [d.state for d in result.decisions] == ["FAIL", "PASS", "PASS", "PASS", "PASS"]


def test_no_bit_depends_on_the_order_of_rows_or_baselines():
    own, *others = Nights(0).runs(4)
    rules = POLICY | {"rules": [*RULES, RULES[0] | {"id": "part", "scope": "slice/topic=*"}]}
    shuffled = [run.sample(fraction=1, shuffle=True, seed=1) for run in (own, *others[::-1])]
    first, second = cg.compare(own, others, rules), cg.compare(shuffled[0], shuffled[1:], rules)
    assert (first.decisions, first.metrics) == (second.decisions, second.metrics)


def test_ordinary_nights_pass_and_real_losses_fail():
    blocked = 0
    for seed in range(40):
        nights = Nights(seed)
        baselines = nights.runs(7)
        blocked += not cg.compare(nights.run(), baselines, POLICY).allowed
        if seed < 10:
            worse = cg.compare(nights.run(broken=range(10), slower=1.4), baselines, POLICY)
            assert (worse.decisions[0].state, worse.decisions[2].state) == ("FAIL", "FAIL")
    assert blocked <= stats.binom.ppf(0.99, 40, 0.025)


def test_an_errored_row_is_missing_whatever_its_score():
    own = broken(6).with_columns(error=pl.when(score=0).then(pl.lit("HTTP 500")))
    assert verdict(cg.compare(own, broken(0), strict())) == (OPEN, "missingness_unbounded")
    capped = cg.compare(own, broken(0), strict(max_missing_fraction=0.05))
    assert verdict(capped) == (OPEN, "missingness_exceeds_policy")
    accepted = strict({"max_missing_fraction": 0.2}, max_missing_fraction=0.05)
    assert verdict(cg.compare(own, broken(0), accepted)) == PASSED


def test_a_baseline_that_was_an_outage_blocks():
    down = broken(36).with_columns(error=pl.lit("HTTP 500"))
    result = cg.compare(broken(0), [broken(0), down], strict(max_missing_fraction=0.05))
    assert verdict(result) == (OPEN, "missingness_exceeds_policy")


def test_time_outs_are_slow_calls():
    nights = Nights(1, errors=0)
    late = pl.int_range(pl.len()) % 12 == 0
    own = nights.run().with_columns(
        latency_ms=pl.when(~late).then("latency_ms"),
        error=pl.when(late).then(pl.lit("Request timed out")),
    )
    rules = {"max_missing_fraction": 0.1, "metrics": METRICS, "rules": RULES[2:]}
    assert verdict(cg.compare(own, nights.runs(3), rules)) == FAILED


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ({"max_loss": None}, "needs a `max_loss`"),
        ({"tolerance": 0.6}, "cannot exceed"),
        ({"max_loss": 10}, "spans the range"),
        ({"max_loss": 10, "relative": True}, "For 10%, write 0.1"),
        ({"missing": "worst_case"}, "do not apply"),
        ({"metric": "cost", "direction": "max"}, "Give the rule a `tolerance`"),
    ],
)
def test_slips_in_the_rule(rule, words):
    own, other = (broken(0).with_columns(cost=2.5) for _ in "ab")
    with pytest.raises(cg.ConfigurationError, match=words):
        cg.compare(own, other, strict(rule))


def test_replicates_are_averaged_and_must_agree_in_number():
    own, other = (replicated([[0] * 3] * n + [[1] * 3] * (30 - n)) for n in (5, 0))
    assert cg.compare(own, other, strict()).decisions[0].p_value == 1 / 32
    with pytest.raises(cg.ConfigurationError, match="the same number"):
        cg.compare(own, replicated([[1]] * 30), strict())


def test_for_interval_rules_baselines_are_replicates():
    rng = np.random.default_rng(0)
    own, *others = (cases(rng.integers(2, size=90), 3) for _ in range(4))
    joined = pl.concat(run.with_columns(replicate=n) for n, run in enumerate(others))
    rules = policy({"kind": "non_inferiority", "margin": 0.3})
    assert cg.compare(own, others, rules).decisions == cg.compare(own, joined, rules).decisions


@pytest.mark.parametrize("rule", [RULE, {"kind": "non_inferiority", "margin": 0.2}])
def test_a_suite_may_grow_but_not_shrink(rule):
    grown, baselines = totals(*[3] * 36, 0, 0, 0, 0), [broken(0, 30), broken(0, 36)]
    assert cg.compare(grown, baselines, policy(rule)).exit_code == 3
    result = cg.compare(grown, baselines, policy(rule), allow_new_cases=True)
    figure = result.metrics[0]
    assert (result.exit_code, figure.excluded, figure.missing, figure.estimate) == (0, 12, 0, 0)
    assert (result.evaluation.comparison.new_cases, figure.candidate.estimate) == (12, 0.9)
    assert cg.compare(broken(0, 30), broken(0), policy(rule), allow_new_cases=True).exit_code == 3


def test_a_failure_that_rests_on_undeclared_clusters_is_refused():
    own, other = (broken(n).rename({"group_id": "doc"}) for n in (3, 0))
    with pytest.raises(cg.InputError, match="--group doc"):
        cg.compare(own, other, strict())


@pytest.mark.parametrize("baselines", [1, 5])
def test_the_loss_that_plan_names_is_caught_about_as_often_as_it_says(baselines):
    rules, caught, within = {"max_missing_fraction": 0.05, "rules": RULES[:1]}, [], []
    for seed in range(30):
        nights = Nights(seed)
        others = nights.runs(baselines)
        plan = cg.plan(nights.run(), rules, others)
        advice, rate = plan.advice[0], plan.metrics[0].baseline.estimate
        chosen = np.flatnonzero(nights.rng.random(100) < advice.detectable_loss / rate)
        caught.append(cg.compare(nights.run(chosen), others, rules).exit_code == 1)
        within.append(-plan.decisions[0].estimate <= advice.safe_max_loss)
    assert 0.65 <= np.mean(caught) <= 0.97
    assert sum(within) >= 29


def test_a_pass_says_how_long_a_cluster_it_would_hold_for():
    frame = Nights(0, 200, errors=0).run()
    rule = {"metric": "correct", "min": 0.75}
    decision = cg.gate(frame, policy(rule)).decisions[0]
    assert (
        decision.covered_size == frame["group_id"].unique_counts().max() < decision.holds_up_to_size
    )
    for extra, allowed in ((0, True), (1, False)):
        declared = policy(rule, max_group_size=decision.holds_up_to_size + extra)
        assert cg.gate(frame, declared).allowed == allowed


def test_plan_also_counts_under_equal_weights():
    frame = Nights(0, 60, errors=0).run()
    advice = cg.plan(frame, policy({"metric": "correct", "min": 0.85})).advice[0]
    alike = cg.plan(frame, policy({"metric": "correct", "min": 0.85}, weighting="cluster")).advice[
        0
    ]
    assert advice.total_clusters_weighted_alike == alike.total_clusters < advice.total_clusters
