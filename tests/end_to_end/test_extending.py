"""A new kind of metric and a new format, each defined in one place, reach every command."""

import json
from pathlib import Path

import polars as pl
import pytest
from pydantic import Field
from tests.conftest import ROOT

import clustergate as cg
from clustergate.metrics import KINDS
from clustergate.metrics.mean import Mean
from clustergate.read.formats import registry
from clustergate.read.table import Table


class ShareAbove(Mean):
    type = "share_above"
    title = "share above a line"
    unit = "share"
    fixed_range = (0, 1)

    line: float = Field(description="The score to exceed.")

    def addends(self, score, column):
        return {"total": (score > self.line).cast(pl.Float64)}


def read_tally(data, source):
    lines = [line.split() for line in data.decode().splitlines()[1:]]
    frame = pl.DataFrame(lines, ["id", "group_id", "stars"], orient="row")
    return Table(frame=frame, origin=source.origin)


@pytest.fixture(autouse=True)
def extended(monkeypatch):
    monkeypatch.setitem(KINDS, ShareAbove.type, ShareAbove)
    tally = registry.Format("text", read_tally, (".tally",), begins=b"TALLY")
    monkeypatch.setattr(registry, "FORMATS", [tally, *registry.FORMATS])
    for name, poor in (("old", 4), ("new", 20)):
        rows = (f"q{n} g{n // 2} {1 if n // 2 % poor == 0 else 5}" for n in range(200))
        Path(f"{name}.tally").write_text("\n".join(["TALLY", *rows]))
    Path("policy.yaml").write_text(
        "allow_approximate_methods: true\n"
        "metrics: [{id: liked, type: share_above, source: stars, line: 3.5}]\n"
        "rules: [{id: floor, metric: liked, min: 0.8}, {id: up, metric: liked, kind: superiority}]"
    )


@pytest.mark.parametrize(
    ("command", "code", "figure", "estimate"),
    [
        ("gate old.tally --skip-comparisons", 3, "75.0%", 0.75),
        ("compare new.tally old.tally", 0, "+20.0 points", 0.2),
    ],
)
def test_they_reach_every_report(cli, command, code, figure, estimate):
    reports = [f"--report=out.{ending}" for ending in ("html", "md", "xml", "json", "parquet")]
    printed = cli(*command.split(), "--policy", "policy.yaml", "--failures", *reports)
    assert printed.code == code, printed.err
    texts = [printed.out, *(Path(f"out.{ending}").read_text() for ending in ("html", "md", "xml"))]
    assert all(figure in text for text in texts)
    assert all("share above a line" in text for text in texts[:3])
    assert json.loads(Path("out.json").read_text())["metrics"][0]["kind"] == "share_above"
    assert pl.read_parquet("out.parquet")["estimate"][-1] == pytest.approx(estimate)


def test_a_kinds_keys_are_checked():
    rules = [{"id": "r", "metric": "liked", "min": 0.5}]
    with pytest.raises(cg.ConfigurationError, match="type share_above needs `line`"):
        cg.load_policy({"metrics": [{"id": "liked", "type": "share_above"}], "rules": rules})


def test_only_its_own_files_know_of_a_kind():
    files = [path for root in ("pipeline", "kernels") for path in (ROOT / root).rglob("*.py")]
    knowing = [p for p in files if "auc" in p.read_text().lower() and "validation" not in p.parts]
    assert 0 < len([path for path in knowing if path.name != "__init__.py"]) <= 2
    assert len(knowing) <= 3
