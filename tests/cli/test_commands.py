"""`show`, `gate`, `compare` and `plan` hand their options on and print what Python returns."""

import json

import pytest
from tests.conftest import ROOT

import clustergate as cg
from clustergate.cli.app import invoke

BOT = ROOT / "data" / "support-bot"
NEW, OLD, POLICY = (str(BOT / n) for n in ("candidate.jsonl", "baseline.jsonl", "compare.yaml"))
ENGLISH = "metadata.language=en"


@pytest.mark.parametrize(
    ("argv", "call"),
    [
        (
            ["show", NEW, "--slice", "metadata.topic", "--range", "judge_score=1:10", "--failures"],
            lambda: cg.summarize(
                NEW, slice="metadata.topic", range={"judge_score": (1, 10)}, failures=True
            ),
        ),
        (["show", NEW, "--policy", POLICY], lambda: cg.summarize(NEW, POLICY)),
        (
            ["gate", OLD, "--policy", POLICY, "--skip-comparisons", "--where", ENGLISH],
            lambda: cg.gate(OLD, POLICY, skip_comparisons=True, where=ENGLISH),
        ),
        (
            ["compare", OLD, NEW, "--policy", POLICY, "--baseline-where", ENGLISH],
            lambda: cg.compare(OLD, NEW, POLICY, baseline_where=ENGLISH),
        ),
        (["compare", NEW, OLD], lambda: cg.compare(NEW, OLD)),
        (["plan", OLD, NEW, "--policy", POLICY], lambda: cg.plan(OLD, POLICY, NEW)),
    ],
    ids=["show", "show with policy", "gate", "compare", "compare without policy", "plan"],
)
def test_a_command_equals_its_function(argv, call, capsys):
    expected = call()
    assert invoke([*argv, "--json"]) == expected.exit_code
    assert json.loads(capsys.readouterr().out) == expected.to_dict()
    assert invoke(argv) == expected.exit_code
    assert capsys.readouterr().out == f"{expected}\n"
