"""Short ways to save a file and read it back."""

from pathlib import Path

import pytest

from clustergate.model.errors import InputError
from clustergate.model.options import Options
from clustergate.model.values import to_scores
from clustergate.read.sources import read_run

INPUTS = Path(__file__).parents[1] / "inputs" / "tables"


def save(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def read(source, **options):
    return read_run(source, Options.parse(**options))


def refusal(source, **options):
    with pytest.raises(InputError) as raised:
        read(source, **options)
    return str(raised.value)


def column(run, name):
    return run.cases[name].to_list()


def scores(run, name):
    found = to_scores(run.cases[name])
    assert found.first_bad_row is None
    return found.values.to_list()
