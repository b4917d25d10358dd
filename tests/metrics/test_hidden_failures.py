"""Errors and time-outs that a weight, a category, a cluster or a slice could make disappear."""

import numpy as np
import polars as pl
import pytest
from tests.suites import policy, verdict

import clustergate as cg

LENGTHS = np.random.default_rng(0).integers(1, 13, 200)
TALK, TURN = pl.col("talk"), pl.col("turn")
NO_WORSE = {"kind": "no_regression", "max_loss": 0.03}
NO_SLOWER = {"kind": "no_regression", "relative": True, "tolerance": 0.1, "max_loss": 0.5}
TOO_MANY_MISSING = ("INSUFFICIENT_EVIDENCE", "missingness_exceeds_policy")
LIMIT = 30_000


def night(seed, ms=500):
    rng, talks = np.random.default_rng(seed), np.repeat(np.arange(200), LENGTHS)
    columns = {"ok": rng.random(len(talks)) < 0.97, "luck": rng.random(len(talks))}
    table = pl.DataFrame({"talk": talks, "ms": ms * rng.lognormal(0, 0.2, len(talks)), **columns})
    return table.with_columns(turn=pl.int_range(pl.len()).over("talk")).with_columns(
        id=pl.format("{}/{}", TALK, TURN), group_id=TALK, weight=1 + TALK % 3, task=TALK % 4
    )


def failing(table, rows, error="HTTP 500", **cells):
    written = {n: pl.when(rows).then(pl.lit(cell)).otherwise(n) for n, cell in cells.items()}
    return table.with_columns(error=pl.when(rows).then(pl.lit(error)), **written)


def late(table, rows):
    return failing(table, rows, "timed out after 30s", ms=None)


def share(fraction):
    return pl.col("luck") < fraction


def asking(declared, rule, cap=0.05):
    metrics = [{"id": "m", **declared}]
    return policy({"metric": "m", **rule}, metrics=metrics, max_missing_fraction=cap)


@pytest.mark.parametrize(
    ("declared", "lost"),
    [({"weight": "weight"}, {"weight": 0}), ({"average_over": "task"}, {"task": None})],
)
def test_errors_that_lost_their_weight_or_category_are_missing(declared, lost):
    rules = asking({"source": "ok", **declared}, {"min": 0.8})
    assert verdict(cg.gate(failing(night(0), share(0.4), ok=False, **lost), rules)) == (
        TOO_MANY_MISSING
    )
    assert verdict(cg.gate(failing(night(0), share(0.4), ok=False), rules))[0] == "FAIL"
    assert cg.gate(failing(night(0), share(0.01), ok=False, **lost), rules).allowed


@pytest.mark.parametrize("how", ["sum", "mean"])
@pytest.mark.parametrize("rows", [TALK < 8, (TALK < 8) & (TURN == 0)])
def test_each_call_is_at_the_limit_before_a_cluster_is_combined(how, rows):
    def truth(table):
        talks = table.group_by("talk").agg(getattr(pl.col("ms").fill_null(LIMIT), how)())
        return talks["ms"].mean()

    declared = {"source": "ms", "per_cluster": how, "direction": "max"}
    own, other = night(0, ms=900), late(night(1), rows)
    (alone,) = cg.gate(other, asking(declared, {"max": 1_000})).decisions
    assert alone.estimate == pytest.approx(truth(other))
    (change,) = cg.compare(own, other, asking(declared, NO_SLOWER)).decisions
    assert change.estimate == pytest.approx(truth(own) - truth(other))


def test_a_sum_with_time_outs_of_unknown_length_cannot_pass_until_they_have_one():
    rules = asking({"source": "ms", "per_cluster": "sum"}, {"max": 20_000})
    (decision,) = cg.gate(failing(night(0), TALK == 0, "timeout", ms=None), rules).decisions
    assert decision.state == "INSUFFICIENT_EVIDENCE" and "time that they took" in decision.next_step
    assert cg.gate(failing(night(0), TALK == 0, "timeout", ms=2_000.0), rules).allowed


