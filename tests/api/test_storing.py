import json
import secrets
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tests.store.support import day, policy, suite

import clustergate as cg
from clustergate.cli.app import invoke
from clustergate.model.errors import InputError
from clustergate.store.journal import Journal
from clustergate.store.runs import open_store


@pytest.fixture
def files():
    names = ["a.csv", "b.csv", "c.csv"]
    for seed, name in enumerate(names):
        suite(seed).write_csv(name)
    return names


def test_ingest_prints_only_the_ids_in_the_order_of_the_files(files, capsys):
    assert invoke(["ingest", *files, "--name", "nightly", "--time", "2024-03-01"]) == 0
    runs = cg.runs().reverse()
    assert capsys.readouterr().out.split() == runs["run_id"].to_list()
    assert runs["origin"].to_list() == files


def test_one_bad_file_stores_nothing(files, capsys):
    Path("bad.jsonl").write_text('{"id": "a", "ok": true}\n{"id": "b", "o')
    assert invoke(["ingest", *files, "bad.jsonl"]) == 2
    assert "bad.jsonl" in capsys.readouterr().err
    assert not Path(".clustergate").exists()


def test_each_ingest_is_a_new_run_unless_asked_to_skip(files, capsys):
    first, second = cg.ingest("a.csv"), cg.ingest("a.csv")
    assert first != second
    suite(0).reverse().write_csv("shuffled.csv")
    assert invoke(["ingest", "shuffled.csv", "b.csv", "b.csv", "--skip-existing", "--json"]) == 0
    printed = capsys.readouterr()
    shuffled, new, repeat = json.loads(printed.out)
    assert (shuffled["run_id"], repeat["run_id"]) == (second, new["run_id"])
    assert [item["skipped"] for item in (shuffled, new, repeat)] == [True, False, True]
    assert f"Skipped shuffled.csv: its cases are already stored as {second}" in printed.err
    assert cg.runs().height == 3


def test_a_damaged_copy_does_not_keep_a_good_one_out(files):
    damaged = cg.ingest("a.csv")
    next(Path(".clustergate/cases").iterdir()).write_bytes(b"")
    assert cg.ingest("a.csv", skip_existing=True) != damaged


@pytest.mark.parametrize(
    "time",
    ["2024-03-01", "2024-03-01T00:00Z", "2024-03-01 01:00+01:00", "20240301", date(2024, 3, 1)],
)
def test_a_time_is_utc_unless_it_names_a_zone(time):
    cg.ingest(suite(), time=time)
    assert cg.runs()["time"][0] == datetime(2024, 3, 1, tzinfo=UTC)


@pytest.mark.parametrize("time", ["yesterday", "01/03/2024", "2024-13-01", "", "2924-03-01"])
def test_an_unclear_or_future_time_is_refused(time):
    with pytest.raises(InputError, match="--time"):
        cg.ingest(suite(), time=time)


def test_ranges_and_slices_stay_with_the_run():
    given = {"range": "Score=1:10", "slice": "language"}
    stored = cg.summarize(cg.ingest(suite(), **given)).to_dict()["metrics"]
    direct = cg.summarize(suite(), **given).to_dict()["metrics"]
    assert sorted(stored, key=str) == sorted(direct, key=str)
    with pytest.raises(InputError, match="Did you mean 'score'"):
        cg.ingest(suite(), range="scor=1:10")


def test_a_policy_lends_its_columns():
    rules = policy(columns={"id": "turn", "group": "conversation_id"})
    frame = suite().rename({"id": "turn", "group_id": "conversation_id"})
    stored = cg.gate(cg.ingest(frame, policy=rules), rules).to_dict()
    assert stored["decisions"] == cg.gate(suite(), policy()).to_dict()["decisions"]


def test_runs_lists_state_and_tags_newest_first(capsys):
    assert invoke(["runs", "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == []
    finished = cg.ingest(suite(), "night\u202ely [/]")
    unfinished = Journal.begin(open_store(None), "bot", {}).run_id
    assert invoke(["tag", finished, "released"]) == 0
    assert cg.runs().select("run_id", "status", "rows", "tags").rows() == [
        (unfinished, "unfinished", None, []),
        (finished, "finished", 200, ["released"]),
    ]
    assert cg.runs("bot")["run_id"].to_list() == cg.runs(last=1)["run_id"].to_list() == [unfinished]
    assert invoke(["runs"]) == 0
    listing = capsys.readouterr().out
    assert "unfinished" in listing and "night\\u202ely [/]" in listing


def test_only_a_stored_run_can_be_tagged(files, capsys):
    cg.ingest("a.csv")
    assert invoke(["tag", "b.csv", "released"]) == 2
    assert "Ingest it first" in capsys.readouterr().err


def test_a_run_that_is_dated_ahead_hides_no_later_one():
    cg.ingest(suite(0), "nightly", time=datetime.now(UTC) + timedelta(hours=9))
    later = cg.ingest([suite(1), suite(2)], "nightly")
    assert cg.runs("nightly")["run_id"].to_list()[:2] == later[::-1]
    begun = Journal.begin(open_store(None), "other", {})
    assert cg.runs()["run_id"][0] == begun.run_id


@pytest.mark.parametrize("time", [None, day(2)])
def test_skipping_never_leaves_a_name_on_other_cases(time):
    bad, _ = cg.ingest([suite(0), suite(1)], "nightly", time=[day(0), day(1)])
    again = cg.ingest(suite(0), "nightly", time=time, skip_existing=True)
    assert again != bad and cg.runs("nightly")["run_id"][0] == again
    assert cg.ingest(suite(0), "nightly", time=time, skip_existing=True) == again
    assert cg.ingest(suite(0), "other", time=time, skip_existing=True) != again


def test_a_repeated_import_stores_nothing():
    nights = [suite(0), suite(1), suite(0)]
    cg.ingest(nights, "nightly", time=map(day, range(3)), skip_existing=True)
    cg.ingest(nights, "nightly", time=map(day, range(3)), skip_existing=True)
    cg.ingest(nights[1], "other", time=day(0))
    cg.ingest(nights, "nightly", skip_existing=True)
    assert cg.runs("nightly")["time"].to_list() == [day(2), day(1), day(0)]


_SEEDS = st.lists(st.integers(0, 2), min_size=1, max_size=3)


@given(
    st.lists(st.tuples(_SEEDS, st.sampled_from("ab"), st.sampled_from([None, -9, 9])), max_size=3),
    _SEEDS,
)
@settings(max_examples=15)
def test_after_an_ingest_without_a_time_the_name_means_its_last_source(earlier, seeds):
    store, small = secrets.token_hex(4), [suite(clusters=seed + 1) for seed in range(3)]
    for some, name, hours in earlier:
        time = hours and datetime.now(UTC) + timedelta(hours=hours)
        cg.ingest([small[seed] for seed in some], name, time=time, store=store)
    ids = cg.ingest([small[seed] for seed in seeds], "a", skip_existing=True, store=store)
    newest = cg.runs("a", store=store).row(0, named=True)
    assert (newest["run_id"], newest["rows"]) == (ids[-1], small[seeds[-1]].height)


def test_each_source_may_have_its_own_time():
    times = ["2024-01-03", date(2024, 1, 1), day(1)]
    ids = cg.ingest([suite(seed) for seed in range(3)], time=times)
    assert cg.runs().select("run_id", "time").rows() == [
        (ids[0], day(2)),
        (ids[2], day(1)),
        (ids[1], day(0)),
    ]
    with pytest.raises(InputError, match="one for each source"):
        cg.ingest([suite()], time=times)
