"""Ways in which a worse system could slip through a metric of several columns or tries."""

import numpy as np
import polars as pl
import pytest
from tests.metrics.test_kinds import KINDS, OPEN, suite
from tests.suites import policy, verdict

import clustergate as cg

NO_WORSE = {"metric": "m", "kind": "no_regression", "max_loss": 0.2}
WITHIN = {"metric": "m", "kind": "non_inferiority", "margin": 0.2}
BASELINES = [suite(seed) for seed in (1, 2, 3)]
GROUP = pl.col("group_id")


def rules(declared, *each, **settings):
    metrics = [{"id": "m", **declared}]
    return policy(*each, metrics=metrics, **{"max_missing_fraction": 0.05} | settings)


def errored(frame, rows, text="HTTP 500"):
    return frame.with_columns(error=pl.when(rows).then(pl.lit(text)))


def tries(seed, skill, count=3):
    return pl.concat(suite(10 * seed + n, skill).with_columns(replicate=n) for n in range(count))


@pytest.mark.parametrize("kind", ["at_least_k", "pass_all_k", "pass_at_k"])
def test_several_baselines_give_the_mean_of_each_runs_own_tries(kind):
    declared = {"id": "m", "type": kind, "source": "score", "k": 2}
    own, *others = (tries(seed, 0.6) for seed in range(4))
    alone = [cg.summarize(run, metrics=[declared]).metrics[0].estimate for run in (own, *others)]
    found = cg.compare(own, others, metrics=[declared]).metrics[0].estimate
    assert found == pytest.approx(alone[0] - np.mean(alone[1:]))


def test_more_tries_cannot_buy_at_least_k():
    declared = {"type": "at_least_k", "source": "score", "k": 2}
    with pytest.raises(cg.ConfigurationError, match="5 replicates"):
        cg.compare(tries(0, 0.5, 5), tries(1, 0.6), rules(declared, WITHIN))


@pytest.mark.parametrize(
    ("above", "below", "direction"),
    [("words", "latency_ms", "min"), ("latency_ms", "words", "max")],
)
def test_a_ratio_of_time_counts_its_time_outs(above, below, direction):
    own, *others = (run.with_columns(latency_ms=400 * pl.col("cost")) for run in BASELINES)
    late = pl.int_range(pl.len()) % 50 == 0
    declared = {"type": "ratio", "numerator": above, "denominator": below, "direction": direction}
    asked = rules(declared, NO_WORSE | {"tolerance": 0.1, "relative": True})
    result = cg.compare(errored(own, late, "timed out after 30s"), others, asked)
    assert verdict(result) == ("FAIL", "regression_detected")
    counted = own.with_columns(
        latency_ms=pl.when(late).then(30_000).otherwise("latency_ms"), words=pl.col("words") * ~late
    )
    found = cg.gate(
        errored(own, late, "timed out after 30s"), rules(declared, {"metric": "m", direction: 1})
    )
    assert found.decisions[0].estimate == pytest.approx(counted[above].sum() / counted[below].sum())


@pytest.mark.parametrize(
    ("declared", "change"),
    [
        (KINDS["precision"], {"guess": False}),
        (KINDS["ratio"] | {"denominator": "score"}, {"score": False}),
    ],
)
def test_a_system_that_voids_its_metric_is_not_waved_through(declared, change):
    asked = rules(declared, {"metric": "m", declared.get("direction", "min"): 0.5}, warn_on=[OPEN])
    assert cg.gate(suite(0).with_columns(**change), asked).exit_code == 3


def test_a_suite_without_positives_is_only_doubt():
    asked = rules(KINDS["recall"], {"metric": "m", "min": 0.5}, warn_on=[OPEN])
    assert cg.gate(suite(0).with_columns(truth=False), asked).action == "WARN"


@pytest.mark.parametrize("name", ["weight", "ratio", "recall", "f1", "auc", "macro"])
def test_a_few_missing_cases_that_carry_the_metric_exceed_the_cap(name):
    few = GROUP % 40 == 0
    own, *others = (
        run.with_columns(
            words=pl.when(few).then(1_000).otherwise("words"),
            truth=GROUP % 20 == 0,
            task=pl.when(GROUP % 20 == 0).then(pl.lit("rare")).otherwise("task"),
        )
        for run in BASELINES
    )
    asked = rules(KINDS[name], NO_WORSE | {"tolerance": 0.01})
    assert verdict(cg.compare(errored(own, few), others, asked))[1] == "missingness_exceeds_policy"
    assert cg.compare(errored(own, GROUP % 40 == 1), others, asked).allowed


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("weight", {"words": pl.col("words") * pl.col("score")}),
        ("f1", {"truth": "guess"}),
        ("macro", {"task": pl.when("score").then("task").otherwise(pl.lit("big"))}),
    ],
)
def test_what_describes_a_case_cannot_differ_between_runs(name, change):
    with pytest.raises(cg.ConfigurationError, match="not the same figure"):
        cg.compare(suite(0, 0.5).with_columns(**change), BASELINES, rules(KINDS[name], NO_WORSE))


def test_a_new_slice_has_nothing_to_be_compared_with():
    older = [run.filter(pl.col("task") != "small") for run in BASELINES]
    asked = rules({"source": "score"}, NO_WORSE | {"scope": "slice/task=*"})
    result = cg.compare(suite(0), older, asked, allow_new_cases=True)
    assert (result.allowed, len(result.decisions)) == (True, 2)
    assert not cg.compare(suite(0), older, asked).allowed


def test_a_conversation_that_gained_a_turn_is_a_new_one():
    added = (pl.int_range(pl.len()).over(GROUP) == 2) & (GROUP % 3 == 0)
    older, asked = [run.filter(~added) for run in BASELINES], rules(KINDS["all"], NO_WORSE)
    result = cg.compare(suite(0), older, asked, allow_new_cases=True)
    assert (result.allowed, result.metrics[0].excluded) == (True, len(suite(0)) - len(older[0]))
    assert not cg.compare(suite(0), older, asked).allowed
