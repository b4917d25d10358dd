"""CSV and Excel as people save them."""

import csv
import gzip
import io
import sys

import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from tests.read.reading import INPUTS, column, read, refusal, save, scores

from clustergate.model.values import to_scores

CLEAN = "id,group_id,score,passed\n007,café,0.5,true\n7,café,1234.5,false\n8,niño,,true\n"
GERMAN = "id;group_id;score;passed\n007;café;0,5;true\n7;café;1.234,5;false\n8;niño;;true\n"
RESAVED = {
    "clean": CLEAN,
    "decimal commas": GERMAN,
    "quoted thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "UTF-16, big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "Windows-1252": GERMAN.encode("cp1252"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "title": "Results, March 2026\n\n" + CLEAN,
    "padded title": "sep=;\nResults;;;\n;;;\n" + GERMAN,
    "blank rows": CLEAN.replace("\n7", "\n\n,,,\n  \n7") + "\n\n",
    "upper case": CLEAN.replace("id,group_id,score,passed", " ID ,GROUP_ID, SCORE,PASSED"),
    "spaces": CLEAN.replace("café", '"café"').replace(",", ", "),
    "words": CLEAN.replace("true", "Yes").replace("false", "FAIL").replace("0.5", "50%"),
    "trailing delimiter": CLEAN.replace("e\n", "e,\n"),
    "header again": CLEAN.replace("\n8", "\nid,group_id,score,passed\n8"),
    "no last line end": CLEAN.rstrip(),
    "gzip": gzip.compress(GERMAN.encode("utf-16")),
}


@pytest.mark.parametrize("content", RESAVED.values(), ids=RESAVED)
def test_a_resaved_file_reads_as_the_clean_one(content):
    run = read(save("run[1].csv", content))
    assert column(run, "id") == ["007", "7", "8"]
    assert column(run, "group_id") == ["café", "café", "niño"]
    assert scores(run, "score") == [0.5, 1234.5, None]
    assert scores(run, "passed") == [1, 0, 1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "line 1: the file is empty"),
        ("id,score\n", "line 1: a header with no rows"),
        ("id,group_id,score\na,g,1\nb,g", "line 3: 2 cells under a header of 3"),
        ("id,x,score\na,g\nb,g,1\n", "line 2: 2 cells under a header of 3"),
        ("id,score\na,1\nb,0,5\n", "line 3: 3 cells under a header of 2"),
        ("id,score,error\na,1,\nb,0,5,\n", "line 3: 4 cells under a header of 3"),
        ('id,note\na,"x\ny"\nb,"cut', "line 4: a quoted cell is cut short"),
        ("id,score,Score \na,1,0\n", "'score' and 'Score ' have the same name"),
        ("id,score\na,1\nb,0\nTotal,1\n", "line 4: 'Total' looks like a summary"),
        ("id,score\na,1\n,0\n", "line 3: the row has no id"),
        ("id;ms\na;12\nb;1,234\n", "line 3: '1,234' in the column 'ms' could have decimals or"),
        ("id;score;ms\na;0,5;1.234\n", "line 2: '1.234' in the column 'ms' could have"),
        ("id;ms\na;950\nb;2.101\n", "line 3: '2.101' in the column 'ms' could have"),
        ("id;ms\na;12.500\nb;1.250\n", "line 2: '12.500' in the column 'ms' could have"),
        ("id\tms\na\t950\nb\t2.101\n", "line 3: '2.101' in the column 'ms' could have"),
        (CLEAN.encode("utf-16-le"), "UTF-16 with no byte-order mark"),
        ("301 Q0 doc-1 1 2.5 bm25\n", "Add --qrels FILE"),
    ],
)
def test_a_faulty_file_is_refused_with_its_line(content, message):
    assert message in refusal(save("a.csv", content))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("id;ms\na;1,234\nb;0,5\n", [1.234, 0.5]),
        ("id;ms;score\na;1,234;0,5\n", [1.234]),
        ('id,ms,score\na,"1,234",0.5\n', [1234]),
        ('id,ms\na,"1,234"\nb,"1,234,567"\n', [1234, 1234567]),
        ("id;ms\na;1\u202f234,5\nb;N/A\nc;12,5 %\n", [1234.5, None, 0.125]),
        ("id;ms\na;950\nb;2\xa0101\n", [950, 2101]),
        ("id;ms\na;1.234\nb;0.5\n", [1.234, 0.5]),
        ("id;ms\na;1.2340\nb;950\n", [1.234, 950]),
        ("id;ms;score\na;2.101;0.5\n", [2.101]),
        ("id\tms\na\t1.234\nb\t2\n", [1.234, 2]),
    ],
)
def test_other_cells_settle_what_a_comma_means(content, expected):
    assert scores(read(save("a.csv", content)), "ms") == expected


