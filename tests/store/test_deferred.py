"""A huge stored run leaves its ids and groups undecoded, and gives the same results."""

import polars as pl
import pytest
from tests.store.support import FLOOR, NO_WORSE, add, policy, suite

import clustergate as cg
from clustergate.model.cases import Run
from clustergate.store import tables
from clustergate.store.runs import open_store

FIRST_ROWS = pl.int_range(pl.len()) < 7
CHANGES = {
    "alike": lambda cases: cases,
    "fewer": lambda cases: cases.slice(3),
    "renamed": lambda cases: cases.with_columns(pl.col("id").replace("c0-t0", "c0-t00")),
    "regrouped": lambda cases: cases.with_columns(pl.col("group_id").replace("c0", "c00")),
    "partly grouped": lambda cases: cases.with_columns(pl.when(~FIRST_ROWS).then("group_id")),
    "ungrouped": lambda cases: cases.drop("group_id"),
    "errors": lambda cases: cases.with_columns(error=pl.when(FIRST_ROWS).then(pl.lit("boom"))),
    "a word": lambda cases: cases.with_columns(ok=pl.when(FIRST_ROWS).then(pl.lit("x"))),
}


def outcome(judge, *sources, **options):
    try:
        result = judge(*sources, **options)
    except cg.ClustergateError as error:
        return str(error)
    return result.evaluation, result.clusters().to_dicts()


@pytest.mark.parametrize("change", CHANGES)
def test_deferring_changes_no_result(change, tmp_path, monkeypatch):
    store = open_store(str(tmp_path))
    add(store, "new", cases=CHANGES[change](suite(1).reverse()))
    add(store, "old")
    every = {"id": "every", "source": "ok", "per_cluster": "all"}
    options = {"store": str(tmp_path), "slice": "language", "failures": 2}

    def outcomes():
        return [
            outcome(cg.gate, "new", policy(FLOOR | {"min": 0.9}, max_group_size=4), **options),
            outcome(
                cg.gate, "new", policy(FLOOR | {"metric": "every"}, metrics=[every]), **options
            ),
            outcome(cg.compare, "new", "old", policy(NO_WORSE, require_groups=True), **options),
        ]

    expected = outcomes()
    for threshold in ("WORTH_CHOOSING", "WORTH_DEFERRING"):
        monkeypatch.setattr(tables, threshold, 0)
        assert outcomes() == expected


def test_deciding_decodes_only_the_judged_column(tmp_path, monkeypatch):
    for seed, name in enumerate(("new", "old")):
        add(open_store(str(tmp_path)), name, cases=suite(seed))
    monkeypatch.setattr(tables, "WORTH_CHOOSING", 0)
    monkeypatch.setattr(tables, "WORTH_DEFERRING", 0)
    monkeypatch.setattr(Run, "column", lambda run, name: run.cases.select("ok")[name])
    assert cg.compare("new", "old", policy(FLOOR, NO_WORSE), store=str(tmp_path)).allowed


def test_a_deferred_column_can_still_give_away_a_cluster(tmp_path, monkeypatch):
    row = pl.int_range(400)
    cases = pl.select(
        id=row, group_id=row, ok=row // 20 % 5 > 0, passage=pl.format("p{}", row // 20)
    )
    add(open_store(str(tmp_path)), "new", cases=cases.cast({"id": str, "group_id": str}))
    monkeypatch.setattr(tables, "WORTH_CHOOSING", 0)
    with pytest.raises(cg.InputError, match="'passage' score alike"):
        cg.gate("new", policy(FLOOR | {"min": 0.72}), store=str(tmp_path))
