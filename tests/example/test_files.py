import json
from collections import Counter
from pathlib import Path

import pytest
from tests.conftest import ROOT

from clustergate.example.files import data_files, starter_files, write_starter
from clustergate.model.errors import InputError


def rows_of(text):
    return [json.loads(line) for line in text.splitlines()]


def test_the_data_folder_is_what_the_generator_writes():
    data = ROOT / "data"
    found = [
        path
        for name in ("worked-example", "support-bot", "nightly")
        for path in (data / name).glob("*.*")
    ]
    texts = {
        path.relative_to(data).as_posix(): path.read_text() for path in found if path.is_file()
    }
    assert texts == data_files()


def test_every_sixth_conversation_fails_on_every_turn_and_the_candidate_fixes_them():
    files = starter_files()
    rows = rows_of(files["results.jsonl"])
    assert Counter(Counter(row["group_id"] for row in rows).values()) == {3: 36}
    failures = Counter(row["group_id"] for row in rows if not row["exact_label"])
    assert failures == {f"c{number:02}": 3 for number in range(6, 37, 6)}
    assert [row["exact_label"] for row in rows_of(files["candidate.jsonl"])] == [True] * 108


def test_writing_the_starter_twice_restores_a_deleted_file():
    names = write_starter(Path("new/project"))
    Path("new/project/app.py").unlink()
    write_starter(Path("new/project"))
    assert sorted(path.name for path in Path("new/project").iterdir()) == names


def test_a_users_file_stops_the_starter_before_anything_is_written():
    Path("app.py").write_text("mine")
    with pytest.raises(InputError, match=r"already holds 'app\.py'"):
        write_starter(Path())
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("app.py", "mine")]


def test_a_file_in_the_folders_place_is_refused():
    Path("taken").write_text("")
    with pytest.raises(InputError, match="taken"):
        write_starter(Path("taken"))
