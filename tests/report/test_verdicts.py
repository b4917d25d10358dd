"""What a report says beside its verdict, in every medium."""

from dataclasses import replace
from datetime import UTC, datetime

import polars as pl
import pytest
from tests.conftest import ROOT
from tests.report.samples import ADVICE, BLOCKED, METRIC, OPEN, PASSED, history, result

import clustergate as cg
from clustergate.analysis.result import History, Plan
from clustergate.model.states import Action

BOT = ROOT / "data" / "support-bot"


@pytest.fixture(params=["to_text", "to_markdown", "to_html"])
def words(request):
    return lambda report: " ".join(getattr(report, request.param)().replace("\\", "").split())


def test_a_filtered_file_is_not_plainly_allowed(words):
    rule = {"id": "no-leaks", "metric": "leaked_data", "max_failures": 0, "direction": "max"}
    policy = {"rules": [rule]}
    text = words(cg.gate(BOT / "candidate.jsonl", policy, where="metadata.language=en"))
    assert "Allowed, where metadata.language=en" in text
    assert f"Reported {datetime.now(UTC):%Y-%m-%d} · 95% confidence" in text


def test_two_sides_of_one_file_are_told_apart(words):
    rows = [{"id": n, "model": model, "ok": True} for n in range(9) for model in ("new", "old")]
    sides = {"candidate_where": "model=new", "baseline_where": "model=old"}
    text = words(cg.compare(pl.DataFrame(rows), pl.DataFrame(rows), **sides))
    places = [text.index(part) for part in ("Candidate:", "model=new", "Baseline:", "model=old")]
    assert places == sorted(places)


def test_a_warning_names_its_rule_and_slices_count_as_one_rule(words):
    slices = [replace(PASSED, scope=f"slice/topic={n}") for n in range(14)]
    warned = replace(OPEN, blocks=False)
    text = words(result(decisions=(*slices, warned), action=Action.WARN, exit_code=0))
    assert "Warning: label-floor" in text
    assert "1 of 2 rules passed" in text
    assert "low-floor [topic=13]" in text


def test_the_terminal_ends_on_what_blocks():
    slices = [replace(PASSED, scope=f"slice/topic={n}") for n in range(14)]
    ending = result(decisions=(OPEN, *slices)).to_text().split("\n\n")[-2:]
    assert ending[0].startswith("label-floor: INSUFFICIENT_EVIDENCE")
    assert ending[1].endswith("Gate: BLOCK (exit 3)")


def test_a_plan_advises_on_every_rule_and_never_sends_the_reader_to_plan(words):
    rules = [f"rule-{number}" for number in range(60)]
    evaluation = replace(BLOCKED, decisions=tuple(replace(OPEN, rule_id=rule) for rule in rules))
    advice = tuple(replace(ADVICE, rule_id=rule, advice=f"Settle {rule}.") for rule in rules)
    text = words(Plan(evaluation, advice))
    assert all(item.advice in text for item in advice)
    assert "clustergate plan" not in text


def test_a_history_leads_with_its_largest_change_and_its_errors(words):
    points = list(history(40).points)
    points[20:] = [replace(p, result=replace(p.result, estimate=0.6)) for p in points[20:]]
    text = words(History("ok", tuple(points)))
    assert "Largest change: 2027-01-22 03:04, -22.4 points, from 82.4% to 60.0%" in text
    assert "No figure for 2027-01-04 03:04" in text


def test_a_hundred_columns_stay_readable(words):
    numbers = {f"n{n:03}": range(n, n + 30) for n in range(100)}
    found = cg.summarize(
        pl.DataFrame({"id": range(30), "ok": [n > 3 for n in range(30)]} | numbers)
    )
    assert "86.7%" in words(found)
    assert "and 71 more." in words(found)
    assert len(found.to_text().splitlines()) < 120
    assert len(found.to_dict()["metrics"]) == 101


def test_an_interval_that_its_range_makes_huge_is_explained(words):
    figures = {"estimate": 0.001986, "lower": 0.001654, "upper": 974.0, "passes": None}
    latency = replace(METRIC, metric="latency_ms", unit="number", value_range=(0, 1e4), **figures)
    text = words(result(metrics=(latency,)))
    assert "0.001986 [" not in text
    assert "974.0], is far wider than the values seen" in text
    assert "as high as 10000." in text
