import numpy as np
import polars as pl
import pytest
from tests.conftest import ROOT

from clustergate.cli.app import invoke
from clustergate.intervals.methods import METHODS, Estimator
from clustergate.model.intervals import Request
from clustergate.validation import cells as cell_module
from clustergate.validation.grid import simulated_populations
from clustergate.validation.pools import pool_of, seeded
from clustergate.validation.public import public_populations
from clustergate.validation.summary import summarize_methods

VALIDATED_METHODS = {method.id for method in METHODS if method.validated}
CONTROLS = {"t_interval", "bootstrap_alone"}
POPULATIONS = {population.title: population for population in simulated_populations()}


@pytest.fixture(scope="module")
def published():
    return pl.read_csv(ROOT / "data" / "validation" / "cells.csv")


def test_the_published_results_cover_the_whole_grid(published):
    populations = public_populations() + simulated_populations()
    expected = [(p.title, p.role, count) for p in populations for count in p.cluster_counts]
    assert published.select("population", "role", "clusters").rows() == expected
    assert published["suites"].min() >= 4_000


def test_exactly_the_methods_that_passed_may_decide_and_both_controls_failed(published):
    methods = summarize_methods(published)
    assert set(methods.filter("passes")["method"]) == VALIDATED_METHODS
    assert set(methods.filter(~pl.col("passes"))["method"]) == CONTROLS


def test_the_docs_show_the_published_results(published):
    page = (ROOT / "docs" / "validation.md").read_text(encoding="utf-8")
    for row in summarize_methods(published).iter_rows(named=True):
        widths = [row[f"width_at_{count}"] for count in (20, 100, 400)]
        shown = ", ".join("–" if width is None else f"{width:.2f}" for width in widths)
        worst = f"{row['worst_population']}; {row['worst_clusters']}"
        figures = f"{row['cells']} | {row['worst_error']:.2%} | {worst} | {shown}"
        assert f"| `{row['method']}` | {figures} |" in page


def test_todays_code_reproduces_a_published_cell_for_every_method(published):
    assert invoke(["validate", "--out", "quick.csv", "--plot", "quick.svg"]) == 0
    quick = pl.read_csv("quick.csv").join(published, on=["method", "population", "clusters"])
    assert set(quick["method"]) == VALIDATED_METHODS | CONTROLS
    # Another processor or NumPy may move a bound that lies on the truth to its last digits.
    for side in ("lower_misses", "upper_misses"):
        assert (quick[side] - quick[f"{side}_right"]).abs().max() <= 2
    assert quick["median_width"].to_list() == pytest.approx(quick["median_width_right"], rel=0.01)


def test_a_method_fails_by_one_bad_cell_or_by_needless_width(published):
    easy = (pl.col("population") == "rate 0.5; equal") & (pl.col("clusters") == 400)
    for column, value in (("upper_misses", 141), ("relative_width", 1.11)):
        spoiled = published.with_columns(pl.when(easy).then(value).otherwise(column).alias(column))
        failed = summarize_methods(spoiled).filter(~pl.col("as_expected"))
        assert failed["method"].to_list() == ["clustered_mean/1"]


@pytest.mark.parametrize(
    ("title", "truth"),
    [
        ("3.0% fail; equal", 0.97 * 0.95),
        ("3.0% regress; uniform", -0.03 * 0.9),
        ("latency σ 0.3; uniform", 400 * np.exp((0.3**2 + 0.4**2 + 0.15**2 + 0.25**2) / 2)),
        ("p50 latency; independent", 400),
        ("AUC 0.75; equal", 0.7565),
    ],
)
def test_a_pools_truth_is_what_theory_gives(title, truth):
    assert pool_of(POPULATIONS[title], None).truth == pytest.approx(truth, rel=0.02, abs=0.002)


@pytest.mark.parametrize(
    ("title", "clusters"),
    [("rate 0.5, correlation 0.3; equal", 100), ("p50 latency, paired; independent", 100)],
)
def test_stopping_early_counts_the_same_misses_as_whole_intervals(title, clusters, monkeypatch):
    # Half the confidence gives many misses in few suites.
    request = Request(confidence=0.5)
    monkeypatch.setattr(cell_module, "_REQUEST", request)
    population = POPULATIONS[title]
    pool, rng = pool_of(population, None), seeded(population.name, population.sizes, clusters)
    whole = [Estimator(pool.draw(rng, clusters)).interval(request).bounds for _ in range(150)]
    cell = cell_module._run_cell(population, pool, clusters, 150)
    assert cell.lower_misses == sum(lower > pool.truth for lower, _ in whole) > 0
    assert cell.upper_misses == sum(upper < pool.truth for _, upper in whole) > 0
