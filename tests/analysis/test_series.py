"""Many runs from one table or folder, and names and times for files and frames."""

import json
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from tests.store.support import FLOOR, NO_WORSE, day, policy, suite

import clustergate as cg
from clustergate.analysis.ranking.entrants import load_systems
from clustergate.cli.app import invoke
from clustergate.model.errors import InputError
from clustergate.model.options import Options
from clustergate.model.times import times_in_name
from clustergate.read import sources as readers
from clustergate.read import splitting
from clustergate.read.formats import columnar

BOTH = policy(FLOOR, NO_WORSE)
NIGHTS = [suite(night, rate=0.9 - night / 10) for night in range(4)]
DAYS = [day(night) for night in range(4)]
NAMING = ["run_id", "source", "name", "baseline_run_id", "baselines"]


def table(**columns):
    """The nights, shuffled, with each column's values given night by night."""
    nights = (
        cases.with_columns(**{name: pl.lit(values[night]) for name, values in columns.items()})
        for night, cases in enumerate(NIGHTS)
    )
    return pl.concat(nights).sample(fraction=1, shuffle=True, seed=0)


def decisions(*sources, **keywords):
    return cg.backfill(*sources, policy=BOTH, against="previous", **keywords).rows.drop(NAMING)


@pytest.fixture
def expected():
    cg.ingest(NIGHTS, time=DAYS, store="one by one")
    return decisions(store="one by one")


@pytest.mark.parametrize("form", ["parquet", "csv", "ndjson", "partitions", "frame", "two files"])
def test_a_table_decides_as_its_nights_do_one_by_one(form, expected, monkeypatch):
    monkeypatch.setattr(readers, "_SMALL_FILE_BYTES", 0)
    monkeypatch.setattr(columnar, "_BATCH_ROWS", 150)
    whole, source = table(night=[time.date() for time in DAYS]), f"table.{form}"
    if form == "partitions":
        whole.write_parquet(source := "table", partition_by="night")
    elif form == "two files":
        whole.head(300).write_parquet("a.parquet")
        whole.tail(-300).write_parquet("b.parquet")
        source = ["a.parquet", "b.parquet"]
    elif form == "frame":
        source = whole.to_pandas()
    else:
        getattr(whole, f"write_{form}")(source)
    assert_frame_equal(decisions(source, runs_by="Night"), expected)
    ids = cg.ingest(source, runs_by="night")
    assert cg.runs().reverse().select("run_id", "name", "time").rows() == [
        (run_id, None, time) for run_id, time in zip(ids, DAYS, strict=True)
    ]
    assert_frame_equal(decisions(), expected)


@pytest.mark.parametrize(
    "spell", [str, lambda time: time.timestamp(), lambda time: int(time.timestamp() * 1000)]
)
def test_a_column_gives_each_run_the_time_of_its_first_row(spell, expected):
    later = table(commit=["f1", "a2", "c3", "b4"], at=[spell(t + timedelta(hours=1)) for t in DAYS])
    first = table(commit=["f1", "a2", "c3", "b4"], at=[spell(time) for time in DAYS])
    whole = pl.concat([later.head(400), first.tail(-400)])
    assert_frame_equal(decisions(whole, runs_by="commit", time_from="at"), expected)
    frames = whole.partition_by("commit")
    assert_frame_equal(decisions(frames, time_from="at"), expected)


def test_without_dates_values_name_the_runs_in_the_order_of_their_numbers(expected):
    whole = table(version=["v1.9", "v1.10", "v2", "v10"])
    assert_frame_equal(decisions(whole, runs_by="version").drop("time"), expected.drop("time"))
    cg.ingest(whole, runs_by="version")
    assert cg.runs()["name"].to_list() == ["v10", "v2", "v1.10", "v1.9"]
    runs = load_systems(table(model=list("dcba")), Options(), "model")
    assert [(run.name, run.cases["ok"].sum()) for run in runs] == [
        (name, cases["ok"].sum()) for name, cases in zip("abcd", NIGHTS[::-1], strict=True)
    ]


def test_a_piece_keeps_its_payloads_and_its_lines():
    rows = [{"id": f"q{n // 2}", "run": n % 2, "ok": n, "output": f"text {n}"} for n in range(6)]
    Path("table.jsonl").write_text("\n".join(map(json.dumps, rows)))
    _, odd = load_systems("table.jsonl", Options(), "run")
    assert odd.payloads(["q1"])["output"].to_list() == ['"text 3"']
    assert odd.place(2) == "table.jsonl: line 6"


