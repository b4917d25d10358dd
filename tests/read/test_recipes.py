"""The recipes of the manual, on made-up data in the layouts that those tools export."""

import json
import re
from types import SimpleNamespace

import pandas as pd
import pytest
from tests.conftest import ROOT
from tests.read import tool_logs
from tests.read.reading import column, read, save, scores
from tests.read.test_advice import followed
from tests.read.tool_logs import figure, write_jsonl

import clustergate as cg
from clustergate.model.errors import InputError


def run_snippet(tool, **names):
    """Runs the manual's own lines for a tool, with stand-ins for its objects."""
    text = (ROOT / "docs/recipes.md").read_text(encoding="utf-8")
    exec(re.search(rf"^## {tool}\n.*?```text\n(.*?)```", text, re.DOTALL | re.MULTILINE)[1], names)


def mlflow_traces(states, sessions):
    return pd.DataFrame(
        {
            "trace_id": f"tr-{n:032x}",
            "toxic/value": "no",
            "state": state,
            "request": {"question": f"question {n}"},
            "trace_metadata": {"mlflow.trace.session": session, "mlflow.trace.sizeBytes": "900"},
        }
        for n, (state, session) in enumerate(zip(states, sessions, strict=True))
    )


def test_an_mlflow_call_that_raised_never_helps_a_rule():
    mlflow_traces(["OK", "ERROR", "ERROR"], "abc").to_csv("mlflow.csv", index=False)
    found = figure("mlflow.csv", "toxic/value", id="request")
    assert (found["observed"], found["missing"]) == (1, 2)
    assert "error" not in read(mlflow_traces(["OK"], "a"), id="request").cases


def test_an_mlflow_session_is_seen_in_csv_as_in_the_frame(capsys):
    mlflow_traces(["OK"] * 6, "aabbcc").to_csv("mlflow.csv", index=False)
    options, metrics = followed(capsys, "mlflow.csv")
    assert options == "--id request --group trace_metadata.mlflow.trace.session"
    assert {name: row["clusters"] for name, row in metrics.items()} == {"toxic/value": 3}


def langfuse_scores(*kinds, **more):
    rows = [
        {"id": f"{name}-{n}", "traceId": f"t{n}", "name": name, "dataType": kind}
        | {"value": value, "stringValue": label, **more}
        for n in range(60)
        for name, kind, value, label in kinds
    ]
    pd.DataFrame(rows).to_csv("scores.csv", index=False)
    return write_jsonl("scores.jsonl", rows), "scores.csv"


@pytest.mark.parametrize("others", [[], [("depth", "NUMERIC", 0.25, None)]])
def test_a_langfuse_category_is_its_label_and_not_the_zero_beside_it(others):
    rules = [{"id": "r", "metric": "harm", "max": 0.1}]
    metrics = [{"id": "harm", "values": {"severe": 1, "mild": 0}}]
    for path in langfuse_scores(("harm", "CATEGORICAL", 0, "severe"), *others):
        with pytest.raises(InputError, match="severe"):
            cg.gate(path, {"rules": rules}, id="traceId")
        assert not cg.gate(path, {"metrics": metrics, "rules": rules}, id="traceId").allowed
        assert not others or figure(path, "depth", id="traceId")["estimate"] == 0.25


def test_a_langfuse_category_keeps_the_number_that_its_config_gives():
    kinds = ("tone", "CATEGORICAL", 2, "warm"), ("ok", "BOOLEAN", 1, "True")
    for path in langfuse_scores(*kinds, configId="c"):
        run = read(path, id="traceId")
        assert (set(scores(run, "tone")), set(scores(run, "ok"))) == ({2}, {1})


