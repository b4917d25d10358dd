import asyncio
import json
import os
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import pytest
from tests.running.projects import (
    FLOOR,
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
from clustergate.cli.app import invoke
from clustergate.example.files import write_starter
from clustergate.model.options import Options


def test_init_then_run_prints_the_grouped_row_and_the_candidate_passes(capsys):
    assert invoke(["init"]) == 0
    assert invoke(["run"]) == 3
    printed = capsys.readouterr().out
    assert "83.3%  [65.2%, 94.6%]" in printed
    assert "90 / 108 observed · 0 missing · 0 excluded · 36 clusters · approximate" in printed
    assert "label-floor: INSUFFICIENT_EVIDENCE (interval_overlaps_threshold)" in printed
    comparison = ["--config", "candidate.yaml", "--policy", "compare.yaml", "--baseline", "latest"]
    assert invoke(["run", *comparison]) == 0
    assert "+16.7 points  [+1.3, +34.8]" in capsys.readouterr().out


def test_the_stored_run_gates_alike_and_paths_follow_the_configuration():
    write_starter(Path("elsewhere"))
    ran = cg.run("elsewhere/clustergate.yaml").to_dict()
    gated = cg.gate("support-bot", "elsewhere/release.yaml").to_dict()
    for key in ("run_id", "exit_code", "metrics", "decisions"):
        assert ran[key] == gated[key]
    assert ran["exit_code"] == 3
    assert figure(cg.summarize("latest"), "latency_p50")["upper"] is not None


def test_without_a_policy_nothing_is_decided_and_the_result_says_so():
    result = run(config_for(Spy()))
    assert (result.exit_code, result.to_dict()["action"]) == (0, None)
    assert "nothing was decided" in result.notes[-1]


def test_each_case_is_observed_missing_or_excluded():
    def system(number):
        return {0: {"label": 0}, 1: {"label": 9}, 2: {"other": 2}, 3: None, 5: {"label": 5}}[number]

    rows = [*numbers(5), {"id": "n5", "input": 5}]
    result = run(config_for(system, rows, evaluators=[MATCH | {"field": "label"}]))
    assert counts(result) == (1, 4, 1, 1)
    assert stored("error") == [None] * 4 + ["KeyError: 4", None]
    assert [latency is None for latency in stored("latency_ms")] == [False] * 4 + [True, False]


def test_the_time_out_bounds_latency_unless_the_user_declares_it():
    system = {"callable": lambda n: time.sleep(0.6 * (n == 0)) or n, "timeout_s": 0.3}
    result = run(config_for(system))
    assert counts(result) == (5, 5, 1, 0)
    assert figure(result, "latency_ms")["value_range"] == [0, 300]
    declared = [{"id": "latency_ms", "type": "mean", "range": [0, 999]}]
    result = run(config_for(system, numbers()[1:], metrics=declared))
    assert figure(result, "latency_ms")["value_range"] == [0, 999]


def test_replicates_are_separate_calls_of_one_case():
    calls = []

    def flaky(number):
        calls.append(number)
        return number if number or calls.count(0) == 1 else -1

    metrics = [{"id": "always", "type": "pass_all_k", "source": "right", "k": 3}]
    result = run(config_for(flaky, numbers(2), replicates=3, concurrency=1, metrics=metrics))
    assert sorted(calls) == [0, 0, 0, 1, 1, 1]
    assert (figure(result)["observed"], figure(result)["estimate"]) == (2, pytest.approx(2 / 3))
    assert figure(result, "always")["estimate"] == 0.5


def test_failures_show_the_inputs_and_outputs_of_the_run():
    result = run(config_for(lambda n: {"said": n}, numbers(1)), failures=True)
    case = result.to_dict()["failures"][0]["cases"][0]
    assert (case["input"], case["expected"], case["output"]) == (0, 0, {"said": 0})


def test_ranking_scores_are_bounded_means():
    rows = [{"id": n, "input": n, "expected": ["a"] * n} for n in range(2)]
    evaluators = [{"type": "mrr", "k": 2}]
    row = figure(run(config_for(lambda _: ["x", "a"], rows, evaluators=evaluators)), "mrr_at_2")
    assert (row["estimate"], row["kind"], row["value_range"]) == (0.5, "mean", [0, 1])
    assert (row["observed"], row["excluded"]) == (1, 1)


def test_a_judge_that_raises_hangs_or_gives_no_score_loses_only_its_own_score():
    async def judge(input, output):
        if input == 1:
            sys.exit("quota")
        await asyncio.sleep(60 * (input == 2))
        return {0: 7.5, 3: "great", 4: None, 5: "3"}[output]

    result = run(config_for(Spy(), evaluators=[MATCH, *judged_by(judge, timeout_s=0.3)]))
    assert counts(result) == (6, 6, 0, 0)
    assert stored("judged") == [7.5, None, None, None, None, 3]
    assert stored("error")[1:4] == [
        "judged: SystemExit: quota",
        "judged: timed out after 0.3 s",
        'judged: returned "great", which is not a score',
    ]


def test_a_judge_is_called_only_where_it_has_what_it_requires():
    rows = [*numbers(2), {"id": "n2", "input": 2}]
    strict = judged_by(lambda output, expected: output == expected)
    assert counts(run(config_for(lambda n: n // n, rows, evaluators=strict)), "judged") == (
        1,
        1,
        1,
        1,
    )
    lenient = judged_by(lambda output, expected=None: expected is None)
    assert counts(run(config_for(Spy(), rows, evaluators=lenient)), "judged") == (1, 3, 0, 0)


def test_rules_of_any_kind_may_name_a_judge_whose_scores_are_not_known_yet():
    evaluators = [
        *judged_by(lambda output: output > 0),
        *judged_by(lambda output: output, criterion="risk"),
    ]
    config = config_for(Spy(), [row | {"churned": row["input"] > 2} for row in numbers()])
    policy = {
        "metrics": [{"id": "auc", "type": "roc_auc", "source": "risk", "label": "churned"}],
        "rules": [
            {"id": "count", "metric": "judged", "max_failures": 0},
            {"id": "mean", "metric": "risk", "max": 70},
            {"id": "auc", "metric": "auc", "min": 0.5},
        ],
    }
    decisions = run(config | {"evaluators": evaluators}, policy).to_dict()["decisions"]
    assert [decision["estimate"] for decision in decisions] == pytest.approx([1, 2.5, 1])
    assert decisions[0]["state"] == "FAIL"


def test_an_error_that_only_the_scores_reveal_names_the_stored_run():
    config = config_for(Spy(), evaluators=judged_by(lambda output: output))
    with pytest.raises(cg.InputError, match=r"outside its declared range.*clustergate gate run_"):
        run(config, range="judged=0:2")
    assert figure(cg.summarize("latest"), "judged")["estimate"] == 2.5


def test_recorded_answers_bring_their_own_columns_and_their_gaps_are_missing():
    answers = [
        {"id": "n1", "output": 0, "cost": 2},
        {"id": "n0", "output": 0, "cost": 4},
        {"id": "n2", "error": "refused"},
        {"id": "n3", "output": None},
        {"id": "stray", "output": 1, "cost": 100},
    ]
    system = {"recorded": write_rows("answers.jsonl", answers)}
    result = run(config_for(system, numbers(5, cost=50, group_id="g")))
    assert counts(result) == (1, 2, 3, 0)
    assert (figure(result, "cost")["estimate"], figure(result)["clusters"]) == (3, 1)
    assert stored("error") == [None, None, "refused", "no output was recorded", "never ran"]
    assert "'stray'" in result.notes[0]


def test_recorded_replicates_and_groups_are_kept():
    answers = [{"id": "n0", "trial": t, "output": t, "group_id": "g"} for t in range(2)]
    result = run(config_for({"recorded": write_rows("answers.jsonl", answers)}, numbers(2)))
    row = figure(result)
    assert (row["estimate"], row["observed"], row["missing"], row["clusters"]) == (0.5, 1, 1, 1)


@pytest.mark.parametrize(
    ("answers", "settings", "message"),
    [
        ([{"id": "other", "output": 1}], {}, "no `output` for any"),
        ([{"id": "n0", "answer": 1}], {}, "no `output` for any"),
        ([{"id": "n0", "output": 1}], {"replicates": 2}, "fewer than 2 replicates"),
        (
            [{"id": f"n{n}", "output": 1, "session_id": 1} for n in (0, 1)],
            {},
            "'session_id' repeats",
        ),
    ],
)
def test_unusable_recorded_answers_are_refused(answers, settings, message):
    with pytest.raises(cg.InputError, match=message):
        run(config_for({"recorded": write_rows("answers.jsonl", answers)}, **settings))


def test_old_results_in_the_dataset_never_stand_for_new_ones():
    rows = numbers(right=True, output=0, error="old", latency_ms=1e6)
    assert counts(run(config_for(lambda _: 1 / 0, rows))) == (0, 0, 6, 0)
    assert stored("latency_ms") == [None] * 6
    assert load_run("latest", Options()).payloads(None)["output"].is_null().all()


def test_a_spreadsheet_is_a_dataset_under_the_configured_columns():
    Path("cases.csv").write_text("q,chat,input,expected,topic\n007,a,two,4,x\n7,a,six,12,y\n")
    config = config_for(lambda word: {"two": 4, "six": "12"}[word], dataset="cases.csv")
    result = run(config | {"columns": {"id": "q", "group": "chat"}, "slices": ["topic"]})
    assert (counts(result), figure(result)["clusters"]) == ((2, 2, 0, 0), 1)
    assert "slice/topic=y" in [row["scope"] for row in result.to_dict()["metrics"]]


def policy_of(rule=FLOOR, **settings):
    return {"policy": {"rules": [rule]} | settings}


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ({}, policy_of(FLOOR | {"metric": "rihgt"}), "Did you mean 'right'"),
        ({}, policy_of(FLOOR | {"min": 70}), "outside the range"),
        ({}, policy_of(FLOOR | {"scope": "slice/language=en"}), "no column 'language'"),
        ({}, policy_of(FLOOR | {"metric": "old_score"}), "column of the dataset"),
        ({}, policy_of(require_groups=True), "require_groups"),
        ({}, policy_of(metrics=[{"id": "x", "source": "nothing"}]), "'nothing'"),
        ({}, policy_of({"id": "r", "metric": "right", "kind": "superiority"}), "baseline"),
        ({}, {"policy": "absent.yaml"}, "absent.yaml"),
        ({}, {"baseline": "latest"}, "latest"),
        ({}, {"resume": "latest"}, "latest"),
        ({}, {"slice": "language"}, "no column 'language'"),
        ({}, {"suite": "cases.jsonl"}, "from the dataset"),
        ({"slices": ["language"]}, {}, "no column 'language'"),
        ({"dataset": "absent.jsonl"}, {}, "absent.jsonl"),
        ({"metrics": [{"id": "x", "source": "latency"}]}, {}, "Did you mean 'latency_ms'"),
        ({"metrics": [{"id": "x", "type": "pass_at_k", "source": "right", "k": 2}]}, {}, "k = 2"),
        ({"evaluators": [MATCH, MATCH]}, {}, "appears 2 times"),
        ({"evaluators": [MATCH | {"criterion": "Group_ID"}]}, {}, "reserved"),
        ({"evaluators": [MATCH | {"expected_field": "gold"}]}, {}, "no case has a label"),
        ({"evaluators": [MATCH | {"feild": "x"}]}, {}, "Did you mean 'field'"),
        ({"evaluators": [{"type": "regex", "pattern": "(?=a)"}]}, {}, "look-around"),
        ({"evaluators": judged_by("absent_module:judge")}, {}, "cannot import"),
        ({"evaluators": judged_by(lambda answer: 1)}, {}, "Name its parameters"),
    ],
)
def test_mistakes_are_refused_before_any_call_and_store_nothing(settings, arguments, message):
    spy = Spy()
    with pytest.raises((cg.InputError, cg.ConfigurationError), match=message):
        run(config_for(spy, numbers(old_score=1), **settings), **arguments)
    assert not spy.inputs
    assert not Path(".clustergate").exists()


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([*numbers(1), {"id": "n1", "expected": 1}], "line 2: case 'n1' has no `input`"),
        (numbers(trial=1), "has replicates"),
        (numbers(conversation_id=1), "--group"),
        (numbers(1) * 2, "'n0'"),
    ],
)
def test_an_unusable_dataset_is_refused(rows, message):
    with pytest.raises(cg.InputError, match=message):
        run(config_for(Spy(), rows))


