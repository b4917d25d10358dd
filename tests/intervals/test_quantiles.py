import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from tests import reference

from clustergate.intervals.guard import Guard
from clustergate.intervals.methods import Estimator
from clustergate.intervals.ratio import Ratio
from clustergate.model.intervals import Request
from clustergate.model.samples import Values


def latencies(seed, clusters, largest=5):
    rng = np.random.default_rng(seed)
    owners = np.repeat(np.arange(clusters), rng.integers(1, largest + 1, clusters))
    own = np.exp(rng.normal(size=clusters)[owners] / 2 + rng.normal(size=len(owners)) / 2)
    return own, own * rng.lognormal(0, 0.3, len(owners)), owners


@given(st.integers(1, 400), st.sampled_from([0.05, 0.07, 0.5, 0.9, 0.95]))
def test_an_independent_quantile_has_the_binomial_order_statistics(count, quantile):
    values = np.random.default_rng(count).normal(size=count)
    estimator = Estimator(Values(values=values, clusters=None, quantile=quantile))
    low, high = stats.quantile_test(values, p=quantile).confidence_interval(0.95)
    expected = (np.nan_to_num(low, nan=-math.inf), np.nan_to_num(high, nan=math.inf))
    assert estimator.interval(Request()).bounds == expected
    assert estimator.estimate == np.sort(values)[-(-round(100 * quantile) * count // 100) - 1]


@pytest.mark.parametrize("by_cluster", [False, True])
@pytest.mark.parametrize("decimals", [0, 6])
def test_a_clustered_quantile_inverts_the_guard_at_every_value(by_cluster, decimals):
    own, _, owners = latencies(0, 40)
    own, sizes = own.round(decimals), np.bincount(owners) * 1.0
    shares = {}
    for x in np.unique(own):
        below = np.bincount(owners, own <= x)
        ratio = Ratio.of(below / sizes, sizes / sizes) if by_cluster else Ratio.of(below, sizes)
        shares[x] = (ratio.estimate, *Guard(ratio, ratio.sizes.max()).bounds((0, 1), 0.025))
    estimate, upper, lower = (min(x for x in shares if shares[x][i] >= 0.6) for i in range(3))
    estimator = Estimator(Values(values=own, clusters=owners, quantile=0.6, by_cluster=by_cluster))
    assert (estimator.estimate, *estimator.interval(Request()).bounds) == (estimate, lower, upper)


def test_p95_has_no_upper_bound_at_twenty_clusters():
    own, baseline, owners = latencies(1, 20)
    for other in (None, baseline):
        sample = Values(values=own, baseline=other, clusters=owners, quantile=0.95)
        assert Estimator(sample).interval(Request()).bounds.upper == math.inf


@pytest.mark.parametrize(
    ("clusters", "largest", "quantile", "by_cluster"),
    [(30, 5, 0.5, False), (30, 5, 0.3, True), (600, 1, 0.5, False), (450, 2, 0.8, True)],
)
def test_a_difference_of_quantiles_matches_unmerged_weights(
    clusters, largest, quantile, by_cluster
):
    own, baseline, owners = latencies(2, clusters, largest)
    sample = Values(
        values=own,
        baseline=baseline,
        clusters=None if largest == 1 else owners,
        quantile=quantile,
        by_cluster=by_cluster,
        floor=0.0,
    )
    expected = reference.quantile_difference(own, baseline, owners, quantile, 0.0, by_cluster)
    found = Estimator(sample).interval(Request(resamples=19_999)).bounds
    assert found == pytest.approx(expected, abs=0.03 * (expected[1] - expected[0]))


@pytest.mark.parametrize("clustered", [False, True])
def test_a_difference_of_tied_quantiles_ignores_row_order(clustered):
    own, baseline, owners = latencies(3, 900)
    own, baseline = own.round(2), baseline.round(1)
    first, second = (
        Estimator(
            Values(
                values=own[o],
                baseline=baseline[o],
                clusters=owners[o] if clustered else None,
                quantile=0.5,
            )
        ).interval(Request())
        for o in (slice(None), np.random.default_rng(0).permutation(len(own)))
    )
    assert first == second


@pytest.mark.parametrize("by_cluster", [False, True])
@pytest.mark.parametrize("largest_size", [None, 8.0])
def test_repeating_each_baseline_call_changes_nothing(by_cluster, largest_size):
    own, baseline, owners = latencies(4, 60)
    once = Values(
        values=own,
        baseline=baseline,
        clusters=owners,
        quantile=0.6,
        by_cluster=by_cluster,
        cases=None if by_cluster else np.bincount(owners),
        largest_size=None if by_cluster else largest_size,
    )
    twice = replace(once, baseline=np.tile(baseline, 2), baseline_clusters=np.tile(owners, 2))
    assert Estimator(twice).estimate == Estimator(once).estimate
    assert Estimator(twice).interval(Request()) == Estimator(once).interval(Request())


def test_runs_with_different_calls_each_have_their_own_quantile():
    own, _, owners = latencies(5, 300)
    baseline, _, others = latencies(6, 300, largest=9)
    sample = Values(
        values=own, baseline=baseline, clusters=owners, baseline_clusters=others, quantile=0.5
    )
    medians = [np.quantile(run, 0.5, method="inverted_cdf") for run in (own, baseline)]
    lower, upper = Estimator(sample).interval(Request()).bounds
    assert lower < Estimator(sample).estimate == medians[0] - medians[1] < upper < lower + 0.5


def test_time_outs_in_both_runs_leave_the_difference_unbounded():
    own, baseline, owners = latencies(7, 100)
    own[::5] = baseline[::5] = np.inf
    estimator = Estimator(Values(values=own, baseline=baseline, clusters=owners, quantile=0.95))
    assert (estimator.estimate, *estimator.interval(Request()).bounds) == (0, -math.inf, math.inf)
