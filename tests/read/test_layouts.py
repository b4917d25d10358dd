"""JSON and XML as other tools lay them out."""

import json
import random
from pathlib import Path
from xml.sax.saxutils import quoteattr

import junitparser
import pandas as pd
import pytest
from tests.read import tool_logs
from tests.read.reading import column, read, refusal, save, scores
from tests.read.tool_logs import INPUTS, figure, write_jsonl

import clustergate as cg
from clustergate.model.errors import InputError, UnfinishedRunError
from clustergate.read.formats import json_text

ROWS = [{"id": "a", "passed": True}, {"id": "b", "passed": False}]
BY_ID = {row["id"]: {"passed": row["passed"]} for row in ROWS}
TWICE = [row | {"trial": trial} for row in ROWS for trial in (0, 1)]
ONE_TALK = [row | {"group_id": "talk"} for row in ROWS]


def document(value):
    return save("run.json", json.dumps(value))


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize(
    ("name", "metric", "estimate", "observed", "missing"),
    [
        ("layouts/named_list_scores.json", "success", 0.75, 4, 0),
        ("layouts/named_list_scores.json", "Faithfulness", 0.7, 4, 0),
        ("layouts/wrapped_run.json", "Faithfulness", 0.7, 4, 0),
        ("layouts/split_table.json", "grade/score", 3, 2, 1),
        ("layouts/keyed_by_id.json", "resolved", 0.75, 4, 0),
        ("layouts/id_lists.json", "resolved", 0.75, 4, 1),
        ("layouts/junit.xml", "passed", 0.5, 2, 0),
        ("layouts/events.jsonl", "correct", 0.75, 4, 0),
        ("lm-eval/unnamed_filters", "exact_match,strict-match", 0.5, 20, 0),
        ("lm-eval/unnamed_filters", "exact_match,flexible-extract", 0.75, 20, 0),
    ],
)
def test_samples_open_with_no_option(
    name, metric, estimate, observed, missing, is_large, monkeypatch
):
    if is_large:
        monkeypatch.setattr(json_text, "_BATCH_BYTES", 1)
    found = figure(INPUTS / name, metric)
    assert found["estimate"] == pytest.approx(estimate)
    assert (found["observed"], found["missing"]) == (observed, missing)


def test_rows_are_found_at_any_depth_beside_settings_and_summaries():
    by_task = {"x": {"accuracy": 0.5}, "y": {"accuracy": 1}}
    run = {"id": "run-7", "by_task": by_task, "judges": [{"model": "m"}], "a": {"b": {"c": ROWS}}}
    assert scores(read(document({"run": run})), "passed") == [1, 0]


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ({"old": {"results": ROWS}, "new": {"results": ROWS}}, "'old.results', 'new.results'"),
        ({"errors": ["c"], "run": {"results": ROWS}}, "'errors' tells of cases"),
        ({"summary": {"total_cases": 9}, "results": ROWS}, "counts 9 cases, but it lists 2"),
        ({"summary": {"accuracy": 0.9}}, "no single list"),
        ({"accuracy": 0.9, "failures": ROWS[1:]}, "lists only 'failures'"),
        ({"n": 90, "failed": {"a": {"ok": False}, "b": {"ok": False}}}, "lists only 'failed'"),
        ({"results": BY_ID, "retried": ROWS[:1]}, "'retried', 'results'"),
        ({"all": [{"talk": r["id"], "passed": False} for r in ROWS], "smoke": ROWS}, "'all'"),
        ({"results": [{"q": "x", "passed": 0}], "by_tag": BY_ID}, "no `id` column"),
        ({"results": [{"q": "x", "f1": 0}], "by": {"a": {"f1": 1}, "b": {"f1": 1}}}, "no `id`"),
        ({"errors": {"rows": ROWS}}, "lists only 'errors'"),
        ({"metadata": {"errors": 4}, "results": ROWS}, "'errors' tells"),
        ({"easy": ROWS, "hard": [{"error": "boom"}, {"id": "c"}]}, "'easy', 'hard'"),
        ({"total_cases": 3, "results": TWICE}, "counts 3 cases, but it lists 2"),
        ({"summary": {"total": 9, "passed": 2, "failed": 7}, "results": ROWS}, "counts 9"),
        ({"metadata": {"total_cases": 9}, "results": ROWS}, "counts 9"),
        ({"total_conversations": 2, "results": ONE_TALK}, "2 conversations, but it lists 1"),
        ({"errors": 7, "results": [row | {"error": None} for row in ROWS]}, "'errors' tells"),
        ({"columns": ["id", "x"], "data": [["a", 1]], "errors": ["b"]}, "'errors' tells"),
        ({"passed_ids": ["a"], "failed_ids": [], "timeouts": ["b"]}, "'timeouts' tells"),
        (BY_ID | {"c": {"passed": True}, "summary": {"passed": 2}}, "looks like a summary"),
        ({"accuracy": 0.9, "f1": 0.8}, "no single list"),
        ({"resolved_ids": ["a"], "error_ids": []}, "no single list"),
        ({"resolved": ["a", "b"], "no_generation": ["c"]}, "no single list"),
        ({"total_instances": 9, "resolved_ids": ["a"]}, "counts 9 cases"),
        ({"columns": ["id", "x"], "data": [["a", 1], ["b"]]}, "item 2 of `data`"),
        ({"columns": ["id", "x", "X"], "data": [["a", 1, 0]]}, "same name"),
    ],
)
def test_a_document_that_does_not_hold_one_whole_run_is_refused(value, cause):
    assert cause in refusal(document(value))