def test_no_option_is_advised_that_run_lacks():
    rows = [row | {"take": take} for row in numbers() for take in (1, 2)]
    with pytest.raises(cg.InputError, match="'n0'") as refusal:
        run(config_for(Spy(), rows))
    assert "--replicate" not in str(refusal.value)


def test_several_baselines_keep_their_meaning_when_the_run_is_resumed():
    first, second, third = (run(config_for(Spy())).to_dict()["run_id"] for _ in range(3))
    system = Interrupter()
    config, baselines = config_for(system, concurrency=1), ["latest~0..1", first]
    with pytest.raises(cg.InputError, match="same run"):
        run(config, baseline=["latest~0..1", second])
    system.interrupt(config, baseline=baselines)
    text = json.dumps(run(config, resume="latest", baseline=baselines).to_dict())
    assert all(run_id in text for run_id in (first, second, third))


def test_a_suite_that_has_grown_needs_allow_new_cases():
    write_starter(Path())
    assert invoke(["run", "--no-policy"]) == 0
    assert invoke(["tag", "latest", "released"]) == 0
    with Path("conversations.jsonl").open("a") as dataset:
        print(json.dumps({"id": "new", "input": "refund", "expected": "refund"}), file=dataset)
    command = ["run", "--config", "candidate.yaml", "--policy", "compare.yaml"]
    assert invoke([*command, "--baseline", "released"]) != 0
    assert invoke([*command, "--baseline", "released", "--allow-new-cases"]) == 0


