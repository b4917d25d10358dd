"""JSON, columnar files, folders and frames."""

import datetime
import decimal
import gzip
import json
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import feather, parquet
from tests.read import tool_logs
from tests.read.reading import column, read, refusal, save, scores
from tests.read.tool_logs import write_jsonl

import clustergate as cg
from clustergate.model.errors import InputError
from clustergate.model.options import Options
from clustergate.model.values import to_scores
from clustergate.read import sources
from clustergate.read.formats import columnar, json_text, registry
from clustergate.read.table import Table, end_to_end


@pytest.fixture(params=[1, 2**20], ids=["a batch a line", "one batch"])
def batches(request, monkeypatch):
    monkeypatch.setattr(json_text, "_BATCH_BYTES", request.param)


def test_a_group_first_seen_on_row_5000_counts():
    rows = [{"id": n, "passed": True} for n in range(4999)] + [{"id": "z", "group_id": "g"}]
    assert column(read(write_jsonl("a.jsonl", rows)), "group_id")[-2:] == [None, "g"]


def test_ids_stay_exact(batches):
    ids = ["007", 7, 2**53, 2**53 + 1, 10**30, 81.0, 1.5]
    run = read(write_jsonl("a.jsonl", [{"id": case} for case in ids]))
    assert column(run, "id") == ["007", "7", str(2**53), str(2**53 + 1), str(10**30), "81", "1.5"]


def test_mixed_values_are_all_kept(batches):
    values = [None, True, 0, 0.25, float("nan"), "N/A", "0.5"]
    rows = [{"id": n, "score": value, "cost": n or 0.5} for n, value in enumerate(values)]
    run = read(write_jsonl("a.jsonl", rows))
    assert scores(run, "score") == [None, 1, 0, 0.25, None, None, 0.5]
    assert column(run, "cost") == [0.5, 1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("odd", [[1], {"value": 1}, "good"])
def test_a_stray_value_among_scores_keeps_its_line(batches, odd):
    text = f'{{"id": 1, "score": 1}}\n\n{json.dumps({"id": 2, "score": odd})}\n'
    run = read(save("a.jsonl", text))
    assert run.place(to_scores(run.cases["score"]).first_bad_row) == "a.jsonl: line 3"


def test_nested_keys_become_columns_and_payloads_stay_apart(batches):
    rows = [
        {"id": "a", "scores": {"f1": 0.5}, "steps": [1], "input": {"q": 'say "hi"'}, "output": 1},
        {"id": "b", "metadata": {"turn": 2}, "output": "half an emoji \ud83d"},
    ]
    run = read(write_jsonl("a.jsonl", rows))
    assert set(run.cases.columns) == {"id", "scores.f1", "metadata.turn", "@line"}
    assert run.labels == ("metadata.turn",)
    assert "left out 'steps'" in run.notes[0]
    assert run.payloads(["a"]).rows() == [("a", '{"q":"say \\"hi\\""}', "1")]
    assert run.payloads(["b"])["output"][0] == '"half an emoji ?"'


def test_a_lookup_table_does_not_become_thousands_of_columns(batches):
    rows = [{"id": n, "labels": {f"doc-{n}-{k}": 1 for k in range(200)}} for n in range(4)]
    run = read(write_jsonl("a.jsonl", rows))
    assert run.cases.columns == ["id", "@line"]
    assert "left out 'labels'" in run.notes[0]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", '[{"id": "a", "score": 1}]'),
        ("a.json", '{"model": "m", "tags": [{"x": 1}], "results": [{"id": "a", "score": 1}]}'),
        ("a.json", '{"id": "a", "score": 1}'),
        ("a.jsonl", '\ufeff\r\n{"id": "a", "score": 1}\r\n\r\n'),
        ("a.jsonl", '{"id": "a", "score": 1}\r'.encode("utf-16")),
        ("results", gzip.compress(b'[\n{"ID": "a", "SCORE": 1}\n]')),
    ],
)
def test_the_content_decides_the_format(name, content):
    assert scores(read(save(name, content)), "score") == [1]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", '{"id": 1}\n{"id": 2, "sco', "line 2: the JSON is cut short"),
        ("a.jsonl", '{"id": 1}\n{"id": 2,}\n{"id": 3}', "line 2: not valid JSON"),
        ("a.jsonl", '{"id": 1}\n[2]\n', "line 2: '[2]' is not a JSON object"),
        ("a.json", '[\n{"id": 1},\n{"id": 2}\n', "line 3: the JSON is cut short"),
        ("a.json", "[]", "has no cases"),
        ("a.json", "[{}]", "no `id` column"),
        ("a.json", "null", "is not a JSON object"),
        ("a.json", '{"id": {"0": "a"}, "score": {"0": 1}}', 'orient="records"'),
        ("a.jsonl", '{"id": 1, "a.b": 1, "a": {"b": 0}}', "both a key with a dot and a nested"),
        ("a.jsonl", '{"id": 1, "x": 1}\n{"id": 2, "X": 0}', "'x' and 'X' have the same name"),
        ("a.png", b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "unknown format"),
        ("notes.txt", "Some prose, in a file.\nIt has no table.\n", "unknown format"),
        ("a.parquet", b"PAR1 and then nothing", "damaged or cut short"),
        ("a.arrow", b"ARROW1\0\0 and then nothing", "damaged or cut short"),
        ("a.eval", b"PK\x03\x04 and then nothing", "damaged or cut short"),
        ("a.csv.gz", gzip.compress(b"id,x\n" * 99)[:-12], "damaged or cut short"),
    ],
)
def test_a_faulty_file_is_refused(name, content, message):
    assert message in refusal(save(name, content))


