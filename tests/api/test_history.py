import json

import pytest
from tests.store.support import day, policy, suite

import clustergate as cg
from clustergate.cli.app import invoke
from clustergate.model.errors import InputError
from clustergate.store.journal import Journal
from clustergate.store.runs import open_store

FIGURES = ("estimate", "lower", "upper")


@pytest.fixture
def nights():
    run_ids = {n: cg.ingest(suite(n, rate=0.9 - n / 10), "nightly", time=day(n)) for n in (2, 0, 1)}
    cg.ingest(suite().drop("ok"), "other", time=day(1))
    return [run_ids[night] for night in range(3)]


def test_each_point_is_that_runs_own_figure_oldest_first(nights):
    rows = cg.history("ok", "nightly").to_polars().to_dicts()
    assert [row["run_id"] for row in rows] == nights
    for night, row in enumerate(rows):
        shown = next(
            m for m in cg.summarize(row["run_id"]).to_dict()["metrics"] if m["metric"] == "ok"
        )
        assert [row[key] for key in FIGURES] == [shown[key] for key in FIGURES]
        assert row["estimate"] == pytest.approx(suite(night, rate=0.9 - night / 10)["ok"].mean())


def test_a_run_without_a_figure_says_why(nights):
    Journal.begin(open_store(None), "nightly", {})
    gaps = [point for point in cg.history("ok").points if point.result is None]
    assert [gap.name for gap in gaps] == ["other", "nightly"]
    assert "'ok'" in gaps[0].error and "--resume" in gaps[1].error


def test_a_policy_declares_the_metric(nights):
    median = {"id": "median", "type": "quantile", "source": "score", "quantile": 0.5}
    (point,) = cg.history("median", "nightly", last=1, policy=policy(metrics=[median])).points
    assert point.result.estimate == suite(2)["score"].sort()[99]


def test_a_metric_or_name_that_no_run_has_is_refused(nights):
    with pytest.raises(InputError, match="Did you mean 'nightly'"):
        cg.history("ok", "nighty")
    assert invoke(["history", "scor"]) == 2


def test_the_command_prints_a_table_or_json(nights, capsys):
    assert invoke(["history", "ok", "--name", "nightly", "--last", "2", "--json"]) == 0
    points = json.loads(capsys.readouterr().out)["points"]
    assert [point["run_id"] for point in points] == nights[1:]
    assert invoke(["history", "ok"]) == 0
    assert f"{points[0]['result']['estimate']:.1%}" in capsys.readouterr().out
