import json
import pickle
from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from jsonschema import Draft202012Validator
from scipy import stats
from statsmodels.stats.multitest import multipletests
from tests.conftest import ROOT

import clustergate as cg
from clustergate.analysis import members
from clustergate.cli.app import invoke

KINDS = {
    "rate": {"source": "ok"},
    "bounded": {"source": "grade", "type": "mean", "range": [0, 10]},
    "open": {"source": "spend", "direction": "max"},
    "quantile": {"source": "spend", "type": "quantile", "quantile": 0.8, "direction": "max"},
    "ratio": {"type": "ratio", "numerator": "slips", "denominator": "words", "direction": "max"},
    "precision": {"type": "precision", "source": "said", "label": "truth"},
    "recall": {"type": "recall", "source": "said", "label": "truth"},
    "f1": {"type": "f1", "source": "said", "label": "truth"},
    "roc_auc": {"type": "roc_auc", "source": "odds", "label": "truth"},
    "weighted": {"source": "ok", "weight": "words"},
    "macro": {"source": "ok", "average_over": "task"},
    "every_turn": {"source": "ok", "per_cluster": "all"},
    "total_spend": {"source": "spend", "per_cluster": "sum", "direction": "max"},
    "pass_all_k": {"source": "ok", "type": "pass_all_k", "k": 2},
    "pass_at_k": {"source": "ok", "type": "pass_at_k", "k": 2},
}
SCORES = ["ok", "grade", "spend", "slips", "said", "odds"]


def system(skill, seed, clusters=60, replicates=1, suite=0):
    """Conversations of uneven length, which are hard or easy for every system alike."""
    layout, rng = np.random.default_rng([0, suite]), np.random.default_rng([1, suite, seed])
    talk = np.repeat(np.arange(clusters), np.ceil(layout.lognormal(1, 0.7, clusters)).astype(int))
    ease, words = layout.normal(size=clusters)[talk], layout.integers(5, 40, len(talk))
    truth, tries = layout.random(len(talk)) < 0.4, []
    for replicate in range(replicates):
        form = skill + ease + rng.normal(size=clusters)[talk] + rng.normal(size=len(talk))
        chance = 1 / (1 + np.exp(-form))
        columns = {
            "id": np.arange(len(talk)),
            "group_id": talk,
            "replicate": replicate,
            "task": np.where(talk % 4, "chat", "code"),
            "words": words,
            "truth": truth,
            "ok": form > 0,
            "grade": 10 * chance,
            "spend": 5 - 4 * chance,
            "slips": rng.binomial(words, 1 - chance),
            "said": truth == (form > 0),
            "odds": np.where(truth, form, -form),
        }
        tries.append(pl.DataFrame(columns))
    return pl.concat(tries) if replicates > 1 else tries[0].drop("replicate")


def ranked(systems, kind, **options):
    return cg.rank(systems, "m", metrics=[{"id": "m", **KINDS[kind]}], **options)


def erroring(frame, where):
    return frame.with_columns(
        pl.when(~where).then(pl.col(SCORES)), error=pl.when(where).then(pl.lit("HTTP 500"))
    )


def ranks(ranking):
    return [(each.name, each.best_rank, each.worst_rank) for each in ranking.systems]


def named(ranking, name):
    return next(each for each in ranking.systems if each.name == name)


def false_alarms(suites, kind="rate", systems=10, clusters=60):
    """The share of suites in which any two of some equal systems are called different."""

    def alarms(suite):
        equal = [system(1, seed, clusters, suite=suite) for seed in range(systems)]
        return any(pair.different for pair in ranked(equal, kind).pairs)

    return np.mean([alarms(suite) for suite in range(suites)])


def test_mt_bench(public_data):
    ranking = cg.rank(
        public_data / "mtbench" / "gpt-4_single.jsonl",
        "score",
        runs_by="model",
        id=["question_id", "turn"],
        group="question_id",
    )
    assert [each[1:] for each in ranks(ranking)] == [(1, 1), (2, 4), (2, 4), (2, 5), (4, 5)]
    assert (ranking.systems[0].name, ranking.systems[0].estimate) == ("llama2_chat_7b", 6.190625)