@pytest.mark.parametrize(
    ("values", "keywords", "words"),
    [
        (["2024-01-01", "2024-01-02", "", "2024-01-04"], {}, "row .* is empty"),
        (["2024-01-01", "2024-01-02", "latest", "2024-01-04"], {}, "no date"),
        (["01/02/2024", "01/03/2024", "01/04/2024", "01/05/2024"], {}, "day or its month"),
        (["f1e", "a2", "c3", "b4"], {}, "--time-from"),
        (list("abcd"), {"time_from": "language"}, "no time"),
        (list("1234"), {"runs_by": "nigt"}, "Did you mean 'night'"),
        (list("1234"), {"runs_by": "group_id"}, "not a run"),
        (list("1234"), {"runs_by": "score"}, "more than 100 runs"),
    ],
)
def test_runs_that_cannot_be_told_apart_or_ordered_are_refused(
    values, keywords, words, monkeypatch
):
    monkeypatch.setattr(splitting, "MOST_RUNS", 100)
    monkeypatch.setattr(tempfile, "tempdir", str(Path.cwd()))
    keywords = {"runs_by": "night"} | keywords
    with pytest.raises(InputError, match=words):
        decisions(table(night=values), **keywords)
    with pytest.raises(InputError, match=words):
        cg.ingest(table(night=values), "nightly", **keywords)
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    "path", ["nights/{:%d}-run_{:%Y%m%d}.csv", "nights/{1:%Y-%m-%d}/results.csv"]
)
def test_a_folder_of_dated_files_is_a_series(path, expected, capsys):
    paths = [Path(path.format(day(9 - night), time)) for night, time in enumerate(DAYS)]
    for file, cases in zip(paths, NIGHTS, strict=True):
        file.parent.mkdir(parents=True, exist_ok=True)
        cases.write_csv(file)
    Path("nights/README.md").write_text("Nightly results")
    for sources in ("nights", paths[::-1]):
        assert_frame_equal(decisions(sources, time_from="filename"), expected)
    assert invoke(["history", "ok", "nights", "--time-from", "filename", "--json"]) == 0
    points = json.loads(capsys.readouterr().out)["points"]
    assert [datetime.fromisoformat(point["time"]) for point in points] == DAYS
    assert invoke(["ingest", "nights", "--time-from", "filename", "--name", "nightly"]) == 0
    assert_frame_equal(decisions(), expected)


@pytest.mark.parametrize(
    ("other", "words"), [("b.csv", "finds 0"), ("2024-01-01-b.csv", "same date")]
)
def test_a_folder_with_an_undated_file_or_shards_is_refused(other, words):
    Path("nights").mkdir()
    for name in ("2024-01-01-a.csv", other):
        suite().write_csv(Path("nights", name))
    with pytest.raises(InputError, match=words):
        cg.ingest("nights", time_from="filename")


@pytest.mark.parametrize(
    ("name", "time"),
    [
        ("run_2024_03_01.jsonl", (2024, 3, 1)),
        ("20240301-023000.csv", (2024, 3, 1, 2, 30)),
        ("2024-03-01T02-00-05+01-00_task_4hJ.eval", (2024, 3, 1, 1, 0, 5)),
        ("2024-03-01T02-00-05-08-00_task.eval", (2024, 3, 1, 10, 0, 5)),
        ("results_2024-03-01T02-00-05.123456.json", (2024, 3, 1, 2, 0, 5)),
        ("2024-03-01T020000+0900.jsonl", (2024, 2, 29, 17)),
        ("2024-03-01-7.csv", (2024, 3, 1)),
        ("build-120240301.csv", None),
        ("2024-13-01.csv", None),
    ],
)
def test_dates_in_names(name, time):
    assert times_in_name(name) == ({datetime(*time, tzinfo=UTC)} if time else set())


@pytest.mark.parametrize("form", ["%d-%m-%y", "%d.%m.%y", "run_%d-%m-%Y", "v-%m/%d/%Y", "%m/%d"])
def test_names_that_end_in_the_year_give_no_order(form, expected):
    nights = table(run=[day.strftime(form) for day in DAYS], at=DAYS)
    with pytest.raises(InputError, match="day or month first"):
        decisions(nights, runs_by="run")
    assert_frame_equal(decisions(nights, runs_by="run", time_from="at"), expected)


@pytest.mark.parametrize("form", ["run-%Y-%m-%d-02-10-00", "run_%Y-%m-%dT02-10-00", "v1.2.%d"])
def test_names_that_begin_with_the_year_do(form, expected):
    rows = decisions(table(run=[day.strftime(form) for day in DAYS]), runs_by="run")
    assert_frame_equal(rows.drop("time"), expected.drop("time"))


def test_times_with_hyphens_and_unset_ones():
    times = pl.Series(["2024-03-01-02-10"] * 199 + ["0001-01-01T00:00:00Z"])
    rows = cg.history("ok", [suite().with_columns(at=times)], time_from="at").to_polars()
    assert rows["time"].to_list() == [datetime(2024, 3, 1, 2, 10, tzinfo=UTC)]


def test_dated_junit_reports_are_runs_unless_they_report_on_other_results():
    Path("nights").mkdir()
    Path("nights/2024-03-01.csv").write_text("id,passed\na,false\n")
    for date in ("2024-03-01", "2024-03-02"):
        Path(f"nights/{date}.xml").write_text('<testsuite><testcase name="a"/></testsuite>')
    rows = cg.history("passed", ["nights"], time_from="filename").to_polars()
    assert rows["estimate"].to_list() == [0, 1]


def test_frames_and_files_get_names_and_times(expected):
    by_date = {time.date(): cases for time, cases in zip(DAYS, NIGHTS, strict=True)}
    assert_frame_equal(decisions(dict(reversed(by_date.items()))), expected)
    assert_frame_equal(decisions(NIGHTS[::-1], time=DAYS[::-1]), expected)
    NIGHTS[1].write_csv("tuesday.csv")
    rows = cg.history("ok", {"old": NIGHTS[0], "new": "tuesday.csv"}, time=DAYS[:2]).to_polars()
    assert rows.select("name", "time").rows() == [("old", DAYS[0]), ("new", DAYS[1])]
    assert rows["estimate"].to_list() == pytest.approx([c["ok"].mean() for c in NIGHTS[:2]])
    assert cg.backfill("tuesday.csv", policy=policy()).rows["name"].to_list() == ["tuesday"]
