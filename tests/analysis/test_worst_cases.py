"""`--failures` leads from a block to the cases behind it."""

import json
import random

import polars as pl
import pytest
from tests.conftest import ROOT
from tests.suites import policy, replicated

import clustergate as cg

BOT = ROOT / "data" / "support-bot"
TOPICS = ("a", "b", "c", "d")
P95 = {"id": "p95", "type": "quantile", "source": "latency_ms", "quantile": 0.95}
# Each rule, and whether a case is behind it, told from the rows alone.
RULES = {
    "floor": ({"metric": "ok", "min": 0.97}, lambda new, old: new["ok"] is False),
    "sliced": (
        {"metric": "ok", "min": 0.9, "scope": "slice/topic=*"},
        lambda new, old: new["ok"] is False,
    ),
    "leaks": (
        {"metric": "leak", "max_failures": 0, "direction": "max"},
        lambda new, old: new["leak"],
    ),
    "ceiling": ({"metric": "wrong", "max": 0.01}, lambda new, old: new["wrong"]),
    "speed": ({"metric": "p95", "max": 900}, lambda new, old: new["latency_ms"] > 900),
    "complete": ({"metric": "judge", "min": 0.1}, lambda new, old: new["judge"] is None),
    "change": (
        {"metric": "ok", "kind": "non_inferiority", "margin": 0.01},
        lambda new, old: old["ok"] and not new["ok"],
    ),
}


def random_runs(chance):
    """Uneven conversations with shuffled rows. Leaks are the same in both runs."""
    runs = [], []
    grouped = chance.random() < 0.7
    for group in range(chance.randint(50, 90)):
        for turn in range(chance.randint(1, 6)):
            case = {"id": f"c{group:03}-t{turn}", "topic": TOPICS[group % 4]}
            case |= {"leak": chance.random() < 0.01} | {f"m{n}": 0.5 for n in range(6)}
            case |= {"group_id": f"c{group:03}"} if grouped else {}
            for rows, skill in zip(runs, (0.99 if group % 4 else 0.6, 0.99), strict=True):
                scores = {
                    "ok": chance.random() < skill,
                    "wrong": chance.random() < 0.1,
                    "latency_ms": chance.lognormvariate(6, 0.6),
                    "judge": None if chance.random() < 0.02 else chance.random() < 0.5,
                }
                rows.append(case | scores | {"output": "text"})
    for rows in runs:
        chance.shuffle(rows)
    return runs


@pytest.mark.parametrize("seed", range(8))
def test_every_blocking_decision_shows_one_of_its_cases_in_every_format(seed):
    chance = random.Random(seed)
    new, old = random_runs(chance)
    rules = [RULES[rule][0] | {"id": rule} for rule in chance.sample(list(RULES), 5)]
    frames = (pl.DataFrame(rows, infer_schema_length=None) for rows in (new, old))
    result = cg.compare(*frames, policy(*rules, metrics=[P95]), failures=True)
    texts = result.to_text(), result.to_markdown(), result.to_html()
    listed, baseline = json.loads(result.render(".json"))["failures"], {r["id"]: r for r in old}
    assert [c["blocks"] for c in listed] == sorted((c["blocks"] for c in listed), reverse=True)
    checked = 0
    for decision in filter(lambda decision: decision.blocks, result.decisions):
        behind = {
            row["id"]
            for row in new
            if decision.scope in ("global", f"slice/topic={row['topic']}")
            and RULES[decision.rule_id][1](row, baseline[row["id"]])
        }
        if behind:
            own = [c for c in listed if decision.rule_id in c["rule_ids"]]
            first = next(c for c in own if c["scope"] == decision.scope)
            shown = behind & {case["id"] for case in first["cases"] if case["flaw"]}
            assert shown, decision
            assert all(min(shown) in text for text in texts)
            assert (first["group_id"] or min(shown)) in result.render(".xml")
            checked += 1
    assert checked >= 2


