import random
from pathlib import Path

import pytest
import pytrec_eval

import clustergate as cg
from clustergate.analysis.trec_runs import read_ranked_run
from clustergate.model.options import Options

THEIR_NAMES = {
    "map": "map",
    "mrr": "recip_rank",
    "ndcg": "ndcg",
    **{f"ndcg_at_{k}": f"ndcg_cut_{k}" for k in (3, 5, 10, 20)},
    **{f"recall_at_{k}": f"recall_{k}" for k in (5, 10, 100, 1000)},
    **{f"hit_rate_at_{k}": f"success_{k}" for k in (1, 3, 5, 10)},
}
CAST_LABELS = "trec-cast/trec-cast-qrels-docs.2021.qrel"


def scores_by_query(run, qrels, **options):
    cases = read_ranked_run(run, Options.parse(qrels=qrels, **options)).cases
    return cases.drop_nulls("map").rows_by_key("id", named=True, unique=True)


def assert_matches_pytrec_eval(run, qrels, level):
    labels = pytrec_eval.parse_qrel(Path(qrels).read_text().splitlines())
    evaluator = pytrec_eval.RelevanceEvaluator(labels, set(THEIR_NAMES.values()), level)
    theirs = evaluator.evaluate(pytrec_eval.parse_run(Path(run).read_text().splitlines()))
    ours = scores_by_query(run, qrels, relevance_level=level)
    assert ours.keys() == theirs.keys()
    for name, their_name in THEIR_NAMES.items():
        expected = {query: scores[their_name] for query, scores in theirs.items()}
        assert {query: ours[query][name] for query in ours} == pytest.approx(expected, abs=1e-9)


def figure(result, metric):
    return next(row for row in result.to_dict()["metrics"] if row["metric"] == metric)


@pytest.mark.parametrize("level", [1, 2])
def test_shuffled_runs_full_of_ties_match_pytrec_eval(level):
    draw = random.Random(level)
    pairs = [(query, document) for query in range(20) for document in range(40)]
    run = [f"{q} Q0 d{d} 0 {draw.randrange(5)} tag\n" for q, d in draw.sample(pairs, 500)]
    Path("run").write_text("".join(run))
    labels = [f"{q} 0 d{d} {draw.randrange(4)}\n" for q, d in draw.sample(pairs, 120)]
    Path("qrels").write_text("".join(labels))
    assert_matches_pytrec_eval("run", "qrels", level)


@pytest.mark.parametrize(("system", "level"), [("bm25", 1), ("ance_bert", 2)])
def test_real_runs_match_pytrec_eval(public_data, system, level):
    run = public_data / f"trec-cast/org_manual_{system}.run"
    assert_matches_pytrec_eval(run, public_data / CAST_LABELS, level)


@pytest.mark.parametrize(
    ("run", "published"), [("results.test", "out.test.aq"), ("results.trunc", "out.test.aqc")]
)
def test_trec_evals_own_test_output_holds_query_by_query(public_data, run, published):
    folder = public_data / "trec-eval"
    ours = scores_by_query(folder / run, folder / "qrels.test")
    our_names = {theirs: name for name, theirs in THEIR_NAMES.items()}
    lines = [line.split() for line in (folder / published).read_text().splitlines()]
    figures = [line for line in lines if line[0] in our_names and line[1] != "all"]
    assert len(figures) == 3 * 13
    for measure, query, value in figures:
        assert f"{ours[query][our_names[measure]]:.4f}" == value


def test_conversational_runs_give_the_reference_figures_by_topic(public_data):
    bm25, ance = (public_data / f"trec-cast/org_manual_{n}.run" for n in ("bm25", "ance_bert"))
    result = cg.compare(ance, bm25, qrels=public_data / CAST_LABELS, group_pattern=r"^(\d+)_")
    difference = figure(result, "ndcg_at_3")
    baseline = difference["baseline"]
    assert (baseline["observed"], baseline["excluded"], baseline["clusters"]) == (158, 81, 19)
    found = [row[key] for row in (baseline, difference) for key in ("estimate", "standard_error")]
    assert found == pytest.approx([0.397428, 0.030498, 0.122202, 0.021614], abs=1e-6)


@pytest.fixture
def small():
    Path("run").write_text("1_1 Q0 a 1 1 tag\n1_2 Q0 a 1 1 tag\n")
    Path("qrels").write_text("1_1 0 a 1\n2_1 0 a 1\n")


def test_unlabelled_queries_are_excluded_and_unanswered_ones_score_zero(small):
    result = cg.summarize("run", qrels="qrels")
    row = figure(result, "mrr")
    assert (row["estimate"], row["observed"], row["missing"], row["excluded"]) == (0.5, 2, 0, 1)
    assert (row["kind"], row["value_range"]) == ("mean", [0, 1])
    assert any("score 0: '2_1'" in note for note in result.notes)


def test_ids_that_look_like_turns_get_a_note_until_they_are_grouped(small):
    def is_noted(**options):
        return "--group-pattern" in "".join(cg.summarize("run", qrels="qrels", **options).notes)

    assert is_noted()
    assert not is_noted(group_pattern="^(.+)_")
    assert not is_noted(no_group=True)


def test_labels_of_other_queries_are_refused(small):
    Path("qrels").write_text("9 0 a 1\n")
    with pytest.raises(cg.InputError, match="none of the queries"):
        cg.summarize("run", qrels="qrels")


def test_a_relevance_level_below_one_is_refused(small):
    with pytest.raises(cg.InputError, match="--relevance-level"):
        cg.summarize("run", qrels="qrels", relevance_level=0)
