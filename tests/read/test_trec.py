import gzip
from pathlib import Path

import pytest

from clustergate.model.errors import InputError
from clustergate.read.trec import read_qrels, read_ranking

RUN = "1 Q0 a 1 0.5 tag\n1 Q0 b 2 0.9 tag\n1 Q0 c 3 0.5 tag\n007 Q0 a 1 -1e3 tag\n"
RANKS = [("007", "a", 1), ("1", "a", 3), ("1", "b", 1), ("1", "c", 2)]


def saved(content):
    path = Path("file[1].txt")
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.mark.parametrize(
    "content",
    [
        RUN,
        RUN.rstrip(),
        RUN.replace(" ", "\t  "),
        RUN.replace("\n", " \r\n\r\n"),
        RUN.replace("tag", "tag and a remark"),
        f"# a comment\n  {RUN}",
        RUN.encode("utf-8-sig"),
        RUN.encode("utf-16"),
        "\n\n" + RUN.replace("tag", '"tag'),
        gzip.compress(RUN.encode()),
    ],
    ids=range(10),
)
def test_scores_set_the_ranks_and_ties_go_to_the_last_document(content):
    assert sorted(read_ranking(saved(content)).rows()) == RANKS


@pytest.mark.parametrize("scores", [("0.999999991", "0.999999981"), ("16777217", "16777216")])
def test_scores_differ_in_double_precision_as_in_trec_eval_10(scores):
    ranked = read_ranking(saved("1 Q0 a 1 {} tag\n1 Q0 b 2 {} tag\n".format(*scores)))
    assert sorted(ranked.rows()) == [("1", "a", 1), ("1", "b", 2)]


def test_a_label_given_twice_counts_once():
    assert read_qrels(saved("1 0 a 2\n1 0 b -1\n1 0 a 2\n")).rows() == [
        ("1", "a", 2),
        ("1", "b", -1),
    ]


@pytest.mark.parametrize(
    ("read", "content", "message"),
    [
        (read_ranking, "", "empty"),
        (read_ranking, "\n# nothing\n", "empty"),
        (read_ranking, RUN + "\n1 Q0 d 4 0.", "line 6: .* not of the form"),
        (read_ranking, RUN + "1 Q0 d 4 high tag", "line 5: the score is 'high'"),
        (read_ranking, RUN + "1 Q0 d 4 nan tag", "line 5: the score is 'nan'"),
        (read_ranking, RUN + "1 Q0 a 4 0.1 other", "line 5: document 'a' appears again"),
        (read_ranking, "\n\r\n # a b\n" + RUN + "1 Q0 d 4 1 \r\n", "line 8: '1 Q0 d 4 1 *' is not"),
        (read_ranking, "1 0 a 2\n", "--qrels names its labels"),
        (read_qrels, RUN, "line 1: .* not of the form"),
        (read_qrels, "1 0 a 0.5\n", "line 1: the grade is '0.5'"),
        (read_qrels, "1 0 a 1\n1 0 a 0\n", "line 2: .* grades differ"),
    ],
)
def test_bad_lines_are_refused_by_number(read, content, message):
    with pytest.raises(InputError, match=message):
        read(saved(content))


def test_an_absent_file_is_named():
    with pytest.raises(InputError, match=r"absent\.qrels"):
        read_qrels("absent.qrels")
