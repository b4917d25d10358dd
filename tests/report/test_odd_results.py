"""Real results from awkward suites: no view may crash, and the JSON keeps to its schema."""

import json
import random

import polars as pl
import pytest
from jsonschema import Draft202012Validator

import clustergate as cg
from clustergate.report.files import ENDINGS
from clustergate.report.schemas import json_schema

VALIDATOR = Draft202012Validator(json_schema("report"))
RULES = [
    {"metric": "ok", "min": 0.5, "scope": "slice/language=*"},
    {"metric": "ok", "max_failures": 0},
    {"metric": "ok", "requires_manual_review": True},
    {"metric": "p95", "max": 1},
    {"metric": "ok", "kind": "superiority"},
    {"metric": "ok", "kind": "no_regression", "max_loss": 0.1, "scope": "slice/language=*"},
    {"metric": "errored", "max": 0.1},
    {"metric": "cost", "kind": "equivalence", "margin": 1e-22},
    {"metric": "p95", "kind": "non_inferiority", "margin": 0, "direction": "max"},
]


@pytest.mark.parametrize("seed", range(10))
def test_every_view_renders(seed):
    chance = random.Random(seed)
    size, group_size = chance.choice([1, 3, 60]), chance.choice([0, 1, 3, 100])
    missing, scale = chance.choice([0, 0.2, 1]), chance.choice([0, 1e-20, -5, 1e12])

    def run():
        rows = [
            {
                "id": case,
                "ok": None if chance.random() < missing else chance.random() < 0.8,
                "cost": scale * chance.random(),
                "language": ("de", "global")[case % 2],
            }
            | ({"group_id": case // group_size} if group_size else {})
            for case in range(size)
        ]
        return pl.DataFrame(rows, schema_overrides={"ok": pl.Boolean})

    policy = {
        "allow_approximate_methods": True,
        "metrics": [
            {"id": "ok", "type": "rate"},
            {"id": "cost", "type": "mean"},
            {"id": "p95", "type": "quantile", "source": "cost", "quantile": 0.95},
        ],
        "rules": [rule | {"id": f"r{n}"} for n, rule in enumerate(chance.sample(RULES, 3))],
    }
    result = cg.compare(run(), run(), policy, failures=True)
    reports = {ending: result.render(ending) for ending in ENDINGS}
    VALIDATOR.validate(json.loads(reports[".json"]))
    for text in (repr(result), reports[".md"], reports[".html"]):
        assert f"Gate: {result.action} (exit {result.exit_code})" in text
    assert result.plot().axes
