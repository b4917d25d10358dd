"""Small inputs that evaluation tools are known to get wrong, read from files."""

import json
from pathlib import Path

import pytest
from tests.suites import bounds, cases, policy, replicated, verdict

import clustergate as cg

OPEN = "INSUFFICIENT_EVIDENCE"


@pytest.fixture(params=["jsonl", "csv"])
def saved(request):
    def save(frame, name="results"):
        path = Path(f"{name}.{request.param}")
        (frame.write_csv if request.param == "csv" else frame.write_ndjson)(path)
        return path

    return save


def shown(path, **options):
    return cg.summarize(path, **options).metrics[0]


def test_errors_count_at_their_worst(saved):
    found = shown(
        saved(cases([1] * 80 + [0] * 10 + [None] * 10, error=[None] * 90 + ["boom"] * 10))
    )
    assert (found.passes, found.observed, found.missing) == (80, 90, 10)
    assert bounds(found) == pytest.approx((0.7082, 0.9510), abs=1e-4)


def test_a_score_beside_an_error_counts_and_the_error_is_reported(saved):
    result = cg.summarize(saved(cases([1, 1, 0], error=[None, None, "rate limit"])))
    assert (result.metrics[0].passes, result.metrics[0].observed) == (2, 3)
    assert "rate limit" in repr(result)


def test_one_cluster_is_not_enough_and_has_width(saved):
    result = cg.gate(saved(cases([1, 1, 1], 3)), policy({"min": 0.01}))
    assert verdict(result) == (OPEN, "insufficient_clusters")
    assert (result.metrics[0].clusters, *bounds(result.metrics[0])) == pytest.approx((1, 0.025, 1))


def test_words_for_no_score_are_missing_and_other_words_are_refused(saved, cli):
    found = shown(saved(cases(["1", "NaN", "nan", "N/A", "", "0"])))
    assert (found.observed, found.missing) == (2, 4)
    Path("bare.jsonl").write_text('{"id": 1, "score": NaN}\n{"id": 2, "score": 1}\n')
    assert shown("bare.jsonl").missing == 1
    path = saved(cases(["1", "good", "0"]))
    printed = cli("show", path)
    assert printed.code == 2
    assert f"{path}: line {3 if path.suffix == '.csv' else 2}: 'score' holds 'good'" in printed.err


def test_a_slice_named_all_or_global_and_the_overall_row_both_survive(saved):
    found = cg.summarize(saved(cases([1, 0], part=["all", "global"])), slice="part").metrics
    expected = {"global": 0.5, "slice/part=all": 1, "slice/part=global": 0}
    assert {metric.scope: metric.estimate for metric in found} == expected


def test_rows_without_a_group_are_clusters_of_one(saved):
    result = cg.summarize(saved(cases([1] * 8, group_id=["a", "a", "b", "b"] + [None] * 4)))
    assert (result.metrics[0].observed, result.metrics[0].clusters) == (8, 6)
    assert result.evaluation.runs[0].ungrouped == 4