def test_a_langfuse_item_whose_task_raised_is_missing():
    items = [SimpleNamespace(id=name, metadata={"topic": "x"}) for name in "abc"]
    good = SimpleNamespace(name="accuracy", value=1.0)
    done = [SimpleNamespace(item=item, evaluations=[good]) for item in items[1:]]
    result = SimpleNamespace(item_results=done)
    dataset = SimpleNamespace(items=items, run_experiment=lambda **_: result)
    run_snippet("Langfuse", dataset=dataset, task=None, evaluators=None)
    run = read("results.jsonl")
    assert (scores(run, "accuracy"), column(run, "metadata.topic")) == ([None, 1, 1], ["x"] * 3)


def test_braintrusts_trials_are_replicates_and_its_metadata_may_name_a_cluster(capsys):
    results = [
        SimpleNamespace(
            input={"q": n},
            metadata={"thread_id": f"t{n // 2}"},
            scores={"match": n % 2} if n else {},
            error=None if n else TimeoutError(),
        )
        for n in range(6)
        for _ in range(2)
    ]
    finished = SimpleNamespace(results=results)
    run_snippet("Braintrust", Eval=lambda *_, **__: finished, data=None, task=None, scorers=None)
    options, metrics = followed(capsys, "results.jsonl", "--id", "input")
    assert options.endswith("--replicate @line --group metadata.thread_id")
    row = metrics["scores.match"]
    assert (row["estimate"], row["observed"], row["missing"]) == (0.6, 5, 1)


def test_tau2_rewards_are_read_from_the_index_of_a_run_with_a_file_for_each_simulation():
    results = tool_logs.tau2_results([("0", 0, 1.0), ("1", 0, 0.0)], trials=2)
    index = [
        {"id": run["id"], "task_id": int(run["task_id"]), "trial": 0} | run["reward_info"]
        for run in results.pop("simulations")
    ]
    run = read(save("results.json", json.dumps(results | {"simulation_index": index})))
    assert run.cases["id", "reward"].rows() == [("0", 1), ("1", 0), ("0", None), ("1", None)]


@pytest.mark.parametrize("key", ["evaluation_result_id", "evaluation_name", "scorer"])
def test_advice_never_pools_the_scores_of_every_eval_ever(capsys, key):
    rows = [
        {"sample_id": f"id{n}", key: name, "evaluation": {"score": float(n < passes)}}
        for n in range(4)
        for name, passes in (("acc", 1), ("acc_norm", 3))
    ]
    options, metrics = followed(capsys, write_jsonl("samples.jsonl", rows))
    assert options == f"--id sample_id --where {key}=acc"
    assert metrics["evaluation.score"]["estimate"] == 0.25


@pytest.mark.parametrize(("total", "resolved"), [(3, [1, 0, None]), (5, [1, 0, None, 0, 0])])
def test_swe_bench_predictions_outside_the_run_are_no_cases(total, resolved):
    report = {
        "total_instances": total,
        "submitted_ids": list("abcde"),
        "resolved_ids": ["a"],
        "unresolved_ids": ["b"],
        "error_ids": ["c"],
    }
    assert scores(read(save("report.json", json.dumps(report))), "resolved") == resolved
    with pytest.raises(InputError, match="counts 4 cases, but it lists 3"):
        read(save("report.json", json.dumps(report | {"total_instances": 4})))


@pytest.mark.parametrize(
    ("numbers", "most", "missing"),
    [([2, 0, 1], None, 0), ([4, 0, 1], None, 2), ([9, 4], 2, 0), ([9, 4], 3, 1), ([1, 0], 50, 0)],
)
def test_openai_evals_samples_that_left_no_event_are_missing(numbers, most, missing):
    spec = {"base_eval": "demo", "split": "dev", "run_config": {"max_samples": most}}
    events = [
        {"event_id": n, "sample_id": f"demo.dev.{n}", "type": "match", "data": {"correct": True}}
        for n in numbers
    ]
    # The report is written before the last events are, so a log that was cut still has it.
    lines = [{"spec": spec}, {"final_report": {"accuracy": 1.0}}, *events]
    found = figure(write_jsonl("events.jsonl", lines), "correct")
    assert (found["observed"], found["missing"]) == (len(numbers), missing)
