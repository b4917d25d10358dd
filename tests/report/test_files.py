import errno
from pathlib import Path

import polars as pl
import pytest
from tests.report.samples import everywhere, result

from clustergate.model.errors import InputError
from clustergate.report.files import ENDINGS, check_report_path, write_report


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_report_replaces_an_earlier_one_and_leaves_nothing_else(ending):
    everywhere("x").write(f"report{ending}")
    result().write(f"report{ending}")
    content = result().render(ending)
    expected = content.encode() if isinstance(content, str) else content
    assert {path.name: path.read_bytes() for path in Path().iterdir()} == {
        f"report{ending}": expected
    }


def test_a_parquet_report_of_the_first_release_is_ours_to_replace():
    result().to_polars().write_parquet("old.parquet", metadata={"clustergate.report": "1"})
    result(exit_code=1).write("old.parquet")
    assert pl.read_parquet("old.parquet")["exit_code"].to_list() == [1]


def test_a_failed_write_keeps_the_old_report_whole(monkeypatch):
    def refuse(*paths):
        raise OSError(errno.ENOSPC, "No space left on device")

    Path("report.md").write_text("old")
    monkeypatch.setattr(Path, "replace", refuse)
    with pytest.raises(InputError, match=r"report\.md: No space left"):
        write_report("report.md", lambda ending: "new")
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"report.md": "old"}


def test_a_link_is_written_through():
    Path("latest.MD").symlink_to("real.md")
    result().write("latest.MD")
    assert Path("latest.MD").is_symlink()
    assert "Blocked" in Path("real.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("report.txt", "its ending picks the format"),
        ("report", "its ending picks the format"),
        ("folder.html", "not a writable file"),
        ("./shards/../policy.json", "also an input"),
        ("link.json", "also an input"),
        ("shards/report.json", "folder that is read for results"),
        ("table.parquet", "holds results"),
        ("array.json", "holds results"),
        ("promptfoo.json", "holds results"),
    ],
)
def test_paths_that_are_refused(path, cause):
    Path("folder.html").mkdir()
    Path("shards").mkdir()
    Path("link.json").symlink_to("policy.json")
    Path("array.json").write_text('\ufeff [{"task": 1}]', encoding="utf-8")
    Path("promptfoo.json").write_text('{"evalId": "e", "results": {}}')
    pl.DataFrame({"id": ["a"]}).write_parquet("table.parquet")
    with pytest.raises(InputError, match=cause):
        check_report_path(path, ENDINGS, ["policy.json", "shards"])