def test_a_missing_file_or_another_kind_of_object_is_refused():
    assert "absent.csv: no such file" in refusal("absent.csv")
    assert "from a list" in refusal([{"id": 1}])


def test_parquet_types_become_scalars_and_payloads_load_later():
    frame = pl.DataFrame(
        {
            "id": pl.Series(["a"], dtype=pl.Categorical),
            "metadata": [{"day": datetime.date(2026, 3, 1), "tags": ["x"]}],
            "price": [decimal.Decimal("0.50")],
            "input": [{"q": "hi"}],
            "output": [b"\xff"],
            "error": [None],
        }
    )
    frame.write_parquet("a[1].parquet")
    run = read("a[1].parquet")
    assert run.cases.to_dicts() == [{"id": "a", "metadata.day": "2026-03-01", "price": "0.50"}]
    assert run.payloads(None).rows() == [("a", '{"q":"hi"}', '"(binary data)"')]
    pl.concat([frame, frame]).write_parquet("a[1].parquet")
    with pytest.raises(InputError, match="changed after its scores were read"):
        run.payloads(None)


def test_decimals_too_wide_for_polars_are_read():
    cost = pa.array([decimal.Decimal("1.5")], pa.decimal256(76, 38))
    nested = pa.StructArray.from_arrays([cost], ["cost"])
    table = pa.table({"id": ["a"], "cost": cost, "usage": nested, "output": ["hi"]})
    parquet.write_table(table, "a.parquet"), feather.write_feather(table, "a.arrow")
    parquet.write_table(table, "b.parquet", store_schema=False)
    for source in ("a.parquet", "b.parquet", "a.arrow", table):
        run = read(source)
        assert scores(run, "cost") == scores(run, "usage.cost") == [1.5]
        assert run.payloads(None).rows() == [("a", '"hi"')]


def test_a_pandas_frame_is_read_as_its_user_sees_it():
    frame = pd.DataFrame(
        {
            "group_id": [7.0, np.nan, 7.0],
            "passed": [True, None, np.False_],
            "score": [1, "0.5", pd.NA],
            "metadata": [{"lang": "en"}, None, {"lang": "fr"}],
            "kind": pd.Categorical(["x", None, "y"]),
            "input": ["a", "b", "c"],
            "output": [[1], None, "text"],
        },
        index=pd.Index([81.0, 82.0, 83.0], name="id"),
    )
    run = read(frame)
    assert column(run, "id") == ["81", "82", "83"]
    assert column(run, "group_id") == ["7", None, "7"]
    assert scores(run, "passed") == [1, None, 0]
    assert scores(run, "score") == [1, 0.5, None]
    assert column(run, "metadata.lang") == ["en", None, "fr"]
    assert column(run, "kind") == ["x", None, "y"]
    assert run.payloads(["81"]).rows() == [("81", '"a"', "[1]")]


def test_a_frame_keeps_its_exclusions():
    run = read(pl.DataFrame({"id": [1, 2], "f1": [None, 1], "@excluded:f1": [True, None]}))
    assert column(run, "@excluded:f1") == [True, False]