def test_commas_in_labels_and_prose_are_left_alone():
    run = read(save("a.csv", "id;note;score\n1,234;well, yes;0,5\n1,5;1,5 or 2;1\n"))
    assert column(run, "id") == ["1,234", "1,5"]
    assert column(run, "note") == ["well, yes", "1,5 or 2"]


@pytest.mark.parametrize("blank", ["", "\n"])
def test_a_bad_value_keeps_its_line_past_titles_and_line_breaks(blank):
    run = read(save("a.csv", f'Title\nid,note,score\na,"x\ny",1\n{blank}b,z,good\n'))
    row = to_scores(run.cases["score"]).first_bad_row
    assert run.place(row) == f"a.csv: line {5 + len(blank)}"


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16"])
@pytest.mark.parametrize("text", ["€5", "Größe", "été", "½ £", "São João", "“à”", "Ærø"])
def test_small_accented_files_are_read(text, encoding):
    content = f"id,label,score\na,{text},1\nb,{text},0\n".encode(encoding)
    assert column(read(save("a.csv", content)), "label") == [text, text]


@pytest.mark.parametrize(("delimiter", "blank", "last"), [("\t", "", 101), (",", "\n", 3)])
def test_a_stray_quote_cannot_swallow_rows(delimiter, blank, last):
    texts = {2: '"Hello', last: 'a disk of 5"'}
    rows = [("id", "text", "score"), *((n, texts.get(n, "ok"), n % 2) for n in range(200))]
    content = "".join(delimiter.join(map(str, row)) + "\n" for row in rows) + blank
    message = refusal(save("a.tsv", content))
    assert f"line 4: a quote opens a cell that takes in the next {last - 2} lines" in message


@pytest.mark.parametrize("cell", ["x, y\nfoo, bar", "x,y\nfoo,bar", "one, 2\n3, four"])
def test_lines_of_prose_are_not_taken_for_rows(cell):
    assert column(read(save("a.csv", f'id,text,score\n1,"{cell}",1\n')), "text") == [cell]


def test_a_stray_null_byte_does_not_make_a_file_binary():
    assert scores(read(save("a.csv", CLEAN.replace("niño", "niño\0"))), "passed") == [1, 0, 1]


def test_odd_headers_stay_usable():
    run = read(save("a.csv", ",Id,F1,@timestamp,^a$,*,Error\n0,a,1,5,1,1,\n"))
    assert run.cases.columns == ["id", "unnamed_1", "F1", "_timestamp", "^a$_", "*_", "@line"]
    assert run.labels == ("unnamed_1",)


def test_a_case_that_holds_the_word_id_is_not_the_header():
    assert "--id question_id" in refusal(save("a.csv", "question_id,lang,score\n1,id,1\n2,en,0\n"))


def test_json_in_a_metadata_cell_is_read():
    text = 'id,metadata,score\na,"{""thread_id"": 4}",1\nb,"{""thread_id"": 4}",0\n'
    assert "--group metadata.thread_id" in refusal(save("a.csv", text))
    assert column(read("a.csv", group="metadata.thread_id"), "group_id") == ["4", "4"]


