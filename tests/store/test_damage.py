import errno
import json
import os
import random
import resource
import stat
import subprocess
import sys
from itertools import count
from pathlib import Path

import polars as pl
import pytest
from tests.store.support import add, file_of, policy, snapshot, suite

from clustergate.cli.app import invoke
from clustergate.model.errors import InputError, StoreError
from clustergate.store.journal import Journal
from clustergate.store.runs import open_store


def truncate(path):
    path.write_bytes(path.read_bytes()[:-9])


def empty(path):
    path.write_bytes(b"")


def improve_scores(path):
    pl.read_parquet(path).with_columns(ok=True).write_parquet(path)


def rename_inside(path):
    path.write_text(path.read_text().replace("results.csv", "results.tsv"))


def redate(path):
    path.rename(path.with_name("2100" + path.name[4:]))


def from_the_future(path):
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 2}))


@pytest.mark.parametrize(
    ("folder", "harm", "words"),
    [
        ("cases", truncate, "bytes instead of"),
        ("cases", empty, "has 0 bytes"),
        ("cases", improve_scores, "is damaged"),
        ("cases", Path.unlink, "is missing"),
        ("manifests", truncate, "cut short or altered"),
        ("manifests", empty, "cut short or altered"),
        ("manifests", rename_inside, "cut short or altered"),
        ("manifests", redate, "was renamed"),
        ("manifests", from_the_future, "store format 2"),
    ],
)
def test_a_damaged_run_exits_5_and_spares_the_others(store, capsys, folder, harm, words):
    Path("release.yaml").write_text(json.dumps(policy()))
    good, bad = add(store, "good"), add(store, "bad")
    harm(file_of(bad, folder))
    for argv in (["gate", "latest", "--policy", "release.yaml"], ["tag", "bad", "released"]):
        assert invoke(argv) == 5
        message = capsys.readouterr().err
        assert bad.run_id in message and words in message and "Traceback" not in message
    assert invoke(["gate", "good", "--policy", "release.yaml"]) == 0
    capsys.readouterr()
    assert invoke(["runs", "--json"]) == 0
    assert [row["run_id"] for row in json.loads(capsys.readouterr().out)] == [
        bad.run_id,
        good.run_id,
    ]


@pytest.mark.parametrize("folder", ["cases", "manifests"])
def test_a_flipped_bit_is_noticed(store, folder):
    entry = add(store)
    path, draw = file_of(entry, folder), random.Random(0)
    whole = path.read_bytes()
    for position in [0, len(whole) - 1, *draw.sample(range(len(whole)), 150)]:
        altered = bytearray(whole)
        altered[position] ^= 1 << draw.randrange(8)
        path.write_bytes(altered)
        with pytest.raises(StoreError, match=entry.run_id):
            store.load(entry)


def test_damaged_payloads_are_noticed_when_they_are_read(store):
    entry = add(store, payloads=lambda ids: pl.DataFrame({"id": ["c0-t0"], "input": ["1"]}))
    truncate(file_of(entry, "payloads"))
    run = store.load(entry)
    with pytest.raises(StoreError, match=entry.run_id):
        run.payloads(None)
    with pytest.raises(StoreError, match=entry.run_id):
        store.verify(entry)


def test_a_damaged_tag_never_falls_back_to_its_earlier_run(store):
    add(store), add(store)
    store.tag("latest~1", "released")
    newest = store.tag("latest", "released")
    truncate(max(Path(".clustergate/tags").iterdir()))
    with pytest.raises(StoreError, match="the tag 'released' is damaged"):
        store.catalog().resolve("released")
    store.tag("latest", "released")
    assert store.catalog().resolve("released") == newest


def test_a_damaged_chunk_says_how_to_go_on(store):
    journal = Journal.begin(store, None, {})
    journal.append(suite())
    truncate(next(Path(".clustergate/chunks", journal.run_id).iterdir()))
    with pytest.raises(StoreError, match=f"{journal.run_id}.*Delete that file and resume"):
        journal.read()


def test_a_disk_that_fills_at_any_write_loses_nothing(store, monkeypatch):
    store.tag(add(store).run_id, "released")
    sync = os.fsync
    for failing in count():
        before, calls = snapshot(), count()

        def fsync(descriptor, calls=calls, failing=failing):
            if next(calls) >= failing:
                if stat.S_ISREG(os.fstat(descriptor).st_mode):
                    os.ftruncate(descriptor, 10)
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            sync(descriptor)

        monkeypatch.setattr(os, "fsync", fsync)
        try:
            store.tag(add(store).run_id, "released")
            break
        except StoreError as error:
            assert "Free some space" in str(error)
        assert before.items() <= snapshot().items()
        assert not list(Path().rglob("*.tmp"))
        for entry in [*store.catalog().entries, store.catalog().resolve("released")]:
            store.verify(entry)
    assert failing >= 6


def test_a_write_that_the_system_cuts_short_exits_5_and_lists_no_run(store):
    suite().write_csv("results.csv")
    done = subprocess.run(
        [sys.executable, "-B", "-m", "clustergate", "ingest", "results.csv"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout) == (5, "") and "Free some space" in done.stderr
    assert snapshot() == {}


def test_a_folder_without_hard_links_still_refuses_a_taken_key(store, monkeypatch):
    def refuse(*arguments, **keywords):
        raise OSError(errno.EPERM, "no links on this volume")

    monkeypatch.setattr(os, "link", refuse)
    assert [store.objects.create("a/b", data) for data in (b"1", b"2")] == [True, False]
    assert snapshot() == {Path(".clustergate/a/b"): b"1"}


def test_a_store_that_is_a_file_is_refused():
    Path("results.csv").write_text("id,ok")
    with pytest.raises(InputError, match="is a file"):
        add(open_store("results.csv"))
