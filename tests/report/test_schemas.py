import json
from typing import get_args

import pytest
import yaml
from jsonschema import Draft202012Validator
from tests.conftest import ROOT
from tests.report.samples import ADVICE, BLOCKED, HOSTILE, everywhere, history, result

from clustergate.analysis.result import Plan
from clustergate.cli.app import invoke
from clustergate.cli.schema import SchemaName
from clustergate.report.failure import Failure


def published(name):
    return json.loads((ROOT / "docs" / "schemas" / f"{name}.json").read_text(encoding="utf-8"))


def errors(name, document):
    return [error.message for error in Draft202012Validator(published(name)).iter_errors(document)]


@pytest.mark.parametrize("name", get_args(SchemaName))
def test_the_published_schemas_are_current(name, capsys):
    assert invoke(["schema", name]) == 0
    assert json.loads(capsys.readouterr().out) == published(name), (
        f"run: clustergate schema {name} > docs/schemas/{name}.json"
    )
    Draft202012Validator.check_schema(published(name))


@pytest.mark.parametrize(
    ("name", "report"),
    [
        ("report", result()),
        ("report", everywhere(HOSTILE)),
        ("report", Failure("Input error", "no such file", 2)),
        ("plan", Plan(BLOCKED, (ADVICE,))),
        ("history", history()),
    ],
    ids=["gate", "comparison", "error", "plan", "history"],
)
def test_documents_validate(name, report):
    assert errors(name, json.loads(report.render(".json"))) == []


def test_a_wrong_document_does_not():
    document = result().to_dict()
    document["decisions"][0]["state"] = "MAYBE"
    assert errors("report", document)


def test_an_editor_accepts_our_examples_and_catches_a_typing_slip():
    for path in (ROOT / "data").glob("*/*.yaml"):
        document = yaml.safe_load(path.read_text(encoding="utf-8"))
        found = errors("policy" if "rules" in document else "config", document)
        assert bool(found) == (path.name == "p5.yaml"), (path, found)
    rule = {"id": "floor", "metric": "ok", "min": 0.7}
    assert errors("policy", {"rules": [rule], "slices": "language", "warn_on": "FAIL"}) == []
    assert errors("policy", {"rules": [rule], "min_cluster": 30})
