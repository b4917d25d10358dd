"""What loss the regression test would catch, on this suite and on a larger one.

A bounded metric is taken to fall as it usually does, by whole clusters breaking. For
any other metric, the loss is held against the spread of reruns by the normal law.
"""

import math
from bisect import bisect_left
from statistics import NormalDist

import numpy as np

from clustergate.analysis.planning.forecast import POWER
from clustergate.analysis.regression import Reruns
from clustergate.model.samples import Floats

_NORMAL = NormalDist()
_STEPS = 1_000_000
# An unchanged system stays within the suggested `max_loss` on all but this share of nights.
RARE_NIGHT = 0.01


def safe_max_loss(reruns: Reruns) -> float:
    """From the baselines alone, where there are several, since the candidate may have changed."""
    variances, baselines = _variances(reruns), len(reruns.cases.sides) - 1
    deviation = math.sqrt(variances.sum() * (1 + 1 / baselines))
    return reruns.in_units(-_NORMAL.inv_cdf(RARE_NIGHT / 2) * deviation)


def detectable_loss(reruns: Reruns, level: float, baselines: int, growth: int = 1) -> float | None:
    """The least loss that is caught with the planned power. None where none would be."""
    variances, metric = np.tile(_variances(reruns), growth) / growth**2, reruns.metric
    least_clusters = math.log(level) / -math.log(baselines + 1)
    if len(variances) < least_clusters:
        return None
    if metric.kind.reads_calls or not metric.value_range:
        deviations = _NORMAL.inv_cdf(POWER) - _NORMAL.inv_cdf(level)
        return reruns.in_units(deviations * math.sqrt(variances.sum() * (1 + 1 / baselines)))
    drops = np.tile(reruns.by_cluster(_room_to_fall(reruns)), growth) / growth

    def is_caught(step: int) -> bool:
        share = step / _STEPS
        broken = share * np.count_nonzero(drops)
        fewest = broken - _NORMAL.inv_cdf(POWER) * math.sqrt(broken * (1 - share))
        power = _power(variances, drops, share, baselines, level)
        return bool(fewest >= least_clusters and power >= POWER)

    step = bisect_left(range(_STEPS + 1), True, key=is_caught)
    return None if step > _STEPS else float(step / _STEPS * drops.sum())


def _room_to_fall(reruns: Reruns) -> Floats:
    """What the metric would lose by each case, were its score the worst possible."""
    cases, metric = reruns.cases, reruns.metric
    totals, sizes = (
        np.nanmean([side.addends.get(name, np.ones(len(side.values))) for side in cases.sides], 0)
        for name in ("total", "size")
    )
    room: Floats = np.abs(totals - metric.ends[reruns.sign < 0] * sizes) / sizes.mean()
    weights = metric.kind.stakes(cases) if metric.kind.category else None
    return room if weights is None else room * weights


def _variances(reruns: Reruns) -> Floats:
    """How much each cluster's part in the metric varies from run to run."""
    table = reruns.table
    variances: Floats = (table[:, 1:] if table.shape[1] > 2 else table).var(axis=1, ddof=1)
    return variances


def _power(variances: Floats, drops: Floats, share: float, baselines: int, level: float) -> float:
    """By the normal law, when this share of the clusters each lose their `drops`."""
    own = baselines / (baselines + 1)
    steady, broken = variances * own, variances * own + drops**2 * own / (baselines + 1)
    # The test divides each cluster by the fourth root of its mean square.
    weights = np.divide(1, broken**0.25, out=np.zeros(len(drops)), where=broken > 0)
    falls, unbroken = drops * own * weights, (1 - share) * np.sqrt(steady).sum()
    shuffled = unbroken + share * np.sqrt(broken).sum()
    actual = unbroken + share * (steady * weights**2 + (1 - share) * falls**2).sum()
    margin = share * falls.sum() + _NORMAL.inv_cdf(level) * math.sqrt(shuffled)
    return _NORMAL.cdf(margin / math.sqrt(actual)) if actual else float(margin > 0)
