"""Public results, read as they are, against published and independently simulated figures."""

import pytest
from tests.suites import bounds, policy

import clustergate as cg

REVIEW = {"requires_manual_review": True}


def assert_figures(found, estimate, error, interval, spread):
    assert (found.estimate, found.standard_error) == pytest.approx((estimate, error), abs=1e-6)
    assert bounds(found) == pytest.approx(interval, abs=0.002 * spread)


def test_tau_bench(public_data):
    path = public_data / "taubench" / "gpt-4o-airline.json"
    metrics = [
        {"id": f"k{k}", "type": "pass_all_k", "source": "reward", "k": k} for k in (1, 2, 3, 4)
    ]
    found = cg.gate(
        path, policy({"metric": "reward", **REVIEW}, metrics=metrics), id="task_id"
    ).metrics
    assert_figures(found[0], 0.42, 0.052216, (0.315, 0.535), 1)
    assert [m.estimate for m in found[1:]] == pytest.approx([0.420, 0.273, 0.220, 0.200], abs=5e-4)
    grouped = cg.summarize(path, id=["task_id", "trial"], group="task_id").metrics[0]
    assert (grouped.metric, grouped.observed, grouped.clusters) == ("reward", 200, 50)
    assert grouped.standard_error == pytest.approx(0.052216, abs=1e-6)


def test_mt_bench(public_data):
    path = public_data / "mtbench" / "gpt-4_single.jsonl"
    result = cg.compare(
        path,
        path,
        id=["question_id", "turn"],
        group="question_id",
        range="score=1:10",
        candidate_where="model=llama2_chat_7b",
        baseline_where="model=llama2_7b",
    )
    found = {metric.metric: metric for metric in result.metrics}["score"]
    assert_figures(found.candidate, 6.190625, 0.364170, (5.41, 6.92), 9)
    assert_figures(found, 2.221875, 0.288183, (1.46, 2.90), 18)


def test_thyroids(public_data):
    path = public_data / "thyroids" / "thyroids_long.csv"
    columns = {"id": ["patient", "gland"], "group": "patient"}
    alone = cg.summarize(path, **columns).metrics
    assert [(m.metric, m.observed, m.clusters) for m in alone] == [
        ("pet", 51, 21),
        ("spect", 51, 21),
    ]
    metrics = [{"id": "score", "source": "pet", "baseline_source": "spect"}]
    result = cg.compare(path, path, policy({"kind": "superiority"}, metrics=metrics), **columns)
    assert_figures(result.metrics[0], -0.117647, 0.063206, (-0.382, 0.182), 2)


def test_trec_cast(public_data):
    folder = public_data / "trec-cast"
    result = cg.compare(
        folder / "org_manual_ance_bert.run",
        folder / "org_manual_bm25.run",
        policy({"metric": "ndcg_at_3", "kind": "superiority"}),
        qrels=folder / "trec-cast-qrels-docs.2021.qrel",
        group_pattern=r"^(\d+)_",
    )
    found = result.metrics[0]
    assert (found.observed, found.excluded, found.clusters) == (158, 81, 19)
    assert_figures(found.baseline, 0.397428, 0.030498, (0.297, 0.541), 1)
    assert_figures(found, 0.122202, 0.021614, (-0.128, 0.320), 2)