def test_equal_systems_are_seldom_called_different():
    # Without the correction, or with turns taken as independent, most suites would raise one.
    assert false_alarms(20, clusters=30) <= 0.15


@pytest.mark.parametrize("weighting", ["case", "cluster"])
def test_p_values_match_scipy(weighting):
    frames = {
        name: system(skill, seed, 12)
        for seed, (name, skill) in enumerate(zip("abc", (2, 1, 0), strict=True))
    }
    total = pl.sum("grade") if weighting == "case" else pl.mean("grade")
    totals = {k: f.group_by("group_id").agg(total).sort("group_id") for k, f in frames.items()}
    for pair in ranked(frames, "bounded", weighting=weighting).pairs:
        differences = (totals[pair.first]["grade"] - totals[pair.second]["grade"]).to_numpy()
        exact = stats.permutation_test([differences], np.sum, permutation_type="samples")
        assert pair.p_value == pytest.approx(exact.pvalue)


def test_drawn_p_values_holm_and_ranks_match_references():
    frames = {str(n): system(n / 4, n) for n in range(7)}
    ranking = ranked(frames, "bounded")
    signs = np.random.default_rng(0).choice([-1, 1], (20_000, 60))
    for pair in ranking.pairs:
        own, other = frames[pair.first], frames[pair.second]
        differences = np.bincount(own["group_id"], own["grade"] - other["grade"])
        expected = np.mean(np.abs(signs @ differences) >= abs(differences.sum()))
        assert pair.p_value == pytest.approx(expected, abs=0.001 + 0.05 * expected**0.5)
    different = multipletests([pair.p_value for pair in ranking.pairs], 0.05, "holm")[0]
    assert [pair.different for pair in ranking.pairs] == list(different)
    assert 3 < different.sum() < 18
    shown = [pair for pair in ranking.pairs if pair.different]
    for name, best, worst in ranks(ranking):
        assert best == 1 + sum(pair.second == name for pair in shown)
        assert worst == 7 - sum(pair.first == name for pair in shown)


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_ranks_with_the_figures_of_show_and_errors_never_help(kind):
    replicates = 3 if kind in ("pass_all_k", "pass_at_k", "bounded", "quantile") else 1
    skills = {"weak": -1, "strong": 3.5, "fair": 1}
    frames = {k: system(v, seed, 80, replicates) for seed, (k, v) in enumerate(skills.items())}
    ranking = ranked(frames, kind)
    assert ranks(ranking) == [("strong", 1, 1), ("fair", 2, 2), ("weak", 3, 3)]
    [alone] = cg.summarize(frames["fair"], metrics=[{"id": "m", **KINDS[kind]}]).metrics
    fair = named(ranking, "fair")
    assert (fair.estimate, fair.lower, fair.upper) == pytest.approx(
        (alone.estimate, alone.lower, alone.upper)
    )
    sign = -1 if KINDS[kind].get("direction") == "max" else 1
    hard = pl.col("grade") < 6
    for dodged in (erroring(frames["fair"], hard), frames["fair"].filter(~hard)):
        after = named(ranked(frames | {"fair": dodged}, kind, absent_cases="missing"), "fair")
        assert after.missing > 0
        assert after.best_rank >= 2 and after.worst_rank >= 2
        assert sign * after.estimate <= sign * fair.estimate + 1e-12


@pytest.mark.parametrize("kind", ["rate", "f1", "precision", "pass_all_k", "macro", "every_turn"])
def test_an_error_counts_as_a_wrong_answer(kind):
    frames = {name: system(1, seed, replicates=3) for seed, name in enumerate("ab")}
    before = ranked(frames, kind)
    after = ranked(frames | {"a": erroring(frames["a"], ~pl.col("ok"))}, kind)
    assert named(after, "a").estimate == pytest.approx(named(before, "a").estimate)
    assert named(after, "a").observed_estimate == 1
    assert after.pairs[0].p_value == pytest.approx(before.pairs[0].p_value, abs=0.03)
    assert "counted as the worst · 100.0% on the rest" in " ".join(after.to_text().split())


