"""`cg.cluster_interval` beside two other bootstraps of the same ratio, at 9,999 resamples."""

from functools import partial

import numpy as np
from oloproof_core.stats.cluster import studentized_resamples
from scipy import stats
from tests.benchmarks.harness import Row, time_call
from tests.suites import random_sums

import clustergate as cg

RESAMPLES = 9_999
# Clusters, whether scores are continuous, and the target against scipy.
WORK = [
    (1_000, False, 5),
    (20_000, False, 20),
    (200_000, False, 1_000),
    (1_000, True, None),
    (20_000, True, 20),
    (200_000, True, 40),
]


def scipy_percentile(totals, sizes, resamples=RESAMPLES):
    return stats.bootstrap(
        (totals, sizes),
        lambda t, n, axis: t.sum(axis) / n.sum(axis),
        paired=True,
        vectorized=True,
        n_resamples=resamples,
        method="percentile",
        # Batches that stay in the processor's cache are its fastest.
        batch=max(1, 200_000 // len(totals)),
        rng=np.random.default_rng(0),
    )


def oloproof_resamples(totals, sizes, resamples=RESAMPLES):
    return studentized_resamples(totals, sizes, totals.sum() / sizes.sum(), resamples, 0)


def rows(folder):
    for clusters, continuous, target in WORK:
        sums = random_sums(clusters, clusters, continuous)
        work = f"{'continuous scores' if continuous else 'pass rates'}, {clusters:,} clusters"
        assert cg.cluster_interval(*sums).resamples == RESAMPLES
        ours = time_call(partial(cg.cluster_interval, *sums), repeat=7)
        peers = [("scipy.stats.bootstrap", scipy_percentile, target)]
        if clusters <= 20_000 and not continuous:
            peers.append(("oloproof's studentized_resamples", oloproof_resamples, None))
        for name, peer, floor in peers:
            peer(*sums, 99)
            theirs = time_call(partial(peer, *sums), 5 if clusters == 1_000 else 1, warm=False)
            yield Row(work, ours, name, theirs, floor)
