"""Tiers, assumptions, families and exit codes, through the Python functions."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import stats
from tests.suites import bounds, cases, policy, replicated, verdict

import clustergate as cg
from clustergate.intervals import methods, tails

GOOD = cases([1] * 120, 3)
GAPPED = cases([1] * 102 + [None] * 18, 3)
OPEN, REVIEW = "INSUFFICIENT_EVIDENCE", "MANUAL_REVIEW"
FLOOR, UNREACHED, UNSURE = {"min": 0.5}, {"max": 0.5}, {"min": 0.99}
REVIEWED = {"requires_manual_review": True}


def codes(result):
    return [assumption.split(":")[0] for assumption in result.decisions[0].assumptions]


@pytest.mark.parametrize(
    ("frame", "rule", "settings", "expected"),
    [
        (
            GOOD,
            FLOOR | REVIEWED,
            {"allow_approximate_methods": False, "max_group_size": 2},
            (
                REVIEW,
                "policy_requires_review",
                "approximate_method_not_permitted",
                "assumption_violated",
            ),
        ),
        (
            GAPPED,
            FLOOR | {"min_support": 121},
            {"min_clusters": 35},
            (OPEN, "missingness_unbounded", "insufficient_clusters", "insufficient_support"),
        ),
        (
            GAPPED,
            FLOOR | {"max_missing_fraction": 0.15, "min_support": 120},
            {"min_clusters": 34},
            ("PASS", "lower_bound_meets_minimum"),
        ),
        (GAPPED, FLOOR | {"max_missing_fraction": 0.14}, {}, (OPEN, "missingness_exceeds_policy")),
        (
            GAPPED,
            {"max_failures": 18},
            {"allow_approximate_methods": False, "min_clusters": 99},
            ("PASS", "observed_failures_within_limit"),
        ),
        (
            GOOD,
            {"max_failures": 119, "direction": "max"},
            {},
            ("FAIL", "observed_failures_exceed_limit"),
        ),
        (
            cases([1] * 8),
            FLOOR,
            {"allow_approximate_methods": False},
            ("PASS", "lower_bound_meets_minimum"),
        ),
        (cases([2.5] * 8), FLOOR, {}, (OPEN, "insufficient_clusters")),
        (
            cases([2.5] * 30),
            FLOOR,
            {"allow_approximate_methods": False},
            (REVIEW, "approximate_method_not_permitted"),
        ),
        (
            cases([2.5] * 30 + [None]),
            FLOOR | {"missing": "worst_case"},
            {},
            (OPEN, "missingness_unbounded"),
        ),
        (
            cases([0] * 30),
            UNREACHED,
            {"metrics": [{"id": "score", "type": "mean"}]},
            (OPEN, "interval_unavailable"),
        ),
    ],
)
def test_the_first_tier_that_fires_lists_all_its_reasons(frame, rule, settings, expected):
    result = cg.gate(frame, policy(rule, **settings))
    assert verdict(result) == expected
    decision = result.decisions[0]
    assert decision.explanation.endswith(".")
    assert bool(decision.next_step) == (decision.state != "PASS")


@pytest.mark.parametrize(
    ("rules", "settings", "action", "code"),
    [
        ([FLOOR], {}, "ALLOW", 0),
        ([FLOOR, UNSURE], {}, "BLOCK", 3),
        ([UNSURE, REVIEWED], {}, "BLOCK", 4),
        ([UNSURE, REVIEWED, UNREACHED], {}, "BLOCK", 1),
        ([UNSURE], {"warn_on": [OPEN]}, "WARN", 0),
        ([UNSURE, UNREACHED], {"warn_on": ["FAIL"]}, "BLOCK", 3),
        ([UNSURE], {"block_on": ["FAIL"]}, "ALLOW", 0),
    ],
)
def test_action_and_exit_code(rules, settings, action, code):
    result = cg.gate(GOOD, policy(*rules, **settings))
    assert (result.action, result.exit_code, result.allowed) == (action, code, code == 0)


@pytest.mark.parametrize("per_group", [None, 3])
@pytest.mark.parametrize("scores", [[None] * 90, [1] + [None] * 89], ids=["all", "most"])
@pytest.mark.parametrize(
    "rule", [FLOOR, FLOOR | REVIEWED, FLOOR | {"missing": "worst_case"}, {"max_failures": 0}]
)
def test_an_outage_blocks_whatever_the_policy_waves_through(per_group, scores, rule):
    frame = cases(scores, per_group).cast({"score": pl.Float64})
    assert not cg.gate(frame, policy(rule, block_on=[])).allowed


def test_on_an_independent_rate_max_missing_fraction_only_caps():
    frame = GAPPED.drop("group_id")
    capped, plain = (
        cg.gate(frame, policy(FLOOR | cap)) for cap in ({"max_missing_fraction": 0.2}, {})
    )
    assert (bounds(capped.decisions[0]), codes(capped)) == (bounds(plain.decisions[0]), [])


def test_the_missing_fraction_counts_replicate_rows():
    frame = replicated([[1, 1, 1, 1]] + [[1, 1, 1]] * 39, group_id=list(range(40)))
    for accepted, state in ((0.24, OPEN), (0.25, "PASS")):
        assert (
            verdict(cg.gate(frame, policy(FLOOR | {"max_missing_fraction": accepted})))[0] == state
        )


def test_assumptions_are_recorded():
    uneven = GOOD.head(119)
    assert codes(cg.gate(GOOD, policy(FLOOR))) == ["covered_size"]
    assert codes(cg.gate(uneven, policy(FLOOR))) == ["covered_size"]
    assert codes(cg.gate(uneven, policy(FLOOR, weighting="cluster"))) == []
    assert codes(cg.gate(uneven, policy(FLOOR, max_group_size=9))) == ["max_group_size"]
    assert codes(cg.gate(GAPPED, policy(FLOOR | {"max_missing_fraction": 0.2}))) == [
        "missing_at_random",
        "covered_size",
    ]
    assert codes(cg.gate(cases([2.5] * 30), policy(FLOOR))) == ["assumed_range"]
    assert "weighting: cluster" in cg.gate(uneven, policy(UNSURE)).decisions[0].next_step


def test_a_declared_largest_cluster_is_the_imagined_one():
    # With every cluster passing, the bound is where Beta(1, G) gives the imagined cluster's share.
    share = stats.beta.ppf(0.975, 1, 40)
    lower = cg.gate(GOOD, policy(FLOOR, max_group_size=30)).decisions[0].lower
    assert lower == pytest.approx(3 * (1 - share) / (3 * (1 - share) + 30 * share), abs=1e-6)


def test_max_group_change_narrows_the_guard_until_the_data_contradict_it():
    rule = {"kind": "non_inferiority", "margin": 0.05, "max_group_change": 0.4}
    result = cg.compare(GOOD, GOOD, policy(rule))
    assert (verdict(result)[0], codes(result)) == ("PASS", ["max_group_change", "covered_size"])
    assert result.metrics[0].lower == pytest.approx(-0.4 * stats.beta.ppf(0.975, 1, 40), abs=1e-6)
    broken = cases([0, 0] + [1] * 118, 3)
    assert verdict(cg.compare(broken, GOOD, policy(rule))) == (REVIEW, "assumption_violated")


def test_max_group_change_bounds_the_missing_cases_of_an_open_metric():
    rule = {"kind": "equivalence", "margin": 9, "max_group_change": 10, "missing": "worst_case"}
    baseline = cases([50.0] * 120, 3)
    found = cg.compare(cases([50.0] * 119 + [None], 3), baseline, policy(rule)).decisions[0]
    worst = cg.cluster_interval([0] * 39 + [-30], [3] * 40, (-10, 10))
    assert bounds(found) == pytest.approx((worst.lower, -worst.lower), abs=0.02)


def test_a_threshold_inside_the_resampling_noise_gets_more_resamples_and_then_stays_open(
    monkeypatch,
):
    frame = cases(np.random.default_rng(3).lognormal(0, 1.5, 40))
    first = cg.gate(frame, policy({"max": 1e6})).decisions[0]
    refined = cg.gate(frame, policy({"max": first.upper}))
    assert (first.resamples, refined.decisions[0].resamples > 9_999) == (9_999, True)
    assert bounds(refined.metrics[0]) == bounds(refined.decisions[0])
    monkeypatch.setattr(tails, "_MOST_RESAMPLES", 50_000)
    result = cg.gate(frame, policy({"max": first.upper}))
    assert verdict(result) == (OPEN, "interval_monte_carlo_uncertain")


def test_a_method_off_the_validated_list_cannot_decide(monkeypatch):
    monkeypatch.setattr(methods, "METHODS", [replace(m, validated=False) for m in methods.METHODS])
    result = cg.gate(GOOD, policy(FLOOR))
    assert verdict(result) == (REVIEW, "unsupported_dependence_structure")
    assert (result.metrics[0].estimate, result.metrics[0].lower) == (1, None)


@pytest.mark.parametrize(
    "passes", [(58, 69, 71, 95), (58, 70, 70, 95), (70, 70, 70, 70), (67, 68, 69, 71)]
)
@pytest.mark.parametrize("as_slices", [False, True])
def test_families_keep_the_fails_that_holms_procedure_keeps(passes, as_slices):
    from statsmodels.stats.multitest import multipletests

    scores = [int(case < count) for count in passes for case in range(100)]
    frame = cases(scores, part=np.repeat(list("abcd"), 100))
    rules = [{"min": 0.8, "scope": f"slice/part={part}"} for part in ("*" if as_slices else "abcd")]
    families = [] if as_slices else [{"id": "f", "rules": ["r0", "r1", "r2", "r3"]}]
    decisions = cg.gate(frame, policy(*rules, families=families)).decisions
    chances = stats.binom.cdf(passes, 100, 0.8)
    kept = multipletests(chances, 0.025, "holm")[0]
    assert [d.state == "FAIL" for d in decisions] == list(kept)
    withheld = [d.reasons == ("family_correction_withheld",) for d in decisions]
    assert withheld == list((chances < 0.025) & ~kept)


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"min": 70}, r"min: 70 lies outside .* 0\.05 is 5%"),
        ({"metric": "scor", "min": 0.5}, "no metric 'scor'. Did you mean 'score'"),
        ({"kind": "non_inferiority", "margin": 5}, "any change would pass"),
        ({"metric": "cost", "max_failures": 0}, "not pass/fail"),
        ({"metric": "cost", "kind": "superiority"}, "no metric 'cost'"),
    ],
)
def test_a_rule_that_does_not_fit_its_metric_is_refused(rule, message):
    with pytest.raises(cg.ConfigurationError, match=f"rule 'r0': .*{message}"):
        cg.compare(GOOD.with_columns(cost=2.5), GOOD, policy(rule))


def test_comparison_rules_are_never_skipped_silently():
    rules = policy(FLOOR, {"kind": "superiority"})
    with pytest.raises(cg.ConfigurationError, match="--skip-comparisons"):
        cg.gate(GOOD, rules)
    assert cg.gate(GOOD, rules, skip_comparisons=True).evaluation.skipped_rules == ("r1",)
    with pytest.raises(cg.ConfigurationError, match="nothing can be decided"):
        cg.gate(GOOD, policy({"kind": "superiority"}), skip_comparisons=True)


def test_require_groups_refuses_any_ungrouped_case():
    frame = cases([1] * 4, group_id=["a", "a", None, "b"])
    with pytest.raises(cg.InputError, match="1 case without a group, such as 'q00002'"):
        cg.gate(frame, policy(FLOOR, require_groups=True))
