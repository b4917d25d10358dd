"""Each stated limit refuses. Sizes are scaled down here, so that the tests stay quick."""

import gzip
import json
import zipfile

import polars as pl
import pytest
import xlsxwriter
from tests.read import tool_logs
from tests.read.reading import read, refusal, save

from clustergate.read import limits


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_long_line_is_refused_but_many_short_ones_are_not(monkeypatch, pack):
    monkeypatch.setattr(limits, "LINE_BYTES", 100)
    rows = "id,note\n" + "".join(f"{n},{'x' * 90}\n" for n in range(9))
    assert read(save("a.csv", pack(rows.encode()))).cases.height == 9
    long = f"{rows}z,{'x' * 99}\n".encode()
    assert "line 11: longer than the limit" in refusal(save("a.csv", pack(long)))


def test_a_json_document_is_limited_by_its_size_instead(monkeypatch):
    monkeypatch.setattr(limits, "LINE_BYTES", 100)
    path = save("a.json", json.dumps([{"id": n} for n in range(99)]))
    assert read(path).cases.height == 99
    monkeypatch.setattr(limits, "JSON_DOCUMENT_BYTES", 200)
    assert "Save it as JSONL" in refusal(path)


@pytest.mark.parametrize(
    ("key", "opening", "closing", "depth"),
    [("input", "[", "]", 100_000), ("x", '{"k":', "}", 100_000), ("x", '{"k":', "}", 101)],
)
def test_deep_json_is_refused(key, opening, closing, depth):
    text = f'{{"id": 1, "{key}": {opening * depth}1{closing * depth}}}\n'
    assert "past the limit" in refusal(save("a.jsonl", text))


@pytest.fixture
def small_allowance(monkeypatch):
    monkeypatch.setattr(limits, "FREE_EXPANSION_BYTES", 1000)


def test_gzip_may_expand_only_in_proportion(small_allowance):
    rows = "id\n" + "".join(f"{n}\n" for n in range(2000))
    assert read(save("a.csv.gz", gzip.compress(rows.encode()))).cases.height == 2000
    assert "expands past" in refusal(save("a.csv.gz", gzip.compress(b"id\n" + b"\n" * 10**6)))


@pytest.mark.parametrize("name", ["header.json", "xl/workbook.xml"])
def test_a_zip_may_expand_only_in_proportion_whatever_it_claims(small_allowance, name):
    tool_logs.write_zstandard_zip("zstandard.zip", [(name, b" " * 10**6)])
    with zipfile.ZipFile("deflated.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, b" " * 10**6)
    for path in ("zstandard.zip", "deflated.zip"):
        assert "expands past" in refusal(path)
        tool_logs.understate_sizes(path, 10)
        assert "damaged" in refusal(path)


def test_a_stray_cell_far_out_is_refused():
    with xlsxwriter.Workbook("a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["id", "a"])
        sheet.write(100_000, 300, "stray")
    assert "reaches column KO" in refusal("a.xlsx")


def test_too_many_rows_or_columns_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "ROWS", 5)
    pl.DataFrame({"id": range(6)}).write_parquet("a.parquet")
    assert "more than 5 rows" in refusal("a.parquet")
    wide = {"id": 1} | {f"c{n}": 1 for n in range(5000)}
    assert "more than 5,000 columns" in refusal(save("a.jsonl", json.dumps(wide)))
    assert "more than 5,000 columns" in refusal(save("a.csv", ",".join(wide) + "\n1\n"))


def test_a_log_cannot_promise_endless_samples():
    header = tool_logs.inspect_header([1], epochs=10**9)
    path = tool_logs.write_inspect("log.json", [tool_logs.inspect_sample(1, {})], header)
    assert "holds 1 of 1,000,000,000 samples" in refusal(path)
