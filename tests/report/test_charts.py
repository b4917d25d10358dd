import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tests.report.samples import OPEN, history

from clustergate.report import charts, plots

VALUES = st.floats(-1e100, 1e100) | st.none()


def spans(svg, colour):
    """The horizontal reach of each path of that colour, as shares of the chart's width."""
    paths = re.findall(rf'<path d="([^"]*)"[^>]*var\(--{colour}\)', svg)
    xs = [[float(x) / 720 for x in re.findall(r"[ML] (\S+)", path)] for path in paths]
    return [(min(path), max(path)) for path in xs]


def test_the_bar_and_the_threshold_stand_where_the_axis_says():
    strip = charts.rule_strip(OPEN)
    svg, at = plots.strip_svg(strip), strip.scale.position
    left, right, dot = spans(svg, "open")
    assert (left[0], dot[0], right[1]) == pytest.approx(
        (at(OPEN.lower), at(OPEN.estimate), at(OPEN.upper)), abs=1e-5
    )
    assert spans(svg, "ink")[0][0] == pytest.approx(at(0.7), abs=1e-5)
    assert spans(svg, "zone")[0] == pytest.approx((at(0.7), 1), abs=1e-5)
    assert strip.scale.ticks() == [(0.7, "70%"), (0.8, "80%"), (0.9, "90%")]


def test_a_bound_that_does_not_exist_runs_off_the_chart():
    svg = plots.strip_svg(charts.rule_strip(replace(OPEN, upper=None)))
    assert spans(svg, "open")[1][1] == pytest.approx(1)
    assert "stroke-dasharray" in svg


@pytest.mark.parametrize(
    ("changes", "label"),
    [
        ({}, "passes above 70.0%"),
        ({"kind": "max_failures", "passing_range": (None, 2)}, "passes up to 2"),
        ({"kind": "non_inferiority", "passing_range": (-0.05, None)}, "passes above -5.0 points"),
        (
            {"kind": "equivalence", "metric_kind": "mean", "passing_range": (-0.5, 0.5)},
            "passes between -0.5 and +0.5",
        ),
    ],
)
def test_the_passing_zone_is_named_in_the_rules_own_units(changes, label):
    strip = charts.rule_strip(replace(OPEN, **changes))
    assert strip.scale.passing_label(strip.passing) == label


@given(st.lists(VALUES, max_size=4), st.sampled_from(["rate", "mean"]), st.booleans())
def test_a_scale_holds_its_values_and_its_ticks(values, kind, difference):
    scale = charts.Scale.around(values, kind, difference)
    for value in [*values, *(value for value, _ in scale.ticks())]:
        assert value is None or 0 <= scale.position(value) <= 1


def test_a_long_history_is_thinned_without_hiding_a_bad_night():
    points = list(history(runs=5000).points)
    points[777] = replace(points[777], result=replace(points[777].result, lower=0.1))
    band = charts.history_band(points)
    assert len(band.intervals) == len(band.labels) == 400
    assert min(interval.lower for interval in band.intervals) == 0.1
    assert (band.labels[0], band.labels[-1]) == ("2027-01-02", f"{points[-1].time:%Y-%m-%d}")
