import re
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tests.store.support import add, day, snapshot

from clustergate.model.errors import InputError, UnfinishedRunError
from clustergate.store.journal import Journal
from clustergate.store.keys import Entry, is_run_file, label_of, new_run

AWKWARD = ["team/bot", "../../up", "a~b", "夜間", "x" * 1000, "Bot", "bot", "a:b*?", "CON", "🙂"]


def resolve(store, reference):
    return store.catalog().resolve(reference)


def test_runs_order_by_their_time_not_by_when_they_were_stored(any_store):
    third, first, other, second = (
        add(any_store, name, day(number))
        for name, number in [("nightly", 5), ("nightly", 1), ("other", 9), ("nightly", 2)]
    )
    expected = {
        "latest": other,
        "latest~1": third,
        "latest~3": first,
        "nightly": third,
        "nightly~0": third,
        "nightly~": second,
        "nightly~2": first,
        first.run_id: first,
        first.run_id[:-6].lower(): first,
        second.run_id[4:]: second,
    }
    catalog = any_store.catalog()
    assert {reference: catalog.resolve(reference) for reference in expected} == expected
    with pytest.raises(InputError, match="not that many"):
        catalog.resolve("nightly~3")


def test_runs_with_one_time_keep_the_order_in_which_they_were_stored(store):
    entries = [add(store, name, day(0)) for name in "zaybxc"]
    assert store.catalog().entries == entries


def test_times_from_any_century_keep_their_order(store):
    times = [datetime(year, 1, 1, tzinfo=UTC) for year in (999, 1969, 2020)]
    for time in reversed(times):
        add(store, time=time)
    assert [store.load(entry).time for entry in store.catalog().entries] == times


def test_any_name_or_tag_stays_itself_and_inside_the_store(any_store):
    entries = {name: add(any_store, name) for name in AWKWARD}
    for name, entry in entries.items():
        any_store.tag(entry.run_id, name[:999] + "!")
    catalog = any_store.catalog()
    assert {name: catalog.resolve(name) for name in AWKWARD} == entries
    assert [any_store.load(entry).name for entry in entries.values()] == AWKWARD
    assert len(catalog.tags.current()) == len(AWKWARD)
    assert {path.name for path in Path().iterdir()} <= {".clustergate"}


@given(st.text(min_size=1), st.text(min_size=1))
def test_keys_are_short_plain_and_distinct_in_any_letter_case(name, other):
    run_id, time = new_run()
    entry = Entry.of(run_id, name, time)
    assert is_run_file(entry.file) and re.fullmatch(r"[\w.-]{1,120}", entry.file, re.ASCII)
    assert (entry.run_id, entry.time, entry.label) == (run_id, time, label_of(name))
    if name.isascii() and other.isascii():
        assert (label_of(name).lower() == label_of(other).lower()) == (name == other)


def test_a_name_matches_however_its_accents_were_typed(store):
    assert add(store, "caf\u00e9") == resolve(store, "cafe\u0301")


@pytest.mark.parametrize(
    "name", ["", "  ", "latest", "Latest~2", "a\nb", "x" * 1001, "run_01MBB2ZD8MQFQ8Z0HZ7KE9E9AH"]
)
def test_a_name_that_could_not_be_typed_back_is_refused(store, name):
    entry = add(store)
    before = snapshot()
    with pytest.raises(InputError):
        add(store, name)
    with pytest.raises(InputError):
        store.tag(entry.run_id, name)
    assert snapshot() == before


def test_a_word_is_a_name_or_a_tag_but_not_both(store):
    add(store, "nightly")
    store.tag("latest", "released")
    with pytest.raises(InputError, match="is the name of a run"):
        store.tag("latest", "nightly")
    with pytest.raises(InputError, match="is a tag"):
        Journal.begin(store, "released", {})


def test_a_reference_with_two_meanings_is_refused(store):
    first, _, odd = add(store, "a"), add(store, "a"), add(store, "a~1")
    with pytest.raises(InputError, match=f"could mean .*{odd.run_id}.*{first.run_id}"):
        resolve(store, "a~1")
    assert resolve(store, "a~1~0") == odd

    with pytest.raises(InputError, match="could mean an id"):
        resolve(store, "run_0")
    add(store, first.run_id[:-3])
    with pytest.raises(InputError, match="could mean the newest run named"):
        resolve(store, first.run_id[:-3])


def test_a_name_and_a_tag_that_raced_into_being_are_refused(store):
    tagged = add(store)
    add(store, "released")
    store.catalog().tags.move("released", tagged)
    with pytest.raises(InputError, match=r"could mean .* named .* tagged"):
        resolve(store, "released")


def test_an_unfinished_run_hides_older_ones_until_a_newer_one_finishes(store):
    monday = add(store, "nightly")
    killed = Journal.begin(store, "nightly", {}).run_id
    for reference in ("latest", "nightly", killed):
        with pytest.raises(UnfinishedRunError, match=killed):
            store.load(resolve(store, reference))
        with pytest.raises(UnfinishedRunError):
            store.tag(reference, "released")
    assert resolve(store, "nightly~1") == monday

    other = add(store, "other")
    assert resolve(store, "latest") == other
    assert resolve(store, "nightly").run_id == killed

    wednesday = add(store, "nightly")
    assert (resolve(store, "nightly"), resolve(store, "nightly~1")) == (wednesday, monday)
    assert store.catalog().before(wednesday, 7) == [monday]
    assert store.catalog().before(other, 7) == []


def test_a_tag_moves_and_remembers_where_it_was(any_store):
    entries = [add(any_store) for _ in range(3)]
    for index in (2, 0, 0, 1):
        any_store.tag(entries[index].run_id, "released")
    references = ["released", "released~1", "released~2"]
    assert [resolve(any_store, word) for word in references] == [entries[i] for i in (1, 0, 2)]


def test_an_unknown_reference_gets_a_suggestion(store):
    with pytest.raises(InputError, match="holds no runs"):
        resolve(store, "latest")
    add(store, "nightly")
    with pytest.raises(InputError, match="Did you mean 'nightly'"):
        resolve(store, "nighty")


def test_stray_files_are_no_runs(store):
    entry = add(store)
    for name in (".DS_Store", ".0123.tmp", entry.file + ".bak", "zzz.json"):
        Path(".clustergate/manifests", name).write_text("{")
    assert store.catalog().entries == [entry]
