"""The metrics that teams report, against other libraries and plain formulas."""

import jiwer
import numpy as np
import polars as pl
import pytest
from sklearn import metrics as sk
from tests.conftest import ROOT
from tests.suites import bounds, cases, policy, replicated, verdict

import clustergate as cg

OPEN = "INSUFFICIENT_EVIDENCE"
TABLES = ROOT / "tests" / "inputs" / "tables"


def figure(frame, baseline=None, **declared):
    metrics = [{"id": "m", "source": "score", **declared}]
    if baseline is None:
        return cg.summarize(frame, metrics=metrics).metrics[0]
    return cg.compare(frame, baseline, metrics=metrics).metrics[0]


def suite(seed, skill=0.85, count=600):
    """One table with the columns of every kind. Only `seed` and `skill` differ between runs."""
    fixed, rng = np.random.default_rng(0), np.random.default_rng(seed + 1)
    groups = np.sort(fixed.integers(150, size=count))
    truth, words = fixed.random(count) < 0.3, fixed.integers(1, 30, count)
    right = rng.random(count) < skill
    return cases(
        right,
        group_id=groups,
        truth=truth,
        guess=truth == right,
        words=words,
        slips=rng.binomial(words, 1 - skill),
        task=np.array(["big", "big", "big", "mid", "mid", "small"])[groups % 6],
        lang=np.array(["en", "de"])[groups // 6 % 2],
        grade=np.where(right, np.where(rng.random(count) < 0.3, "tie", "win"), "loss"),
        cost=rng.lognormal(0, 0.3, count) / skill**2,
        risk=truth + rng.normal(0, 4 * (1 - skill), count),
    )


KINDS = {
    "precision": {"type": "precision", "source": "guess", "label": "truth"},
    "recall": {"type": "recall", "source": "guess", "label": "truth"},
    "f1": {"type": "f1", "source": "guess", "label": "truth"},
    "auc": {"type": "roc_auc", "source": "risk", "label": "truth"},
    "ratio": {"type": "ratio", "numerator": "slips", "denominator": "words", "direction": "max"},
    "equals": {"source": "grade", "equals": ["win", "tie"], "direction": "min"},
    "values": {"source": "grade", "values": {"win": 1.0, "tie": 0.5, "loss": 0.0}},
    "weight": {"source": "score", "weight": "words"},
    "macro": {"source": "score", "average_over": "task"},
    "all": {"source": "score", "per_cluster": "all"},
    "sum": {"source": "cost", "per_cluster": "sum", "direction": "max"},
    "median": {"source": "cost", "type": "quantile", "quantile": 0.5, "direction": "max"},
}


def plain(name, frame):
    truth, guess = frame["truth"], frame["guess"]
    means = frame.group_by("task").agg(pl.mean("score"))["score"]
    clusters = frame.group_by("group_id").agg(pl.col("score").all(), pl.sum("cost"))
    return {
        "precision": sk.precision_score(truth, guess),
        "recall": sk.recall_score(truth, guess),
        "f1": sk.f1_score(truth, guess),
        "auc": sk.roc_auc_score(truth, frame["risk"]),
        "ratio": frame["slips"].sum() / frame["words"].sum(),
        "equals": frame["score"].mean(),
        "values": frame["grade"]
        .replace_strict(KINDS["values"]["values"], return_dtype=float)
        .mean(),
        "weight": np.average(frame["score"], weights=frame["words"]),
        "macro": means.mean(),
        "all": clusters["score"].mean(),
        "sum": clusters["cost"].mean(),
        "median": np.quantile(frame["cost"], 0.5, method="inverted_cdf"),
    }[name]


def declared(name, *rules, **settings):
    rules = ({"metric": "m"} | rule for rule in rules)
    return policy(*rules, metrics=[{"id": "m", **KINDS[name]}], **settings)


@pytest.mark.parametrize("name", KINDS)
class TestEveryKind:
    def test_alone_as_a_difference_and_in_slices(self, name):
        own, other = suite(0), suite(1, 0.7)
        rows = cg.compare(own, other, metrics=[{"id": "m", **KINDS[name]}], slice="lang").metrics
        for row, part in zip(
            rows, (True, pl.col("lang") == "de", pl.col("lang") == "en"), strict=True
        ):
            first, second = (plain(name, run.filter(part)) for run in (own, other))
            assert (row.candidate.estimate, row.baseline.estimate) == pytest.approx((first, second))
            assert row.estimate == pytest.approx(first - second)
            assert row.lower < row.estimate < row.upper

    def test_copies_and_row_order_change_nothing(self, name):
        frame = suite(0)
        copies = pl.concat(frame.with_columns(replicate=n) for n in range(2))
        once, twice = (
            cg.summarize(run, metrics=[{"id": "m", **KINDS[name]}]).metrics[0]
            for run in (frame, copies.sample(fraction=1, shuffle=True, seed=0))
        )
        assert (once.estimate, *bounds(once)) == pytest.approx((twice.estimate, *bounds(twice)))

    def test_under_no_regression(self, name):
        rule = {"kind": "no_regression", "relative": True, "tolerance": 0.01, "max_loss": 0.9}
        baselines, rules = [suite(seed) for seed in (1, 2, 3)], declared(name, rule)
        same = cg.plan(suite(0), rules, baselines)
        assert same.decisions[0].state == "PASS"
        assert cg.compare(suite(0, 0.7), baselines, rules).exit_code == 1
        changes = [plain(name, suite(seed)) for seed in range(10, 40)]
        expected = 1.96 * np.std(changes, ddof=1) * np.sqrt(4 / 3)
        assert same.decisions[0].noise == pytest.approx(expected, rel=0.4)
        assert same.decisions[0].noise < same.advice[0].detectable_loss

    def test_a_relative_margin(self, name):
        own, other = suite(0, 0.75), suite(1)
        rules = declared(
            name,
            *({"kind": "non_inferiority", "relative": True, "margin": m} for m in (0.001, 0.6)),
        )
        tight, loose = cg.compare(own, other, rules).decisions
        assert (tight.state != "PASS", tight.threshold, tight.relative) == (True, 0.001, True)
        limit = next(end for end in loose.passing_range if end is not None)
        assert abs(limit) == pytest.approx(0.6 * plain(name, other))
        assert loose.state == "PASS" or name in ("ratio", "sum")

    def test_missing_cases_block_until_accepted_and_never_help(self, name):
        frame = suite(0)
        gaps = frame.with_columns(error=pl.when(pl.int_range(600) % 75 == 0).then(pl.lit("down")))
        lower_is_better = KINDS[name].get("direction") == "max"
        rule = {"max": 50} if lower_is_better else {"min": 0.1}
        whole = cg.gate(frame, declared(name, rule)).decisions[0]
        assert cg.gate(gaps, declared(name, rule, max_missing_fraction=0.1)).allowed
        assert cg.gate(gaps, declared(name, rule)).exit_code == (0 if name == "all" else 3)
        worst = cg.gate(gaps, declared(name, rule | {"missing": "worst_case"})).decisions[0]
        if worst.state == "PASS":
            assert worst.upper >= whole.upper if lower_is_better else worst.lower <= whole.lower
        else:
            assert name in ("auc", "ratio", "sum")

    def test_in_plan_history_and_backfill(self, name):
        frame, found = suite(0), plain(name, suite(0))
        rule = (
            {"max": 1.02 * found}
            if KINDS[name].get("direction") == "max"
            else {"min": 0.98 * found}
        )
        rules = declared(name, rule)
        assert cg.plan(frame, rules).advice[0].more_clusters > 0
        cg.ingest([frame, suite(1)], "nightly")
        assert cg.history("m", policy=rules).points[0].result.estimate == pytest.approx(found)
        assert cg.backfill(policy=rules).rows["estimate"][0] == pytest.approx(found)
        assert "m" in cg.gate("nightly", rules, failures=True).to_html()


def effects(frame):
    """Each cluster's pull on F1, by the delta method."""
    sums = frame.group_by("group_id", maintain_order=True).agg(
        t=2 * (pl.col("guess") & pl.col("truth")).sum(), n=pl.sum("guess") + pl.sum("truth")
    )
    t, n = sums["t"].to_numpy(), sums["n"].to_numpy()
    return (t - t.sum() / n.sum() * n) / n.sum()


def test_standard_errors_are_the_delta_methods():
    own, other = suite(0), suite(1, 0.7)
    found = figure(own, other, **KINDS["f1"])
    for row, pulls in ((found.candidate, effects(own)), (found, effects(own) - effects(other))):
        assert row.standard_error == pytest.approx(np.sqrt(len(pulls)) * pulls.std(ddof=1))


def test_a_word_error_rate_is_jiwers():
    said = ["the cat sat on the mat", "hello", "a b c d e f g h i j", "good morning"]
    heard = ["the cat sat mat", "yellow there now", "a b c d e f g h i j", "good mourning"]
    counts = [jiwer.process_words(*pair) for pair in zip(said, heard, strict=True)]
    slips = [c.substitutions + c.deletions + c.insertions for c in counts]
    frame = cases(slips, words=[len(text.split()) for text in said])
    wer = {"type": "ratio", "numerator": "score", "denominator": "words"}
    assert figure(frame, **wer).estimate == pytest.approx(jiwer.wer(said, heard))
    found = figure(TABLES / "wer.csv", **wer | {"numerator": "errors"})
    assert found.estimate == pytest.approx(0.294, abs=5e-4)


def test_a_relative_margin_is_the_mean_of_a_linear_contrast():
    own, other = suite(0), suite(1)
    rule = {"kind": "non_inferiority", "relative": True, "margin": 0.1}
    decision = cg.compare(own, other, policy(rule)).decisions[0]
    sums = own.with_columns(d=own["score"] - 0.9 * other["score"].cast(float)).group_by("group_id")
    sums = sums.agg(pl.sum("d"), pl.len())
    direct = cg.cluster_interval(sums["d"], sums["len"], value_range=(-0.9, 1))
    assert decision.lower - decision.passing_range[0] == pytest.approx(direct.lower, abs=2e-3)


def test_a_margin_in_percent_is_shown_both_ways():
    with pytest.raises(cg.ConfigurationError, match=r"`margin: 0\.1`.*`relative: true`"):
        cg.load_policy(policy({"kind": "non_inferiority", "margin": "10%"}))


@pytest.mark.parametrize("positive", ["Spam", False, 2])
def test_any_value_may_be_the_positive_class(positive):
    other = {"Spam": "ham", False: True, 2: 1}[positive]
    frame = cases([positive, positive, other, other], truth=[positive, other, positive, positive])
    found = figure(frame, type="recall", label="truth", positive=positive)
    assert found.estimate == pytest.approx(1 / 3)


def test_values_turn_markers_into_gaps_and_let_numbers_through():
    with pytest.raises(cg.InputError, match=r"`values: {'\(Failed\)': null}`"):
        figure(TABLES / "failed_marker.jsonl", source="coherence")
    found = figure(TABLES / "failed_marker.jsonl", source="coherence", values={"(Failed)": None})
    assert (found.estimate, found.value_range, found.missing > 0) == (4, None, True)
    graded = figure(cases([1, 0, -1, 1]), values={-1: None})
    assert (graded.kind, graded.passes, graded.missing) == ("rate", 2, 1)


@pytest.mark.parametrize(
    ("columns", "keys", "words"),
    [
        ({"score": [1, 0], "w": [1, -2]}, {"weight": "w"}, "row 2: 'w' holds '-2'.*negative"),
        ({"score": ["win", "draw"]}, {"values": {"win": 1}}, "holds 'draw', which is not a score"),
        ({"score": [1, 2], "c": [0, 1]}, {"type": "f1", "label": "c"}, "`positive: spam`"),
        ({"score": [1, 0]}, {"per_cluster": "all"}, "--group"),
        ({"score": [3, 1], "group_id": [1, 1]}, {"per_cluster": "any"}, "only true/false"),
        ({"score": [1], "w": [1]}, {"weight": "w", "average_over": "w"}, "belongs to"),
        ({"score": ["unsafe", "safe"]}, {"equals": "unsaef"}, "some have 'unsafe'"),
    ],
)
def test_what_cannot_be_computed_is_refused(columns, keys, words):
    frame = cases(columns.pop("score"), **columns)
    with pytest.raises(ValueError, match=words):
        cg.gate(
            frame,
            policy({"metric": "m", "max": 1}, metrics=[{"id": "m", "source": "score", **keys}]),
        )


@pytest.mark.parametrize(
    "keys",
    [
        {"type": "precision", "label": "one"},
        {"type": "recall", "source": "one", "label": "score"},
        {"type": "ratio", "numerator": "one", "denominator": "score"},
        {"source": "one", "weight": "score"},
    ],
)
@pytest.mark.parametrize(
    "rule",
    [{"min": 0.1}, {"kind": "no_regression", "tolerance": 0, "max_loss": 0.1, "direction": "min"}],
)
def test_a_denominator_of_zero_has_a_reason(keys, rule):
    rules = policy({"metric": "m", **rule}, metrics=[{"id": "m", "source": "score", **keys}])
    result = cg.compare(cases([0] * 30, one=[1] * 30), cases([0] * 30, one=[1] * 30), rules)
    assert verdict(result) == (OPEN, "interval_unavailable")
    assert "NaN" not in result.render(".json")


def test_a_label_that_never_occurs_may_be_good_news():
    rules = policy({"max": 0.05}, metrics=[{"id": "score", "equals": "unsafe"}])
    assert cg.gate(cases(["safe"] * 100), rules).allowed
    assert cg.gate(cases(["safe"] * 80 + ["UNSAFE "] * 20), rules).exit_code == 1


def test_a_macro_average_never_drops_a_category():
    frame = cases([1] * 98 + [0] * 2, task=["a"] * 98 + ["b"] * 2, error=[None] * 98 + ["x"] * 2)
    rule = {"min": 0.6, "max_missing_fraction": 0.05}
    rules = policy(rule, metrics=[{"id": "score", "average_over": "task"}])
    assert not cg.gate(frame.with_columns(score=1), rules).allowed


def test_a_conversation_with_a_gap_counts_only_if_it_has_failed():
    scores = [1, 1, 0, None, 1, None, 1, 1]
    found = figure(cases(scores, 2), per_cluster="all")
    assert (found.passes, found.observed, found.missing, found.approximate) == (2, 3, 1, False)
    short = figure(cases([1] * 8, 2).head(7), cases([1] * 8, 2), per_cluster="all").candidate
    assert (short.observed, short.missing) == (3, 1)


def test_errored_counts_errors_and_absent_rows():
    frame = cases([1] * 100, error=["boom"] * 4 + [None] * 96)
    frame.select("id").write_csv("suite.csv")
    rules = policy({"metric": "errored", "max": 0.05}, {"metric": "errored", "max_failures": 9})
    result = cg.gate(frame.head(94), rules, suite="suite.csv")
    assert (result.metrics[0].estimate, result.metrics[0].missing) == (0.1, 0)
    assert [decision.state for decision in result.decisions] == [OPEN, "FAIL"]
    worse = policy({"metric": "errored", "kind": "no_regression", "max_loss": 0.5})
    assert cg.compare(frame.head(94), cases([1] * 100), worse).exit_code == 1
    assert cg.gate(cases([1] * 100), rules).allowed


def test_max_failures_counts_the_cases_that_fail_every_try():
    frame = replicated([[0, 0, 0], [0, 1, 0], [1, 1, 1]])
    rules = policy({"max_failures": 0}, metrics=[{"id": "score", "type": "pass_at_k", "k": 3}])
    result = cg.gate(frame, rules)
    assert (result.exit_code, result.decisions[0].estimate) == (1, 1)
    assert figure(frame, type="at_least_k", k=2).estimate == pytest.approx(1 / 3)


def test_settings_without_a_policy():
    frame = suite(0)
    found = cg.summarize(frame, metrics="score", confidence=0.9, weighting="cluster")
    same = cg.summarize(frame, policy({"min": 0}, confidence_level=0.9, weighting="cluster"))
    assert (found.metrics, found.action) == (same.metrics[:1], None)


def test_show_passes_over_times_and_codes_and_hints_at_ranges():
    frame = cases([1, 0], started=[1.7e12, 1.8e12], status_code=[200, 500], tokens=[90, 12])
    assert [metric.metric for metric in cg.summarize(frame).metrics] == ["score", "tokens"]
    empty = cg.summarize(TABLES / "empty_metric.csv").metrics[1]
    assert (empty.metric, empty.observed, empty.missing > 0) == ("context_precision", 0, True)
    result = cg.summarize(TABLES / "zero_cost.csv")
    assert result.metrics[0].kind == "mean" and "--range rating=1:5" in result.notes[0]
    wide = frame.with_columns(
        **{f"n{n}": pl.Series([n, 99]) for n in range(30)}, last=pl.Series([0.5, 0.25])
    )
    assert [metric.metric for metric in cg.summarize(wide).metrics[:2]] == ["score", "last"]


def test_replicates_do_not_vote_for_a_better_auc():
    runs = [suite(seed, 0.6).with_columns(replicate=seed) for seed in range(5)]
    calls = pl.concat(runs)
    expected = sk.roc_auc_score(calls["truth"], calls["risk"])
    assert figure(calls, **KINDS["auc"]).estimate == pytest.approx(expected)
