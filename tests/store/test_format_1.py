"""`format-1/` was written by release 0.1.0. Every release must open it: never write it again."""

import shutil
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from tests.store.support import day, policy

import clustergate as cg
from clustergate.model.cases import Run
from clustergate.model.declarations import Columns, MetricSpec
from clustergate.model.digest import case_digest
from clustergate.store.journal import Journal


@pytest.fixture(autouse=True)
def old_store(own_folder):
    shutil.copytree(Path(__file__).with_name("format-1"), ".clustergate")


def test_its_runs_are_listed_and_whole(store):
    assert cg.runs().select("name", "status", "rows", "tags").rows() == [
        ("interrupted", "unfinished", None, []),
        ("nightly", "finished", 108, ["released"]),
        ("nightly", "finished", 108, []),
        ("équipe/夜~1", "finished", 4, []),
    ]
    for entry in store.catalog().entries[:3]:
        store.verify(entry)
        run = store.load(entry)
        assert run.digest == case_digest(run.cases)


def test_every_field_reads_as_it_was_written(store):
    run = store.load(store.catalog().resolve("équipe/夜~1"))
    assert run.cases.drop("cost").to_dict(as_series=False) == {
        "id": ["é\x00", "007", "007", "7"],
        "group_id": [None, "a", "a", "b"],
        "replicate": ["1", "1", "2", "1"],
        "error": ["never ran", None, "timed out", None],
        "@line": [None, 5, 3, 2],
        "@excluded:ok": [False, True, False, False],
        "ok": [None, None, None, True],
        "judge": [None, " 8", "good", "7"],
        "big": [None, -1, 0, 2**62],
        "metadata.language": [None, "fr", "fr", "en"],
    }
    assert list(map(str, run.cases["cost"])) == ["None", "1e+300", "-0.0", "nan"]
    assert run.payloads(["7"]).rows() == [("7", "1", '{"q": 1}', "[]")]
    assert run.metrics == (
        MetricSpec(id="help", type="mean", source="judge", range=(0.1, 10)),
        MetricSpec(id="auc", type="roc_auc", source="cost", label="ok"),
    )
    assert run.columns == Columns(id=("question", "turn"), group="question", replicate="epoch")
    assert (run.origin, run.line_unit, run.time) == ("résults.xlsx", "row", day(0))
    assert (run.slices, run.labels) == (("metadata.language",), ("big",))
    assert run.notes == ("Read as Windows-1252.",)


def test_its_tags_give_the_worked_examples_decisions():
    floor = {"id": "floor", "metric": "exact_label", "min": 0.7}
    assert "[65.2%, 94.6%]" in cg.gate("released~1", policy(floor)).to_text()
    assert "[+1.3, +34.8]" in cg.compare("released", "nightly~1").to_text()


def test_it_takes_new_runs_and_its_unfinished_one_can_be_finished(store):
    journal = Journal.reopen(store, "interrupted")
    assert journal.fingerprint == {"suite": "sha256:1", "configuration": "sha256:2"}
    (chunk,) = journal.read()
    assert_frame_equal(chunk, pl.DataFrame({"id": ["a", "b"], "output": ['"yes"', None]}))
    run = journal.finish(Run(cases=chunk.select("id", ok=True), origin="cases.jsonl"))
    assert cg.tag("interrupted", "released") == run.run_id
    assert store.catalog().resolve("released~1") == store.catalog().resolve("nightly")
