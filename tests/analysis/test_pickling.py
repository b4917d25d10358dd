"""Results cross process boundaries and go into caches, so they must survive a pickle."""

import pickle
import shutil
from pathlib import Path

import polars as pl
import pytest
from tests.conftest import ROOT
from tests.report.samples import backfill_page

import clustergate as cg
from clustergate.report.files import ENDINGS, ENDINGS_WITHOUT_JUNIT


@pytest.fixture(autouse=True)
def example(own_folder):
    shutil.copytree(ROOT / "data" / "worked-example", "in")


def revived(original):
    """A copy that has outlived its sources."""
    pickled = pickle.dumps(original)
    shutil.rmtree("in")
    return pickle.loads(pickled)


def assert_same_views(copy, original, endings):
    assert repr(copy) == repr(original)
    assert copy._repr_html_() == original._repr_html_()
    assert copy.to_polars().equals(original.to_polars())
    assert [copy.render(e) for e in endings] == [original.render(e) for e in endings]
    assert copy.plot().axes


@pytest.mark.parametrize(
    "make",
    [
        lambda: cg.gate("in/results.jsonl", "in/release.yaml"),
        lambda: cg.summarize(pl.read_ndjson("in/results.jsonl")),
        lambda: cg.compare("in/results.jsonl", "in/candidate.jsonl", failures=True),
    ],
    ids=["gate", "frame", "compare"],
)
def test_a_result(make):
    original = make()
    copy = pickle.loads(pickle.dumps(revived(original)))
    assert_same_views(copy, original, ENDINGS)
    assert copy.clusters().equals(original.clusters())
    assert (copy.allowed, copy.decisions) == (original.allowed, original.decisions)


def test_a_pickle_holds_no_output_that_the_result_would_not_show():
    cases = pl.DataFrame({"id": range(30), "ok": [False, True] * 15, "output": "private"})
    assert b"private" not in pickle.dumps(cg.summarize(cases))


def test_a_plan():
    plan = cg.plan("in/results.jsonl", "in/release.yaml")
    assert_same_views(revived(plan), plan, ENDINGS_WITHOUT_JUNIT)


def test_a_history():
    cg.ingest("in/results.jsonl", name="nightly")
    history = cg.history("exact_label")
    assert_same_views(revived(history), history, ENDINGS_WITHOUT_JUNIT)


def test_a_backfill():
    Path("in/broken.jsonl").write_text("{")
    sources = ["in/results.jsonl", "in/broken.jsonl"]
    backfill = cg.backfill(sources, policy="in/release.yaml", workers=1)
    copy = revived(backfill)
    assert (repr(copy), copy.exit_code) == (repr(backfill), 2)
    assert backfill_page(copy.to_polars()) == backfill_page(backfill.rows)
