"""What a judge may ask for, and the scores in a dict that it returns."""

import json
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from tests.running.projects import (
    MATCH,
    Spy,
    config_for,
    counts,
    figure,
    judged_by,
    numbers,
    run,
    stored,
    write_rows,
)

import clustergate as cg
from clustergate.analysis.sources import load_run
from clustergate.execute import limits
from clustergate.model.options import Options


def metrics_of(result):
    return [row["metric"] for row in result.to_dict()["metrics"]]


def test_each_score_in_a_dict_is_a_metric_and_its_text_is_kept():
    verdicts = [
        {"safe": True, "tone": {"score": 4, "why": "Warm."}, "stars": "5", "flags": ["a"]},
        {"safe": False, "tone": {"score": 2.5, "why": "No"}, "stars": "3"},
        {"safe": np.True_, "tone": {"score": "unsure"}, "stars": None},
        {"tone": {"why": "The model refused."}},
        {},
    ]
    spy = Spy()
    evaluators = [MATCH, *judged_by(lambda output: verdicts[spy(output)])]
    result = run(config_for(Spy(), numbers(5), evaluators=evaluators))
    assert len(spy.inputs) == 5
    keys = {"judged.safe", "judged.tone.score", "judged.stars"}
    assert set(metrics_of(result)) == {"right", "latency_ms", *keys}
    assert counts(result, "judged.safe") == (2, 3, 2, 0)
    assert stored("judged.tone.score") == [4, 2.5, None, None, None]
    assert stored("judged.stars") == [5, 3, None, None, None]
    assert stored("error")[2::2] == [None, "judged: returned {}, which is not a score"]
    assert counts(result) == (5, 5, 0, 0)
    reasons = load_run("latest", Options()).payloads(None).sort("id")["reasons"]
    assert json.loads(reasons[0])["judged.flags"] == ["a"]
    assert json.loads(reasons[3]) == {"judged.tone.why": "The model refused."}
    assert reasons[4] is None


def test_a_policy_may_name_a_key_before_the_judge_has_given_it():
    def judge(output, expected):
        return {"Safe": output != 1, "cost": output, "reason": f"Says {output} aloud."}

    rows = [*numbers(3), {"id": "n3", "input": 3}]
    config = config_for(Spy(), rows, evaluators=judged_by(judge))
    config["metrics"] = [{"id": "spent", "type": "mean", "source": "judged.cost", "range": [0, 9]}]
    policy = {"rules": [{"id": "safe", "metric": "judged.safe", "max_failures": 0}]}
    result = run(config, policy, failures=True)
    assert (result.decisions[0].state, figure(result, "spent")["excluded"]) == ("FAIL", 1)
    assert "Says 1 aloud." in result.to_text()


@pytest.mark.parametrize("name", ["judged.saef", "judged"])
def test_a_key_that_the_judge_never_gives_blocks_and_is_named(name):
    policy = {"rules": [{"id": "safe", "metric": name, "max_failures": 0}]}
    result = run(config_for(Spy(), evaluators=judged_by(lambda output: {"safe": True})), policy)
    assert not result.allowed
    assert f"gave no '{name}'. Did you mean 'judged.safe'?" in result.notes[0]


def test_old_keys_in_the_dataset_or_the_answers_never_stand_for_new_ones():
    rows = numbers(output=1, judged={"safe": True})
    policy = {"rules": [{"id": "safe", "metric": "judged.safe", "max_failures": 0}]}
    for system in (Spy(), {"recorded": write_rows("answers.jsonl", rows)}):
        config = config_for(system, rows, evaluators=judged_by(lambda output: {"safe": False}))
        assert run(config, policy).decisions[0].state == "FAIL"


def test_keys_of_a_cases_own_do_not_widen_the_table_without_end():
    evaluators = judged_by(lambda output: {f"claim{output}": 1, "all": True})
    policy = {"rules": [{"id": "all", "metric": "judged.all", "max_failures": 0}]}
    run(config_for(Spy(), numbers(150), evaluators=evaluators), policy)
    assert stored("judged.all") == [True] * 150
    assert load_run("latest", Options()).cases.width < 110


def test_a_judges_history_is_of_its_own_conversation_and_replicate():
    rows = [{"id": f"n{n}", "group_id": n % 2, "input": n} for n in range(4)]
    answers = [
        {"id": f"n{n}", "trial": trial, "output": [n, trial]}
        for trial in (1, 2)
        for n in (3, 2, 1, 0)
    ]

    def judge(output, history):
        n, trial = output
        return history == [{"input": n - 2, "output": [n - 2, trial]}] * (n > 1)

    system = {"recorded": write_rows("answers.jsonl", answers)}
    run(config_for(system, rows, evaluators=judged_by(judge)))
    assert stored("judged") == [True] * 8


METADATA = [{"banned": ["x", "y"], "user": {"age": 7}}, {"banned": [], "user": {"age": 30}}]


@pytest.mark.parametrize("dataset", ["cases.jsonl", "cases.parquet", "json.csv", "flat.csv"])
def test_a_judge_gets_the_metadata_whole(dataset):
    rows = [
        row | {"metadata": metadata} for row, metadata in zip(numbers(2), METADATA, strict=True)
    ]
    frame, seen = pl.DataFrame(rows), []
    frame.write_parquet("cases.parquet")
    frame.with_columns(pl.col("metadata").struct.json_encode()).write_csv("json.csv")
    Path("flat.csv").write_text("id,input,metadata.language\nn0,a,en\nn1,b,fr\n")
    evaluators = judged_by(lambda output, metadata: seen.append(metadata) or True)
    run(
        config_for(Spy(), rows, dataset=dataset, evaluators=evaluators, replicates=2), where="id=n1"
    )
    assert seen == [{"language": "fr"} if dataset == "flat.csv" else METADATA[1]] * 2


def test_a_judge_shares_the_systems_retries_and_pace_unless_it_has_its_own(monkeypatch):
    monkeypatch.setattr(limits, "_FIRST_BACK_OFF_SECONDS", 0.001)
    times, own = [], Spy()

    def timed(output):
        times.append(time.perf_counter())
        return output

    evaluators = [
        *judged_by(lambda output: 1 / timed(output)),
        *judged_by(lambda output: 1 / own(output), criterion="own", retries=0),
    ]
    system = {"callable": timed, "retries": 1, "max_calls_per_minute": 600}
    run(config_for(system, numbers(1), evaluators=evaluators))
    assert (len(times), own.inputs) == (3, [0])
    assert np.diff(times).min() > 0.08


def test_a_criterion_cannot_take_the_name_of_the_count_of_attempts():
    config = config_for(
        {"callable": Spy(), "retries": 1}, evaluators=[MATCH | {"criterion": "attempts"}]
    )
    with pytest.raises(cg.ConfigurationError, match="reserved"):
        run(config)
