import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from tests import reference
from tests.suites import bounds, random_sums, sums

import clustergate as cg
from clustergate.host.threads import set_threads
from clustergate.intervals.bootstrap import studentized_resamples
from clustergate.intervals.guard import Guard
from clustergate.intervals.methods import Estimator
from clustergate.intervals.ratio import Ratio
from clustergate.model.intervals import Request
from clustergate.model.samples import Sums
from clustergate_kernels.resampling import stratify

UNIT, PAIRED = (0, 1), (-1, 1)
small_suites = st.lists(
    st.integers(1, 9).flatmap(
        lambda n: st.tuples(st.integers(0, n), st.just(n), st.integers(1, 40))
    ),
    min_size=1,
    max_size=6,
)


def guarded(totals, sizes, ends, largest_size=None):
    sample = Sums(
        totals=totals, sizes=sizes, clustered=True, value_range=ends, largest_size=largest_size
    )
    return Estimator(sample).fit.guarded(Request())


@pytest.mark.parametrize(
    ("kinds", "value_range", "guard", "clustered"),
    [
        ([(3, 3, 30), (0, 3, 6)], UNIT, (0.6719, 0.9363), (0.65256, 0.94570)),
        ([(3, 3, 29), (0, 3, 6)], UNIT, (0.6635, 0.9344), (0.6430, 0.9445)),
        ([(3, 3, 36)], UNIT, (0.9026, 1), (0.9026, 1)),
        ([(3, 3, 35), (0, 3, 1)], UNIT, (0.8547, 0.9993), (0.8253, 1)),
        ([(2, 3, 36)], UNIT, (0.6017, 0.6991), (0.6017, 0.6991)),
        ([(10, 10, 14), (9, 10, 6)], UNIT, (0.8057, 0.9881), (0.8057, 0.9883)),
        ([(3, 3, 6), (0, 3, 30)], PAIRED, (0.01314, 0.3282), (0.01314, 0.3474)),
        ([(0, 3, 36)], PAIRED, (-0.0974, 0.0974), (-0.0974, 0.0974)),
    ],
)
def test_reference_values(kinds, value_range, guard, clustered):
    totals, sizes = sums(*kinds)
    assert guarded(totals, sizes, value_range) == pytest.approx(guard, abs=1e-4)
    assert bounds(cg.cluster_interval(totals, sizes, value_range)) == pytest.approx(
        clustered, abs=1e-4
    )


def test_the_independent_paired_reference_value():
    assert guarded(*sums((1, 1, 18), (0, 1, 90)), PAIRED) == pytest.approx(
        (0.08855, 0.25056), abs=1e-5
    )


def test_the_worked_example_does_not_depend_on_the_seed():
    totals, sizes = sums((3, 3, 30), (0, 3, 6))
    for seed in range(30):
        interval = cg.cluster_interval(totals, sizes, seed=seed)
        assert bounds(interval) == pytest.approx((0.65256, 0.94570), abs=1e-5)


@given(st.integers(1, 10**7), st.floats(0, 1), st.sampled_from([0.5, 0.95, 0.99, 0.999]))
def test_on_single_cases_the_guard_is_clopper_pearson(cases, share, confidence):
    passes = round(share * cases)
    counts = np.array([cases - passes, passes], float)
    ratio = Ratio(np.arange(2.0)[counts > 0], np.ones(2)[counts > 0], counts[counts > 0])
    exact = stats.binomtest(passes, cases).proportion_ci(confidence)
    assert Guard(ratio, 1.0).bounds(UNIT, (1 - confidence) / 2) == pytest.approx(exact, abs=1e-6)


@pytest.mark.parametrize("largest_size", [None, 40])
@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.parametrize("longest", [None, 0, 14, 20])
def test_the_guard_matches_sampled_weights(longest, continuous, largest_size):
    totals, sizes = random_sums(3, 25, continuous)
    if longest is not None:
        totals, sizes = np.append(totals, longest), np.append(sizes, 20)
    expected = reference.guard(totals, sizes, 0, 1, imagined=largest_size)
    found = guarded(totals, sizes, UNIT, largest_size)
    assert found == pytest.approx(expected, abs=0.003)


