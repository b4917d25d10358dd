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


def test_a_baselines_outage_or_lost_rows_excuse_no_errors():
    own, asked = errored(suite(0), GROUP % 6 == 0), policy(NO_WORSE | {"metric": "errored"})
    with pytest.raises(cg.ConfigurationError, match="outage is no baseline"):
        cg.compare(own, [*BASELINES, errored(suite(4), GROUP >= 0)], asked)
    assert not cg.compare(own, BASELINES[0].filter(GROUP % 3 > 0), asked).allowed


@pytest.mark.parametrize("declared", [{"per_cluster": "any"}, {"average_over": "task"}])
def test_errors_are_scores_wherever_errored_is_the_source(declared):
    asked = rules({"source": "errored", "direction": "max", **declared}, NO_WORSE)
    assert verdict(cg.compare(errored(suite(0), GROUP % 12 == 0), BASELINES, asked))[0] == "FAIL"


@pytest.mark.parametrize("words", ["timed out after 30s", "HTTP 504", "time limit exceeded"])
def test_a_quantile_among_time_outs_cannot_pass(words):
    def late(run, every):
        rows = pl.int_range(pl.len()) % every == 0
        return errored(run.with_columns(latency_ms=400 * pl.col("cost")), rows, words)

    p99 = {"type": "quantile", "quantile": 0.99, "source": "latency_ms", "direction": "max"}
    asked = rules(p99, NO_WORSE | {"tolerance": 0.1, "relative": True}, max_missing_fraction=0.1)
    others = [late(run, every) for run, every in zip(BASELINES, (59, 61, 67), strict=True)]
    assert verdict(cg.compare(late(suite(0), 16), others, asked))[0] == "FAIL"
    assert verdict(cg.compare(late(suite(0), 63), others, asked))[0] == OPEN


@pytest.mark.parametrize(("label", "cell"), [(True, 1), (True, "Yes"), (1, True), (False, 0)])
def test_a_label_finds_every_spelling_of_a_pass(label, cell):
    declared = {"id": "m", "source": "flag", "equals": label}
    assert (
        cg.summarize(suite(0).with_columns(flag=pl.lit(cell)), metrics=[declared])
        .metrics[0]
        .estimate
        == 1
    )


def test_a_positive_class_of_1_reads_booleans_and_refuses_chances():
    asked = rules(KINDS["f1"] | {"positive": 1}, {"metric": "m", "min": 0.5})
    assert cg.gate(suite(0), asked).allowed
    with pytest.raises(cg.ConfigurationError, match="no class"):
        cg.gate(suite(0).with_columns(guess=pl.col("guess") * 0.9), asked)


def test_a_label_that_was_renamed_is_refused():
    own = suite(0, 0.5).with_columns(pl.col("grade").replace("loss", "defeat"))
    asked = rules({"source": "grade", "equals": "loss", "direction": "max"}, NO_WORSE)
    with pytest.raises(cg.ConfigurationError, match="some have 'defeat'"):
        cg.compare(own, BASELINES, asked)
    assert cg.compare(suite(0, 0.9999), BASELINES, asked).allowed


def test_combined_scores_get_the_checks_of_plain_ones():
    marked = suite(0).with_columns(words=pl.when(GROUP == 3).then(-1).otherwise("words"))
    declared = {"source": "words", "per_cluster": "mean"}
    with pytest.raises(cg.ConfigurationError, match="could not be graded"):
        cg.gate(marked, rules(declared, {"metric": "m", "max": 40}))
    with pytest.raises(cg.InputError, match="range"):
        cg.gate(suite(0), rules(declared | {"range": [1, 28]}, {"metric": "m", "max": 20}))
    speed = KINDS["ratio"] | {"numerator": "cost"}
    with pytest.raises(cg.ConfigurationError, match="units may differ"):
        slower = suite(0).with_columns(pl.col("cost") / 1000)
        cg.compare(slower, BASELINES, rules(speed, WITHIN | {"relative": True}))


def test_a_failed_turn_counts_although_another_errored():
    first, few = pl.int_range(pl.len()).over(GROUP) == 0, GROUP % 15 == 0
    own, *others = (suite(seed, 0.9999) for seed in range(4))
    own = errored(own.with_columns(score=pl.col("score") & ~few), few & ~first)
    assert verdict(cg.compare(own, others, rules(KINDS["all"], NO_WORSE)))[0] == "FAIL"


def test_a_clear_loss_is_not_waved_through_for_want_of_support():
    asked = rules({"source": "score"}, NO_WORSE | {"min_support": 1_000}, warn_on=[OPEN])
    assert cg.compare(suite(0, 0.72), BASELINES, asked).exit_code == 3
    assert cg.compare(suite(0), BASELINES, asked).exit_code == 0


def test_copies_of_one_timed_run_count_once():
    own, other = (suite(seed).with_columns(latency_ms="cost") for seed in (0, 1))
    asked = rules({"source": "score"}, NO_WORSE)
    once, often = cg.compare(own, other, asked), cg.compare(own, [other] * 7, asked)
    assert often.decisions == once.decisions
    assert "Left out as a copy" in often.notes[0]


def test_a_cap_below_the_usual_share_of_errors_says_to_raise_it():
    own, *others = (errored(run, GROUP % 50 == 0) for run in BASELINES)
    rule = NO_WORSE | {"metric": "errored"}
    with pytest.raises(cg.ConfigurationError, match="a larger `max_missing_fraction`"):
        cg.compare(own, others, policy(rule, max_missing_fraction=0))
    raised = policy(rule | {"max_missing_fraction": 0.05}, max_missing_fraction=0)
    assert cg.compare(own, others, raised).allowed
