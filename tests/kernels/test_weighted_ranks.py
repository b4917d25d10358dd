import numpy as np
import pytest

from clustergate_kernels.weighted_ranks import weighted_ranks


@pytest.mark.parametrize("values", [1, 16, 17, 200])
def test_ranks_match_a_running_sum(values):
    rng = np.random.default_rng(values)
    weights, scales, needs = rng.exponential(size=(9, 50)), rng.random(9), rng.normal(size=9)
    owners, targets = rng.integers(9, size=values), rng.uniform(-0.2, 0.8, (2, 50)) * values
    ranks = np.empty(targets.shape, np.int64)
    weighted_ranks(weights, scales, owners, needs, targets, ranks)
    scaled = weights * scales[:, None]
    running = np.cumsum(np.vstack([np.zeros(50), scaled[owners]]), axis=0)
    assert np.array_equal(ranks, (running < (targets + needs @ scaled)[:, None]).sum(axis=1) - 1)