def test_a_short_time_limit_does_not_make_a_system_fast():
    calls = pl.DataFrame({"id": range(40), "latency_ms": [100.0] * 20 + [9_000.0] * 20})
    slow = pl.col("latency_ms") > 1_000
    hasty = calls.with_columns(
        pl.when(~slow).then("latency_ms"), error=pl.when(slow).then(pl.lit("timed out after 1s"))
    )
    ranking = cg.rank({"hasty": hasty, "patient": calls}, "latency_ms")
    assert [each.estimate for each in ranking.systems] == [4_550, 4_550]


def test_the_cost_of_a_failed_call_is_not_forgiven():
    thrifty = pl.DataFrame({"id": range(40), "cost": 2.0})
    spent = {"cost": [1.0] * 36 + [50.0] * 4, "error": [None] * 36 + ["out of budget"] * 4}
    ranking = cg.rank(
        {"thrifty": thrifty, "runaway": pl.DataFrame({"id": range(40)} | spent)}, "cost"
    )
    assert [each.estimate for each in ranking.systems] == pytest.approx([2, 5.9])


def test_roc_auc_does_not_depend_on_each_system_s_scale():
    frames = {"a": system(1.6, 0), "b": system(1, 1)}
    squashed = frames | {"b": frames["b"].with_columns(pl.col("odds").tanh() / 100 + 7)}
    assert ranked(squashed, "roc_auc").pairs == ranked(frames, "roc_auc").pairs


def test_direction():
    frames = {"high": system(3, 0), "low": system(-1, 1)}
    ceiling = {"rules": [{"id": "cap", "metric": "grade", "max": 5}]}
    renamed = {name: frame.rename({"grade": "cost"}) for name, frame in frames.items()}
    assert ranks(cg.rank(frames, "grade"))[0] == ("high", 1, 1)
    assert ranks(cg.rank(frames, "grade", lower_is_better=True))[0] == ("low", 1, 1)
    assert ranks(cg.rank(frames, "grade", ceiling))[0] == ("low", 1, 1)
    assert ranks(cg.rank(renamed, "cost"))[0] == ("low", 1, 1)
    assert ranks(cg.rank(renamed, "cost", lower_is_better=False))[0] == ("high", 1, 1)
    flaky = frames | {"high": erroring(frames["high"], pl.col("id") % 2 == 0)}
    assert ranks(cg.rank(flaky, "errored")) == [("low", 1, 1), ("high", 2, 2)]


def test_the_order_of_rows_and_sources_changes_nothing():
    frames = {str(n): system(n / 3, n) for n in range(4)}
    shuffled = {k: frames[k].sample(fraction=1, shuffle=True, seed=int(k)) for k in "2031"}
    assert ranked(shuffled, "ratio").to_dict() == ranked(frames, "ratio").to_dict()


def test_unlike_suites_are_refused_with_advice_that_works():
    whole, cut = system(1, 0), system(1, 1).filter(pl.col("group_id") < 30)
    with pytest.raises(cg.InputError, match=r"b has no row for .* `--absent-cases drop`"):
        cg.rank({"a": whole, "b": cut}, "ok")
    dropped = cg.rank({"a": whole, "b": cut}, "ok", absent_cases="drop")
    assert named(dropped, "a").estimate == pytest.approx(whole.head(len(cut))["ok"].mean())
    assert f"Left out: {len(whole) - len(cut)} cases" in dropped.notes[-1]
    counted = cg.rank({"a": whole, "b": cut}, "ok", absent_cases="missing")
    assert named(counted, "b").estimate == pytest.approx(cut["ok"].sum() / len(whole))
    assert named(cg.rank({"a": whole, "b": system(1, 1)[2:]}, "ok"), "b").missing == 2


def test_cases_that_no_system_scored_are_left_out():
    frames = [erroring(system(1, seed), pl.col("id") < 9) for seed in range(2)]
    ranking = cg.rank(frames, "ok")
    assert named(ranking, "frame 1").estimate == pytest.approx(frames[0]["ok"].mean())
    assert ranking.notes == ("Left out: 9 cases that no system has a score for.",)


