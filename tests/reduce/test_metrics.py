"""Kinds, ranges and each metric's reduction, through the Python functions."""

import math
from pathlib import Path
from unittest import mock

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score
from tests.suites import bounds, cases, policy, replicated, verdict

import clustergate as cg
from clustergate.metrics.exact_sums import sum_by
from clustergate.model.cases import Run
from clustergate.model.declarations import MetricSpec
from clustergate.reduce.grouping import number_labels

AUC = {"id": "auc", "type": "roc_auc", "source": "score", "label": "label"}


def figure(frame, spec, baseline=None, **settings):
    rules = policy(
        {"metric": spec["id"], "requires_manual_review": True}, metrics=[spec], **settings
    )
    result = cg.gate(frame, rules) if baseline is None else cg.compare(frame, baseline, rules)
    return result.metrics[0]


@given(st.lists(st.tuples(st.integers(0, 4), st.floats(-1e6, 1e6)), min_size=1, max_size=60))
def test_group_sums_are_exact_in_any_order(rows):
    groups, values = map(np.array, zip(*rows, strict=True))
    forwards, backwards = sum_by(groups, values), sum_by(groups[::-1], values[::-1])
    assert np.array_equal(forwards, backwards)
    expected = [math.fsum(values[groups == group]) for group in sorted(set(groups))]
    assert forwards == pytest.approx(expected, rel=1e-15, abs=1e-18)
    with mock.patch("clustergate.metrics.exact_sums._FEW_TERMS", 0):
        assert np.array_equal(forwards, sum_by(groups, values))


@given(st.lists(st.text(max_size=2), min_size=1, max_size=30), st.booleans())
@pytest.mark.parametrize("worth_hashing", [0, 100])
def test_labels_are_numbered_in_sorted_order(worth_hashing, labels, ordered):
    labels = sorted(labels) if ordered else labels
    with mock.patch("clustergate.reduce.grouping._WORTH_HASHING", worth_hashing):
        numbers, names = number_labels(pl.Series(labels))
    assert names.to_list() == sorted(set(labels))
    assert names.gather(numbers).to_list() == labels


@pytest.mark.parametrize(
    ("scores", "options", "kind", "value_range"),
    [
        ([True, False], {}, "rate", (0, 1)),
        (["Pass", " no "], {}, "rate", (0, 1)),
        ([1.0, 0.0], {"range": "score=0:1"}, "rate", (0, 1)),
        ([1, 1], {"range": "score=1:10"}, "mean", (1, 10)),
        ([1.0, 0.5], {}, "mean", None),
        (["85%", "100 %"], {"range": {"score": (0, 1)}}, "mean", (0, 1)),
    ],
)
def test_values_and_range_settle_the_kind(scores, options, kind, value_range):
    found = cg.summarize(cases(scores), **options).metrics[0]
    assert (found.kind, found.value_range) == (kind, value_range)


def test_the_kind_is_settled_over_both_runs_and_before_slicing():
    mixed = cases([1.0, 0.0, 0.5, 2.0], part=list("aabb"))
    assert {m.kind for m in cg.summarize(mixed, slice="part").metrics} == {"mean"}
    assert cg.compare(cases([1.0, 0.0, 1.0, 1.0]), mixed).metrics[0].candidate.kind == "mean"


def test_an_option_outranks_the_policys_range_and_a_score_outside_it_is_refused():
    frame, rules = cases([2, 7, 9]), policy({"min": 3}, metrics=[{"id": "score", "range": [1, 8]}])
    with pytest.raises(cg.InputError, match=r"3: 'score' holds '9', outside .*\[1, 8\]"):
        cg.gate(frame, rules)
    assert cg.gate(frame, rules, range="score=1:10").metrics[0].value_range == (1, 10)
    with pytest.raises(cg.InputError, match="Did you mean 'score'"):
        cg.summarize(frame, range="scor=1:10")


@pytest.mark.parametrize("bad", ["good", "inf", "1e999", "1,5"])
def test_a_partly_numeric_column_is_never_silently_left_out(bad):
    frame = cases([True] * 300, judge=["7"] * 299 + [bad], topic=["refunds"] * 300)
    shown = cg.summarize(frame)
    assert [metric.metric for metric in shown.metrics] == ["score"]
    assert [note for note in shown.notes if f"300: 'judge' holds '{bad}'" in note]
    with pytest.raises(cg.InputError, match=f"300: 'judge' holds '{bad}'"):
        cg.gate(frame, policy({"metric": "judge", "min": 1}))


def test_pass_k_is_the_share_of_subsets():
    tries = [[1, 1, 1, 0], [1, 0, 0, 0], [1, 1, 1, 1], [1, None, None, None]]
    all_2 = figure(replicated(tries), {"id": "m", "source": "score", "type": "pass_all_k", "k": 2})
    at_2 = figure(replicated(tries), {"id": "m", "source": "score", "type": "pass_at_k", "k": 2})
    assert (all_2.estimate, at_2.estimate) == pytest.approx(((3 / 6 + 1) / 3, (2 + 3 / 6) / 3))
    assert (all_2.observed, all_2.missing, all_2.missing_replicates) == (3, 1, 3)