@pytest.mark.parametrize(
    ("clusters", "continuous"), [(4, False), (30, False), (300, False), (300, True)]
)
def test_studentized_resamples_are_distributed_as_numpys(clusters, continuous):
    totals, sizes = random_sums(4, clusters, continuous, largest=3)
    ratio = Ratio.of(totals, sizes)
    ours = studentized_resamples(
        stratify(ratio.residuals, ratio.sizes, ratio.counts), np.arange(20_000), 0
    )
    theirs = reference.studentized(totals, sizes, 20_000)
    assert stats.ks_2samp(ours.round(8), theirs.round(8)).pvalue > 0.001
    assert np.isinf(ours).mean() == pytest.approx(np.isinf(theirs).mean(), abs=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_the_clustered_interval_matches_the_numpy_reference(seed):
    totals, sizes = random_sums(seed, 40, continuous=seed % 2, largest=2 + seed)
    expected = reference.clustered_interval(totals, sizes, 0, 1)
    found = cg.cluster_interval(totals, sizes, resamples=39_999)
    assert bounds(found) == pytest.approx(expected, abs=0.003)


def test_the_standard_error_matches_statsmodels():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(50), rng.integers(1, 12, 50))
    scores = rng.random(50)[groups] * rng.random(len(groups))
    fit = sm.OLS(scores, np.ones(len(scores))).fit(cov_type="cluster", cov_kwds={"groups": groups})
    found = cg.cluster_interval(np.bincount(groups, scores), np.bincount(groups))
    assert (found.estimate, found.standard_error) == pytest.approx(
        (fit.params[0], fit.bse[0]), 1e-12
    )


@pytest.mark.parametrize("continuous", [False, True])
def test_bits_do_not_change_with_order_threads_or_concurrent_callers(continuous):
    totals, sizes = random_sums(6, 6_000, continuous)
    ratio = Ratio.of(totals, sizes)
    strata = stratify(ratio.residuals, ratio.sizes, ratio.counts)
    expected, draws = (
        cg.cluster_interval(totals, sizes),
        studentized_resamples(strata, np.arange(2_000), 0),
    )
    try:
        for threads in (1, 3):
            set_threads(threads)
            assert np.array_equal(studentized_resamples(strata, np.arange(2_000), 0), draws)
            orders = [np.random.default_rng(seed).permutation(6_000) for seed in range(2)]
            with ThreadPoolExecutor(2) as callers:
                found = callers.map(lambda o: cg.cluster_interval(totals[o], sizes[o]), orders)
            assert set(found) == {expected}
    finally:
        set_threads(None)


@given(small_suites, st.booleans())
def test_the_bootstrap_only_widens_the_guard(kinds, bounded):
    totals, sizes = sums(*kinds)
    sample = Sums(totals=totals, sizes=sizes, clustered=True, value_range=UNIT if bounded else None)
    estimator = Estimator(sample)
    interval, lower = estimator.interval(Request()), estimator.estimate
    upper = lower
    for low, high in (
        estimator.fit.guarded(Request()),
        interval.narrowest,
        interval.bounds,
        interval.widest,
    ):
        assert low <= lower <= upper <= high
        lower, upper = low, high
    assert lower < upper


@given(small_suites, st.floats(-1e3, 1e3), st.floats(1e-3, 1e3))
def test_the_guard_follows_a_change_of_units(kinds, shift, scale):
    totals, sizes = sums(*kinds)
    plain = guarded(totals, sizes, UNIT)
    moved = guarded(scale * totals + shift * sizes, sizes, (shift, shift + scale))
    assert [(end - shift) / scale for end in moved] == pytest.approx(plain, abs=1e-5)


def test_higher_confidence_widens_and_takes_more_resamples():
    totals, sizes = random_sums(0, 80)
    found = [cg.cluster_interval(totals, sizes, confidence=c) for c in (0.95, 0.99, 0.999)]
    assert [interval.resamples for interval in found] == [9_999, 19_999, 199_999]
    assert found[0].lower > found[1].lower > found[2].lower
    assert found[0].upper < found[1].upper < found[2].upper


def test_one_cluster_has_a_wide_interval_and_no_standard_error():
    interval = cg.cluster_interval([2], [3])
    assert interval.standard_error is None
    assert interval.upper - interval.lower > 0.9


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 2], [3]), "2 totals but 1 sizes"),
        (([], []), "one number for each cluster"),
        (([1, math.nan], [3, 3]), "finite"),
        (([1, 0], [3, 0]), r"sizes\[1\]"),
        (([4, 1], [3, 3]), "outside value_range"),
        ((["a"], [3]), "must hold numbers"),
        (([1], [3], (1, 0)), "the lower first"),
        (([1], [3], UNIT, 95), "such as 0.95"),
    ],
)
def test_bad_sums_are_refused(arguments, message):
    with pytest.raises(cg.InputError, match=message):
        cg.cluster_interval(*arguments)
