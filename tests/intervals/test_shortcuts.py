"""Shortcuts give what the long way gives."""

import numpy as np
import polars as pl
import pytest
from tests.suites import cases, policy, random_sums

import clustergate as cg
from clustergate.intervals import bootstrap, shared_draws
from clustergate.intervals.methods import Estimator
from clustergate.intervals.ratio import Ratio
from clustergate.intervals.shared_draws import rough_resamples
from clustergate.model.intervals import Request
from clustergate.model.samples import Sums, Values
from clustergate.reduce import columns
from clustergate.reduce.readings import Reading
from clustergate_kernels.resampling import stratify


@pytest.fixture(autouse=True)
def sharing_at_any_size(monkeypatch):
    monkeypatch.setattr(shared_draws, "_WORTH_LOADING", 0)


def awkward_sums(seed):
    """Ties, outliers, zero denominators, and so few clusters that some resamples have no spread."""
    rng = np.random.default_rng(seed)
    totals, sizes = random_sums(seed, [3, 5, 9, 41, 150][seed % 5], seed % 2, largest=30)
    if seed % 3 == 0:
        totals = totals * rng.lognormal(0, 8, len(totals))
    if seed % 4 == 0:
        sizes[1:] *= rng.random(len(sizes) - 1) < 0.5
    return Ratio.of(totals, sizes)


@pytest.mark.parametrize("seed", range(30))
def test_shared_draws_change_no_bit(seed, monkeypatch):
    ratio = awkward_sums(seed)

    def interval():
        fresh = Ratio(ratio.totals, ratio.sizes, ratio.counts)
        return bootstrap.bootstrap_interval(fresh, 1.0, Request(seed=seed), lambda *ends: ends)

    counted, kept = interval(), interval()
    monkeypatch.setattr(shared_draws, "_DRAWS_PER_BATCH", 1)
    in_batches = interval()
    monkeypatch.setattr(bootstrap, "rough_resamples", lambda *_: None)
    assert counted == kept == in_batches == interval()


@pytest.mark.parametrize("seed", [1, 2, 3, 7, 9, 14])
def test_rough_resamples_are_within_their_error(seed):
    ratio = awkward_sums(seed)
    strata = stratify(ratio.residuals, ratio.sizes, ratio.counts)
    rough, error = rough_resamples(strata, 2_001, seed)
    exact, known = bootstrap.studentized_resamples(strata, np.arange(2_001), seed), ~np.isnan(rough)
    assert known.mean() > 0.3
    assert (np.abs(rough - exact)[known] <= error * (1 + np.abs(rough[known]))).all()


def test_a_wide_table_gives_each_metric_its_own_interval(monkeypatch):
    monkeypatch.setattr(columns, "_COLUMNS_KEPT", 5)
    rng, names = np.random.default_rng(0), [f"m{number}" for number in range(40)]
    table = cases(rng.random(60), 3, **{name: rng.random(60) for name in names})
    together = {row.metric: row for row in cg.summarize(table).evaluation.metrics}
    for name in names[::13]:
        assert cg.summarize(table, metrics=name).evaluation.metrics == (together[name],)


def samples(seed):
    rng = np.random.default_rng(seed)
    totals, sizes = random_sums(seed, 60, continuous=True)
    for ends in ((0.0, 1.0), None):
        yield Sums(totals=totals, sizes=sizes, clustered=True, value_range=ends)
    for ends in ((0.0, 1.0), None):
        yield Sums(totals=totals, sizes=sizes, clustered=True, value_range=ends, statistic="ratio")
    clusters = np.repeat(np.arange(150), rng.integers(1, 6, 150))
    own, other = rng.lognormal(size=(2, len(clusters))) * rng.lognormal(size=150)[clusters]
    for owners in (clusters, None):
        yield Values(values=own, baseline=other, clusters=owners, quantile=0.6, floor=0.0)


@pytest.mark.parametrize("seed", range(3))
def test_a_sketch_encloses_the_interval(seed):
    for sample in samples(seed):
        sketch, full = (Estimator(sample).interval(Request(sketch=s)) for s in (True, False))
        nested = sketch.widest, full.widest, full.narrowest, sketch.narrowest
        ends = [each.lower for each in nested] + [each.upper for each in nested[::-1]]
        assert ends == sorted(ends) and np.isfinite(ends).all()


