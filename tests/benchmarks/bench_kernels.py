"""`cg.cluster_interval` beside two other bootstraps of the same ratio, at 9,999 resamples."""

from functools import partial
from itertools import count

import numpy as np
from oloproof_core.stats.cluster import studentized_resamples
from scipy import stats
from tests.benchmarks.harness import Row, Timing, time_call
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
    seeds = count()
    for clusters, continuous, target in WORK:
        sums = random_sums(clusters, clusters, continuous)
        work = f"{'continuous scores' if continuous else 'pass rates'}, {clusters:,} clusters"
        assert cg.cluster_interval(*sums).resamples == RESAMPLES
        # Each try has its own seed, so that it cannot share the draws of the last.
        ours = time_call(lambda sums=sums: cg.cluster_interval(*sums, seed=next(seeds)), repeat=7)
        peers = [("scipy.stats.bootstrap", scipy_percentile, target)]
        if clusters <= 20_000 and not continuous:
            peers.append(("oloproof's studentized_resamples", oloproof_resamples, None))
        for name, peer, floor in peers:
            peer(*sums, 99)
            # A peer's time is proportional to its resamples, so a slow one takes a tenth of them.
            parts, repeat = (1, 5) if clusters == 1_000 else (10, 1)
            part = time_call(partial(peer, *sums, RESAMPLES // parts), repeat, warm=False)
            yield Row(work, ours, name, Timing(parts * part.seconds), floor)