@pytest.mark.parametrize(
    "value",
    [
        {"results": BY_ID, "judges": [{"name": "m", "temperature": 0}]},
        {"results": BY_ID | {"summary": {"passed": True}}},
        {"results": ROWS, "by_task": {"x": {"passed": 1}, "y": {"passed": 0}}},
        {"results": ROWS, "calls": [{"ms": ms} for ms in range(9)]},
        {"results": TWICE, "total_cases": 2, "summary": {"total_samples": 4}},
        {"results": ROWS, "summary": {"total": 30, "passed": 21, "failed": 9}},
        {"results": ONE_TALK, "total_conversations": 1},
        {"results": ROWS, "metadata": {"timeout": {"connect": 5, "read": 30}}},
        {"results": [*ROWS, {"id": "c", "error": "boom"}], "errors": 1},
    ],
)
def test_what_stands_beside_a_whole_run_does_not_stop_it(value):
    assert set(column(read(document(value)), "id")) >= {"a", "b"}


@pytest.mark.parametrize("orient", ["records", "split", "index", "table"])
def test_what_pandas_writes(orient):
    frame = pd.DataFrame({"id": ["a", "b", "c"], "score": [1, None, 0.5]})
    frame = frame.set_index("id") if orient in ("split", "index") else frame
    run = read(save("run.json", frame.to_json(orient=orient)))
    assert (column(run, "id"), scores(run, "score")) == (list("abc"), [1, None, 0.5])


def test_a_table_of_traces_is_not_named_by_them():
    table = {"columns": ["trace_id", "question", "x"], "data": [["t1", "a", 1], ["t2", "b", 0]]}
    assert "--id" in refusal(document(table))
    assert column(read("run.json", id="question"), "id") == ["a", "b"]


def test_a_case_by_id_that_crashed_is_missing():
    cases = {"a": {"passed": True}, "b": None, "c": {"error": "boom"}, "d": {"passed": False}}
    assert scores(read(document({"model": "m", "cases": cases})), "passed") == [1, None, None, 0]
    assert column(read(document({"lib-1": {"resolved": False}})), "id") == ["lib-1"]


def test_a_document_with_an_id_of_its_own_is_one_case():
    case = {"id": "a", "judges": {"x": {"score": 1}, "y": {"score": 0}}}
    assert read(document(case)).cases["id", "judges.y.score"].rows() == [("a", 0)]


def test_id_lists_that_overlap():
    report = {
        "total_instances": 5,
        "submitted_ids": list("abcd"),
        "resolved_ids": ["a"],
        "unresolved_ids": ["b"],
        "empty_patch_ids": ["c"],
        "error_ids": ["d"],
        "incomplete_ids": ["e"],
        "failure_reasons": {"d": "no space left"},
    }
    run = read(document(report))
    assert scores(run, "resolved") == [1, 0, 0, None, None]
    assert column(run, "error") == [None, None, None, "error", "never ran"]


def test_named_scores_in_any_rows():
    tone, error = {"key": "tone", "score": None, "value": 0.5}, {"name": "error", "value": 1}
    rows = [
        {"id": 1, "feedback": [tone, error], "headers": [{"name": "age", "value": 3}]},
        {"id": 2, "feedback": [tone | {"error": "429"}, {"name": "safe", "passed": False}]},
        {"id": 3, "feedback": []},
    ]
    run = read(write_jsonl("run.jsonl", rows))
    assert run.cases.drop("@line").to_dict(as_series=False) == {
        "id": ["1", "2", "3"],
        "tone": [0.5, None, None],
        "feedback.error": [1, None, None],
        "safe": [None, False, None],
    }


