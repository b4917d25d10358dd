import numpy as np
import pytest
from scipy import stats

from clustergate_kernels.weighted_ranks import exponential_weights, weighted_ranks


@pytest.mark.parametrize("values", [1, 16, 17, 200])
def test_ranks_match_a_running_sum(values):
    rng = np.random.default_rng(values)
    weights, scales, needs = exponential_weights(rng, 9, 50), rng.random(9), rng.normal(size=9)
    owners, targets = rng.integers(9, size=values), rng.uniform(-0.2, 0.8, (2, 50)) * values
    ranks = np.empty(targets.shape, np.int64)
    weighted_ranks(weights, scales, owners, needs, targets, ranks)
    scaled = weights * scales[:, None]
    running = np.cumsum(np.vstack([np.zeros(50), scaled[owners]]), axis=0)
    assert np.array_equal(ranks, (running < (targets + needs @ scaled)[:, None]).sum(axis=1) - 1)


def test_weights_are_independent_exponentials():
    weights = exponential_weights(np.random.default_rng(0), 5, 200_001).astype(float)
    assert stats.kstest(weights.ravel(), "expon").pvalue > 0.01
    assert (weights**2).mean() == pytest.approx(2, rel=0.01)
    # Neighbours come from one random word.
    assert abs(stats.pearsonr(weights.ravel()[1:], weights.ravel()[:-1]).statistic) < 0.004
