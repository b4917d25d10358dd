"""Error rates on simulations that share no code with the validation grid."""

import numpy as np
from oloproof_core.stats.difference import paired_difference_interval
from tests.suites import cases

import clustergate as cg
from clustergate.intervals.methods import Estimator
from clustergate.model.intervals import Request
from clustergate.model.samples import Sums

SUITES = 3_000


def lower_bound_error(totals, sizes, truth):
    """The guard lies inside the interval, so only its misses need the bootstrap."""
    misses = 0
    for t, n in zip(totals * 1.0, sizes * 1.0, strict=True):
        estimator = Estimator(Sums(totals=t, sizes=n, clustered=True, value_range=(0, 1)))
        misses += all(i.bounds.lower > truth for i in estimator.fit.widening_intervals(Request()))
    return misses / len(totals)


def test_rare_conversations_that_fail_entirely():
    rng = np.random.default_rng(0)
    sizes = np.full((SUITES, 36), 10)
    totals = rng.binomial(sizes, 0.95) * (rng.random(sizes.shape) >= 0.03)
    assert lower_bound_error(totals, sizes, truth=0.97 * 0.95) <= 0.035


def test_the_longest_conversations_fail_entirely():
    rng = np.random.default_rng(1)
    lengths = rng.lognormal(1.5, 0.9, (SUITES, 100))
    sizes, sound = np.ceil(lengths).astype(int), lengths < np.exp(1.5 + 0.9 * 2.3263)
    truth = 0.95 * (sizes * sound).sum() / sizes.sum()
    assert lower_bound_error(rng.binomial(sizes, 0.95) * sound, sizes, truth) <= 0.035


def test_independent_differences_are_narrower_than_a_betting_interval():
    rng, ratios = np.random.default_rng(2), []
    for count in (60, 150, 400, 1_500):
        for flips in (0.05, 0.15, 0.3):
            baseline = rng.random(count) < 0.8
            own = baseline ^ (rng.random(count) < flips)
            ours = cg.compare(cases(own), cases(baseline)).metrics[0]
            theirs = paired_difference_interval(
                list(1.0 * own - baseline), n_missing=0, value_range=(-1, 1), confidence_level=0.95
            )
            ratios.append((theirs.upper - theirs.lower) / (ours.upper - ours.lower))
    assert np.median(ratios) >= 1.4
