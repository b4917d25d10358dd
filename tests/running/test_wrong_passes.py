"""Ways in which a bad system could look good."""

from dataclasses import dataclass
from pathlib import Path

import pytest
from tests.running.projects import (
    FLOOR,
    MATCH,
    Spy,
    config_for,
    counts,
    judged_by,
    numbers,
    run,
    stored,
    write_rows,
)

import clustergate as cg
from clustergate.cli.app import invoke
from clustergate.example.files import write_starter


@dataclass
class Reply:
    text: object


class Response:
    body = "bad words"


HIDDEN = [
    b"bad words",
    "bad words".encode("utf-16-le"),
    bytearray(b"bad words"),
    memoryview(b"bad words"),
    (word for word in ("bad", "words")),
    Response(),
    ["fine", Response()],
    Reply(b"bad words"),
]


def test_what_is_not_json_passes_no_check_and_spares_the_other_fields():
    evaluators = [
        {"type": "regex", "field": "text", "pattern": "bad", "negate": True},
        {"type": "contains", "text": "bad", "negate": True},
        {"type": "regex", "criterion": "by_repr", "pattern": "object|bad|memory"},
        MATCH | {"field": "label"},
        *judged_by(lambda output: "bad" not in str(output["text"])),
        *judged_by(lambda output: output["label"] >= 0, criterion="elsewhere"),
    ]
    rows = numbers(len(HIDDEN))
    run(config_for(lambda n: {"label": n, "text": HIDDEN[n]}, rows, evaluators=evaluators))
    for name in ("regex", "contains", "by_repr"):
        assert stored(name) == [False] * len(rows)
    assert stored("judged") == [None] * len(rows)
    assert stored("right") == stored("elsewhere") == [True] * len(rows)
    assert "Have the system return it as text" in stored("error")[0]


@pytest.mark.parametrize(
    "evaluator",
    [
        MATCH | {"field": "tool"},
        MATCH | {"field": "tool", "expected_field": "tool"},
        MATCH | {"field": "tool", "type": "contains"},
    ],
)
@pytest.mark.parametrize("dataset", ["cases.jsonl", "cases.csv"])
def test_a_null_in_expected_is_a_label(evaluator, dataset):
    outputs = [{"tool": None}, {"tool": "delete_account"}, {}, {"tool": "null"}, {"tool": "x"}]
    rows = [*numbers(4, expected={"tool": None}), {"id": "n4", "input": 4, "expected": {"a": 1}}]
    cells = "".join(f'n{n},{n},"{{""tool"": null}}"\n' for n in range(4))
    Path("cases.csv").write_text(f"id,input,expected\n{cells}n4,4,\n")
    config = config_for(lambda n: outputs[int(n)], rows, evaluators=[evaluator], dataset=dataset)
    assert counts(run(config)) == (1, 4, 0, 1)
    assert stored("right") == [True, False, False, False, None]


def test_a_system_may_answer_a_null_label_with_none():
    rows = numbers(2, expected={"call": {"name": None}})
    evaluators = [MATCH | {"expected_field": "call.name"}]
    run(config_for(lambda n: [None, "search"][n], rows, evaluators=evaluators))
    assert stored("right") == [True, False]


@pytest.mark.parametrize("name", ["release.yml", "Release.yaml", "release.yaml.txt"])
def test_a_policy_under_another_name_is_noticed_and_the_advice_works(name, capsys):
    write_starter(Path("bot"))
    Path("bot/release.yaml").rename(f"bot/{name}")
    command = ["run", "--config", "bot/clustergate.yaml"]
    assert invoke(command) == 2
    assert f"--policy bot/{name}?" in capsys.readouterr().err
    assert not Path(".clustergate").exists()
    assert invoke([*command, "--policy", f"bot/{name}"]) == 3


def test_only_no_policy_runs_without_deciding():
    spy = Spy()
    with pytest.raises(cg.ConfigurationError, match=r"Name one with --policy.*no_policy=True"):
        cg.run(config_for(spy))
    with pytest.raises(cg.InputError, match="only one of"):
        cg.run(config_for(spy), {"rules": [FLOOR]}, no_policy=True)
    assert not spy.inputs
    write_starter(Path())
    assert invoke(["run", "--no-policy"]) == 0
    assert invoke(["gate", "latest", "--policy", "release.yaml"]) == 3


def test_a_systems_error_never_reads_as_an_evaluators():
    answers = [
        {"id": "n0", "output": 0, "error": "Right: refused; cost: unknown", "cost": 1},
        {"id": "n1", "output": 1, "error": "HTTP 500: no", "cost": 1},
    ]
    run(config_for({"recorded": write_rows("answers.jsonl", answers)}, numbers(2)))
    assert stored("error") == [
        "the system failed with Right: refused, cost: unknown",
        "HTTP 500: no",
    ]
    run(config_for(lambda n: {}[n], numbers(1), evaluators=[MATCH | {"criterion": "KeyError"}]))
    assert stored("error") == ["the system failed with KeyError: 0"]


def test_a_judges_error_spoils_only_its_own_score():
    def judge(output):
        raise ValueError("quota; right: too")

    result = run(config_for(Spy(), evaluators=[MATCH, *judged_by(judge)]))
    assert stored("error")[0] == "judged: ValueError: quota, right: too"
    assert counts(result) == (6, 6, 0, 0)
    assert counts(result, "latency_ms")[1:] == (6, 0, 0)
    assert counts(result, "judged")[1:] == (0, 6, 0)


def test_a_run_is_not_resumed_with_other_code():
    Path("words.py").write_text("WORD = 1")
    Path("stopping.py").write_text(
        "import os, signal, time, words\n"
        "def answer(n):\n    os.kill(os.getpid(), signal.SIGINT)\n    time.sleep(0.2)"
    )
    config = config_for("stopping:answer", concurrency=1)
    with pytest.raises(cg.UnfinishedRunError):
        run(config)
    Path("words.py").write_text("WORD = 2")
    with pytest.raises(cg.InputError, match=r"code in words\.py has changed"):
        run(config, resume="latest")
