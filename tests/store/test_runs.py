import dataclasses
import io
import re
import time

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from tests.store.support import add, day, snapshot, suite

from clustergate.model.cases import Run
from clustergate.model.declarations import Columns, MetricSpec
from clustergate.model.digest import case_digest
from clustergate.model.errors import InputError, UnfinishedRunError
from clustergate.model.values import to_labels, to_scores
from clustergate.store import keys
from clustergate.store.journal import Journal
from clustergate.store.tables import pack

CASES = pl.DataFrame(
    {
        "id": ["7", "007", "007", "é\x00"],
        "group_id": ["b", "a", "a", None],
        "replicate": ["1", "2", "1", "1"],
        "error": [None, "timed out", None, "never ran"],
        "@line": [2, 3, 5, None],
        "@excluded:ok": [False, False, True, False],
        "ok": [True, None, None, None],
        "judge": ["7", "good", " 8", None],
        "cost": [float("nan"), -0.0, 1e300, None],
        "big": [2**62, 0, -1, None],
        "metadata.language": ["en", "fr", "fr", None],
    }
)
PAYLOADS = pl.DataFrame(
    {
        "id": ["7", "007"],
        "replicate": ["1", "2"],
        "input": ['{"q": 1}', '"hi"'],
        "output": ["[]", None],
    }
)
RUN = Run(
    cases=CASES,
    origin="résults.xlsx",
    line_unit="row",
    payloads=lambda ids: PAYLOADS,
    metrics=(
        MetricSpec(id="help", type="mean", source="judge", range=(0.1, 10)),
        MetricSpec(id="auc", type="roc_auc", source="cost", label="ok"),
    ),
    slices=("metadata.language",),
    columns=Columns(id=("question", "turn"), group="question", replicate="epoch"),
    labels=("big",),
    notes=("Read as Windows-1252.",),
)
IDENTITY = {"source", "run_id", "name", "time", "digest"}


def test_every_field_of_a_run_survives(any_store):
    (entry,) = any_store.add([pack(dataclasses.replace(RUN, name="nightly", time=day(3)))])
    run = any_store.load(any_store.catalog().resolve("latest"))
    for field in (
        {field.name for field in dataclasses.fields(Run)} - IDENTITY - {"cases", "payloads"}
    ):
        assert getattr(run, field) == getattr(RUN, field), field
    assert_frame_equal(run.cases, CASES[[3, 2, 1, 0]], check_exact=True)
    assert_frame_equal(run.payloads(None), PAYLOADS, check_row_order=False)
    assert run.payloads(["7", "absent"])["input"].to_list() == ['{"q": 1}']
    assert run.payloads([]).height == 0
    assert (run.run_id, run.name, run.time) == (entry.run_id, "nightly", day(3))
    assert run.digest == case_digest(run.cases)


def test_a_sorted_row_still_names_its_line(store):
    run = store.load(add(store, cases=pl.DataFrame({"id": ["z", "a"], "ok": ["1", "oops"]})))
    assert run.place(to_scores(run.cases["ok"]).first_bad_row).endswith("results.csv: line 2")


def test_a_file_name_that_is_no_utf8_is_stored(store):
    (entry,) = store.add([pack(dataclasses.replace(RUN, origin="caf\udce9.csv"))])
    assert store.load(entry).origin == "caf\\udce9.csv"


@pytest.mark.parametrize(
    ("text", "dtype"),
    [
        (["1", "-20", None], pl.Int64),
        (["0.5", "1", None], pl.Float64),
        (["true", "false", None], pl.Boolean),
        (["007", "7"], pl.String),
        (["0.50", "1"], pl.String),
        (["1.0", "0.5"], pl.String),
        (["TRUE", "false"], pl.String),
        (["inf", "1"], pl.String),
        (["NaN", "1"], pl.String),
        (["99999999999999999999"], pl.String),
        (["1"] * 2000 + ["good"], pl.String),
    ],
)
def test_text_is_typed_only_where_nothing_is_lost(text, dtype):
    assert _stored_column(text).dtype == dtype