def test_two_scores_of_one_name_are_never_chosen_between():
    twice = [{"name": "tone", "value": 1}, {"name": "tone", "value": 0}]
    path = write_jsonl("run.jsonl", [{"id": 1, "scores": twice[:1]}, {"id": 2, "scores": twice}])
    with pytest.raises(InputError, match=r"line 2.*several scores"):
        cg.gate(path, {"rules": [{"id": "r", "metric": "tone", "min": 0.5}]})


def test_a_summary_line_must_count_the_rows_beside_it():
    assert "only the failures" in refusal(INPUTS / "layouts/failures_only.jsonl")
    short = [*ROWS, {"summary": {"total_cases": 3}}]
    assert "only the failures" in refusal(write_jsonl("run.jsonl", short))
    assert "only the failures" in refusal(document([{"total_count": 3.0}, *ROWS]))
    lost = [*ROWS, {"summary": {"total_cases": 2, "errors": 5}}]
    assert "'errors' tells" in refusal(write_jsonl("run.jsonl", lost))
    totalled = [*ROWS, {"id": "c", "passed": 1}, {"id": "TOTAL", "passed": 2}]
    assert "line 4: 'TOTAL' looks like a summary" in refusal(write_jsonl("run.jsonl", totalled))
    whole = read(write_jsonl("run.jsonl", [{"accuracy": 0.5, "total_count": 2}, *ROWS]))
    assert whole.cases["id", "passed", "@line"].rows() == [("a", True, 2), ("b", False, 3)]


def test_deepeval_counts_conversations_and_not_its_judges_errors():
    def case(name, success, *metrics):
        return {"name": name, "success": success, "metricsData": list(metrics)}

    good = {"name": "Relevancy", "score": 0.9, "success": True}
    broken = {"name": "Relevancy", "success": False, "error": "429"}
    bad = {"name": "Role", "score": 0.1, "success": False}
    run = {
        "testCases": [case("a", True, good), case("b", False, broken), case("c", None)],
        "conversationalTestCases": [case("d", False, bad), case("e", False, bad, broken)],
    }
    assert scores(read(document(run)), "success") == [1, None, None, 0, 0]
    found = figure("run.json", "Relevancy")
    assert (found["observed"], found["missing"], found["excluded"]) == (1, 3, 1)


def test_helm_joins_an_instances_entries_and_keeps_perturbations_apart():
    entries = [
        tool_logs.helm_entry("a", {"exact_match": 1}),
        tool_logs.helm_entry("b", {"exact_match": 0}, split="valid"),
        tool_logs.helm_entry("a", {"num_tokens": 7, "cost": None}),
        tool_logs.helm_entry("a", {"exact_match": 0}, perturbation={"name": "typos"}),
    ]
    run = read(document(entries), where="split=test")
    assert run.cases["id", "exact_match", "exact_match,typos", "num_tokens"].rows() == [
        ("a", 1, 0, 7)
    ]


def test_tau2_trials_that_never_ran_are_missing():
    results = tool_logs.tau2_results([("0", 0, 1.0), ("0", 1, 0.0), ("1", 0, 0.0)], trials=2)
    results["simulations"][2]["termination_reason"] = "infrastructure_error"
    assert read(document(results)).cases["id", "replicate", "reward"].rows() == [
        ("0", "0", 1),
        ("0", "1", 0),
        ("1", "0", None),
        ("1", "1", None),
    ]


def test_an_event_log_keeps_samples_that_were_never_scored():
    events = [
        ("a", "sampling", {"prompt": "p", "sampled": "s"}),
        ("b", "sampling", {}),
        ("a", "sampling", {"prompt": "grade this", "sampled": "Y"}),
        ("a", "metrics", {"choice": "Y", "score": 1.0}),
        ("c", "error", {"message": "boom"}),
    ]
    run = read(tool_logs.write_events("run.jsonl", events, {"score": 1.0}))
    assert run.cases["id", "score", "error"].rows() == [
        ("a", 1, None),
        ("b", None, None),
        ("c", None, "boom"),
    ]
    assert run.payloads(["a"])["output"].to_list() == ['"s"'] and not run.metrics
    with pytest.raises(UnfinishedRunError):
        read(tool_logs.write_events("run.jsonl", events, None))


def test_an_event_log_is_held_against_its_final_report():
    events = [
        (case, "match", {"correct": ok}) for case, ok in (("a", True), ("a", False), ("b", True))
    ]
    (spec,) = read(tool_logs.write_events("run.jsonl", events, {"accuracy": 2 / 3})).metrics
    assert "0.6667, but the samples' mean is 0.75" in spec.mismatch