def test_a_rule_on_errors_or_a_ratio_is_checked_before_the_calls_and_judged_after():
    ratio = {
        "id": "wer",
        "type": "ratio",
        "numerator": "judged.wrong",
        "denominator": "judged.words",
    }
    rules = [
        {"id": "up", "metric": "errored", "max": 0.9},
        {"id": "w", "metric": "wer", "max": 0.9},
    ]
    judge = judged_by(lambda output: {"wrong": output % 2, "words": 5})
    config = config_for(lambda n: n // n * n, numbers(41), evaluators=judge)
    decisions = run(config, {"metrics": [ratio], "rules": rules}).decisions
    assert [decision.estimate for decision in decisions] == pytest.approx([1 / 41, 0.1])


def test_a_baseline_with_other_groups_is_refused_before_any_call():
    spy, baseline = Spy(), pl.DataFrame({"id": ["n0"], "group_id": ["old"], "right": [True]})
    with pytest.raises(cg.InputError, match="same groups"):
        run(config_for(spy, numbers(group_id="new")), baseline=baseline)
    assert not spy.inputs


def test_an_unwritable_report_is_refused_before_any_call():
    write_starter(Path())
    assert invoke(["run", "--report", "app.py/report.md"]) == 2
    assert not Path(".clustergate").exists()


async def echo(value):
    return value


@pytest.mark.parametrize("system", [echo, Spy()])
def test_it_runs_inside_an_event_loop_and_off_the_main_thread(system):
    config = config_for(system)

    async def notebook_cell():
        return run(config)

    with ThreadPoolExecutor() as threads:
        results = [asyncio.run(notebook_cell()), threads.submit(run, config).result()]
    assert [counts(result) for result in results] == [(6, 6, 0, 0)] * 2


def test_progress_counts_the_calls_of_the_system_and_of_judges():
    seen = []
    config = config_for(Spy(), evaluators=judged_by(lambda output: True))
    run(config, progress=lambda *counts: seen.append(counts))
    assert (6, 12) in seen
    assert seen[-1] == (12, 12)
    assert seen == sorted(seen)


class Interrupter(Spy):
    """Raises on 1, and on its first sight of 3 sends a signal and does not answer."""

    def __init__(self, number=signal.SIGINT):
        super().__init__()
        self.number, self.released = number, threading.Event()

    def __call__(self, output):
        if super().__call__(output) == 3 and self.inputs.count(3) == 1:
            time.sleep(0.1)
            os.kill(os.getpid(), self.number)
            self.released.wait(10)
        return 1 / 0 if output == 1 else output

    def interrupt(self, config, **arguments):
        with pytest.raises(cg.UnfinishedRunError, match="--resume run_"):
            run(config, **arguments)
        self.released.set()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_resumed_run_repeats_no_finished_call_and_keeps_its_errors(number):
    system, handler = Interrupter(number), signal.getsignal(number)
    config = config_for(system, concurrency=1)
    system.interrupt(config)
    assert signal.getsignal(number) is handler
    with pytest.raises(cg.UnfinishedRunError):
        cg.summarize("latest")
    result = run(config | {"concurrency": 4}, resume="latest")
    assert sorted(system.inputs) == [0, 1, 2, 3, 3, 4, 5]
    assert counts(result) == (5, 5, 1, 0)
    assert cg.runs()["run_id"].to_list() == [result.to_dict()["run_id"]]


def test_a_judges_calls_are_kept_too():
    system, judge = Spy(), Interrupter()
    config = config_for(system, concurrency=1, evaluators=judged_by(judge))
    judge.interrupt(config)
    run(config, resume="latest")
    assert (len(system.inputs), sorted(judge.inputs)) == (6, [0, 1, 2, 3, 3, 4, 5])
    assert stored("judged") == [0, None, 2, 3, 4, 5]


def test_resuming_needs_the_same_suite_and_configuration_and_keeps_its_baseline():
    before = run(config_for(Spy())).to_dict()["run_id"]
    system = Interrupter()
    config = config_for(system, concurrency=1)
    system.interrupt(config, baseline="latest")
    with pytest.raises(cg.InputError, match="configuration has changed"):
        run(config | {"evaluators": [MATCH | {"ignore_case": True}]}, resume="latest")
    write_rows("cases.jsonl", [row | {"input": 0} for row in numbers()])
    with pytest.raises(cg.InputError, match="suite has changed"):
        run(config, resume="latest")
    write_rows("cases.jsonl", reversed(numbers()))
    result = run(config, resume="latest", baseline="latest")
    assert result.to_dict()["baseline_run_id"] == before
    assert stored("right") == [True, None, True, True, True, True]
