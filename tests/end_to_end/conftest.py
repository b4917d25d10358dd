import json
import shutil
from typing import NamedTuple

import pytest
from tests.conftest import ROOT

from clustergate.cli.app import invoke


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def document(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """Run a command in this process."""

    def run(*words):
        return Outcome(invoke([str(word) for word in words]), *capsys.readouterr())

    return run


@pytest.fixture
def worked_example(tmp_path):
    shutil.copytree(ROOT / "data" / "worked-example", tmp_path, dirs_exist_ok=True)