def test_a_group_first_seen_on_row_5000_clusters_the_suite():
    rows = [{"id": i, "score": 1} | ({"group_id": "g"} if i >= 4_999 else {}) for i in range(5_003)]
    Path("late.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert (shown("late.jsonl").clusters, shown("late.jsonl").approximate) == (5_000, True)


def test_standard_errors_of_groups_and_of_replicates(saved):
    groups = shown(saved(cases([1] * 10 + [0] * 10, 5)))
    tries = shown(saved(replicated([[1, 1], [1, 0], [0, 0]])))
    for found in (groups, tries):
        assert (found.estimate, found.standard_error) == pytest.approx((0.5, 0.2887), abs=1e-4)
    assert tries.observed == 3


@pytest.mark.parametrize("groups", [{}, {"group_id": [case // 3 for case in range(60)]}])
def test_copies_add_no_evidence(saved, groups):
    scores = [int(case % 7 > 0) for case in range(60)]
    once, five = (shown(saved(replicated([[s] * n for s in scores], **groups))) for n in (1, 5))
    assert bounds(once) == bounds(five)


def test_a_case_fails_when_any_replicate_does(saved):
    result = cg.gate(saved(replicated([[1, 1], [1, 0]])), policy({"max_failures": 0}))
    assert verdict(result) == ("FAIL", "observed_failures_exceed_limit")


@pytest.mark.parametrize("score", [1, 0.7])
@pytest.mark.parametrize("per_group", [None, 1])
def test_equal_scores_have_an_interval_with_width(saved, score, per_group):
    found = shown(saved(cases([score] * 35, per_group)))
    assert found.upper - found.lower > 0.09


def test_identical_runs_are_not_superior(saved):
    frame = cases([1, 0, 1] * 36, 3)
    result = cg.compare(saved(frame, "a"), saved(frame, "b"), policy({"kind": "superiority"}))
    assert verdict(result) == (OPEN, "interval_overlaps_zero")
    found = result.metrics[0]
    assert (found.estimate, *bounds(found)) == pytest.approx((0, -0.0974, 0.0974), abs=1e-4)


@pytest.mark.parametrize("groups", [{}, {"group_id": list(range(100))}])
def test_deleted_replicates_are_missing(saved, groups):
    result = cg.gate(saved(replicated([[1] * 4] + [[1, 1]] * 99, **groups)), policy({"min": 0.9}))
    assert (result.exit_code, result.metrics[0].missing_replicates) == (3, 198)


def test_an_outage_cannot_be_warned_through(saved):
    frame = cases([1] * 3 + [None] * 297, 3, error=[None] * 3 + ["down"] * 297)
    assert cg.gate(saved(frame), policy({"min": 0.7}, warn_on=[OPEN])).exit_code == 3


def test_compare_holds_the_candidate_to_single_run_rules(saved):
    frame = cases([1, 0] * 150, 2)
    rules = policy({"kind": "non_inferiority", "margin": 0.05}, {"min": 0.8})
    result = cg.compare(saved(frame, "a"), saved(frame, "b"), rules)
    assert ([d.state for d in result.decisions], result.exit_code) == (["PASS", "FAIL"], 1)


def test_a_case_that_the_candidate_lacks_is_a_named_missing_pair(saved):
    frame = cases([1] * 10)
    result = cg.compare(saved(frame.head(9), "a"), saved(frame, "b"))
    assert (result.metrics[0].observed, result.metrics[0].missing) == (9, 1)
    assert "q00009" in repr(result)


def test_a_nan_inside_a_group(saved):
    found = shown(saved(cases([1, float("nan"), 0, 1], 2)))
    assert (found.passes, found.observed, found.clusters, found.missing) == (2, 3, 2, 1)


def test_k_above_the_number_of_replicates(saved):
    rules = policy({"min": 0.5}, metrics=[{"id": "score", "type": "pass_at_k", "k": 3}])
    with pytest.raises(cg.InputError, match="k = 3, but no case has more than 2 replicates"):
        cg.gate(saved(replicated([[1, 0]] * 4)), rules)


def test_ids_that_look_like_equal_numbers_stay_distinct():
    ids = ['"007"', "7", str(2**53), str(2**53 + 1), str(2**70), str(2**70 + 1)]
    Path("ids.jsonl").write_text("".join(f'{{"id": {i}, "score": 1}}\n' for i in ids))
    Path("ids.csv").write_text("id,score\n" + "".join(f"{i},1\n" for i in ids))
    assert cg.compare("ids.jsonl", "ids.csv").metrics[0].observed == 6


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.csv", "", "empty"),
        ("a.csv", "id,score\n", "header"),
        ("a.csv", "id,score\n1,1\n2,good\n", "line 3: 'score' holds 'good'"),
        ("a.jsonl", '{"id": 1, "score": 1}\n{"id": 2, "sco', "line 2"),
        ("a.csv", "id,group_id,score\n1,a,1\n2,a", "line 3"),
        ("a.csv", "id,model,score\n1,a,1\n2,a,1\n1,b,0\n2,b,0\n", "--where model="),
    ],
)
def test_unusable_files_exit_2_and_store_nothing(cli, name, text, words):
    Path(name).write_text(text)
    printed = cli("ingest", name)
    assert printed.code == 2
    assert name in printed.err and words in printed.err
    assert cli("runs", "--json").document == []
