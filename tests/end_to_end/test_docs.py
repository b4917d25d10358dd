"""Runs the manual. A page's blocks run in order in one empty folder.

A block with `title="NAME"` is saved under that name. Each command of an `sh` block must exit 0, or
N where its line ends in `# exit N`. `python` blocks run too, and each line of an `output` block
must have been printed by the block before it.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from tests.conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w*)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
NEEDS_A_SHELL = re.compile(r"[|><$*;&]")


def run_command(line, cli):
    words = shlex.split(line, comments=True)
    if words[0] == "clustergate" and not NEEDS_A_SHELL.search(line):
        return cli(*words[1:])
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        line, shell=True, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    return done.returncode, done.stdout, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_page_runs_as_written_and_its_links_resolve(page, cli, capsys):
    text, printed, names = page.read_text(encoding="utf-8"), "", {}
    for language, title, body in BLOCK.findall(text):
        if title:
            Path(title).write_text(body, encoding="utf-8")
        elif language == "python":
            exec(body, names)
            printed = capsys.readouterr().out
        elif language == "sh":
            printed = ""
            for line in body.replace("\\\n", " ").splitlines():
                if line.strip() and not line.startswith("#"):
                    code, out, err = run_command(line, cli)
                    expected = re.search(r"# exit (\d)", line)
                    assert code == (int(expected[1]) if expected else 0), f"{line}\n{out}{err}"
                    printed += out + err
        elif language == "output":
            for line in body.splitlines():
                assert line in printed
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", BLOCK.sub("", text)):
        assert (page.parent / target).exists(), target
