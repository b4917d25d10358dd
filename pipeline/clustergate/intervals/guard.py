"""The unseen-cluster guard: one imagined cluster of size m at the worst end of the range.

With independent Exp(1) weights w, the lower bound is the α quantile of
(Σ w·t + w₀·m·lo) / (Σ w·n + w₀·m). This is Gaffke's test on t − θn, which is bounded for clusters
no larger than m. On pass/fail cases it gives Clopper-Pearson's interval.
"""

import math
from statistics import NormalDist

import numpy as np

from clustergate.host.threads import map_threaded
from clustergate.intervals.ratio import Ratio
from clustergate.model.intervals import Bounds
from clustergate.model.samples import Sample
from clustergate_kernels.exponential_sum import log_chance_positive

_NORMAL = NormalDist()
_WORTH_THREADS = 5_000
_MOST_STEPS = 200


def imagined_size(sample: Sample, largest: float) -> float:
    """As large as the `largest` size seen, and larger in proportion to a declared length."""
    longest = largest if sample.cases is None else float(sample.cases.max())
    seen = largest if sample.cases is None else max(largest, sample.case_size * longest)
    return seen if sample.largest_size is None else sample.largest_size * (seen / longest)


class Guard:
    """Clusters, and the size of the imagined one.

    Unless a limit is `declared`, the suite's largest cluster sets what the interval speaks for,
    and so is no fair draw from that population. Where one alone is the largest, it counts against
    a bound but never for it, which gives the wider of the guards with and without it.
    """

    def __init__(self, ratio: Ratio, imagined: float, declared: bool = False) -> None:
        self.ratio, self.imagined = ratio, imagined
        self._counts = np.concatenate([ratio.counts, (1.0,)])
        self._doubts_largest = not declared and ratio.largest_is_alone

    def bounds(self, ends: tuple[float, float], alpha: float) -> Bounds:
        if len(self._counts) < _WORTH_THREADS:
            return Bounds(*(self._bound(end, alpha) for end in ends))
        return Bounds(*map_threaded(lambda end: self._bound(end, alpha), ends))

    def chance_beyond(self, x: float, end: float) -> float:
        """The chance that the weighted ratio falls past `x`, towards the imagined `end`."""
        slopes = np.empty(len(self._counts))
        np.multiply(self.ratio.sizes, x, out=slopes[:-1])
        slopes[:-1] -= self.ratio.totals
        if end > x:
            np.negative(slopes, out=slopes)
        slopes[-1] = self._pull(x, end)
        if self._doubts_largest:
            slopes[-2] = max(slopes[-2], 0.0)
        return math.exp(log_chance_positive(slopes, self._counts))

    def _pull(self, x: float, end: float) -> float:
        """|t − x·n| for the imagined cluster."""
        return self.imagined * abs(x - end)

    def _bound(self, end: float, alpha: float) -> float:
        """Secant steps on the normal scale, where the chance is nearly linear, inside a bracket."""
        estimate = self.ratio.estimate
        room = abs(end - estimate)
        if room <= 1e-14 * abs(estimate):
            return end
        towards = math.copysign(1.0, end - estimate)
        target = -_NORMAL.inv_cdf(alpha)
        pull = self._pull(estimate, end) / (self.ratio.size + self.imagined)
        spread = target * (self.ratio.standard_error or 0.0)
        distance = min(pull + math.hypot(spread, pull * (-math.log(alpha) - 1)), 0.9 * room)

        near, far = 0.0, room
        last_distance, last_miss = 0.0, -target
        for _ in range(_MOST_STEPS):
            chance = self.chance_beyond(estimate + towards * distance, end)
            miss = -_NORMAL.inv_cdf(min(max(chance, 1e-300), 1 - 1e-16)) - target
            near, far = (distance, far) if miss < 0 else (near, distance)
            rise = miss - last_miss
            step = -miss * (distance - last_distance) / rise if rise else math.nan
            last_distance, last_miss = distance, miss
            distance += step
            if not near <= distance <= far:
                distance = (near + far) / 2 if far < math.inf else 2 * near
            elif abs(miss) < 2e-5:
                return estimate + towards * distance
            if far - near <= 1e-15 * near:
                break
        # No distance was enough when nothing but the end ever closed the bracket.
        return end if far == room else estimate + towards * far
