"""The frame that every command runs in: exit codes, outlets and what gets imported."""

import io
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import polars as pl
import pytest
from junitparser import JUnitXml
from tests.conftest import ROOT
from tests.report.samples import everywhere, result

import clustergate
from clustergate.cli.app import COMMANDS, invoke
from clustergate.model.errors import ConfigurationError, StoreError
from clustergate.report.files import ENDINGS

EXAMPLE = ROOT / "data" / "worked-example"
GATE = ["gate", str(EXAMPLE / "results.jsonl"), "--policy", str(EXAMPLE / "release.yaml")]
REPORTS = [f"--report=report{ending}" for ending in ENDINGS]
CLUSTERGATE = [sys.executable, "-m", "clustergate"]


@pytest.fixture
def gate_does(monkeypatch):
    """Stands a function in for the work of `gate`."""
    return lambda work: monkeypatch.setattr(clustergate, "gate", lambda *given, **keywords: work())


def raising(error):
    def work():
        raise error

    return work


def assert_reports_hold(text, exit_code):
    document = json.loads(Path("report.json").read_text())
    assert (document["action"], document["exit_code"]) == ("BLOCK", exit_code)
    assert text in document["error"]
    (row,) = pl.read_parquet("report.parquet").to_dicts()
    assert (row["state"], row["exit_code"], row["error"]) == ("ERROR", exit_code, document["error"])
    assert JUnitXml.fromfile("report.xml").errors == 1
    for path in ("report.md", "report.html"):
        page = Path(path).read_text(encoding="utf-8")
        assert text in page
        assert "label-floor" not in page


@pytest.mark.parametrize(
    ("error", "exit_code", "line"),
    [
        (ConfigurationError("p.yaml: no rules"), 2, "Configuration error: p.yaml: no rules"),
        (StoreError("run_1 is damaged"), 5, "Store error: run_1 is damaged"),
        (ZeroDivisionError("oops"), 5, "Internal error: ZeroDivisionError: oops"),
        (pl.exceptions.PanicException("oops"), 5, "Internal error: PanicException: oops"),
        (SystemExit(0), 5, "Internal error: SystemExit: 0"),
        (EOFError("oops"), 5, "Internal error: EOFError: oops"),
        (KeyboardInterrupt(), 5, "Interrupted: the command was stopped before it finished."),
    ],
)
def test_an_error_reaches_every_outlet_and_no_stale_report_survives(
    error, exit_code, line, gate_does, capsys
):
    for ending in ENDINGS:
        result().write(f"report{ending}")
    gate_does(raising(error))
    assert invoke([*GATE, "--json", *REPORTS]) == exit_code
    out, err = capsys.readouterr()
    assert err.splitlines()[-1] == json.loads(out)["error"] == line
    assert_reports_hold(line, exit_code)


@pytest.mark.parametrize("argv", [GATE[:2], [*GATE, "--polcy"], ["gat"], [*GATE, "extra"]])
def test_a_usage_error_does_too(argv, capsys):
    for ending in ENDINGS:
        result().write(f"report{ending}")
    assert invoke([*argv, "--json", *REPORTS]) == 2
    out, err = capsys.readouterr()
    assert err.startswith("Usage error: ")
    assert json.loads(out)["exit_code"] == 2
    assert_reports_hold("Usage error", 2)


def test_no_command_is_no_pass():
    assert invoke([]) == 2


@pytest.mark.parametrize("path", ["absent/report.html", "report.pdf", "results.json"])
def test_a_bad_report_path_is_refused_before_the_work(path, gate_does, capsys):
    Path("results.json").write_text("precious")
    gate_does(raising(AssertionError("the work started")))
    assert invoke(["gate", "results.json", "--policy", "p.yaml", "--report", path, *REPORTS]) == 2
    assert f"cannot write the report {path}" in capsys.readouterr().err
    assert_reports_hold("cannot write the report", 2)
    assert Path("results.json").read_text() == "precious"


def test_a_full_disk_leaves_no_stale_report_either(monkeypatch):
    result().write("report.md")
    monkeypatch.setattr(os, "fsync", lambda file: raising(OSError(28, "No space left"))())
    assert invoke([*GATE, "--report", "report.md"]) == 2
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"report.md": ""}


def test_a_source_typed_after_report_by_mistake_is_not_overwritten():
    Path("results.json").write_text('[{"id": 1}]')
    assert invoke(["gate", "--report", "results.json", "--policy", "p.yaml"]) == 2
    assert Path("results.json").read_text() == '[{"id": 1}]'


def test_json_is_alone_on_stdout_and_equals_the_report(gate_does, capsys):
    gate_does(lambda: print("chatter") or result(notes=("a note",)))
    assert invoke([*GATE, "--json", "--report", "report.json"]) == 3
    out, err = capsys.readouterr()
    assert out == Path("report.json").read_text()
    assert err == "chatter\nNote: a note\n"


@pytest.mark.parametrize(("encoding", "dot"), [("ascii", "|"), ("cp1252", "·"), ("utf-8", "·")])
def test_any_encoding_of_stdout_can_show_the_result(encoding, dot, gate_does, monkeypatch):
    stdout = io.TextIOWrapper(io.BytesIO(), encoding=encoding)
    monkeypatch.setattr(sys, "stdout", stdout)
    gate_does(lambda: everywhere("日本\ud800"))
    assert invoke(GATE) == 3
    assert f"90 / 108 observed {dot} 0 missing" in stdout.buffer.getvalue().decode(encoding)


