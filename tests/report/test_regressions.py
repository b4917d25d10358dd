"""What reports say of `no_regression` rules and of several baselines."""

import polars as pl
import pytest
from tests.suites import policy

import clustergate as cg
from clustergate.report.strips import rule_strips

RULE = {"kind": "no_regression", "max_loss": 0.3, "tolerance": 0.01}


def night(number, broken=()):
    """Forty conversations of two turns, of which the first four fail on alternate nights."""
    rows = [
        {"id": f"c{group:02}-t{turn}", "group_id": f"c{group:02}", "output": f"night {number}"}
        | {"score": not (turn and (group in broken or (group < 4 and (number + group) % 2)))}
        for group in range(40)
        for turn in range(2)
    ]
    return pl.DataFrame(rows)


BASELINES = [night(number) for number in range(1, 5)]


def test_a_pass_never_reads_like_a_proof():
    result = cg.compare(night(0), BASELINES, policy(RULE))
    for text in (result.to_text(), result.to_markdown(), result.to_html()):
        assert "Allowed: no regression detected" in text
        assert "This is no proof" in text
        assert "4 baselines" in text
        assert "+0.0 points, noise" in text
    assert "Passed" not in result.to_html()
    assert "zone" not in [mark.tone for mark in rule_strips(result.decisions)[0].marks()]


def test_the_change_is_drawn_against_noise_tolerance_and_max_loss():
    (decision,) = cg.compare(night(0, range(10, 16)), BASELINES, policy(RULE)).decisions
    (strip,) = rule_strips([decision])
    width = strip.scale.high - strip.scale.low
    drawn = {
        (mark.shape, mark.tone): strip.scale.low + width * mark.points[0][0]
        for mark in strip.marks()
    }
    assert drawn["dots", "fail"] == pytest.approx(-6 / 80)
    assert drawn["area", "band"] == pytest.approx(-decision.noise)
    assert drawn["dashes", "ink"] == pytest.approx(-0.01)
    assert drawn["line", "ink"] == pytest.approx(-0.3)


def test_conversations_that_broke_are_told_from_those_that_were_flaky():
    result = cg.compare(night(0, range(10, 30)), BASELINES, policy(RULE), failures=True)
    records = {c.group_id: c.baseline_record for c in result.evaluation.failures if c.blocks}
    assert list(records.values()) == ["always_passed"] * 8 + ["flaky"] * 2
    assert list(records)[-2:] == ["c01", "c03"]
    # Of the baselines, the one shown is a night on which the turn passed.
    assert result.evaluation.failures[8].cases[1].baseline_output == "night 1"
    text = result.to_text()
    assert text.index("Passed in every") < text.index("c10-t1") < text.index("Already flaky")


@pytest.mark.parametrize("rule", [{"min": 0.95}, RULE])
def test_a_metric_of_whole_conversations_shows_the_turn_that_failed(rule):
    metric = {"id": "solved", "source": "score", "per_cluster": "all"}
    rules = policy(rule | {"metric": "solved"}, metrics=[metric])
    result = cg.compare(night(0, range(10, 20)), BASELINES, rules, failures=True)
    cluster = next(c for c in result.evaluation.failures if c.group_id == "c10")
    assert [(case.id, case.output, bool(case.flaw)) for case in cluster.cases] == [
        ("c10-t0", "night 0", False),
        ("c10-t1", "night 0", True),
    ]
    assert "c10-t1" in result.to_html()
