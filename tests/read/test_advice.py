"""A refusal's first suggestion, followed as it is printed, leads to the right figure."""

import json
import random
import shlex
import uuid
from pathlib import Path

import polars as pl
import pytest
from tests.read import tool_logs
from tests.read.reading import INPUTS, refusal, save

from clustergate.cli.app import invoke
from clustergate.model.advice import Change


def followed(capsys, *argv, command="show"):
    """The options of the command that a refusal prints, and the metrics that it then shows."""
    assert invoke([command, *map(str, argv), "--json"]) == 2
    printed = shlex.split(capsys.readouterr().err.rpartition("Try: ")[2])
    assert invoke(printed[1:]) == 0
    metrics = json.loads(capsys.readouterr().out)["metrics"]
    return " ".join(printed[4:]), {row["metric"]: row for row in metrics}


@pytest.mark.parametrize(
    ("name", "given", "options", "metric", "estimate"),
    [
        ("markdown_cell.csv", [], "--id question", "faithfulness", 0.5),
        ("no_key.json", [], "--id @line", "tokens", 5),
        ("trials_uuid.json", [], "--id task_id --replicate trial_name", "solved", 0.8),
        ("trials_uuid.json", ["--id=task_id"], "--json --replicate trial_name", "solved", 0.8),
    ],
)
def test_the_printed_command_works(capsys, name, given, options, metric, estimate):
    found, metrics = followed(capsys, INPUTS / name, *given)
    assert (found, metrics[metric]["estimate"]) == (options, pytest.approx(estimate))


def generated(chance):
    """Systems × conversations × turns × repeats, under names that people use."""
    pick, rows = chance.choice, []
    systems, most_turns, repeats = pick([1, 2, 3]), pick([1, 1, 4]), pick([1, 1, 3])
    names = {
        "whole": pick(["question_id", "task", "Conversation ID", "prompt", "dialog", "ticket"]),
        "turn": pick(["turn", "step_index", "part"]),
        "repeat": pick(["attempt", "seed", "trial", "rollout_id"]),
        "system": pick(["model", "model_id", "prompt_version", "arm"]),
    }
    wholes = [(f"it's {n}", chance.randint(min(2, most_turns), most_turns)) for n in range(25)]
    for system in range(systems):
        for whole, turns in wholes:
            for turn in range(turns):
                rows += [
                    {
                        "uuid": str(uuid.UUID(int=chance.getrandbits(128))),
                        "error_code": None,
                        "lang": "en" if whole < "it's 2" else "fr",
                        "whole": whole,
                        "turn": turn,
                        "repeat": repeat,
                        "system": f"v {system}",
                        "answer": f"text {chance.random()}",
                        "outcome": pick(["done", "timeout"]),
                        "ms": chance.randrange(900),
                        "quality": chance.random(),
                    }
                    for repeat in range(repeats)
                ]
    chance.shuffle(rows)
    frame = pl.DataFrame(rows)
    one = (
        frame.filter(system=f"v {systems - 1}")
        .group_by("whole", "turn")
        .agg(pl.col("quality").mean())
    )
    sizes = {"system": systems, "turn": most_turns, "repeat": repeats}
    frame = frame.drop(name for name, size in sizes.items() if size == 1)
    return frame.select(chance.sample(frame.columns, frame.width)).rename(names, strict=False), one


@pytest.mark.parametrize("seed", range(40))
def test_the_first_suggestion_reaches_the_right_figure(capsys, seed):
    frame, cases = generated(random.Random(seed))
    name = ("a.csv", "a.ndjson", "a.parquet")[seed % 3]
    getattr(frame, f"write_{name[2:]}")(name)
    options, metrics = followed(capsys, name)
    row = metrics["quality"]
    assert row["estimate"] == pytest.approx(cases["quality"].mean()), options
    assert (row["observed"], row["clusters"] or 25) == (len(cases), 25), options
    assert "uuid" not in options


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("doc_id,task,score\n0,a,1\n1,a,0\n2,a,1\n0,b,1\n1,b,0\n2,b,1", "--id task --id doc_id"),
        ("id,score\na,1\na,0\nb,1\nb,1", "--replicate @line"),
        ("input,output,score\nhi,x,1\nbye,y,0", "--id input"),
        ("trace_id,score\nt1,1\nt2,0", "--id @line"),
        ("id,thread,patient,score\na,1,p,1\nb,1,p,0\nc,2,p,1\nd,3,q,1", "--group patient"),
    ],
)
def test_other_shapes(capsys, content, options):
    assert followed(capsys, save("a.csv", content))[0] == options


