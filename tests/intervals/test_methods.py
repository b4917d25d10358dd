"""What holds for every method, and what is particular to open means, ratios and ROC-AUC."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from tests import reference
from tests.suites import random_sums, sums

from clustergate.intervals.methods import METHODS, Estimator
from clustergate.metrics.reduced import Design
from clustergate.metrics.roc_auc import placement_sums
from clustergate.model.intervals import Request
from clustergate.model.samples import Sums, Values


def bounds_of(sample):
    return Estimator(sample).interval(Request()).bounds


def sample_for(method, seed, clusters=60):
    """A random suite to which the method applies, in which one cluster alone is the longest."""
    rng, clustered = np.random.default_rng(seed), method.clustered is not False
    cases = np.append(rng.integers(1, 6, clusters), 9) if clustered else np.ones(clusters, int)
    owners = np.repeat(np.arange(len(cases)), cases)
    runs = rng.random((1 + method.paired, len(owners)))
    lengths = {"cases": cases if clustered else None}
    if method.statistic == "quantile":
        baseline = runs[1] if method.paired else None
        clusters = owners if clustered else None
        return Values(values=runs[0], baseline=baseline, clusters=clusters, quantile=0.6, **lengths)
    by_cluster = partial(np.bincount, owners)
    if method.statistic == "roc_auc":
        labels = 1.0 * (rng.random(len(owners)) < 0.4)
        return placement_sums(runs + labels / 3, labels, by_cluster, Design(clustered))
    counted = rng.random(runs.shape) < (0.6 if method.statistic == "ratio" else 1)
    totals, sizes = (list(map(by_cluster, each)) for each in (runs * counted, counted))
    ends = (-method.paired, 1) if method.bounded else None
    own = Sums(
        totals=totals[0],
        sizes=sizes[0],
        clustered=clustered,
        value_range=ends,
        statistic=method.statistic,
        **lengths,
    )
    if not method.paired:
        return own
    if method.statistic == "ratio":
        return replace(own, paired=True, baseline_totals=totals[1], baseline_sizes=sizes[1])
    return replace(own, paired=True, totals=totals[0] - totals[1], baseline_totals=totals[1])


every_method = pytest.mark.parametrize("method", METHODS, ids=lambda method: method.id)


@every_method
@pytest.mark.parametrize("confidence", [0.8, 0.99])
def test_a_value_is_excluded_just_when_it_lies_outside_the_interval(method, confidence):
    estimator, request = Estimator(sample_for(method, 0)), Request(confidence=confidence)
    assert [each for each in METHODS if each.applies_to(estimator.sample)] == [method]
    for bound in estimator.interval(request).bounds:
        for share in (0.0, 0.5, 0.98, 1.02, 1.15, 2.0):
            value = estimator.estimate + share * (bound - estimator.estimate)
            assert estimator.excludes(value, request) == (share > 1)


@every_method
def test_the_claim_gives_the_longest_cluster_and_a_longer_one_widens_the_interval(method):
    sample = sample_for(method, 1)
    seen = Estimator(sample).interval(Request())
    if not sample.clustered:
        assert (seen.covered_size, seen.claims) == (None, ())
        return
    declared = Estimator(replace(sample, largest_size=30)).interval(Request())
    assert (seen.covered_size, declared.covered_size) == (9, 30)
    assert seen.claims[0].startswith("covered_size: the interval is for clusters of up to 9 cases")
    assert declared.claims[0] == "max_group_size: no cluster can have more than 30 cases."
    assert declared.bounds.lower < seen.bounds.lower < seen.bounds.upper < declared.bounds.upper


@pytest.mark.parametrize(
    "method", [m for m in METHODS if m.statistic != "quantile"], ids=lambda method: method.id
)
def test_the_order_of_clusters_changes_no_bit(method):
    sample = sample_for(method, 2)
    order = np.random.default_rng(0).permutation(len(sample.totals))
    moved = {name: v[order] for name, v in vars(sample).items() if isinstance(v, np.ndarray)}
    assert Estimator(replace(sample, **moved)).interval(Request()) == Estimator(sample).interval(
        Request()
    )


def open_change(own, baseline):
    ones = np.ones(len(own))
    return Sums(
        totals=own - baseline,
        sizes=ones,
        baseline_totals=baseline,
        clustered=False,
        paired=True,
        value_range=None,
    )


@pytest.mark.parametrize("spread", [0.1, 1.5, 4.0])
def test_a_candidate_that_is_dearer_on_every_task_is_shown_to_be_dearer(spread):
    rng = np.random.default_rng(0)
    baseline, extra = rng.lognormal(0, 0.5, 500), rng.lognormal(0, spread, 500)
    own = baseline + extra * 15 * baseline.sum() / extra.sum()
    lower, upper = bounds_of(open_change(own, baseline))
    assert 0 < lower < 15 * baseline.mean() < upper
    assert bounds_of(open_change(baseline, own)) == pytest.approx((-upper, -lower), rel=0.15)


def test_one_gain_over_a_baseline_of_zeros_proves_nothing():
    assert bounds_of(open_change(np.eye(1, 400)[0], np.zeros(400))).lower < 0


def ratio_of(totals, sizes, value_range=(0, 1), **keys):
    return Sums(
        totals=totals,
        sizes=sizes,
        clustered=True,
        value_range=value_range,
        statistic="ratio",
        **keys,
    )


def test_clusters_without_a_denominator_leave_the_guard_alone_but_their_length_counts():
    totals, sizes = sums((1, 1, 18), (0, 1, 2), (0, 0, 80))
    precision = ratio_of(totals, sizes, cases=np.full(100, 4), case_size=1)
    expected = reference.guard(totals, sizes, 0, 1, imagined=4)
    assert Estimator(precision).fit.guarded(Request()) == pytest.approx(expected, abs=0.003)


def test_a_difference_of_ratios_with_equal_denominators_is_the_difference_of_means():
    (own, sizes), rng = random_sums(0, 80), np.random.default_rng(0)
    other = 1.0 * rng.binomial(sizes.astype(int), 0.7)
    ratios = ratio_of(own, sizes, (-1, 1), paired=True, baseline_totals=other, baseline_sizes=sizes)
    means = Sums(totals=own - other, sizes=sizes, clustered=True, paired=True, value_range=(-1, 1))
    ours, plain = Estimator(ratios), Estimator(means)
    assert ours.fit.guarded(Request()) == pytest.approx(plain.fit.guarded(Request()), abs=1e-6)
    assert (ours.estimate, ours.standard_error) == pytest.approx(
        (plain.estimate, plain.standard_error)
    )


@pytest.mark.parametrize("value_range", [(-1, 1), None])
def test_a_difference_of_ratios_has_the_delta_methods_standard_error(value_range):
    columns = np.array([*random_sums(1, 70), *random_sums(2, 70, largest=3)])
    tc, nc, tb, nb = columns.sum(axis=1)
    gradient = np.array([1 / nc, -tc / nc**2, -1 / nb, tb / nb**2])
    estimator = Estimator(
        ratio_of(
            *columns[:2],
            value_range,
            paired=True,
            baseline_totals=columns[2],
            baseline_sizes=columns[3],
        )
    )
    assert estimator.estimate == pytest.approx(tc / nc - tb / nb)
    assert estimator.standard_error == pytest.approx(
        math.sqrt(70 * gradient @ np.cov(columns) @ gradient)
    )


def test_the_cost_of_each_success_allows_for_how_few_successes_there_are():
    totals, sizes = sums((1, 1, 3), (1, 0, 197))
    lower, upper = Estimator(ratio_of(totals, sizes, None)).fit.guarded(Request())
    weights = np.random.default_rng(0).exponential(size=(200_000, 201))
    cost, successes, unseen = weights[:, 1:] @ totals, weights[:, 1:] @ sizes, weights[:, 0]
    assert lower == pytest.approx(np.quantile(cost / (successes + unseen), 0.025), rel=0.01)
    assert upper == pytest.approx(np.quantile((cost + 2 * unseen) / successes, 0.975), rel=0.02)
    assert bounds_of(ratio_of(*sums((1, 1, 1), (1, 0, 199)), None)).upper == math.inf
    assert bounds_of(ratio_of(0 * totals, sizes, None)) == (-math.inf, math.inf)


@pytest.mark.parametrize("separation", [1.0, 9.0])
def test_roc_aucs_lower_bound_is_that_of_reweighted_pairs(separation):
    rng, owners = np.random.default_rng(0), np.repeat(np.arange(60), 4)
    labels = np.tile([1.0, 1, 0, 0], 60)
    scores = rng.normal(size=240) + separation * labels
    found = Estimator(placement_sums([scores], labels, partial(np.bincount, owners), Design(True)))
    assert found.estimate == pytest.approx(roc_auc_score(labels, scores))
    weights = rng.exponential(size=(40_000, 61))
    right = (
        (scores[labels == 1, None] > scores[labels == 0]).reshape(60, 2, 60, 2).mean(axis=(1, 3))
    )
    aucs = ((weights[:, 1:] @ right) * weights[:, 1:]).sum(axis=1) / weights.sum(axis=1) ** 2
    assert found.interval(Request()).bounds.lower == pytest.approx(
        np.quantile(aucs, 0.025), abs=0.01
    )
