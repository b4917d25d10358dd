import json
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from tests.store.support import FLOOR, NO_WORSE, add, file_of, policy, snapshot, suite

import clustergate as cg
from clustergate.batch import dispatch, worker
from clustergate.cli.app import invoke
from clustergate.model.errors import ClustergateError, InputError
from clustergate.store.journal import Journal
from clustergate.store.runs import open_store

MEAN = {"id": "mean", "metric": "score", "min": 4, "scope": "slice/language=*"}
BOTH = policy(FLOOR, NO_WORSE)
SHARED = ["rule_id", "metric", "scope", "state", "estimate", "lower", "upper", "reasons"]
COMMAND = ["backfill", "--policy", "release.yaml", "--out", "out.parquet"]


def assert_rows_match(rows, result):
    document = result.to_dict()
    keys = [*SHARED, "assumptions", "threshold", "kind", "metric_kind"]
    assert rows.select(keys).to_dicts() == [{k: d[k] for k in keys} for d in document["decisions"]]
    keys = ["run_id", "baseline_run_id", "action", "exit_code"]
    assert rows.select(keys).unique().to_dicts() == [{key: document[key] for key in keys}]


def test_rows_equal_those_of_gate(nights):
    rules = policy(FLOOR, MEAN)
    result = cg.backfill(policy=rules, out="out.parquet")
    assert result.rows["run_id"].to_list() == [e.run_id for e in nights for _ in range(3)]
    for entry in nights:
        assert_rows_match(result.rows.filter(run_id=entry.run_id), cg.gate(entry.run_id, rules))
    assert result.counts["ALLOW"] and result.counts["BLOCK"] and sum(result.counts.values()) == 12
    assert result.exit_code == 0
    assert_frame_equal(pl.read_parquet("out.parquet"), result.rows)
    assert {path.name for path in Path().iterdir()} == {".clustergate", "out.parquet"}


def test_previous_is_the_run_before_of_the_same_name(nights):
    rows = cg.backfill(policy=BOTH, against="previous").rows
    for before, entry in zip(nights, nights[2:], strict=False):
        compared = cg.compare(entry.run_id, before.run_id, BOTH)
        assert_rows_match(rows.filter(run_id=entry.run_id), compared)
    alone = cg.backfill("a", policy=BOTH, against="previous").rows
    assert alone["baseline_run_id"].to_list() == [nights[8].run_id] * 2


@pytest.mark.parametrize("rules", [BOTH, policy(NO_WORSE), BOTH | {"block_on": ["FAIL"]}])
def test_a_run_without_a_baseline_is_neither_skipped_nor_allowed(nights, rules):
    result = cg.backfill(policy=rules, against="previous", name="a")
    first = result.rows.filter(run_id=nights[0].run_id)
    assert first["state"].to_list() == ["PASS", "INSUFFICIENT_EVIDENCE"][-len(rules["rules"]) :]
    assert first.select("reasons", "action", "exit_code").row(-1) == (["no_baseline"], "BLOCK", 3)
    assert (result.exit_code, sum(result.counts.values()), result.without_baseline) == (0, 6, 1)


@pytest.mark.parametrize("declaring", [0, 1])
def test_what_only_one_run_declares_counts_as_it_does_in_compare(declaring):
    for seed in range(2):
        declared = {"range": "score=1:10", "slice": "language"} if seed == declaring else {}
        cg.ingest(suite(seed), **declared)
    rules = policy({"id": "mean", "metric": "score", "kind": "non_inferiority", "margin": 2})
    rows = cg.backfill("latest", policy=rules, against="previous").rows
    assert_rows_match(rows, cg.compare("latest", "latest~1", rules))


def test_new_ids_that_reveal_an_undeclared_cluster_are_refused_as_gate_refuses_them():
    cg.ingest(
        suite()
        .rename({"group_id": "conversation_id", "id": "turn"})
        .with_columns(id="conversation_id", trial=pl.col("turn").str.tail(1))
    )
    with pytest.raises(InputError, match="conversation_id"):
        cg.gate("latest", policy(), id="turn")
    rows = cg.backfill(policy=policy(), id="turn").rows
    assert rows["state"].to_list() == ["ERROR"]


def test_one_baseline_serves_all_but_itself(nights):
    cg.tag(nights[3].run_id, "released")
    rows = cg.backfill(policy=BOTH, against="released").rows
    assert_rows_match(rows.tail(2), cg.compare("latest", "released", BOTH))
    assert rows.filter(pl.col("baseline_run_id").is_null())["run_id"].unique().to_list() == [
        nights[3].run_id
    ]


def test_files_follow_each_other_in_the_order_given():
    for seed, name in enumerate("zya"):
        suite(seed).write_csv(f"{name}.csv")
    rows = cg.backfill(["z.csv", Path("y.csv"), "a.csv"], policy=BOTH, against="previous").rows
    assert rows["source"].to_list()[::2] == ["z.csv", "y.csv", "a.csv"]
    assert_rows_match(rows.tail(2), cg.compare("a.csv", "y.csv", BOTH))
    assert not Path(".clustergate").exists()


