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
    """`truth` gives the true rate among clusters up to a length."""
    misses = 0
    for t, n in zip(totals * 1.0, sizes * 1.0, strict=True):
        estimator = Estimator(Sums(totals=t, sizes=n, clustered=True, value_range=(0, 1)))
        misses += estimator.estimate > truth(n.max()) and estimator.excludes(
            truth(n.max()), Request()
        )
    return misses / len(totals)


def test_rare_conversations_that_fail_entirely():
    rng = np.random.default_rng(0)
    sizes = np.full((SUITES, 36), 10)
    totals = rng.binomial(sizes, 0.95) * (rng.random(sizes.shape) >= 0.03)
    assert lower_bound_error(totals, sizes, lambda _: 0.97 * 0.95) <= 0.035


def test_the_longest_conversations_fail_entirely():
    rng = np.random.default_rng(1)
    lengths = rng.lognormal(1.5, 0.9, (SUITES, 100))
    sizes, sound = np.ceil(lengths).astype(int), lengths < np.exp(1.5 + 0.9 * 2.3263)
    good, every = (np.cumsum(np.bincount(sizes.ravel(), t.ravel())) for t in (sizes * sound, sizes))

    def truth(longest):
        return 0.95 * good[int(longest)] / every[int(longest)]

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


def test_250_conversations_of_uneven_length_prove_a_floor_ten_points_down():
    rng, proved = np.random.default_rng(3), 0
    for _ in range(1_000):
        sizes = np.maximum(np.rint(rng.lognormal(1.5, 0.7, 250)), 1)
        # A mean of 85%, and a correlation of 0.3 within conversations.
        totals = 1.0 * rng.binomial(sizes.astype(int), rng.beta(0.85 * 7 / 3, 0.15 * 7 / 3, 250))
        estimator = Estimator(Sums(totals=totals, sizes=sizes, clustered=True, value_range=(0, 1)))
        proved += estimator.estimate > 0.75 and estimator.excludes(0.75, Request())
    assert proved >= 770