@pytest.mark.parametrize("margin", [-0.4, 0.4])
def test_a_large_quantile_difference_holds_nearly_as_far_as_resampling_says(margin):
    rng = np.random.default_rng(0)
    clusters = np.repeat(np.arange(600), rng.integers(1, 6, 600))
    own, other = rng.lognormal(size=(2, len(clusters)))
    sample = Values(
        values=own, baseline=other, clusters=clusters, cases=np.bincount(clusters), quantile=0.5
    )
    fit, request = Estimator(sample).fit, Request()
    size = max(size for size in range(5, 200) if fit.excludes_up_to(size, margin, request))
    assert fit.resized(size).excludes(margin, request)
    assert not fit.resized(3 * size).excludes(margin, request)


def test_threads_change_no_figure_of_a_wide_report(monkeypatch):
    rng = np.random.default_rng(0)
    scores = {f"m{number}": rng.random(900) for number in range(6)}
    table = cases(rng.random(900) < 0.8, 3, topic=np.arange(900) // 180, **scores)
    table = table.with_columns(pl.when(pl.int_range(900) % 40 > 0).then(pl.col(*scores)))
    each = [{"metric": name, "min": 0.4, "scope": "slice/topic=*"} for name in scores]
    treated = [{"missing": "worst_case"}, {"max_missing_fraction": 0.1}]
    rules = policy(*(rule | treatment for rule in each for treatment in treated))

    def found(threads):
        monkeypatch.setattr("clustergate.host.threads._threads", threads)
        return cg.gate(table, rules, range=[f"{name}=0:1" for name in scores]).evaluation

    assert found(4) == found(1)


def test_a_glance_at_holms_levels_gives_the_states_of_a_full_retest(monkeypatch):
    rng, topics = np.random.default_rng(0), np.arange(6_000) // 200
    rates = np.linspace(0.4, 0.7, 30)[topics] + rng.normal(0, 0.1, 1_200).repeat(5)
    table = cases(rng.random(6_000) < rates, 5, topic=topics)

    def reasons():
        result = cg.gate(table, policy({"min": 0.7, "scope": "slice/topic=*"}))
        return [decision.reasons[0] for decision in result.decisions]

    glanced = reasons()
    monkeypatch.setattr("clustergate.decide.findings._GLANCE", 100)
    assert glanced == reasons()
    assert {"upper_bound_below_minimum", "family_correction_withheld"} <= set(glanced)


@pytest.mark.parametrize("seed", range(6))
def test_plain_gaps_give_what_the_general_sums_give(seed, monkeypatch):
    rng = np.random.default_rng(seed)

    def run():
        scores = [None if rng.random() < 0.05 else score for score in rng.random(240)]
        topics = [None if case % 50 == 0 else str(case // 120) for case in range(240)]
        return cases(scores, [None, 4][seed % 2], topic=topics).filter(rng.random(240) > 0.03)

    runs, missing = (run(), run()), [{"missing": "worst_case"}, {"max_missing_fraction": 0.3}]
    tests = [{"min": 0.3}, {"kind": "non_inferiority", "margin": 0.3, "scope": "slice/topic=*"}]
    rules = policy(*(test | each for test in tests for each in missing))
    plain = cg.compare(*runs, rules, range="score=0:1").evaluation
    monkeypatch.setattr(Reading, "is_plain", False)
    assert cg.compare(*runs, rules, range="score=0:1").evaluation == plain


@pytest.mark.parametrize("seed", range(8))
def test_tasks_that_keep_only_their_extremes_give_the_same_tails(seed):
    ratio, numbers = awkward_sums(seed), np.arange(60_000)
    strata = stratify(ratio.residuals, ratio.sizes, ratio.counts)
    every, kept = (np.sort(bootstrap.studentized_resamples(strata, numbers, 0, d)) for d in (0, 40))
    assert len(kept) < len(every) / 10
    assert np.array_equal(kept[:40], every[:40]) and np.array_equal(kept[-40:], every[-40:])
