import json
from io import BytesIO
from pathlib import Path

import nbformat
import polars as pl
import pytest
from junitparser import JUnitXml
from matplotlib.image import imread
from nbclient import NotebookClient
from tests.conftest import ROOT
from tests.report.samples import BLOCKED, NO_BACKGROUND, everywhere, history, result

import clustergate as cg
from clustergate.analysis.result import History, Result
from clustergate.model.states import Action
from clustergate.report.files import ENDINGS

EXAMPLE = ROOT / "data" / "worked-example"
BOT = ROOT / "data" / "support-bot"


@pytest.mark.parametrize(
    ("action", "allowed"),
    [(Action.ALLOW, True), (Action.WARN, True), (Action.BLOCK, False), (None, False)],
)
def test_only_a_policy_allows(action, allowed):
    assert result(action=action).allowed is allowed


def test_a_result_cannot_be_mistaken_for_true():
    with pytest.raises(TypeError, match="allowed"):
        bool(result())


def test_the_background_is_computed_once_and_only_for_a_page():
    calls = []
    found = Result(BLOCKED, lambda: calls.append(1) or NO_BACKGROUND, pl.DataFrame)
    views = [repr(found), found._repr_html_(), *(found.render(e) for e in ENDINGS if e != ".html")]
    assert all(views)
    assert calls == []
    assert found.to_html() == found.to_html()
    assert calls == [1]


def test_all_formats_agree():
    found = cg.compare(BOT / "baseline.jsonl", BOT / "candidate.jsonl", BOT / "compare.yaml")
    document = json.loads(found.render(".json"))
    table = pl.read_parquet(BytesIO(found.render(".parquet")))
    (tests,) = JUnitXml.fromstring(found.render(".xml").encode())
    assert document == found.to_dict()
    assert table.equals(found.to_polars())
    assert set(table["exit_code"]) == {document["exit_code"]} == {found.exit_code} == {1}
    rows = table.drop_nulls("rule_id").to_dicts()
    for decision, row, test in zip(document["decisions"], rows, tests, strict=True):
        shared = row.keys() & decision.keys()
        assert {key: row[key] for key in shared} == {key: decision[key] for key in shared}
        assert row["observed"] == 590
        assert (test.name, test.is_passed) == (decision["rule_id"], not decision["blocks"])
        for text in (repr(found), found.to_markdown(), found.to_html()):
            assert decision["reasons"][0] in text
    for metric in document["metrics"]:
        key = {name: metric[name] for name in ("metric", "scope", "difference", "estimate")}
        assert table.filter(**key).height >= 1


def test_a_comparisons_table_holds_each_runs_own_figure():
    paths = BOT / "candidate.jsonl", BOT / "baseline.jsonl"
    row = (
        cg.compare(*paths).to_polars().row(by_predicate=pl.col("metric") == "resolved", named=True)
    )
    for side, path in zip(("candidate", "baseline"), paths, strict=True):
        assert row[f"{side}_estimate"] == pytest.approx(pl.read_ndjson(path)["resolved"].mean())
        assert row[f"{side}_lower"] < row[f"{side}_estimate"] < row[f"{side}_upper"]


def test_a_summary_is_a_row_for_each_metric_and_no_verdict():
    found = cg.summarize(EXAMPLE / "results.jsonl")
    row = found.to_polars().row(by_predicate=pl.col("metric") == "exact_label", named=True)
    assert (row["estimate"], row["observed"], row["clusters"]) == (pytest.approx(90 / 108), 108, 36)
    assert "Gate:" not in repr(found) + found.to_markdown() + found.to_html()


@pytest.mark.parametrize("failures", [False, True])
def test_inputs_and_outputs_appear_only_when_asked_for(failures):
    cases = [
        {"id": index, "ok": index > 3, "input": "private-in", "output": "private-out"}
        for index in range(40)
    ]
    Path("cases.json").write_text(json.dumps(cases))
    policy = {"rules": [{"id": "floor", "metric": "ok", "min": 0.9}]}
    found = cg.gate("cases.json", policy, failures=failures)
    for text in (repr(found), found._repr_html_(), *map(found.render, (".md", ".html", ".json"))):
        assert ("private-in" in text, "private-out" in text) == (failures, failures)
    assert "private" not in found.render(".xml") + str(found.to_polars().to_dicts())


def test_a_plan_gives_its_advice_in_every_view_and_is_no_gate():
    plan = cg.plan(EXAMPLE / "results.jsonl", EXAMPLE / "release.yaml")
    (row,) = plan.to_polars().to_dicts()
    assert row == plan.to_dict()["advice"][0]
    for text in (repr(plan), plan.to_markdown(), plan.to_html(), plan._repr_html_()):
        assert f"{row['more_clusters']} more clusters" in text
        assert "Gate:" not in text
    assert "exit_code" not in plan.to_dict()


def test_a_history_is_a_row_for_each_run():
    table = history(runs=4).to_polars()
    assert table["estimate"].to_list() == pytest.approx([0.8, 0.8125, None, 0.8375])
    assert table["error"].to_list() == [None, None, "nightly is damaged", None]
    assert table["time"].is_sorted()
    empty = History("exact_label", ())
    assert empty.to_polars().schema == table.schema
    assert all("History of exact_label" in text for text in (repr(empty), empty.to_html()))


def test_a_repr_is_a_fragment_whose_styles_stay_inside_it():
    fragment = result()._repr_html_()
    assert "Blocked: not enough evidence" in fragment
    assert "<html" not in fragment
    assert ">body {" not in fragment


@pytest.mark.parametrize("make", [everywhere, lambda text: history(3, text)])
def test_a_plot_does_not_read_users_text_as_mathematics(make):
    figure = make(r"$\nosuch$").plot()
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert r"$\nosuch$" in figure.axes[0].get_title("left")


def test_a_plot_marks_the_estimate_on_its_bar():
    figure = result().plot()
    image = imread(BytesIO(figure._repr_png_()))
    to_image = figure.axes[0].transData + figure.transFigure.inverted()

    def is_white(value):
        x, y = to_image.transform((value, 0.5))
        return image[round((1 - y) * image.shape[0]), round(x * image.shape[1])].min() > 0.95

    assert [is_white(value) for value in (0.75, 90 / 108, 0.9)] == [False, True, False]


def test_the_example_notebook_runs():
    notebook = nbformat.read(ROOT / "docs" / "example.ipynb", as_version=4)
    NotebookClient(
        notebook,
        resources={"metadata": {"path": ROOT / "docs"}},
        extra_arguments=["--HistoryManager.enabled=False"],
    ).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    shown = [output["data"] for output in outputs if "data" in output]
    assert any("Blocked: not enough evidence" in data.get("text/html", "") for data in shown)
    assert any("image/png" in data for data in shown)
