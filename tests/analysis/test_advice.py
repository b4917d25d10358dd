import numpy as np
import polars as pl
import pytest
from tests.nightly import RULES, Nights
from tests.suites import cases, policy

import clustergate as cg
from clustergate.analysis.request import CheckedRequest
from clustergate.api.judging import _analyse
from clustergate.decide.rules import judge
from clustergate.intervals.methods import Estimator
from clustergate.model.intervals import Request
from clustergate.validation.pools import pool_from

RNG = np.random.default_rng(0)
WORKED = np.repeat([1, 1, 1, 1, 1, 0] * 6, 3)
MIXED = RNG.random(200) < np.repeat(RNG.beta(6, 1.5, 40), 5)
CHANGED = MIXED ^ (RNG.random(200) < 0.06)
UNEVEN = np.repeat(np.arange(60), RNG.integers(1, 7, 60))[:200].astype(str)
LATENCY = 100 * np.exp(np.repeat(RNG.normal(0, 0.5, 40), 5) + RNG.normal(0, 0.4, 200))
LABELS = RNG.random(200) < 0.4
P90 = {"id": "score", "type": "quantile", "quantile": 0.9}
P50 = {"id": "score", "type": "quantile", "quantile": 0.5}
AUC = {"id": "score", "type": "roc_auc", "label": "label"}

# The run, its baseline, the rule, a metric declaration and how the rule should settle.
SCENARIOS = {
    "worked example": (cases(WORKED, 3), None, {"min": 0.7}, None, "PASS"),
    "heading for a fail": (cases(WORKED, 3), None, {"min": 0.9}, None, "FAIL"),
    "independent": (cases(MIXED), None, {"min": MIXED.mean() - 0.04}, None, "PASS"),
    "nearly perfect": (cases([0] + [1] * 149), None, {"min": 0.97}, None, "PASS"),
    "perfect but uneven": (cases([1] * 200, group_id=UNEVEN), None, {"min": 0.97}, None, "PASS"),
    "uneven": (cases(MIXED, group_id=UNEVEN), None, {"min": MIXED.mean() - 0.06}, None, "PASS"),
    "non-inferiority": (
        cases(CHANGED, 5),
        cases(MIXED, 5),
        {"kind": "non_inferiority", "margin": 0.08},
        None,
        "PASS",
    ),
    "equivalence": (
        cases(CHANGED, 5),
        cases(MIXED, 5),
        {"kind": "equivalence", "margin": 0.07},
        None,
        "PASS",
    ),
    "open mean": (cases(LATENCY, 5), None, {"max": 1.15 * LATENCY.mean()}, None, "PASS"),
    "quantile": (cases(LATENCY, 5), None, {"max": np.quantile(LATENCY, 0.96)}, P90, "PASS"),
    "quantile floor": (cases(LATENCY, 5), None, {"min": np.quantile(LATENCY, 0.4)}, P50, "PASS"),
    "auc": (cases(LATENCY * 2.5**LABELS, 5, label=LABELS), None, {"min": 0.78}, AUC, "PASS"),
    "quantile difference": (
        cases(LATENCY * RNG.lognormal(0, 0.3, 200), 5),
        cases(LATENCY, 5),
        {"kind": "non_inferiority", "margin": 15, "direction": "max"},
        P50,
        "PASS",
    ),
}


@pytest.mark.parametrize("name", SCENARIOS)
def test_suites_of_the_planned_size_settle_the_rule_about_four_times_in_five(name):
    run, baseline, rule, metric, state = SCENARIOS[name]
    rules = cg.load_policy(policy(rule, metrics=[metric] if metric else []))
    (advice,) = cg.plan(run, rules, baseline).advice
    assert advice.settles_as == state
    assert advice.total_clusters == advice.clusters + advice.more_clusters

    pool, rng = (
        pool_from(
            _analyse(run, baseline, CheckedRequest.of(rules, {}, baseline is not None)).asked[0][1]
        ),
        np.random.default_rng(1),
    )
    suites = (Estimator(pool.draw(rng, advice.total_clusters)) for _ in range(250))
    states = [judge(rules.rules[0], suite.interval(Request()).bounds).state for suite in suites]
    assert 0.7 <= states.count(state) / 250 <= 0.9


def advice_for(frame, rule, baseline=None, **settings):
    return cg.plan(frame, policy(rule, **settings), baseline).advice


def test_settled_rules_get_no_advice():
    assert advice_for(cases(WORKED, 3), {"min": 0.5}) == ()


def test_the_policys_own_floors_count():
    assert advice_for(cases([1] * 45, 3), {"min": 0.1}, min_clusters=50)[0].more_clusters == 35
    assert advice_for(cases([1] * 90, 3), {"min": 0.1, "min_support": 300})[0].total_clusters == 100


@pytest.mark.parametrize(
    ("frame", "rule", "baseline", "words"),
    [
        (cases([1, 0] * 30), {"min": 0.5}, None, "right beside its threshold"),
        (cases(WORKED, 3), {"kind": "superiority"}, cases(WORKED, 3), "right beside"),
        (cases([1] * 80 + [None] * 20), {"min": 0.85}, None, "Run the missing cases again"),
        (cases([1] * 80 + [None] * 20, 2), {"min": 0.5}, None, "alone would not settle"),
        (cases(WORKED, 3), {"requires_manual_review": True}, None, "alone would not settle"),
    ],
)
def test_it_says_so_where_no_number_would_do(frame, rule, baseline, words):
    (advice,) = advice_for(frame, rule, baseline)
    assert advice.more_clusters is None
    assert words in advice.advice


def test_more_turns_help_only_where_turns_differ():
    unrelated = np.random.default_rng(0).random(900) < 0.5
    assert advice_for(cases(unrelated, 3), {"min": unrelated.mean() - 0.02})[0].more_turns_help
    assert advice_for(cases(WORKED, 3), {"min": 0.7})[0].more_turns_help is False
    assert advice_for(cases(WORKED), {"min": 0.8})[0].more_turns_help is None


def test_many_kinds_of_cluster_follow_the_textbook_sample_size():
    scores = np.random.default_rng(0).random(8_000)
    (advice,) = advice_for(
        cases(scores), {"min": scores.mean() - 0.002}, metrics=[{"id": "score", "range": [0, 1]}]
    )
    assert advice.total_clusters == pytest.approx((2.8016 * scores.std() / 0.002) ** 2, rel=0.02)


def test_a_quantile_difference_without_a_bound_needs_enough_clusters_to_have_one():
    def runs(clusters, seed):
        rng = np.random.default_rng(seed)
        return (cases(rng.lognormal(0, 0.3, 4 * clusters), 4) for _ in range(2))

    p95 = [{"id": "score", "type": "quantile", "quantile": 0.95, "direction": "max"}]
    rules = policy({"kind": "non_inferiority", "margin": 1.0}, metrics=p95)
    own, other = runs(25, 0)
    (advice,) = cg.plan(own, rules, other).advice
    assert advice.total_clusters < 400
    assert sum(cg.compare(*runs(advice.total_clusters, n), rules).allowed for n in range(5)) >= 4


def test_equal_weights_and_one_category_plan_as_the_plain_rate_does():
    own, *others = (run.with_columns(one=1, all=pl.lit("x")) for run in Nights(0).runs(4))

    def caught(**keys):
        metrics = [{"id": "correct", **keys}]
        rules = {"max_missing_fraction": 0.05, "metrics": metrics, "rules": RULES[:1]}
        return cg.plan(own, rules, others).advice[0].detectable_loss

    assert [caught(weight="one"), caught(average_over="all")] == pytest.approx([caught()] * 2, 1e-3)
