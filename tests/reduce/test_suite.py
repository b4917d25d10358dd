"""Pairing, slices and missing cases, through the Python functions."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from tests.suites import bounds, cases, policy, replicated, verdict

import clustergate as cg

NOT_WORSE = {"kind": "non_inferiority", "margin": 0.2}


def test_runs_pair_by_id_and_not_by_position():
    own = cases([1, 0] * 20, 2)
    assert cg.compare(own, own.reverse()).metrics[0].standard_error == 0


def test_a_case_in_one_run_only_is_named_and_missing_for_single_run_rules_too():
    whole = cases([1] * 100)
    result = cg.compare(whole.head(60), whole.tail(99), policy({"min": 0.9}, {"max_failures": 0}))
    pairing, difference = result.evaluation.comparison, result.metrics[0]
    assert (pairing.paired, pairing.candidate_only_ids, pairing.baseline_only) == (
        59,
        ("q00000",),
        40,
    )
    assert (difference.observed, difference.missing) == (59, 41)
    assert verdict(result, 0) == ("INSUFFICIENT_EVIDENCE", "interval_overlaps_threshold")
    assert verdict(result, 1) == ("INSUFFICIENT_EVIDENCE", "missing_could_change_outcome")


def test_groups_declared_by_either_run_cluster_both():
    grouped = cases([1, 0] * 30, 3)
    for runs in ((grouped, grouped.drop("group_id")), (grouped.drop("group_id"), grouped)):
        found = cg.compare(*runs).metrics[0]
        assert (found.clusters, found.candidate.clusters, found.baseline.clusters) == (20, 20, 20)


def test_the_same_id_under_two_groups_is_refused():
    with pytest.raises(cg.InputError, match=r"'q00002' is in group 'g1' .* but 'g0'"):
        cg.compare(cases([1] * 6, 2), cases([1] * 6, 3))


def test_two_sources_that_are_one_run_are_refused():
    cases([1, 0, 1]).write_csv("a.csv")
    cg.ingest("a.csv", name="nightly")
    for sources in (("a.csv", "./a.csv"), ("nightly", "latest")):
        with pytest.raises(cg.InputError, match="the same"):
            cg.compare(*sources)


def test_what_only_one_run_excludes_is_a_missing_pair():
    def run(excluded):
        flags = [index in excluded for index in range(10)]
        return cases([None if flag else 1 for flag in flags], **{"@excluded:score": flags})

    found = cg.compare(run({0, 1}), run({0})).metrics[0]
    assert (found.observed, found.missing, found.excluded) == (8, 1, 1)


@given(st.lists(st.sampled_from([0, 1, 1, None]), min_size=2, max_size=40), st.integers(0, 99))
def test_worst_case_bounds_hold_however_the_missing_cases_turn_out(scores, seed):
    scores = [1, *scores]
    rng = np.random.default_rng(seed)
    filled = [int(rng.integers(2)) if score is None else score for score in scores]
    other = cases(rng.integers(2, size=len(scores)))
    for ask in (
        cg.summarize,
        lambda run: cg.compare(run, other),
        lambda run: cg.compare(other, run),
    ):
        unsure, sure = ask(cases(scores)).metrics[0], ask(cases(filled)).metrics[0]
        assert unsure.lower <= sure.lower + 1e-6 and sure.upper <= unsure.upper + 1e-6
        assert unsure.observed + unsure.missing + unsure.excluded == len(scores)


def test_clustered_worst_case_equals_the_suite_with_its_missing_cases_filled():
    scores = [1] * 100 + [0] * 10 + [None] * 10
    decision = cg.gate(cases(scores, 4), policy({"min": 0.5, "missing": "worst_case"})).decisions[0]
    low, high = (cg.summarize(cases(scores[:110] + [end] * 10, 4)).metrics[0] for end in (0, 1))
    assert decision.state == "PASS"
    assert [line.split(":")[0] for line in decision.assumptions] == ["covered_size"]
    assert bounds(decision) == (low.lower, high.upper)


def test_missing_latencies_count_as_endless_unless_the_rule_accepts_them():
    frame = cases([*np.arange(1.0, 191), *[None] * 10])
    p95 = [{"id": "score", "type": "quantile", "quantile": 0.95}]
    strict, tolerant = (
        cg.gate(frame, policy({"max": 500} | extra, metrics=p95))
        for extra in ({}, {"max_missing_fraction": 0.05})
    )
    assert verdict(strict) == ("INSUFFICIENT_EVIDENCE", "interval_unbounded")
    assert tolerant.allowed
    assert tolerant.decisions[0].assumptions[0].startswith("missing_at_random")


def test_a_slice_is_the_same_as_its_rows_alone():
    rng = np.random.default_rng(0)
    frame = cases(rng.random(240) < 0.8, 4, turn=np.arange(240) % 12 * 1.0)
    found = cg.summarize(frame, slice="turn").metrics
    assert [m.scope for m in found] == ["global", *(f"slice/turn={turn}" for turn in range(12))]
    alone = cg.summarize(frame.filter(turn=10).drop("turn")).metrics[0]
    assert (found[11].estimate, *bounds(found[11])) == (alone.estimate, *bounds(alone))


def test_an_errored_case_without_the_slice_column_is_missing_in_every_slice():
    frame = cases([1] * 42, language=["en", "fr"] * 20 + [None] * 2, error=[None] * 41 + ["boom"])
    result = cg.summarize(frame, slice="language")
    assert [(m.observed, m.missing) for m in result.metrics] == [(41, 1), (20, 1), (20, 1), (1, 1)]
    assert result.metrics[1].lower == pytest.approx(stats.beta.ppf(0.025, 20, 2), abs=1e-6)
    assert len(result.notes) == 1


def test_every_value_of_either_run_gets_a_decision():
    baseline = cases([1] * 90, language=["en"] * 60 + ["fr"] * 30)
    result = cg.compare(
        baseline.head(60), baseline, policy(NOT_WORSE | {"scope": "slice/language=*"})
    )
    assert [(d.scope, *d.reasons) for d in result.decisions] == [
        ("slice/language=en", "lower_bound_above_margin"),
        ("slice/language=fr", "no_observations"),
    ]


def test_a_scope_must_name_a_column_and_one_that_matches_nothing_blocks():
    frame = cases([1] * 40, paid=[True] * 40)
    assert cg.gate(frame, policy({"min": 0.5, "scope": "slice/PAID=True"})).allowed
    assert cg.gate(frame, policy({"min": 0.5, "scope": "slice/paid=x"}, block_on=[])).exit_code == 3
    with pytest.raises(cg.InputError, match="Did you mean 'paid'"):
        cg.gate(frame, policy({"min": 0.5, "scope": "slice/payd=true"}))


def test_a_column_with_thousands_of_values_cannot_slice():
    with pytest.raises(cg.InputError, match="2,001 distinct values"):
        cg.summarize(cases([1] * 2_001), slice="id")


def test_replicates_in_different_groups_have_no_validated_method():
    frame = replicated([[1, 1]] * 30).with_columns(group_id=pl.int_range(60))
    result = cg.gate(frame, policy({"min": 0.1}, {"max_failures": 0}))
    assert verdict(result) == ("MANUAL_REVIEW", "unsupported_dependence_structure")
    assert (result.metrics[0].estimate, *bounds(result.metrics[0])) == (1, None, None)
    assert result.decisions[1].state == "PASS"


def test_failures_list_the_most_regressed_clusters_with_their_cases():
    baseline = cases([1] * 12, 3, input=[f"ask {i}" for i in range(12)], output=["old"] * 12)
    own = baseline.with_columns(
        score=pl.Series([1, 1, 0] + [0] * 3 + [1] * 6), output=pl.lit("new")
    )
    result = cg.compare(own, baseline, failures=True)
    listed = result.evaluation.failures
    assert [(c.group_id, c.size, len(c.cases)) for c in listed] == [("g1", 3, 3), ("g0", 3, 3)]
    case = listed[1].cases[2]
    assert (case.input, case.output, case.baseline_output) == ("ask 2", "new", "old")
    assert result.clusters()["total"].to_list() == [-1, -3, 0, 0]
    assert "ask 2" not in cg.compare(own, baseline).to_html()


def test_a_case_with_neither_a_score_nor_a_label_is_missing_in_every_slice():
    frame = cases([1] * 40 + [None] * 40, language=["en"] * 40 + [None] * 40)
    assert not cg.gate(frame, policy({"min": 0.7, "scope": "slice/language=en"})).allowed


def test_an_outage_that_never_names_the_metric_has_no_observations():
    outage = pl.DataFrame({"id": [1, 2], "error": ["down", "down"]})
    for result in (
        cg.gate(outage, policy({"min": 0.5}, block_on=[])),
        cg.gate(cg.ingest(outage), policy({"max_failures": 5})),
        cg.compare(cases([1, 1]).with_columns(id=outage["id"]), outage, policy(NOT_WORSE)),
    ):
        assert (verdict(result)[1], result.exit_code) == ("no_observations", 3)
    with pytest.raises(cg.InputError, match=r"'down'\. Every row has an error"):
        cg.summarize(outage)


def test_ids_that_restart_in_each_group_get_the_option_that_joins_them():
    frame = pl.DataFrame({"id": [1, 2, 1, 2], "group_id": [7, 7, 8, 8], "score": [0, 0, 1, 1]})
    with pytest.raises(cg.InputError, match="use --id group_id --id id"):
        cg.summarize(frame)
    assert cg.summarize(frame, id=["group_id", "id"]).metrics[0].clusters == 2


def test_another_spelling_of_the_same_rows_or_column_is_still_one_run():
    cases([1] * 60, model=["a"] * 60).write_csv("a.csv")
    padded = policy(NOT_WORSE, metrics=[{"id": "score", "baseline_source": "Score "}])
    for rules, options in (
        (padded, {}),
        (policy(NOT_WORSE), {"candidate_where": "model=a", "baseline_where": "MODEL=a"}),
        (policy(NOT_WORSE), {"where": "model=a", "candidate_where": "model=a"}),
    ):
        with pytest.raises(cg.InputError, match="the same file"):
            cg.compare("a.csv", "a.csv", rules, **options)
