import errno
import os
import shutil
from pathlib import Path

import polars as pl
import pytest
from tests.store.support import FLOOR, NO_WORSE, file_of, policy, suite

import clustergate as cg
from clustergate.batch import jobs
from clustergate.model.errors import ClustergateError


def interrupt(**keywords):
    """Stop a backfill once at least three runs are decided."""

    def progress(done, total):
        if done >= 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cg.backfill(out="out.parquet", progress=progress, workers=1, **keywords)


def resume(**keywords):
    """Resume, check the bytes against a fresh backfill's, and count the runs that were reused."""
    result = cg.backfill(out="out.parquet", workers=1, **keywords)
    cg.backfill(out="fresh.parquet", workers=1, **keywords)
    assert Path("out.parquet").read_bytes() == Path("fresh.parquet").read_bytes()
    assert not list(Path().glob(".*.partial"))
    return result.resumed


def test_an_interrupted_backfill_publishes_nothing_and_keeps_its_rows(nights):
    cg.backfill("a", policy=policy(), out="out.parquet")
    before = Path("out.parquet").read_bytes()
    interrupt(policy=policy())
    assert Path("out.parquet").read_bytes() == before
    assert resume(policy=policy()) >= 3


@pytest.mark.parametrize(
    "change",
    [
        {"policy": policy(FLOOR | {"min": 0.9})},
        {"policy": policy(confidence_level=0.99)},
        {"where": "language=en"},
        {"against": "latest"},
    ],
)
def test_rows_made_under_other_settings_are_not_reused(nights, change):
    interrupt(policy=policy())
    assert resume(**{"policy": policy()} | change) == 0


def test_rows_made_by_another_version_are_not_reused(nights, monkeypatch):
    interrupt(policy=policy())
    monkeypatch.setattr(jobs, "__version__", "99.0")
    assert resume(policy=policy()) == 0


def test_rows_against_a_tag_that_has_moved_are_not_reused(nights):
    keywords = {"policy": policy(NO_WORSE), "against": "released"}
    cg.tag("a", "released")
    interrupt(**keywords)
    cg.tag("b", "released")
    assert resume(**keywords) == 0


def test_rows_made_with_another_suite_file_are_not_reused(nights):
    suite().select("id").write_csv("suite.csv")
    interrupt(policy=policy(), suite="suite.csv")
    suite(clusters=41).select("id").write_csv("suite.csv")
    assert resume(policy=policy(), suite="suite.csv") == 0


def test_a_file_that_changed_is_decided_again_even_at_the_same_size_and_date():
    files = [Path(f"{number}.csv") for number in range(3)]
    for file in files:
        suite().cast({"ok": int}).write_csv(file)
    interrupt(sources=files, policy=policy())
    before = files[0].stat()
    files[0].write_text(files[0].read_text().replace(",1,", ",0,"))
    os.utime(files[0], ns=(before.st_atime_ns, before.st_mtime_ns))
    assert resume(sources=files, policy=policy()) == 2


def test_a_run_that_failed_is_tried_again(nights):
    data = file_of(nights[0], "cases")
    data.rename("away")
    interrupt(policy=policy())
    Path("away").rename(data)
    assert resume(policy=policy()) >= 2


def test_a_disk_that_is_full_at_the_end_keeps_the_rows(nights, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def fill_disk(done, total):
        if done == total:
            disk.setattr(os, "fsync", fail)

    with monkeypatch.context() as disk, pytest.raises(ClustergateError, match="No space"):
        cg.backfill(policy=policy(), out="out.parquet", progress=fill_disk, workers=1)
    assert not Path("out.parquet").exists()
    assert resume(policy=policy()) == 12


def test_a_damaged_part_is_decided_again(nights):
    interrupt(policy=policy())
    for part in Path(".out.parquet.partial").iterdir():
        part.write_bytes(part.read_bytes()[:-1])
    assert resume(policy=policy()) == 0


def test_two_backfills_to_one_output_give_each_row_once(nights):
    interrupt(policy=policy())
    Path(".out.parquet.partial").rename("first")
    interrupt(policy=policy(), sources=[entry.run_id for entry in nights[2::-1]])
    shutil.copytree("first", ".out.parquet.partial", dirs_exist_ok=True)
    assert resume(policy=policy()) >= 3


def test_a_table_resumes_but_for_the_run_that_changed():
    def write(first_seed):
        nights = [suite(night or first_seed).with_columns(night=night) for night in range(5)]
        pl.concat(nights).write_parquet("table.parquet")

    keywords = {"sources": "table.parquet", "runs_by": "night", "policy": policy()}
    write(0)
    interrupt(**keywords)
    write(9)
    assert resume(**keywords) == 2
