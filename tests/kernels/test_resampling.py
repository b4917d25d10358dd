import numpy as np
import pytest
from scipy import stats
from tests.suites import random_sums

from clustergate_kernels.resampling import resample_sums, stratify
from clustergate_kernels.tally import tally


def strata_of(residuals, sizes):
    return stratify(*tally(residuals, sizes))


@pytest.mark.parametrize(
    ("marked", "others"), [(32, 3), (40, 40), (33, 5_000), (900, 100), (10**6, 3 * 10**6)]
)
def test_a_repeated_cluster_is_drawn_a_binomial_number_of_times(marked, others):
    strata = stratify(np.array([1.0, 0.0]), np.ones(2), np.array([marked, others], float))
    drawn = resample_sums(strata, 0, np.arange(200_000))[:, 0]
    law = stats.binom(marked + others, marked / (marked + others))
    edges = np.unique(law.ppf(np.linspace(0.001, 0.999, 40)))[:-1]
    expected = np.diff([0, *law.cdf(edges), 1]) * len(drawn)
    assert stats.chisquare(np.bincount(np.searchsorted(edges, drawn)), expected).pvalue > 0.001


@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.parametrize(("clusters", "largest"), [(7, 3), (700, 2), (5_000, 3)])
def test_sums_have_the_mean_and_covariance_of_draws_with_replacement(clusters, largest, continuous):
    totals, sizes = random_sums(5, clusters, continuous, largest)
    e, resamples = totals - 0.7 * sizes, 20_000
    terms = np.array([e, sizes, e * e, e * sizes, sizes * sizes])
    covariance = clusters * np.cov(terms, ddof=0)
    scale = np.sqrt(np.diag(covariance))
    sums = resample_sums(strata_of(e, sizes), 3, np.arange(resamples))
    assert np.abs((sums.mean(0) - terms.sum(1)) / scale).max() < 4 / np.sqrt(resamples)
    assert np.abs((np.cov(sums.T) - covariance) / np.outer(scale, scale)).max() < 0.04


def test_every_resample_draws_as_many_clusters_as_there_are():
    e = np.concatenate([np.random.default_rng(0).normal(size=1_345), np.full(77, 0.5)])
    assert set(resample_sums(strata_of(e, np.ones(len(e))), 0, np.arange(500))[:, 1]) == {len(e)}


def test_a_resample_depends_only_on_the_seed_and_its_number():
    strata = strata_of(*random_sums(1, 900, continuous=True))
    whole = resample_sums(strata, 7, np.arange(100))
    assert np.array_equal(whole[40:], resample_sums(strata, 7, np.arange(40, 100)))
    assert not np.isin(whole[:, 0], resample_sums(strata, 8, np.arange(100))[:, 0]).any()


def test_tally_matches_numpy_unique():
    totals, sizes = random_sums(2, 3_000)
    totals[totals == 0] = np.resize([0.0, -0.0], (totals == 0).sum())
    pairs, counts = np.unique(np.column_stack([sizes, totals + 0.0]), axis=0, return_counts=True)
    assert np.array_equal(tally(totals, sizes), [pairs[:, 1], pairs[:, 0], counts])