@pytest.mark.parametrize("kind", [{}, {"type": "quantile", "quantile": 0.99}])
def test_one_baseline_of_time_outs_cannot_excuse_a_slow_candidate(kind):
    usual = [late(night(seed), share(0.003)) for seed in range(1, 7)]
    rules = asking({"source": "ms", "direction": "max", **kind}, NO_SLOWER)
    with pytest.raises(cg.ConfigurationError, match="timed out, which would excuse"):
        cg.compare(night(0, ms=1_500), [late(night(7), share(0.3)), *usual], rules)
    assert verdict(cg.compare(night(0, ms=1_500), usual, rules))[0] == "FAIL"
    assert cg.compare(night(0), usual, rules).allowed


def test_a_cluster_that_lost_cases_is_not_new_for_gaining_one():
    baseline = night(0)
    gained = baseline.filter(TALK < 150, TURN == 0).with_columns(id=pl.format("{}/new", TALK))
    rules = asking({"source": "ok", "per_cluster": "all"}, NO_WORSE)
    grown, swapped = (pl.concat([baseline.filter(n <= TALK), gained]) for n in (0, 150))
    assert cg.compare(grown, baseline, rules, allow_new_cases=True).allowed
    assert verdict(cg.compare(swapped, baseline, rules, allow_new_cases=True)) == TOO_MANY_MISSING


def test_errors_without_a_slice_are_not_left_out_of_a_rule_on_errors():
    rule = {"metric": "errored", "max": 0.08, "scope": "slice/task=*"}
    rules = policy(rule, max_missing_fraction=0.5)
    result = cg.gate(failing(night(0), share(0.12), task=None), rules)
    assert "PASS" not in {decision.state for decision in result.decisions}


@pytest.mark.parametrize("declared", [{}, {"per_cluster": "any"}, {"weight": "weight"}])
def test_absent_rows_count_against_errored_however_it_is_declared(declared):
    rules = asking({"source": "errored", "direction": "max", **declared}, NO_WORSE, cap=0.2)
    assert cg.compare(night(0), night(1), rules).allowed
    (decision,) = cg.compare(night(0).filter(TALK >= 18), night(1), rules).decisions
    assert decision.state != "PASS" and "max_missing_fraction" not in decision.next_step


def test_a_baselines_errors_are_a_share_of_its_calls():
    def run(seed):
        tries = (night(10 * seed + n).with_columns(replicate=n) for n in range(5))
        return failing(pl.concat(tries), share(0.015))

    assert cg.compare(run(0), run(1), asking({"source": "errored"}, NO_WORSE)).allowed


def test_an_errored_cluster_takes_its_slice_from_the_baseline():
    declared = {"source": "errored", "per_cluster": "any", "direction": "max"}
    rules = asking(declared, NO_WORSE | {"scope": "slice/task=*"})
    result = cg.compare(failing(night(0), TALK == 1, task=None), night(1), rules)
    assert [decision.estimate for decision in result.decisions] == [0, 1 / 50, 0, 0]


def test_systems_with_different_weights_are_not_ranked():
    flattered = night(1).with_columns(pl.col("weight") * pl.col("ok"))
    rules = asking({"source": "ok", "weight": "weight"}, {"min": 0.5})
    with pytest.raises(cg.InputError, match="another 'weight'"):
        cg.rank({"a": night(0), "b": flattered}, "m", rules)


def test_new_cases_do_not_thin_out_a_baselines_time_outs():
    shares = {seed: 0.003 if seed else 0.3 for seed in range(7)}
    small = [late(night(seed + 1).filter(TALK < 25), share(s)) for seed, s in shares.items()]
    rules = asking({"source": "ms", "direction": "max"}, NO_SLOWER, cap=0.06)
    with pytest.raises(cg.ConfigurationError, match="timed out, which would excuse"):
        cg.compare(night(0, ms=1_200), small, rules, allow_new_cases=True)


def test_an_errored_failure_counts_in_an_average_over_groups():
    table = failing(night(0), share(0.04), ok=False)
    rules = asking({"source": "ok", "average_over": "group_id"}, {"min": 0.5})
    (decision,) = cg.gate(table, rules).decisions
    truth = table.group_by("talk").agg(pl.col("ok").mean())["ok"].mean()
    assert decision.estimate == pytest.approx(truth)
