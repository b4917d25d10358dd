"""Backfills against several baselines."""

import json
from collections import Counter
from pathlib import Path

import polars as pl
import pytest
from tests.store.support import FLOOR, NO_WORSE, add, day, policy, suite

import clustergate as cg
from clustergate.batch import worker
from clustergate.cli.app import invoke
from clustergate.model.errors import InputError
from clustergate.store.folder import Folder
from clustergate.store.runs import open_store

NIGHTLY = {"id": "nightly", "metric": "ok", "kind": "no_regression", "max_loss": 0.2}
RULES = policy(NIGHTLY, NO_WORSE, FLOOR)
FIGURES = ["rule_id", "state", "estimate", "lower", "upper", "p_value", "noise"]


def assert_as_compared(rows, candidate, baselines):
    own = rows.filter(run_id=candidate)
    decisions = cg.compare(candidate, baselines, RULES).to_dict()["decisions"]
    assert own.select(FIGURES).to_dicts() == [{key: d[key] for key in FIGURES} for d in decisions]
    assert own["baselines"].to_list() == [baselines] * 3
    assert 0 < own["p_value"][0] <= 1 and own["noise"][0] > 0


def test_a_window_holds_up_to_that_many_earlier_runs_of_the_name(nights):
    rows = cg.backfill(policy=RULES, against="previous", window=3).rows
    series = [entry.run_id for entry in nights[1::2]]
    for place in (1, 2, 5):
        assert_as_compared(rows, series[place], series[:place][::-1][:3])
    assert rows.filter(run_id=series[0], rule_id="nightly")["reasons"].to_list() == [
        ["no_baseline"]
    ]


def test_a_run_within_a_range_is_compared_with_the_rest_of_it(nights):
    Path("p.yaml").write_text(json.dumps(RULES))
    against = ["--against", "a~4..5", "--against", "b~5"]
    assert invoke(["backfill", "--policy", "p.yaml", "--out", "out.parquet", *against]) == 0
    rows, ids = pl.read_parquet("out.parquet"), [entry.run_id for entry in nights]
    assert_as_compared(rows, ids[11], [ids[2], ids[0], ids[1]])
    assert_as_compared(rows, ids[0], [ids[2], ids[1]])
    assert rows.filter(run_id=ids[11], rule_id="nightly")["state"].item() == "FAIL"


def test_each_file_of_the_store_is_read_once(monkeypatch):
    for night in range(12):
        cases = suite(night).with_columns(input="id", expected=pl.lit("yes"))
        cg.ingest(cases, "ab"[night % 2])
    reads, get = Counter(), Folder.get
    monkeypatch.setattr(Folder, "get", lambda self, key: reads.update([key]) or get(self, key))
    monkeypatch.setattr(worker, "_SECONDS_PER_BATCH", 0)
    assert cg.backfill(policy=RULES, against="previous", window=4, workers=1).exit_code == 0
    assert list(reads.values()) == [1] * 36


def test_a_retried_run_is_no_baseline_for_its_retry_or_beside_it():
    store = open_store(None)
    old, errored = (add(store, "a", day(n), suite(n)).run_id for n in range(2))
    retry = add(store, "a", day(2), suite(1), fingerprint={"retries": errored}).run_id
    add(store, "a", day(3), suite(3))
    rows = cg.backfill(policy=policy(NIGHTLY), against="previous", window=3).rows
    assert rows["baselines"].to_list() == [[], [old], [old], [retry, old]]


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"against": "a", "window": 2}, "--window needs --against previous"),
        ({"against": "previous", "window": 0}, "at least 1"),
        ({"against": ["previous", "a"]}, "no other baseline"),
        ({"against": "a~0..6"}, "has only 6"),
        ({"against": ["a~0..1", "a"]}, "same run"),
        ({"against": []}, "empty"),
    ],
)
def test_unusable_baselines_are_refused(nights, keywords, words):
    with pytest.raises(InputError, match=words):
        cg.backfill(policy=RULES, **keywords)
