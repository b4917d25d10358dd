from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from tests.conftest import ROOT

from clustergate.cli.app import invoke
from clustergate.intervals.methods import METHODS, Estimator
from clustergate.intervals.shuffling import SHUFFLING
from clustergate.model.intervals import Request
from clustergate.validation.cells import interval_cells
from clustergate.validation.decisions import WHOLE_DECISION, decision_cells
from clustergate.validation.nights import night_cells
from clustergate.validation.pools import pool_of
from clustergate.validation.running import every_population
from clustergate.validation.summary import summarize_methods

CELLS = ROOT / "data" / "validation" / "cells.csv"
CONTROLS = {"t_interval", "bootstrap_alone"}
VALIDATED = {method.id for method in METHODS if method.validated}
POPULATIONS = {population.title: population for population in every_population()}


@pytest.fixture(scope="module")
def published():
    return pl.read_csv(CELLS)


def test_the_published_results_cover_the_whole_grid(published):
    expected = [(p.title, p.role, n) for p in every_population() for n in p.cluster_counts]
    assert published.select("population", "role", "clusters").rows() == expected
    assert published.filter(pl.col("role") != "power")["suites"].min() >= 4_000


def test_exactly_the_methods_that_passed_may_decide_and_both_controls_failed(published):
    methods = summarize_methods(published)
    assert set(methods.filter("passes")["method"]) == {*VALIDATED, SHUFFLING.id, WHOLE_DECISION}
    assert set(methods.filter(~pl.col("passes"))["method"]) == CONTROLS


def test_the_docs_show_the_published_results(published):
    def shown(row, name, style):
        figures = (row[f"{name}_at_{count}"] for count in (20, 100, 400))
        return ", ".join("–" if figure is None else format(figure, style) for figure in figures)

    page = (ROOT / "docs" / "validation.md").read_text(encoding="utf-8")
    for row in summarize_methods(published).iter_rows(named=True):
        widths, decided = shown(row, "width", ".2f"), shown(row, "decided", ".0%")
        worst = f"{row['worst_error']:.2%} | {row['worst_population']}; {row['worst_clusters']}"
        assert f"| `{row['method']}` | {row['cells']} | {worst} | {widths} | {decided} |" in page


def test_todays_code_reproduces_a_published_cell_for_every_method(published):
    assert invoke(["validate", "--out", "quick.csv", "--plot", "quick.svg"]) == 0
    quick = pl.read_csv("quick.csv").join(published, on=["method", "population", "clusters"])
    assert set(quick["method"]) == VALIDATED | CONTROLS
    # Another processor or NumPy may move a bound that lies on the truth to its last digits.
    for side in ("lower_misses", "upper_misses"):
        assert (quick[side] - quick[f"{side}_right"]).abs().max() <= 2
    assert quick["median_width"].to_list() == pytest.approx(quick["median_width_right"], rel=0.01)


def test_resuming_runs_only_the_cells_that_are_lacking_or_out_of_date(published):
    title = "rate 0.98; independent"
    outdated = pl.when(population=title).then(pl.lit("independent_mean/0")).otherwise("method")
    published.with_columns(method=outdated).write_csv("cells.csv")
    invoke(["validate", "--full", "--resume", "--suites=100", "--out=cells.csv"])
    merged, kept = pl.read_csv("cells.csv"), pl.col("population") != title
    assert merged.filter(kept).equals(published.filter(kept))
    assert merged["method"].equals(published["method"])
    assert merged.filter(~kept)["suites"].to_list() == [100] * 5


def test_resuming_leaves_a_file_that_holds_something_else_alone(tmp_path):
    (path := tmp_path / "other.csv").write_text("id,score\n1,1\n")
    assert invoke(["validate", "--resume", "--out", str(path)]) == 2
    assert invoke(["validate", "--resume"]) == 2
    assert path.read_text() == "id,score\n1,1\n"


@pytest.mark.parametrize(
    ("title", "column", "value"),
    [
        ("rate 0.5; equal", "upper_misses", 141),
        ("rate 0.5; equal", "relative_width", 1.11),
        ("rate 0.8, correlation 1; uniform; at 99%", "lower_misses", 39),
        ("rate 0.8, correlation 1; uniform; at 90%", "lower_misses", 256),
    ],
)
def test_a_method_fails_by_one_bad_cell_or_by_needless_width(published, title, column, value):
    changed = pl.when(population=title, clusters=400).then(value).otherwise(column).alias(column)
    failed = summarize_methods(published.with_columns(changed)).filter(~pl.col("as_expected"))
    assert failed["method"].to_list() == ["clustered_mean/2"]