@pytest.mark.parametrize("per_group", [None, 4])
def test_auc_and_its_difference_match_scikit_learn(per_group):
    rng = np.random.default_rng(0)
    labels = rng.random(400) < 0.3
    own, baseline = ((labels * gap + rng.normal(size=400)).round(1) for gap in (1.5, 0.7))
    found = figure(
        cases(own, per_group, label=labels), AUC, cases(baseline, per_group, label=labels)
    )
    expected = roc_auc_score(labels, own), roc_auc_score(labels, baseline)
    assert (found.candidate.estimate, found.baseline.estimate) == pytest.approx(expected, abs=1e-12)
    assert found.estimate == pytest.approx(expected[0] - expected[1], abs=1e-12)
    assert found.lower < found.estimate - 1.96 * found.standard_error

    drawn = rng.integers(400, size=(300, 400))
    spread = np.std([roc_auc_score(labels[rows], own[rows]) for rows in drawn])
    assert found.candidate.standard_error == pytest.approx(spread, rel=0.15)


def test_auc_needs_both_classes_and_shared_labels():
    one_class = cases(np.arange(30.0), label=[True] * 30)
    result = cg.gate(one_class, policy({"metric": "auc", "min": 0.5}, metrics=[AUC]))
    assert verdict(result) == ("INSUFFICIENT_EVIDENCE", "interval_unavailable")
    with pytest.raises(cg.InputError, match="disagree on the true class"):
        figure(one_class, AUC, one_class.with_columns(label=False))


def test_cluster_weighting_estimates_the_mean_of_cluster_means():
    frame = cases([0] * 20 + [1] * 30, group_id=["long"] * 20 + [f"g{i}" for i in range(30)])
    by_case, alike = (figure(frame, {"id": "score"}, weighting=w) for w in ("case", "cluster"))
    assert (by_case.estimate, alike.estimate) == pytest.approx((30 / 50, 30 / 31))
    assert bounds(alike) == bounds(cg.cluster_interval([0] + [1] * 30, [1] * 31))


def test_the_design_effect_is_the_cluster_size_when_turns_agree():
    found = cg.summarize(cases(np.repeat([1, 0] * 200, 5), per_group=5)).metrics[0]
    assert (found.design_effect, found.effective_sample_size) == pytest.approx((5, 400), rel=0.01)


def test_two_columns_of_one_frame_compare_as_two_runs():
    frame = cases([1, 1, 1, 0] * 10, 2, old=[1, 0, 0, 0] * 10)
    wide = figure(frame, {"id": "score", "baseline_source": "old"}, frame)
    assert wide == figure(frame, {"id": "score"}, frame.with_columns(score="old"))


@pytest.mark.parametrize("seed", range(5))
def test_no_figure_depends_on_row_order(seed):
    rng = np.random.default_rng(seed)
    groups = [None if g == 0 else f"g{g}" for g in rng.integers(0, 12, 40)]
    labels = np.arange(40) % 3 == 0
    runs = [
        replicated(rng.lognormal(size=(40, 2)).tolist(), group_id=groups, label=labels.tolist())
        for _ in range(2)
    ]
    median = {"id": "p50", "type": "quantile", "source": "score", "quantile": 0.5}
    rules = policy({"kind": "superiority", "direction": "min"}, metrics=[AUC, median])
    shuffled = [run.sample(fraction=1, shuffle=True, seed=seed + i) for i, run in enumerate(runs)]
    assert cg.compare(*runs, rules).to_dict() == cg.compare(*shuffled, rules).to_dict()


def test_two_runs_own_ranges_are_joined_unless_one_is_open():
    def run(value_range):
        spec = MetricSpec(id="score", type="mean", range=value_range)
        return Run(cases=cases([2.0, 3.0]), origin="results", metrics=(spec,))

    assert cg.compare(run((0, 5)), run((0, 9))).metrics[0].value_range == (0, 9)
    assert cg.compare(run(None), run((0, 9))).metrics[0].value_range is None
    assert cg.compare(cases([2.0, 3.0]), run((0, 9))).metrics[0].value_range == (0, 9)


def test_a_bad_score_in_a_folder_names_its_shard_and_line():
    Path("run").mkdir()
    Path("run/a.csv").write_text("id,score,ok\n1,1,1\n2,0,1\n")
    Path("run/b.csv").write_text("id,score\n3,good\n")
    for source in ("run", cg.ingest("run")):
        with pytest.raises(cg.InputError, match=r"run: b\.csv: line 2: 'score' holds 'good'"):
            cg.gate(source, policy({"min": 0.5}))


def test_labels_are_numbered_across_blocks():
    numbers = np.random.default_rng(0).integers(5_000, size=600_000)
    found, _ = number_labels(pl.Series(numbers).cast(pl.String).str.zfill(4))
    assert np.array_equal(found, numbers)


def test_scores_that_rounding_left_just_outside_the_range_are_cut_to_it():
    found = cg.summarize(cases([1.0000001] * 36), range="score=0:1").metrics[0]
    assert (found.estimate, *bounds(found)) == pytest.approx((1, 0.9026, 1), abs=1e-4)
    assert found.estimate == 1
