from pathlib import Path

import polars as pl
import pytest
from tests.store.support import add, policy, snapshot, suite

import clustergate as cg
from clustergate.analysis.sources import load_baselines, load_run
from clustergate.model.errors import InputError, UnfinishedRunError
from clustergate.model.options import Options
from clustergate.store.journal import Journal
from clustergate.store.runs import open_store


def test_every_kind_of_source_gives_the_same_decision():
    suite().write_csv("results.csv")
    run_id = cg.ingest("results.csv", "nightly")
    cg.tag("latest", "released")
    before = snapshot(".")
    sources = [suite(), "results.csv", Path("results.csv"), run_id, run_id[:-4], "nightly"]
    decisions = [cg.gate(s, policy()).to_dict()["decisions"] for s in [*sources, "released"]]
    assert all(decision == decisions[0] for decision in decisions)
    assert snapshot(".") == before


def test_a_run_says_what_was_asked_for_and_what_it_is():
    run_id = cg.ingest(suite(), "nightly")
    run = load_run("latest~0", Options())
    assert (run.source, run.run_id, run.name) == ("latest~0", run_id, "nightly")
    assert load_run(run, Options()) is run


@pytest.mark.parametrize("word", ["nightly.csv", "released", "latest"])
def test_a_word_that_is_a_path_and_a_stored_run_is_refused(word):
    run_id = cg.ingest(suite(), "nightly.csv")
    cg.tag(run_id, "released")
    if word.endswith(".csv"):
        suite(1).write_csv(word)
    else:
        Path(word).mkdir()
        suite(1).write_csv(f"{word}/results.csv")
    with pytest.raises(InputError, match="both a path and a stored run"):
        load_run(word, Options())
    assert load_run(f"{word}~0", Options()).run_id == run_id
    assert load_run(f"./{word}", Options()).run_id is None
    assert load_run(Path(word), Options()).run_id is None


@pytest.mark.parametrize("source", ["absent.csv", "./absent.csv", Path("absent.csv")])
def test_a_missing_file_is_named(source):
    with pytest.raises(InputError, match=r"absent\.csv"):
        load_run(source, Options())


def test_an_empty_source_is_not_the_current_folder():
    suite().write_csv("results.csv")
    with pytest.raises(InputError, match="empty"):
        load_run("", Options())


def test_an_unfinished_run_cannot_pass_on_an_older_one():
    cg.ingest(suite(), "nightly")
    Journal.begin(open_store(None), "nightly", {})
    with pytest.raises(UnfinishedRunError, match="--resume"):
        cg.gate("latest", policy())


@pytest.fixture
def choosing_at_any_size(monkeypatch):
    monkeypatch.setattr("clustergate.store.tables.WORTH_CHOOSING", 0)


def test_options_reach_columns_that_the_policy_does_not_name(choosing_at_any_size):
    cg.ingest(suite())
    run = load_run("latest", Options.parse(where="language=fr"), wanted={"ok"})
    assert run.cases.height == 100
    columns = load_run("latest", Options.parse(slice="language"), wanted={"ok"}).cases.columns
    assert "language" in columns and "score" not in columns


def test_a_declared_metric_loads_though_it_is_not_wanted(choosing_at_any_size):
    cg.ingest(suite(), range="score=1:10")
    columns = load_run("latest", Options(), wanted={"ok"}).cases.columns
    assert "score" in columns and "language" not in columns


def test_the_store_comes_from_the_option_then_the_environment(monkeypatch):
    monkeypatch.setenv("CLUSTERGATE_STORE", "shared")
    in_shared, in_own = cg.ingest(suite()), cg.ingest(suite(), store=Path("own"))
    assert load_run("latest", Options()).run_id == in_shared
    assert load_run("latest", Options(store="own")).run_id == in_own


def test_a_bad_value_in_a_stored_run_names_its_line_in_the_file():
    scores = pl.when(pl.col("id") == "c7-t0").then(pl.lit("good")).otherwise(pl.col("ok"))
    suite().with_columns(ok=scores).write_csv("results.csv")
    run_id = cg.ingest("results.csv")
    with pytest.raises(InputError, match=rf"{run_id} from results\.csv: line 37\b"):
        cg.gate(run_id, policy())


def test_a_run_without_groups_keeps_every_column_that_could_be_a_cluster(choosing_at_any_size):
    frame = suite().rename({"group_id": "doc"})
    cg.ingest([frame], "open")
    run = load_run("open", Options(), wanted={"ok"})
    assert "doc" not in run.cases.columns and run.column("doc").sort().equals(frame["doc"].sort())


def ids_of(sources, **more):
    return [run.run_id for run in load_baselines(sources, Options(), **more)]


def test_a_range_counts_back_through_a_name_or_a_tags_moves():
    ids = cg.ingest([suite(seed) for seed in range(5)], "v1")
    other = cg.ingest(suite(9))
    for run_id in (ids[3], ids[0], other):
        cg.tag(run_id, "released")
    assert ids_of("v1~0..4") == ids[::-1]
    assert ids_of(["v1~1..2", other, "v1~4..4"]) == [ids[3], ids[2], other, ids[0]]
    assert ids_of("released~0..2") == [other, ids[0], ids[3]]
    assert ids_of("latest~0..1") == [other, ids[4]]


@pytest.mark.parametrize(
    ("sources", "words"),
    [
        ("v1~1..6", r"has only 3\. Write 'v1~1\.\.2'"),
        ("v1~0..999999999999", "has only 3"),
        ("v1~2..0", r"write it as 'v1~0\.\.2'"),
        ("v2~0..1", "no file or stored run"),
        (["v1~0..1", "latest"], "same run"),
        ("released~0..2", "same run"),
        (["a.csv", "link.csv"], "same run"),
        ([], "empty"),
    ],
)
def test_baselines_that_are_lacking_or_repeated_are_refused(sources, words):
    cg.ingest([suite(seed) for seed in range(3)], "v1")
    for source in ("v1", "v1~1", "v1"):
        cg.tag(source, "released")
    suite().write_csv("a.csv")
    Path("link.csv").symlink_to("a.csv")
    with pytest.raises(InputError, match=words):
        load_baselines(sources, Options())


def test_a_range_is_no_single_run():
    cg.ingest([suite(0), suite(1)], "v1")
    with pytest.raises(InputError, match="a range of runs"):
        cg.gate("v1~0..1", policy())


def test_a_range_counts_a_run_and_its_retry_once():
    store = open_store(None)
    old, errored = (add(store, "v1", cases=suite(seed)).run_id for seed in range(2))
    retry = add(store, "v1", fingerprint={"retries": errored}).run_id
    assert ids_of("v1~0..2") == [retry, old]
    assert ids_of("v1~1..2", candidate=load_run("v1", Options())) == [old]
    with pytest.raises(InputError, match="same run"):
        ids_of([retry, errored])