def test_shards_join_whatever_their_columns():
    save("run/lang=en/part-0.jsonl", '{"id": "a", "score": 1}\n')
    save("run/lang=fr/part-0.jsonl", '{"id": 2, "Score": 0.5, "group_id": "g", "input": "hi"}\n')
    save("run/_SUCCESS", "")
    run = read("run")
    assert run.cases["id", "group_id", "score", "lang"].rows() == [
        ("a", None, 1, "en"),
        ("2", "g", 0.5, "fr"),
    ]
    assert run.payloads(None).rows() == [("a", None), ("2", '"hi"')]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["a.csv", "b.csv"], "b.csv: line 2: id 'a' appears again, after a.csv: line 2"),
        (["a.csv", "b.jsonl"], "mixes formats"),
        (["test-00000-of-00002.csv"], "has 1 of the 2 shards"),
        (["notes.txt"], "holds no results"),
    ],
)
def test_a_folder_that_is_not_one_whole_run_is_refused(names, message):
    for name in names:
        save(f"run/{name}", "id,score\na,1\n")
    assert message in refusal("run")


def shards(*names):
    for number, name in enumerate(names):
        save(f"run/{name}", "[]" if "empty" in name else f'[{{"id": {number}, "score": 1}}]')
    return "run"


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["part-00000.json", "part-00002.json"], "lacks number 1 of the shards named 'part-*'"),
        (["part-00001-c000.json"], "lacks number 0"),
        (["results_1.json", "results_2.json", "results_4.json"], "lacks number 3"),
        (["shard0/out.json", "shard9/out.json"], "lacks number 1"),
        (["k=a/part-0.json", "k=a/part-1.json", "k=b/part-1.json"], "0 of the shards named 'k=b/"),
        ([f"{k}/out_{n}.json" for k, n in ("a1", "a2", "b1", "b5", "c1", "c4")], "lacks number 3"),
        (["full.json", "empty.json"], "has no cases in 'empty.json'"),
    ],
)
def test_a_lost_shard_is_refused_unless_the_writer_finished(names, message):
    assert message in refusal(shards(*names))
    save("run/_SUCCESS", "")
    assert read("run").cases.height == sum("empty" not in name for name in names)


def test_a_partition_can_be_marked_finished_by_itself():
    assert "k=b" in refusal(shards(*(f"k={k}/part-{n}.json" for k, n in ("a0", "a1", "b0", "b2"))))
    save("run/k=a/_SUCCESS", "")
    assert "k=b" in refusal("run")
    save("run/k=b/_SUCCESS", "")
    assert read("run").cases.height == 4


@pytest.mark.parametrize(
    "name", ["_temporary/0/b.json", "b.json.tmp", ".b.tmp.json", "k=v/b.json.inprogress"]
)
def test_a_folder_that_is_being_written_is_refused(name):
    assert "still being written" in refusal(shards("a.json", name, "_SUCCESS"))


def test_a_shard_that_cannot_be_read_is_not_passed_over():
    assert "did not read 'notes.txt'" in read(shards("a.json", "notes.txt")).notes[0]
    Path("run/more").symlink_to(Path(save("more/b.json", "[]")).parent.absolute())
    assert "'more' may hold cases" in refusal("run")
    assert "'b.json.zst' may hold cases" in refusal(shards("a.json", "b.json.zst"))


@pytest.mark.parametrize(
    "names",
    [
        ["2026-03-01.json", "2026-03-04.json"],
        ["batch_0.json", "batch_100.json", "batch_200.json"],
        ["k=a/part.0.json", "k=b/part.1.json", "k=a/part.2.json"],
        ["k=a/part.0.json", "k=b/part.0.json", "k=b/part.1.json", "k=b/part.2.json"],
        ["turn=1/a.json", "turn=3/a.json", "turn=4/a.json"],
        ["part-1.json", "part-2.json"],
    ],
)
def test_other_numbers_in_names_are_no_gap(names):
    assert read(shards(*names)).cases.height == len(names)


@pytest.mark.parametrize("source", ["run", "run/day=1/a.parquet"])
def test_a_source_read_in_parts_gives_the_same_cases(monkeypatch, source):
    monkeypatch.setattr(sources, "_SMALL_FILE_BYTES", 0)
    monkeypatch.setattr(columnar, "_BATCH_ROWS", 4)
    for day, ids in enumerate([range(10), range(10, 13)], 1):
        frame = pl.DataFrame({"id": ids, "score": ids, "output": map(str, ids)})
        frame.write_parquet(f"run/day={day}/a.parquet", mkdir=True)
    parts, whole = list(sources.read_parts(source, Options())), read(source)
    assert [part.frame.height for part in parts[:3]] == [4, 4, 2]
    run = read(end_to_end(parts))
    assert run.cases[whole.cases.columns].equals(whole.cases)
    assert run.payloads(None).equals(whole.payloads(None))
    assert run.place(9) == whole.place(9)