def inspect_run(day, task, score):
    Path("logs").mkdir(exist_ok=True)
    header = tool_logs.inspect_header(range(4))
    header["eval"]["task"] = task
    name = f"2026-03-0{day}T10-00-00+00-00_{task}_{f'{task}{day}' * 11}.eval"
    samples = [tool_logs.inspect_sample(n, {"match": score}) for n in range(4)]
    tool_logs.write_inspect(f"logs/{name}", samples, header)
    return name


def test_of_several_inspect_runs_only_a_whole_latest_one_is_offered(capsys):
    _, latest = inspect_run(1, "a", "C"), inspect_run(2, "a", "I")
    options, metrics = followed(capsys, "logs")
    assert (options, metrics["match"]["estimate"]) == (f"--where file={latest}", 0)
    inspect_run(3, "b", "C")
    assert refusal("logs").endswith("These are several runs. Give each run a folder of its own.")


def test_inspects_crossed_clusters_print_a_command_that_chooses_one(capsys):
    header = tool_logs.inspect_header(range(6))
    header["eval"]["metrics"] = [{"options": {"cluster": key}} for key in ("page", "judge")]
    samples = [
        tool_logs.inspect_sample(n, {"match": "C"}, metadata={"page": n // 2, "judge": n % 2})
        for n in range(6)
    ]
    options, metrics = followed(capsys, tool_logs.write_inspect("log.eval", samples, header))
    assert (options, metrics["match"]["clusters"]) == ("--group metadata.page", 3)


def test_several_lm_eval_runs_print_a_command_that_chooses_the_latest(capsys):
    for day, score in ((1, 1), (2, 0)):
        samples = [tool_logs.lm_eval_sample(n, {"acc": score}) for n in range(3)]
        tool_logs.write_lm_eval("out", "t", samples, f"2026-03-0{day}T10-00-00")
    options, metrics = followed(capsys, "out")
    assert (options, metrics["acc"]["estimate"]) == ("--where run=2026-03-02T10-00-00", 0)


@pytest.mark.parametrize(
    ("sources", "options", "change"),
    [
        (("out", "old"), "--candidate-where run=2026-03-02T10-00-00", -1),
        (("old", "out"), "--baseline-where run=2026-03-02T10-00-00", 1),
    ],
)
def test_advice_on_a_comparison_filters_only_the_run_that_needs_it(
    capsys, sources, options, change
):
    for folder, day, score in (("old", 0, 1), ("out", 1, 1), ("out", 2, 0)):
        samples = [tool_logs.lm_eval_sample(n, {"acc": score}) for n in range(3)]
        tool_logs.write_lm_eval(folder, "t", samples, f"2026-03-0{day}T10-00-00")
    found, metrics = followed(capsys, *sources, command="compare")
    assert (found, metrics["acc"]["estimate"]) == (f"--json {options}", change)


def test_advice_on_a_candidate_outlasts_a_fault_in_its_baseline(capsys):
    assert invoke(["compare", str(INPUTS / "markdown_cell.csv"), "./absent.csv"]) == 2
    assert "--id question" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("names", "options"),
    [
        (("2026-03-01.csv", "2026-03-02.csv"), "--where file=2026-03-02.csv"),
        (("2026-03-01_code.csv", "2026-03-02_math.csv"), "--id file --id id"),
    ],
)
def test_dated_files_are_runs_only_if_nothing_else_tells_them_apart(capsys, names, options):
    for name in names:
        save(f"nights/{name}", "id,score\na,1\nb,0\nc,1\n")
    assert followed(capsys, "nights")[0] == options


def test_a_way_out_that_fails_is_not_offered():
    path = save("a.csv", "id,group_id,thread\na,g,x\nb,g,y\nc,h,x\nd,i,y\n")
    assert "--group" not in refusal(path) and "--no-group" in refusal(path)


def test_a_change_replaces_the_options_that_it_supersedes():
    argv = ["gate", "--id", "a", "--group-pattern=(.)", "--where", "x=1", "--", "--id"]
    assert Change(id=("a", "b c"), group="a", where=(("y", "2"),)).command(argv) == (
        "clustergate gate --where x=1 --id a --id 'b c' --group a --where y=2 -- --id"
    )