def test_junit_outcomes_and_properties():
    text = """<?xml version="1.0" encoding="ISO-8859-1"?>
    <testsuites><testsuite name="s" failures="2">
    <testcase classname="k" name="é"><properties><property name="score" value="0.5"/>
      <property name="group_id" value="g"/></properties>
      <system-out>&lt;failure/></system-out></testcase>
    <testcase name="error"><error message="boom"/></testcase>
    <testcase name="skip"><skipped/></testcase>
    <testcase name="known"><skipped type="pytest.xfail"/></testcase>
    <testcase name="rerun"><failure/></testcase><testcase name="rerun"/>
    <testcase name="flaky"><flakyFailure/></testcase><testcase name="marked" status="failed"/>
    <testsuite name="t"><testcase classname="test" name="rerun"/></testsuite>
    </testsuite></testsuites>"""
    run = read(save("report.xml", text.encode("latin-1")))
    assert run.cases["id", "passed", "error", "score", "group_id"].rows() == [
        ("k::é", True, None, "0.5", "g"),
        ("s::error", None, "error: boom", None, None),
        ("s::skip", None, "skipped", None, None),
        ("s::known", False, None, None, None),
        ("s::rerun", False, None, None, None),
        ("s::flaky", False, None, None, None),
        ("s::marked", False, None, None, None),
        ("s > t::rerun", True, None, None, None),
    ]


def test_a_property_that_a_test_records_twice_is_not_chosen_between():
    twice = "".join(f'<property name="judge" value="{score}"/>' for score in (0, 1))
    path = save("report.xml", f'<testsuite><testcase name="a">{twice}</testcase></testsuite>')
    with pytest.raises(InputError, match="several scores"):
        cg.gate(path, {"rules": [{"id": "r", "metric": "judge", "min": 0.5}]})


def test_a_folder_of_junit_reports_is_checked_as_shards_are():
    save("reports/night=1/a.xml", '<testsuite><testcase name="a"/></testsuite>')
    save("reports/night=1/no_tests.xml", '<testsuite tests="0"/>')
    save("reports/coverage.xml", '<?xml version="1.0"?><coverage/>')
    assert read("reports").cases["id", "night"].rows() == [("a", "1")]
    cut = save("reports/b.xml", '<?xml version="1.0"?>\n<testsu')
    assert "cut short" in refusal("reports")
    Path(cut).unlink()
    save("reports/shard-1-of-2.xml", '<testsuite><testcase name="b"/></testsuite>')
    assert "1 of the 2 shards" in refusal("reports")


def test_a_folder_of_junit_reports_agrees_with_junitparser():
    chance = random.Random(1)
    for name in ("one", "two"):
        tests = "".join(
            f"<testcase name={quoteattr(f'<{n}&')}>{chance.choice(['', '<failure/>'])}</testcase>"
            for n in range(30)
        )
        save(f"reports/{name}.xml", f'<testsuite name="{name}">{tests}</testsuite>')
    suites = [
        s for p in sorted(Path("reports").iterdir()) for s in junitparser.JUnitXml.fromfile(str(p))
    ]
    assert column(read("reports"), "passed") == [test.is_passed for s in suites for test in s]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('<!DOCTYPE t [<!ENTITY a "x">]><testsuite><testcase name="&a;"/></testsuite>', "DOCTYPE"),
        ('<!DOCTYPE t SYSTEM "own.dtd"><testsuite/>', "DOCTYPE"),
        ('<testsuite>\n<testcase name="a"/>', "line 2: not valid XML, or cut short"),
        ("<testsuite>" + "<a>" * 200, "past the limit"),
        ('<testsuite failures="3"><testcase name="a"/></testsuite>', "counts 3 failures"),
        ('<testsuites errors="3"><testsuite><testcase name="a"/></testsuite></testsuites>', "3 f"),
        (
            '<testsuite failures="2"><testcase name="a" status="fail"><failure/></testcase>'
            "</testsuite>",
            "its tests show 1",
        ),
        ('<testsuite skipped="3"><testcase name="a"/></testsuite>', "counts 3 skipped"),
        ('<testsuite><testcase name="a"/><error/></testsuite>', "a whole suite failed"),
        ("<testsuite><testcase/></testsuite>", "no name"),
        ("<testsuites/>", "no cases"),
    ],
)
def test_faulty_xml_is_refused(text, cause):
    assert cause in refusal(save("report.xml", text))
