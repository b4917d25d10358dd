import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tests.report.samples import OPEN, TIME, result

from clustergate.report.charts import Band, Estimate, Night, Scale
from clustergate.report.strips import rule_strips

VALUES = st.floats(-1e100, 1e100).map(lambda value: round(value, 200)) | st.none()


def rule_strip(decision):
    return rule_strips([decision])[0]


def spans(decision, colour):
    """The horizontal reach of each path of that colour on a page, as shares of the chart."""
    page = result(decisions=(decision,), metrics=()).to_html()
    paths = re.findall(rf'<path [^>]*? d="([^"]*)"[^>]*var\(--{colour}\)', page)
    xs = [[float(x) / 1000 for x in re.findall(r"[ML](\S+)", path)] for path in paths]
    return [(min(path), max(path)) for path in xs]


def test_the_bar_and_the_threshold_stand_where_the_axis_says():
    scale = rule_strip(OPEN).scale
    at = scale.position
    left, right, dot = spans(OPEN, "open")
    assert (left[0], dot[0], right[1]) == pytest.approx(
        (at(OPEN.lower), at(OPEN.estimate), at(OPEN.upper)), abs=1e-4
    )
    assert spans(OPEN, "ink")[0][0] == pytest.approx(at(0.7), abs=1e-4)
    assert spans(OPEN, "zone")[0] == pytest.approx((at(0.7), 1), abs=1e-4)
    ticks = {label: position for position, label in scale.ticks()}
    assert ticks == pytest.approx({"70%": at(0.7), "80%": at(0.8), "90%": at(0.9)})


def test_a_bound_that_does_not_exist_runs_off_the_chart():
    unbounded = replace(OPEN, upper=None)
    assert spans(unbounded, "open")[1][1] == 1
    assert "dashes" in [mark.shape for mark in rule_strip(unbounded).marks()]


@pytest.mark.parametrize(
    ("changes", "label"),
    [
        ({}, "passes above 70.0%"),
        ({"kind": "max_failures", "passing_range": (None, 2)}, "passes up to 2"),
        ({"kind": "non_inferiority", "passing_range": (-0.05, None)}, "passes above -5.0 points"),
        (
            {"kind": "equivalence", "unit": "number", "passing_range": (-0.5, 0.5)},
            "passes between -0.5 and +0.5",
        ),
    ],
)
def test_the_passing_zone_is_named_in_the_rules_own_units(changes, label):
    strip = rule_strip(replace(OPEN, **changes))
    assert strip.scale.passing_label(strip.passing) == label


@given(st.lists(VALUES, max_size=4), st.sampled_from(["share", "number", None]), st.booleans())
def test_a_scale_holds_its_values_and_its_ticks(values, unit, difference):
    scale = Scale.around(values, unit, difference)
    positions = [scale.position(value) for value in values if value is not None]
    assert all(0 <= at <= 1 for at in positions + [round(at, 9) for at, _ in scale.ticks()])


def test_a_long_history_is_thinned_without_hiding_a_bad_night():
    readings = [Estimate(0.8, 0.1 if night == 777 else 0.7, 0.9) for night in range(5000)]
    nights = [Night(TIME, r, "fail" * (r.lower == 0.1)) for r in readings]
    band = Band.of("ok", nights, "share")
    assert len(band.nights) == 400
    assert [night.reading.lower for night in band.nights if night.blocked] == [0.1]


@pytest.mark.parametrize("runs", [5, 43, 365])
def test_every_run_has_a_dot_and_the_line_breaks_at_an_error(runs):
    nights = [Night(TIME, Estimate(0.8, 0.7, 0.9))] * runs
    nights[1] = Night(TIME, Estimate(), errored=True)
    marks = list(Band.of("ok", nights, "share").marks())

    def sizes(shape, tone):
        return [len(mark.points) for mark in marks if (mark.shape, mark.tone) == (shape, tone)]

    assert sizes("dots", "plain") == [runs - 1]
    assert sizes("line", "plain") == [1, runs - 2]
    assert sizes("dashes", "fail") == [2]