def _stored_column(text):
    ids = [f"{row:05}" for row in range(len(text))]
    cases = pl.DataFrame({"id": ids, "x": pl.Series(text, dtype=pl.String)})
    return pl.read_parquet(io.BytesIO(pack(Run(cases=cases, origin="")).cases.parquet))["x"]


_WORDS = st.sampled_from(["true", "false", "", " 1", "-0", "1e3", "+1", "50%", "1.", "-0.0"])


@given(
    st.lists(
        st.none() | _WORDS | st.integers().map(str) | st.floats().map(str), min_size=1, max_size=3
    )
)
def test_stored_text_gives_the_same_scores_and_labels(text):
    before, after = pl.Series("x", text, pl.String), _stored_column(text)
    assert to_labels(after).to_list() == to_labels(before).to_list()
    assert to_scores(after).values.to_list() == to_scores(before).values.to_list()
    assert to_scores(after).first_bad_row == to_scores(before).first_bad_row


def test_the_digest_ignores_row_order_and_how_numbers_were_saved(store):
    as_text = suite().reverse().with_columns(pl.col("ok").cast(pl.String))
    digests = [store.load(add(store, cases=c)).digest for c in (suite(), as_text, suite(1))]
    assert digests[0] == digests[1] != digests[2]


def test_only_the_wanted_columns_are_decoded(store, monkeypatch):
    monkeypatch.setattr("clustergate.store.tables.WORTH_CHOOSING", 0)
    (entry,) = store.add([pack(RUN)])
    always = {"id", "group_id", "replicate", "error", "@line", "@excluded:ok", "metadata.language"}
    assert set(store.load(entry, [" BIG"]).cases.columns) == always | {"big"}
    assert set(store.load(entry, ["auc"]).cases.columns) == always | {"cost", "ok"}
    assert store.load(entry, ["typo"]).column("big").equals(store.load(entry).cases["big"])


def test_ids_are_ulids_that_rise_within_a_millisecond(monkeypatch):
    monkeypatch.setattr(keys, "_last_tick", 0)
    # The timestamp of the ULID specification's own example.
    monkeypatch.setattr(time, "time_ns", lambda: 1469918176385_000_000)
    ids = [keys.new_run()[0] for _ in range(500)]
    assert ids == sorted(set(ids))
    assert all(re.fullmatch("run_01ARYZ6S41[0-9A-HJKMNP-TV-Z]{16}", run_id) for run_id in ids)


def test_a_journal_keeps_its_chunks_until_the_run_is_finished(any_store):
    journal = Journal.begin(any_store, "bot", {"suite": "sha256:1"})
    chunks = [suite(seed).head(3) for seed in range(12)]
    for chunk in chunks[:11]:
        journal.append(chunk)
    with pytest.raises(UnfinishedRunError, match=f"run --resume {journal.run_id}"):
        any_store.load(any_store.catalog().resolve("bot"))

    reopened = Journal.reopen(any_store, "latest")
    reopened.append(chunks[11])
    assert reopened.fingerprint == {"suite": "sha256:1"}
    assert_frame_equal(pl.concat(reopened.read()), pl.concat(chunks))

    run = reopened.finish(RUN)
    assert (run.run_id, run.name) == (journal.run_id, "bot")
    assert [entry.finished for entry in any_store.catalog().entries] == [True]
    assert any_store.objects.names(f"chunks/{run.run_id}") == []
    with pytest.raises(InputError, match="nothing to resume"):
        Journal.reopen(any_store, run.run_id)


def test_of_two_processes_that_finish_one_run_the_first_stands(any_store):
    first = Journal.begin(any_store, None, {})
    second = Journal.reopen(any_store, first.run_id)
    stored = first.finish(Run(cases=suite(1), origin="a"))
    assert second.finish(Run(cases=suite(2), origin="b")).digest == stored.digest


def test_reading_writes_nothing(store):
    assert store.catalog().entries == []
    assert snapshot(".") == {}
    store.tag(add(store).run_id, "released")
    before = snapshot()
    store.load(store.catalog().resolve("released"))
    assert snapshot() == before