def test_too_few_clusters_are_said_to_be_so():
    assert "at least 7 clusters" in cg.rank([system(n * 9, n, 6) for n in range(3)], "ok").notes[0]


@pytest.mark.parametrize(
    ("other", "kind", "options", "message"),
    [
        (system(1, 1, replicates=2), "rate", {}, "same number"),
        (system(1, 1).drop("ok"), "rate", {}, "frame 2 has no column 'ok'"),
        (system(1, 1).with_columns(time_order="id"), "rate", {}, "time_order"),
        (system(1, 1), "f1", {"weighting": "cluster"}, "no value for each cluster"),
        (system(1, 1).with_columns(said=False), "precision", {}, "No case is predicted"),
        (system(1, 1).with_columns(pl.col("id") + 999), "rate", {"absent_cases": "drop"}, "--id"),
        (system(1, 1), "rate", {"slice": "task"}, "no slices"),
        (system(1, 1), "rate", {"absent_cases": "skip"}, "'missing' or 'drop'"),
    ],
)
def test_refusals(other, kind, options, message):
    with pytest.raises(cg.InputError, match=message):
        ranked([system(1, 0), other], kind, **options)


def test_the_number_of_systems_is_checked_before_any_is_read():
    with pytest.raises(cg.InputError, match="at most 100 systems"):
        cg.rank([f"./{n}.csv" for n in range(101)], "ok")
    with pytest.raises(cg.InputError, match=r"at least two.*--runs-by"):
        cg.rank("./results.csv", "ok")


def test_names_tell_systems_apart_and_each_run_is_read_once(monkeypatch):
    paths = ["a/results.csv", "b/results.csv", "b/other.csv"]
    for seed, path in enumerate(paths):
        Path(path).parent.mkdir(exist_ok=True)
        system(3 - 2 * seed, seed).write_csv(path)
    reads, read = [], members.read_source
    monkeypatch.setattr(members, "read_source", lambda *given: reads.append(1) or read(*given))
    assert [each.name for each in cg.rank(paths, "ok").systems] == [*paths[:2], "other"]
    assert len(reads) == 3
    with pytest.raises(cg.InputError, match="the same run"):
        cg.rank([*paths, "./b/other.csv"], "ok")
    ids = [cg.ingest(path, name=name) for path, name in zip(paths, "vvw", strict=True)]
    assert [each.name for each in cg.rank(["v~0..1", "w"], "ok").systems] == ["v~1", "v~0", "w"]
    stored = cg.rank({"old": ids[0], "new": "w"}, "ok").systems
    assert [(each.name, each.run_id) for each in stored] == [("old", ids[0]), ("new", ids[2])]


def test_the_command_and_its_reports(capsys):
    names = ["<b>big</b>", "mid|\x1b[2J", "small"]
    frames = [system(3 - 2 * n, n).with_columns(model=pl.lit(k)) for n, k in enumerate(names)]
    pl.concat(frames).write_csv("all.csv")
    words = ["rank", "all.csv", "--runs-by", "model", "--metric", "ok"]
    reports = [word for end in ("html", "md", "parquet") for word in ("--report", f"r.{end}")]
    assert invoke([*words, "--json", *reports]) == 0
    document = json.loads(capsys.readouterr().out)
    schema = json.loads((ROOT / "docs" / "schemas" / "rank.json").read_text(encoding="utf-8"))
    Draft202012Validator(schema).validate(document)
    assert [(p["first"], p["second"]) for p in document["pairs"]] == list(combinations(names, 2))
    page, comment = (Path(path).read_text(encoding="utf-8") for path in ("r.html", "r.md"))
    assert page.count("<figure>") == 3 and "<b>big" not in page + comment
    ranking = pickle.loads(pickle.dumps(cg.rank("all.csv", "ok", runs_by="model")))
    assert ranking.to_dict() == document
    assert pl.read_parquet("r.parquet").equals(ranking.to_polars())
    assert len(ranking.plot().axes) == 3 and "<svg" in ranking._repr_html_()
    assert invoke([*words, "--lower-is-better"]) == 0
    printed = capsys.readouterr().out
    assert "small is first" in printed and "\x1b" not in printed
