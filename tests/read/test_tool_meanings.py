"""A tool's log is judged as the tool means it: its clusters, its gaps and its own figures."""

import json
import random
import shutil
from pathlib import Path

import pytest
from sklearn.metrics import f1_score
from tests.read.reading import column, read, refusal, save
from tests.read.tool_logs import (
    INPUTS,
    STAMP,
    figure,
    inspect_header,
    inspect_sample,
    lm_eval_sample,
    promptfoo_result,
    write_inspect,
    write_lm_eval,
    write_promptfoo,
)
from tests.suites import policy

import clustergate as cg
from clustergate.model.errors import ClustergateError, UnfinishedRunError


def counts(source, metric, **options):
    found = figure(source, metric, **options)
    return found["observed"], found["missing"], found["excluded"]


def doubts(source, **options):
    return {spec.id: spec.mismatch for spec in read(source, **options).metrics if spec.mismatch}


def inspect_log(path, tries, metrics=None, reducer=None, metadata=lambda case: {}, task="demo"):
    """A log with each case's scores by epoch, and the figures that Inspect AI gave for them."""
    samples = [
        inspect_sample(case, {"match": value}, epoch, metadata=metadata(case))
        for case, values in enumerate(tries)
        for epoch, value in enumerate(values, 1)
    ]
    header = inspect_header(range(len(tries)), len(tries[0]))
    header["eval"] |= {"task": task}
    header["eval"]["config"]["epochs_reducer"] = reducer and [reducer]
    metrics = {name: {"name": name} | metric for name, metric in (metrics or {}).items()}
    header["results"]["scores"] = [{"name": "match", "scorer": "match", "metrics": metrics}]
    return write_inspect(path, samples, header)


def lm_eval_run(values, figure, aggregation="mean", **more):
    write_lm_eval("out", "t", [lm_eval_sample(n, {"m": v}) for n, v in enumerate(values)])
    summary = {
        "results": {"t": {"m,none": figure}},
        "configs": {"t": {"metric_list": [{"metric": "m", "aggregation": aggregation}]}},
        "versions": {},
        "n-samples": {"t": {"effective": len(values)}},
    }
    save(f"out/results_{STAMP}.json", json.dumps(summary | more))
    return "out"


def test_a_declared_cluster_gives_inspects_standard_error():
    found = figure(INPUTS / "inspect/declared_cluster.json", "grade", no_group=True)
    assert (found["clusters"], found["standard_error"]) == (20, pytest.approx(0.091766, abs=1e-6))