def test_metadata_as_pandas_saves_it_is_read_and_broken_metadata_is_refused():
    text = """id;metadata\na;{'thread_id': 4, 'x': nan}\nb;{'thread_id': 4}\nc;null\n"""
    assert "--group metadata.thread_id" in refusal(save("a.csv", text))
    assert "line 5: the metadata" in refusal(save("a.csv", text + "d;{'thread_id': \n"))


@pytest.mark.parametrize("blank", ["", "\n"])
def test_a_long_cell_is_read_without_changing_the_csv_module(blank):
    limit, text = csv.field_size_limit(), 'a "b",\n' * 50_000
    cell = text.replace('"', '""')
    run = read(save("a.csv", f'id,note\na,"{cell}"\n{blank}b,x\n'))
    assert (column(run, "note"), csv.field_size_limit()) == ([text, "x"], limit)


CELLS = st.text('ab ,;"\n\té', max_size=5)


@given(st.lists(st.tuples(CELLS, CELLS), min_size=1), st.sampled_from(",;\t"), st.booleans())
def test_any_text_survives_as_the_csv_module_writes_it(rows, delimiter, quote_all):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, quoting=int(quote_all))
    writer.writerows([("first", "id", "last"), *((a, n, b) for n, (a, b) in enumerate(rows))])
    run = read(save("a.csv", text.getvalue()))
    found = [[(cell or "").strip() for cell in row] for row in run.cases["first", "last"].rows()]
    assert found == [[cell.strip() for cell in row] for row in rows]


def workbook(**sheets):
    with xlsxwriter.Workbook("a.xlsx") as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 1, row)
    return "a.xlsx"


def test_a_workbook_keeps_late_text_and_exact_numbers():
    rows = [[number, number / 7e9, True, 1] for number in range(1200)] + [["007", 1, False, "good"]]
    header = [[], ["Nightly"], [], ["ID", "Score", "Passed", "Grade"]]
    run = read(workbook(Notes=[["Read me"]], Results=header + rows))
    assert column(run, "id")[-2:] == ["1199", "007"]
    assert scores(run, "Score")[1] == pytest.approx(1 / 7e9, rel=1e-14)
    assert scores(run, "Passed")[-2:] == [1, 0]
    assert run.place(to_scores(run.cases["Grade"]).first_bad_row) == "a.xlsx: row 1205"


def test_a_merged_cell_is_on_all_of_its_rows():
    run = read(INPUTS / "merged_cells.xlsx", group="conversation_id")
    assert column(run, "group_id") == [f"conv{n // 4}" for n in range(80)]
    assert "--group conversation_id" in refusal(INPUTS / "merged_cells.xlsx")


def test_merged_cells_are_found_on_any_sheet_and_fill_nothing_else():
    with xlsxwriter.Workbook("a.xlsx") as book:
        book.add_worksheet("Notes").merge_range("D1:D9", "Read me")
        sheet = book.add_worksheet("R & D")
        sheet.merge_range("C1:E1", "Nightly")
        sheet.write_row("C2", ["id", "group_id", "score"])
        sheet.write_column("C3", "abcde")
        sheet.write_column("E3", [1, None, 0, 1, 1])
        sheet.merge_range("D3:D4", "g"), sheet.merge_range("D6:D900", "h")
    run = read("a.xlsx")
    assert column(run, "group_id") == ["g", "g", None, "h", "h"]
    assert scores(run, "score") == [1, None, 0, 1, 1]


def test_several_sheets_of_cases_need_a_choice():
    path = workbook(old=[["id", "score"], ["a", 0]], new=[["id", "score"], ["a", 1]])
    assert "--where sheet=old" in refusal(path)
    assert scores(read(path, where="sheet=new"), "score") == [1]


def test_a_sheet_with_only_a_header_is_refused():
    assert "has no cases" in refusal(workbook(a=[["id", "score"]]))


def test_a_missing_extra_names_the_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "fastexcel", None)
    assert "`excel` extra. Install it with: pip install fastexcel" in refusal(
        workbook(a=[["id"], ["a"]])
    )