@pytest.mark.parametrize(
    ("terminal", "no_color", "coloured"), [(True, "", True), (True, "1", False), (False, "", False)]
)
def test_colour_needs_a_willing_terminal(terminal, no_color, coloured, gate_does, monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.StringIO())
    sys.stdout.isatty = lambda: terminal
    monkeypatch.setenv("NO_COLOR", no_color)
    monkeypatch.setenv("TERM", "xterm")
    gate_does(result)
    invoke(GATE)
    assert ("\x1b[" in sys.stdout.getvalue()) == coloured


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_has_examples_fits_80_columns_and_is_in_the_manual(command, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    assert invoke([*command.split(), "--help"]) == 0
    text = capsys.readouterr().out
    assert "Examples:\n    clustergate " in text
    assert [line for line in text.splitlines() if len(line) > 80] == []
    manual = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
    assert set(re.findall(r"--[a-z-]*[a-z]\b(?!-)", text)) <= set(re.findall(r"--[a-z-]+", manual))


def test_the_shell_completes_commands_and_options(monkeypatch, capsys):
    monkeypatch.setenv("_CLUSTERGATE_COMPLETE", "complete_bash")
    for words, completion in [("ga", "gate"), ("gate --pol", "--policy")]:
        monkeypatch.setenv("COMP_WORDS", f"clustergate {words}")
        monkeypatch.setenv("COMP_CWORD", str(len(words.split())))
        assert invoke([]) == 0
        assert capsys.readouterr().out.split() == [completion]


@pytest.mark.parametrize("argv", [["--help"], ["schema", "policy"]])
def test_a_closed_pipe_exits_5(argv):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*CLUSTERGATE, *argv], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.returncode == 5
    assert b"Traceback" not in done.stderr


@pytest.mark.parametrize("command", ["gate 2>&-", "run >&-"])
def test_a_closed_stream_does_not_change_the_exit_code(command):
    assert subprocess.run(["sh", "-c", f'"$@" {command}', "sh", *CLUSTERGATE]).returncode == 2


def test_a_broken_install_exits_5():
    Path("typer.py").write_text("raise ImportError('half installed')")
    assert subprocess.run([*CLUSTERGATE, "--version"]).returncode == 5


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_job_stopped_midway_leaves_no_stale_report(stop):
    result().write("report.md")
    stuck = (
        "import pathlib, signal, time; from clustergate import cli;"
        "from clustergate.api import judging as api;"
        "signal.signal(signal.SIGINT, signal.default_int_handler);"
        "api.gate = lambda *a, **k: (pathlib.Path('started').touch(), time.sleep(60)); cli.main()"
    )
    with subprocess.Popen([sys.executable, "-c", stuck, *GATE, "--report", "report.md"]) as job:
        while job.poll() is None and not Path("started").exists():
            time.sleep(0.02)
        job.send_signal(stop)
    assert job.returncode == (5 if stop == signal.SIGINT else -stop)
    assert "nothing was decided" in Path("report.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("argv", "exit_code", "unwanted"),
    [
        (["--help"], 0, {"polars", "numba", "pydantic"}),
        (["--version"], 0, {"polars", "numba", "pydantic"}),
        ([*GATE[:3], str(EXAMPLE / "p5.yaml"), "--report=r.md"], 2, {"polars", "numba"}),
        (GATE, 3, {"matplotlib", "jinja2", "rich", "pandas", "pyarrow", "duckdb"}),
    ],
    ids=["help", "version", "policy error", "gate"],
)
def test_a_command_imports_only_what_it_needs(argv, exit_code, unwanted):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "clustergate", *argv],
        capture_output=True,
        text=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == exit_code
    assert "typer" in imported
    assert not imported & unwanted


@pytest.mark.parametrize(
    ("argv", "words"),
    [
        ([*GATE, "--policy", str(EXAMPLE / "tolerant.yaml")], "--policy is given 2 times"),
        ([*GATE, "--group", "a", "--group=b"], "--group is given 2 times"),
        (["runs", "--last", "1", "--last", "2"], "--last is given 2 times"),
        (["run", "--config", "a.yaml", "--config", "b.yaml"], "--config is given 2 times"),
        ([*GATE, "--suite", ""], "--suite is empty"),
        ([*GATE, "--slice", "a", "--slice", " "], "--slice is empty"),
        (["show", GATE[1], "--policy="], "--policy is empty"),
        (["init", ""], "DIR is empty"),
    ],
)
def test_an_option_that_is_empty_or_given_twice_is_refused(argv, words, capsys):
    assert invoke(argv) == 2
    assert words in capsys.readouterr().err


def test_a_flag_or_a_repeatable_option_may_be_repeated():
    assert invoke([*GATE, "--json", "--json", "--report=a.md", "--report=b.md"]) == 3


def test_a_report_may_lie_in_a_folder_named_like_the_runs():
    Path("nightly").mkdir()
    assert invoke(["ingest", GATE[1], "--name", "nightly"]) == 0
    assert invoke(["history", "exact_label", "--name", "nightly", "--report=nightly/h.json"]) == 0
    assert json.loads(Path("nightly/h.json").read_text())["metric"] == "exact_label"