def test_of_nested_clusters_the_widest_counts_and_crossed_ones_need_a_choice():
    def log(*keys):
        inner = {key: {"name": "stderr", "params": {"cluster": key}} for key in keys}
        metrics = {key: {"value": 0.1, "params": {"metric": inner[key]}} for key in keys}
        places = lambda n: {"page": n // 2, "book": n // 4, "judge": n % 3}  # noqa: E731
        return inspect_log("log.eval", ["C"] * 12, metrics, metadata=places)

    assert read(log("page", "book")).cases["group_id"].n_unique() == 3
    assert "--group metadata." in refusal(log("page", "judge"))
    assert read("log.eval", group="metadata.page").cases["group_id"].n_unique() == 6


@pytest.mark.parametrize(
    ("name", "metric", "estimate", "expected"),
    [
        ("inspect/header_ids_differ.json", "grade", 1, (20, 0, 0)),
        ("inspect/at_least_3.json", "match", 0.5, (60, 0, 0)),
        ("inspect/labels.json", "grade.neutral", 0.75, (20, 0, 0)),
        ("inspect/labels.json", "grade.slanted", 0.25, (20, 0, 0)),
        ("lm-eval/unweighted_group", "exact_match", 0.575, (130, 0, 0)),
        ("inspect/excluded.json", "match", 46 / 48, (48, 0, 12)),
        ("inspect/early_stopping.json", "match", 0.7375, (20, 0, 0)),
        ("inspect/two_tasks", "match", (0.2 + 58 / 60) / 2, (120, 0, 0)),
        ("promptfoo/aborted.json", "success", 1, (50, 50, 0)),
        ("promptfoo/grader_outage.json", "success", 1, (20, 20, 0)),
    ],
)
def test_sample_logs_give_their_tools_figures(name, metric, estimate, expected):
    assert figure(INPUTS / name, metric, no_group=True)["estimate"] == pytest.approx(estimate)
    assert counts(INPUTS / name, metric, no_group=True) == expected
    assert not doubts(INPUTS / name, no_group=True)


@pytest.mark.parametrize(
    ("name", "metric"),
    [("inspect/early_stopping.json", "match"), ("promptfoo/one_test_twice.json", "success")],
)
def test_replicates_that_were_never_planned_are_not_missing(name, metric):
    assert figure(INPUTS / name, metric, no_group=True)["missing_replicates"] == 0


def test_a_lost_epoch_is_missing_beside_those_that_were_stopped():
    samples = [inspect_sample(n, {"match": "C"}, epoch) for n in "ab" for epoch in (1, 2)]
    header = inspect_header("abc", epochs=3)
    stops = [{"id": "a", "epoch": 3}, *({"id": "c", "epoch": epoch} for epoch in (1, 2, 3))]
    header["results"]["early_stopping"] = {"early_stops": stops}
    cases = read(write_inspect("log.eval", samples, header)).cases
    assert cases.drop_nulls("error")["id"].to_list() == ["b", "c", "c", "c"]


def test_a_header_that_numbers_named_samples_still_counts_them():
    samples = [inspect_sample(name, {"match": "C"}) for name in ("x", 1)]
    assert counts(write_inspect("log.json", samples, inspect_header([1, 2, 3])), "match") == (
        2,
        1,
        0,
    )


def test_only_an_operators_exclusion_is_excluded():
    samples = [inspect_sample(n, {"parts": {"a": 1}}) for n in range(4)]
    for sample, reason in zip(samples, ("excluded", "grader_failed"), strict=False):
        sample["scores"]["parts"] = {"value": float("nan"), "reason": reason}
    assert counts(write_inspect("log.eval", samples), "parts.a") == (2, 1, 1)


def test_the_recipe_judges_every_task_of_a_folder():
    rule = {"metric": "match", "min": 0.4, "scope": "slice/task=*"}
    folder, options = INPUTS / "inspect/two_tasks", {"group": "metadata.conversation_id"}
    assert {"bad/1", "good/1"} <= set(column(read(folder, **options), "id"))
    assert not cg.gate(folder, policy(rule), **options).allowed
    assert cg.gate(folder, policy(rule), where="task=good", **options).allowed


def test_tasks_may_differ_in_epochs_and_scorers_and_a_retry_replaces_its_log():
    Path("logs").mkdir()
    inspect_log("logs/a.eval", ["CC"] * 40, task="a")
    samples, task_id = [inspect_sample(n, {"f1": 0.5}) for n in range(3)], "k" * 22
    write_inspect(f"logs/2026-01-01T00-00_demo_{task_id}.eval", samples[:1], {})
    write_inspect(f"logs/2026-01-02T00-00_demo_{task_id}.eval", samples)
    assert (counts("logs", "match"), counts("logs", "f1")) == ((40, 0, 3), (3, 0, 40))
    assert figure("logs", "f1")["missing_replicates"] == 0


@pytest.mark.parametrize(
    ("reducer", "estimate"),
    [
        ("pass_at_2", 5 / 9),
        ("pass_k_2", 1 / 3),
        ("at_least_1", 2 / 3),
        ("max", 2 / 3),
        ("min", 1 / 3),
        ("mode", 1 / 3),
    ],
)
def test_inspects_counting_reducers_are_followed(reducer, estimate):
    log = inspect_log("log.eval", ["CCC", "CII", "III"], {"accuracy": {"value": estimate}}, reducer)
    assert figure(log, "match")["estimate"] == pytest.approx(estimate)


@pytest.mark.parametrize(
    ("metrics", "reducer", "doubted"),
    [
        ({"accuracy": {"value": 0.444}, "stderr": {"value": 0.3}}, None, False),
        ({"stderr": {"value": 0.3}}, None, False),
        ({"accuracy": {"value": 1 / 3}}, "first", True),
        ({"harmonic": {"value": 0.2}, "stderr": {"value": 4 / 9}}, None, True),
    ],
)
def test_inspects_own_figure_is_held_against_ours(metrics, reducer, doubted):
    assert bool(doubts(inspect_log("log.json", ["CCC", "CII", "III"], metrics, reducer))) == doubted


def test_a_name_that_means_something_else_is_refused_until_it_is_declared():
    log = inspect_log("log.eval", ["C"] * 30 + ["I"] * 6, {"harmonic": {"value": 0.5}})
    rule = {"metric": "match", "min": 0.6}
    with pytest.raises(ClustergateError, match=r"0\.5.*0\.8333.*type: mean"):
        cg.gate(log, policy(rule))
    assert cg.gate(log, policy(rule, metrics=[{"id": "match", "type": "mean"}])).allowed


def test_a_grouped_metric_that_weighs_its_groups_alike_is_followed():
    params = {"metric": {"name": "inspect_ai/accuracy"}, "group_key": "topic", "all": "groups"}
    figures = {"all": 0.5, "big": 1, "small": 0}
    metrics = {name: {"value": value, "params": params} for name, value in figures.items()}
    log = inspect_log(
        "log.eval", ["I", "C", "C", "C"], metrics, metadata=lambda n: {"topic": n > 0}
    )
    assert figure(log, "match")["estimate"] == pytest.approx(0.5) and not doubts(log)


def test_a_group_whose_weights_are_unknown_is_refused():
    (summary,) = shutil.copytree(INPUTS / "lm-eval/unweighted_group", Path("out")).glob("results*")
    summary.write_text(summary.read_text().replace("0.575", "0.7"))
    assert "gives 0.7, but the documents' mean is 0.8923" in doubts("out")["exact_match"]


def test_lm_evals_pairs_give_f1_and_ratios():
    chance = random.Random(3)
    pairs = [[int(chance.random() < 0.3), chance.randrange(2)] for _ in range(80)]
    f1 = f1_score(*zip(*pairs, strict=True))
    assert figure(lm_eval_run(pairs, f1, "f1"), "m")["estimate"] == pytest.approx(f1)
    assert figure(lm_eval_run([[1, 2], [0, 8]], 0.1, "own"), "m")["estimate"] == pytest.approx(0.1)
    assert "m" not in read(lm_eval_run([[1, 2], [0, 8]], 0.25, "own")).cases.columns


def test_no_failures_on_promptfoos_repeats_finds_the_test_that_always_fails():
    ever = {"id": "ever", "type": "pass_at_k", "source": "success", "k": 5}
    rules = policy({"metric": "ever", "max_failures": 0}, metrics=[ever])
    assert cg.gate(INPUTS / "promptfoo/repeats.json", rules).decisions[0].state == "FAIL"


def test_one_task_of_an_unweighted_group_is_its_own_mean():
    assert not doubts(INPUTS / "lm-eval/unweighted_group", where="task=big")


@pytest.mark.parametrize(
    ("task", "metric", "estimate", "expected"),
    [
        ("med", "quality", 0.1, (120, 0, 0)),
        ("part", "acc_even", 1, (60, 0, 60)),
        ("nanm", "acc_even", 1, (60, 0, 60)),
        ("sentinel", "4096", 1, (60, 0, 60)),
        ("roll", "bits_per_byte", 0.17677509654170664, (10, 0, 0)),
        ("mc", "acc", 1 / 3, (30, 0, 0)),
    ],
)
def test_lm_evals_aggregations_are_followed(task, metric, estimate, expected):
    folder = INPUTS / "lm-eval/aggregations"
    (alone,) = folder.glob(f"samples_{task}_*")
    for source, options in ((folder, {"where": f"task={task}"}), (alone, {})):
        assert figure(source, metric, **options)["estimate"] == pytest.approx(estimate)
        assert counts(source, metric, **options) == expected


def test_any_other_lm_eval_aggregation_is_found_out_by_its_figure():
    assert "gives 0.9, but the documents' mean is 0.5" in doubts(lm_eval_run([0.1, 0.9], 0.9))["m"]
    assert not doubts(lm_eval_run([0.1, 0.9], 0.5, "def own(x): ..."))
    cut = {"n-samples": {"t": {"effective": 3}}}
    assert "'max'" in doubts(lm_eval_run([0.1, 0.9], 1.0, "max", **cut))["m"]
    assert not doubts(lm_eval_run([0.1, 0.9], 1.0, **cut))


def test_a_blank_that_spoils_lm_evals_figure_is_missing():
    assert counts(lm_eval_run([1.0, float("nan")], float("nan")), "m") == (1, 1, 0)


def test_lm_eval_states_the_direction():
    run = read(lm_eval_run([0.1, 0.9], 0.5, higher_is_better={"t": {"m": False}}))
    assert [(spec.id, spec.direction) for spec in run.metrics] == [("m", "max")]


def test_tasks_that_aggregate_one_name_differently_are_not_pooled():
    folder = shutil.copytree(INPUTS / "lm-eval/aggregations", "out")
    write_lm_eval(folder, "new", [lm_eval_sample(0, {"quality": 1})], "2027-01-02T14-08-43.840662")
    assert list(doubts(folder)) == ["quality,none"]


def promptfoo_run(tests, ran, **document):
    results = [
        promptfoo_result({"q": q}, True, testIdx=number, promptIdx=0) for number, q in ran.items()
    ]
    whole = {"results": {"version": 3, "results": results}, "config": {"tests": tests}} | document
    return save("output.json", json.dumps(whole))


def test_promptfoo_tests_that_were_not_reached_keep_their_ids():
    tests = [{"vars": {"q": ["a", "b"]}}, {"vars": {"q": "c"}}]
    run = read(promptfoo_run(tests, {0: "a", 1: "b", 3: "b"}, runtimeOptions={"repeat": 2}))
    assert run.cases.drop_nulls("error")["id"].to_list() == [f'{{"q": "{q}"}}' for q in "acc"]


def test_promptfoo_tests_that_were_filtered_out_are_not_missing():
    tests = [{"vars": {"q": q}} for q in "abcd"]
    assert counts(promptfoo_run(tests, {0: "b", 1: "d"}), "success") == (2, 0, 0)


def test_a_stopped_promptfoo_run_that_does_not_list_its_tests_is_unfinished():
    document = json.loads((INPUTS / "promptfoo/aborted.json").read_text())
    document["config"]["tests"] = ["file://tests.csv"]
    with pytest.raises(UnfinishedRunError, match="HTTP 403"):
        read(save("output.json", json.dumps(document)))


def test_a_failed_grader_does_not_hide_a_failed_assertion():
    outage = {"pass": False, "metadata": {"graderError": True}, "assertion": {"metric": "tone"}}
    grades = ([{"componentResults": [outage]}], [outage, {"pass": False}], [{"pass": False}])
    results = [
        promptfoo_result(
            {"q": q}, False, namedScores={"tone": 0}, gradingResult={"componentResults": g}
        )
        for q, g in enumerate(grades)
    ]
    path = write_promptfoo("output.json", results)
    assert (counts(path, "success"), counts(path, "tone")) == ((2, 1, 0), (1, 2, 0))


ROWS = [{"id": f"c{n}", "passed": n > 0} for n in range(5)]


@pytest.mark.parametrize(
    "beside",
    [
        {"errors": [{"case": n, "message": "HTTP 500"} for n in range(200)]},
        {"errors": [{"id": "c9", "message": "HTTP 500"}]},
        {"failed_ids": ["c7"]},
        {"timeouts": {"c8": "after 30 s"}},
        {"n_errors": 3},
        {"total_cases": 6},
    ],
)
def test_cases_that_are_kept_beside_the_results_are_refused(beside):
    assert "one list" in refusal(save("run.json", json.dumps({"results": ROWS} | beside)))


def test_a_summary_of_the_same_cases_is_no_obstacle():
    summary = {"errors": [], "failed_ids": ["c0"], "failures": 1, "total_cases": 5, "timeout": 30}
    assert read(save("run.json", json.dumps({"results": ROWS} | summary))).cases.height == 5


@pytest.mark.parametrize(
    ("name", "metric", "options"),
    [
        ("inspect/labels.json", "grade.neutral", {}),
        ("inspect/at_least_3.json", "match", {"no_group": True}),
        ("inspect/early_stopping.json", "match", {"no_group": True}),
        ("lm-eval/unweighted_group", "exact_match", {}),
        ("lm-eval/aggregations", "bits_per_byte,none", {}),
    ],
)
def test_a_stored_run_keeps_its_tools_meaning(name, metric, options):
    stored = figure(cg.ingest(INPUTS / name, **options), metric)
    direct = figure(INPUTS / name, metric, **options)
    assert all(stored[key] == direct[key] for key in ("estimate", "excluded", "missing_replicates"))