def test_a_format_is_one_function_and_one_entry(monkeypatch):
    def read_tally(data, source):
        marks = data.decode().split()[1:]
        frame = pl.DataFrame({"id": [f"{source.path.stem}{n}" for n in range(len(marks))]})
        passed = pl.Series("passed", [mark == "+" for mark in marks])
        return Table(frame=frame.with_columns(passed), origin=source.origin)

    tally = registry.Format("text", read_tally, (".tally",), begins=b"TALLY")
    monkeypatch.setattr(registry, "FORMATS", [tally, *registry.FORMATS])
    assert scores(read(save("results", gzip.compress(b"TALLY + - +"))), "passed") == [1, 0, 1]
    save("run/a.tally", "TALLY +"), save("run/b.tally", "TALLY -")
    assert read("run").cases["id", "passed"].rows() == [("a0", True), ("b0", False)]
    assert scores(read(save("a.csv", "id,passed\na,1\n")), "passed") == [1]


def test_a_clean_table_imports_no_other_library():
    frame = pl.DataFrame({"id": ["é"], "score": [1]})
    frame.write_csv("a.csv"), frame.write_ndjson("a.jsonl"), frame.write_parquet("a.parquet")
    heavy = {"bs4", "duckdb", "fastexcel", "pandas", "pyarrow", "zstandard"}
    code = (
        "import sys; from clustergate.read.sources import Options, read_run\n"
        "for name in 'a.csv', 'a.jsonl', 'a.parquet': read_run(name, Options())\n"
        f"print(sorted({heavy} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def every_format(frame):
    """Each way to give the same cases, with the options that it needs."""
    for name, write in {
        "a.csv": frame.write_csv,
        "a.jsonl": frame.write_ndjson,
        "a.json": frame.write_json,
        "a.parquet": frame.write_parquet,
        "a.arrow": frame.write_ipc,
        "stream.arrow": frame.write_ipc_stream,
        "a.xlsx": frame.write_excel,
    }.items():
        write(name)
        yield name, {}
    yield save("a.jsonl.gz", gzip.compress(frame.write_ndjson().encode())), {}
    yield save("de.csv", frame.write_csv(separator=";", decimal_comma=True).encode("utf-16")), {}
    long = frame.rename({"id": "case_id", "judge": "score"}).with_columns(criterion=pl.lit("judge"))
    yield save("long.csv", long.write_csv()), {}
    save("shards/1.csv", frame[:5].write_csv()), save("shards/2.csv", frame[5:].write_csv())
    yield Path("shards"), {}
    yield from ((source, {}) for source in (frame.lazy(), frame.to_pandas(), frame.to_arrow()))
    rows = [(case, {"topic": group}, {"judge": score}) for case, group, score in frame.rows()]
    samples = [tool_logs.inspect_sample(case, s, metadata=topic) for case, topic, s in rows]
    for name in ("log.eval", "log.json"):
        yield tool_logs.write_inspect(name, samples), {"group": "metadata.topic"}
    samples = [tool_logs.lm_eval_sample(case, s, doc=topic) for case, topic, s in rows]
    yield tool_logs.write_lm_eval("lm", "demo", samples), {"group": "doc.topic"}
    results = [
        tool_logs.promptfoo_result({"n": case} | topic, True, namedScores=s)
        if s["judge"] is not None
        else tool_logs.promptfoo_result({"n": case} | topic, False, failureReason=2)
        for case, topic, s in rows
    ]
    yield tool_logs.write_promptfoo("output.json", results), {"group": "vars.topic"}


@settings(max_examples=4)
@given(st.integers(0, 2**32))
def test_the_same_cases_give_the_same_decision_in_every_format_and_order(seed):
    chance = random.Random(seed)
    values = [None, 0.0, 0.25, 0.75, 1.0, 1.0, 1.0, 1.0]
    rows = [(n, f"topic {chance.randrange(30)}", chance.choice(values)) for n in range(90)]
    frame = pl.DataFrame(rows, ["id", "group_id", "judge"], orient="row")
    rule = {"id": "floor", "metric": "judge", "min": 0.5, "max_missing_fraction": 0.5}
    policy = {"allow_approximate_methods": True, "rules": [rule]}

    def decided(source, **options):
        result = cg.gate(source, policy, range="judge=0:1", **options).to_dict()
        return result["decisions"], [m for m in result["metrics"] if m["metric"] == "judge"]

    expected = decided(frame)
    assert expected[1][0]["estimate"] == pytest.approx(frame["judge"].mean())
    for source, options in every_format(frame.sample(fraction=1, shuffle=True, seed=seed)):
        assert decided(source, **options) == expected, source