def test_each_bad_run_costs_one_error_row(nights, capsys):
    store = open_store(None)
    file_of(nights[4], "cases").write_bytes(b"PAR1")
    lacking = add(store, "c", cases=suite().drop("ok"))
    unfinished = Journal.begin(store, "d", {})
    Path("release.yaml").write_text(json.dumps(policy(FLOOR, MEAN)))
    assert invoke([*COMMAND, "--report", "backfill.html"]) == 2
    errors = pl.read_parquet("out.parquet").filter(state="ERROR")
    assert errors.select("run_id", "name", "exit_code").rows() == [
        (nights[4].run_id, "a", 5),
        (lacking.run_id, "c", 2),
        (unfinished.run_id, "d", 5),
    ]
    printed = capsys.readouterr()
    assert "14 runs" in printed.out and "3 ERROR" in printed.out and "is damaged" in printed.err
    assert "floor" in Path("backfill.html").read_text()


def test_a_source_that_is_absent_or_crashes_spares_the_rest(nights, monkeypatch):
    decide = worker.decide
    monkeypatch.setattr(
        worker, "decide", lambda analysis: 1 / (analysis.runs[0].name == "a") and decide(analysis)
    )
    result = cg.backfill(["absent.csv", "b", "a", "a~0"], policy=policy())
    assert result.rows["exit_code"].to_list()[:2] == [2, 5]
    assert (result.rows.height, result.counts["ERROR"]) == (3, 2)


def test_the_list_of_runs_is_fixed_at_the_start(nights):
    result = cg.backfill(policy=policy(), progress=lambda done, total: add(open_store(None)))
    assert result.rows["run_id"].to_list() == [entry.run_id for entry in nights]


def test_a_small_backfill_starts_no_process_and_leaves_the_store_alone(nights, monkeypatch):
    monkeypatch.setattr(dispatch, "local_workers", None)
    monkeypatch.setattr(dispatch, "_SECONDS_WORTH_A_POOL", 60)
    before = snapshot()
    assert cg.backfill(policy=policy()).rows.height == 12
    assert snapshot() == before


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"out": "out.csv"}, r"end it in \.parquet"),
        ({"out": "absent/out.parquet"}, "no folder"),
        ({"out": "results.parquet"}, "holds results"),
        ({"out": ".clustergate/cases/out.parquet"}, "read for results"),
        ({"policy": BOTH}, "baseline"),
        ({"against": "absent.csv"}, "absent.csv"),
        ({"sources": []}, "empty"),
        ({"store": "elsewhere"}, "holds no runs"),
        ({"workers": 0}, "at least 1"),
        ({"candidate_where": "language=en"}, "need --against"),
    ],
)
def test_a_mistake_is_refused_before_the_work_starts(nights, keywords, words):
    suite().write_parquet("results.parquet")
    before = snapshot(".")
    with pytest.raises(ClustergateError, match=words) as refusal:
        cg.backfill(**{"policy": policy(), "out": "out.parquet"} | keywords)
    assert refusal.value.exit_code == 2
    assert snapshot(".") == before


def test_a_file_that_changes_midway_is_an_error_row():
    for name in ("a.csv", "b.csv"):
        suite().write_csv(name)
    result = cg.backfill(
        ["a.csv", "b.csv"], policy=policy(), progress=lambda *counts: suite(1).write_csv("b.csv")
    )
    assert "changed after the backfill began" in result.rows["error"][1]


def test_a_suite_that_changes_midway_stops_the_backfill(nights):
    ids = suite().select("id")
    ids.write_csv("suite.csv")
    with pytest.raises(InputError, match="changed after the backfill began"):
        cg.backfill(
            policy=policy(), suite="suite.csv", progress=lambda *_: ids[1:].write_csv("suite.csv")
        )


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_a_link_to_a_file_is_that_file(link):
    for seed, name in enumerate(["results.csv", "other.csv"]):
        suite(seed).write_csv(name)
    link(Path("link.csv"), "results.csv")
    with pytest.raises(InputError, match="same run"):
        cg.backfill("link.csv", policy=BOTH, against="results.csv")
    among_others = cg.backfill(["link.csv", "other.csv"], policy=BOTH, against="results.csv")
    assert among_others.rows["action"].to_list() == ["BLOCK"] * 2 + ["ALLOW"] * 2
    in_turn = cg.backfill(["results.csv", "link.csv"], policy=BOTH, against="previous")
    assert "are the same" in in_turn.rows["error"][-1]
    sides = {"candidate_where": "language=en", "baseline_where": "language=fr"}
    assert cg.backfill("link.csv", policy=BOTH, against="results.csv", **sides).exit_code == 0


def test_frames_are_decided_as_compare_decides_them():
    frames = [suite(0), suite(1).to_pandas(), suite(2).to_arrow().to_reader(), suite(3).lazy()]
    rows = cg.backfill(frames, policy=BOTH, against="previous", out="out.parquet").rows
    for seed in (1, 2, 3):
        compared = cg.compare(suite(seed), suite(seed - 1), BOTH)
        assert_rows_match(rows.filter(source=f"frame {seed + 1}"), compared)
    for frame in (suite(), suite().to_pandas(), suite().lazy(), suite().to_arrow()):
        alone = cg.backfill(frame, policy=BOTH, against=suite(1), out="out.parquet").rows
        assert_rows_match(alone, cg.compare(suite(), suite(1), BOTH))
        with pytest.raises(InputError, match="same run"):
            cg.backfill([frame], policy=BOTH, against=frame)
