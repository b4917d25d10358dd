import polars as pl
import pytest
import pytrec_eval
from hypothesis import given
from hypothesis import strategies as st

from clustergate.model.config import RankedList
from clustergate.score.evaluators import read_labels, score
from clustergate.score.ranking import rank_scores

THEIR_NAMES = {
    ("map", None): "map",
    ("map", 3): "map_cut_3",
    ("mrr", None): "recip_rank",
    ("ndcg", None): "ndcg",
    ("ndcg", 3): "ndcg_cut_3",
    ("recall", None): "set_recall",
    ("recall", 3): "recall_3",
    ("hit_rate", 3): "success_3",
}
documents = st.sampled_from("abcdefgh")
queries = st.tuples(
    st.lists(documents, unique=True, min_size=1),
    st.dictionaries(documents, st.integers(0, 4), min_size=1),
)


def scores_of(answers, expected, **settings):
    evaluator = RankedList(**settings)
    return score(evaluator, answers, read_labels(evaluator, expected, str)).to_list()


@given(st.lists(queries, min_size=1, max_size=6), st.integers(1, 3))
def test_the_evaluators_match_pytrec_eval(cases, level):
    answers, grades = zip(*cases, strict=True)
    theirs = pytrec_eval.RelevanceEvaluator(
        {str(query): labels for query, labels in enumerate(grades)},
        set(THEIR_NAMES.values()),
        relevance_level=level,
    ).evaluate({str(q): {d: -rank for rank, d in enumerate(a)} for q, a in enumerate(answers)})
    for (measure, k), name in THEIR_NAMES.items():
        ours = scores_of(answers, grades, type=measure, k=k, relevance_level=level)
        assert ours == pytest.approx([theirs[str(q)][name] for q in range(len(cases))], abs=1e-9)


def test_a_repeated_document_earns_nothing_and_keeps_its_place():
    assert scores_of([["a", "a", "b"]], [["a", "b"]], type="map") == pytest.approx(
        [(1 + 2 / 3) / 2]
    )
    assert scores_of([["a", "a", "b"]], [["a", "b"]], type="recall", k=2) == [0.5]


def test_documents_may_be_numbers_or_objects_and_other_answers_score_zero():
    answers = [[3, 7], [{"text": "x"}, {"id": "7"}], "7", None, []]
    assert scores_of(answers, [[7], "7", [7], [7], [7]], type="mrr") == [0.5, 0.5, 0, 0, 0]


def test_a_cutoff_hides_later_hits():
    assert scores_of([["x", "a"], ["x", "y", "a"]], [["a"], ["a"]], type="mrr", k=2) == [0.5, 0]


def test_a_negative_grade_is_no_gain_and_no_loss():
    ranked = pl.DataFrame({"query": "q", "document": ["spam", "good"], "rank": [1, 2]})
    labels = pl.DataFrame({"query": "q", "document": ["spam", "good"], "grade": [-2, 1]})
    scores = rank_scores(ranked, labels, [RankedList(type="ndcg")])
    assert scores["ndcg"].item() == pytest.approx(0.6309297536)