def test_an_unchanged_system_is_rarely_blocked_by_a_nightly_policy(published):
    nights = published.filter(pl.col("population").str.contains("unchanged, policy"))
    assert len(nights) == 2
    assert nights["decided"].min() >= 0.95


@pytest.mark.parametrize("temper", ["steady", "mixed"])
@pytest.mark.parametrize("change", ["5% break", "all derail 6% more"])
def test_seven_baselines_are_worth_twice_the_conversations(published, temper, change):
    def caught(judge):
        title = f"nights, {temper}, {change}, {judge}; log-normal 0.7"
        return published.filter(population=title)["decided"].to_numpy()

    t_test = caught("t test against 1")
    assert (caught("shuffles against 7")[:2] >= t_test[1:]).all()
    # Two standard errors of a difference between two shares of 1,000 nights.
    error = 2 * np.sqrt(2 * t_test * (1 - t_test) / 1_000)
    assert (caught("shuffles against 1") >= t_test - error).all()


@pytest.mark.parametrize(
    ("title", "truth"),
    [
        ("3.0% fail; equal", 0.97 * 0.95),
        ("3.0% regress; uniform", -0.03 * 0.9),
        ("latency σ 0.3; uniform", 400 * np.exp((0.3**2 + 0.4**2 + 0.15**2 + 0.25**2) / 2)),
        ("p50 latency; independent", 400),
        ("AUC 0.75; uniform", 0.7565),
        ("recall, 50% positive; independent", 0.7698),
    ],
)
def test_a_pools_truth_is_what_theory_gives(title, truth):
    assert pool_of(POPULATIONS[title]).truth == pytest.approx(truth, rel=0.02, abs=0.002)


def test_the_claimed_truth_leaves_out_longer_clusters_and_caps_the_rest():
    pool = pool_of(POPULATIONS["latency σ 1.0; uniform"])
    whole, rng = pool.whole, np.random.default_rng(0)
    for _ in range(20):
        fit = Estimator(pool.draw(rng, 4)).fit
        covered = whole.sizes <= fit.sample.sizes.max()
        means = np.minimum(whole.totals / whole.sizes, fit.ends.upper)
        expected = np.average(means[covered], weights=whole.sizes[covered])
        assert pool.claimed(fit) == pytest.approx(expected, rel=1e-9)


def test_the_claimed_ratio_leaves_out_larger_denominators_and_caps_the_numerators():
    pool = pool_of(POPULATIONS["ratio, word errors, 3% garbled; independent"])
    whole, rng = pool.whole, np.random.default_rng(0)
    for _ in range(20):
        fit = Estimator(pool.draw(rng, 20)).fit
        covered = whole.sizes <= fit.sample.sizes.max()
        totals = np.minimum(whole.totals, 2 * fit.sample.totals.max())
        assert pool.claimed(fit) == pytest.approx(
            totals[covered].sum() / whole.sizes[covered].sum()
        )


@pytest.mark.parametrize("title", ["rate 0.5, correlation 0.3; uniform", "p50 latency; uniform"])
def test_a_cell_counts_the_same_misses_as_whole_intervals(title):
    # Half the confidence gives many misses in few suites.
    population = replace(POPULATIONS[title], confidence=0.5, cluster_counts=(100,))
    pool, rng = pool_of(population), population.generator(100)
    suites = (Estimator(pool.draw(rng, 100)) for _ in range(150))
    whole = [suite.interval(Request(confidence=0.5)).bounds for suite in suites]
    (cell,) = interval_cells(population, 150, None)
    assert cell.lower_misses == sum(lower > pool.truth for lower, _ in whole) > 0
    assert cell.upper_misses == sum(upper < pool.truth for _, upper in whole) > 0


@pytest.mark.parametrize(
    ("title", "cells_of"),
    [
        ("decision, Holm over five rules; equal", decision_cells),
        ("nights, mixed, unchanged, policy against 7; log-normal 0.7", night_cells),
    ],
)
def test_cells_of_whole_decisions_run(title, cells_of):
    (cell,) = cells_of(POPULATIONS[title], 12)
    assert cell.lower_misses + cell.upper_misses <= 2
