"""The unseen-cluster guard: one imagined cluster of size m at the worst end of the range.

With independent Exp(1) weights w, the lower bound is the α quantile of
(Σ w·t + w₀·m·lo) / (Σ w·n + w₀·m). With equal sizes this is Gaffke's interval, and on pass/fail
cases Clopper-Pearson's.
"""

import math
from statistics import NormalDist

import numpy as np

from clustergate.host.threads import map_threaded
from clustergate.intervals.ratio import Ratio
from clustergate.model.intervals import Bounds
from clustergate_kernels.exponential_sum import log_chance_positive

_NORMAL = NormalDist()
_WORTH_THREADS = 5_000
_MOST_STEPS = 200


def imagined_size(largest: float, mean: float, declared: float | None) -> float:
    """Long conversations are the ones that break, so imagine one longer than any seen."""
    return 2 * largest - mean if declared is None else declared


class Guard:
    """Clusters, and the size of the imagined one."""

    def __init__(self, ratio: Ratio, largest_size: float | None = None) -> None:
        self.ratio = ratio
        self.imagined = imagined_size(
            float(ratio.sizes.max()), ratio.size / ratio.clusters, largest_size
        )
        self._counts = np.append(ratio.counts, 1.0)

    def bounds(self, value_range: tuple[float, float], alpha: float) -> Bounds:
        if len(self._counts) < _WORTH_THREADS:
            return Bounds(*(self._bound(end, alpha) for end in value_range))
        return Bounds(*map_threaded(lambda end: self._bound(end, alpha), value_range))

    def chance_beyond(self, x: float, end: float) -> float:
        """The chance that the weighted ratio falls past `x`, towards the imagined `end`."""
        slopes = np.empty(len(self._counts))
        np.multiply(self.ratio.sizes, x, out=slopes[:-1])
        slopes[:-1] -= self.ratio.totals
        slopes[-1] = self.imagined * (x - end)
        if end > x:
            np.negative(slopes, out=slopes)
        return math.exp(log_chance_positive(slopes, self._counts))

    def _bound(self, end: float, alpha: float) -> float:
        """Secant steps on the normal scale, where the chance is nearly linear, inside a bracket."""
        estimate = self.ratio.estimate
        room = abs(end - estimate)
        if room <= 1e-14 * abs(end):
            return end
        towards = math.copysign(1.0, end - estimate)
        target = -_NORMAL.inv_cdf(alpha)
        pull = room * self.imagined / (self.ratio.size + self.imagined)
        spread = target * (self.ratio.standard_error or 0.0)
        distance = min(pull + math.hypot(spread, pull * (-math.log(alpha) - 1)), 0.9 * room)

        near, far = 0.0, room
        last_distance, last_miss = 0.0, -target
        for _ in range(_MOST_STEPS):
            chance = self.chance_beyond(estimate + towards * distance, end)
            miss = -_NORMAL.inv_cdf(min(max(chance, 1e-300), 1 - 1e-16)) - target
            near, far = (distance, far) if miss < 0 else (near, distance)
            rise = miss - last_miss
            step = -miss * (distance - last_distance) / rise if rise else math.inf
            last_distance, last_miss = distance, miss
            distance += step
            if not near <= distance <= far:
                distance = (near + far) / 2
            elif abs(miss) < 2e-5:
                break
            if far - near <= 1e-15 * room:
                break
        return estimate + towards * distance