def test_a_conversation_is_whole_and_in_order_with_the_baseline_beside_it():
    sources = BOT / "candidate.jsonl", BOT / "baseline.jsonl"
    new, old = ({row["id"]: row for row in pl.read_ndjson(s).to_dicts()} for s in sources)
    result = cg.compare(*sources, BOT / "compare.yaml", failures=True)
    clusters = [c for c in result.evaluation.failures if c.metric == "resolved" and c.difference]
    assert any(case.flaw is None for cluster in clusters for case in cluster.cases)
    for cluster in clusters:
        turns = [case for case, row in new.items() if row["group_id"] == cluster.group_id]
        assert [case.id for case in cluster.cases] == turns
        for case in cluster.cases:
            assert (case.output, case.baseline_output) == (
                new[case.id]["output"],
                old[case.id]["output"],
            )
            assert bool(case.flaw) == (old[case.id]["resolved"] > new[case.id]["resolved"])


@pytest.mark.parametrize(
    ("columns", "order"),
    [
        ({"id": ["t10", "t2", "t1"]}, ["t1", "t2", "t10"]),
        ({"id": ["zebra", "ant", "moth"]}, ["zebra", "ant", "moth"]),
        ({"id": ["q1", "q2", "q3"], "turn": [3, 1, 2]}, ["q2", "q3", "q1"]),
    ],
)
@pytest.mark.parametrize("stored", [False, True])
def test_the_order_of_turns(columns, order, stored):
    source = pl.DataFrame(columns | {"group_id": ["g"] * 3, "score": [True, False, True]})
    if stored:
        cg.ingest(source)
    result = cg.gate("latest" if stored else source, policy({"min": 0.9}), failures=True)
    assert [case.id for case in result.evaluation.failures[0].cases] == order


def test_turns_outside_a_slice_are_shown_but_not_marked():
    cases = pl.DataFrame({"id": [1, 2], "group_id": "g", "score": False, "step": ["ask", "pay"]})
    result = cg.gate(cases, policy({"min": 0.9, "scope": "slice/step=pay"}), failures=True)
    turns = result.evaluation.failures[0].cases
    assert [(case.counted, case.flaw) for case in turns] == [(False, None), (True, "failed")]


def test_a_failing_try_is_shown():
    tries = replicated([[True, False, False], [True, True, True]])
    cases = tries.with_columns(
        output=pl.when("score").then(pl.lit("right")).otherwise(pl.lit("no"))
    )
    text = cg.gate(cases, policy({"min": 0.9}), failures=True).to_text()
    assert "q0  33.3%" in text
    assert "output of try 1: no" in text
    assert "right" not in text


def test_a_case_that_passes_at_k_is_not_marked():
    metric = {"id": "any", "type": "pass_at_k", "source": "score", "k": 2}
    cases = replicated([[True, False], [False, False]])
    result = cg.gate(cases, policy({"metric": "any", "min": 0.9}, metrics=[metric]), failures=True)
    assert [c.cases[0].id for c in result.evaluation.failures if c.blocks] == ["q1"]


def test_the_misranked_cases_are_behind_a_roc_auc():
    cases = pl.DataFrame({"id": range(40)}).with_columns(
        score=pl.col("id") / 40, truth=(pl.col("id") >= 20) | (pl.col("id") == 0)
    )
    metric = {"id": "auc", "type": "roc_auc", "source": "score", "label": "truth"}
    result = cg.gate(cases, policy({"metric": "auc", "min": 0.99}, metrics=[metric]), failures=True)
    assert result.evaluation.failures[0].cases[0].id == "0"


def test_the_time_outs_that_block_come_first():
    cases = pl.DataFrame(
        {
            "id": range(200),
            "latency_ms": [None if n % 10 == 0 else 100.0 + n for n in range(200)],
            "error": ["timed out after 1 s" if n % 10 == 0 else None for n in range(200)],
        }
    )
    result = cg.gate(cases, policy({"metric": "p95", "max": 1000}, metrics=[P95]), failures=True)
    assert result.evaluation.failures[0].cases[0].error == "timed out after 1 s"


def test_what_is_cut_or_absent_is_said():
    cases = pl.DataFrame({"id": range(200), "group_id": "g"}).with_columns(ok=pl.col("id") != 150)
    text = cg.summarize(cases, failures=True).to_text()
    assert "150  false  <- falling short" in text
    assert "Not listed: 150 more cases." in text
    assert "The source holds no input or output" in text
    text = cg.summarize(cases.with_columns(output=pl.lit("word " * 300)), failures=True).to_text()
    assert "(cut: 1,000 more characters)" in " ".join(text.split())
