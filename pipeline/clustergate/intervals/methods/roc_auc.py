"""ROC-AUC and its difference: the guard on sums of placements, carried over to pairs of cases.

A case moves the AUC both through its own placement and through the other class's, so what the
suite holds counts twice. The imagined cluster spoils every pair that has one of its cases, so the
share of pairs that it leaves alone is the square of the share of cases.
"""

import math
from collections.abc import Iterator
from functools import cached_property

from clustergate.intervals.guard import imagined_size
from clustergate.intervals.methods.mean import GuardAlone
from clustergate.intervals.methods.method import IntervalMethod
from clustergate.model.intervals import Bounds, Request


class Placements(GuardAlone):
    stretch = 2.0

    @cached_property
    def imagined(self) -> float:
        heaviest = float(self.ratio.sizes[-1])
        return imagined_size(self.sample, heaviest) if self.sample.largest_size else heaviest

    def claims(self) -> Iterator[str]:
        yield from super().claims()
        if self.sample.clustered and not self.sample.largest_size:
            yield (
                "covered_weight: the interval is for clusters whose shares of the two classes add "
                f"up to at most {self.imagined:.2%}, as the heaviest tested do."
            )

    def _guard_bounds(self, request: Request) -> Bounds:
        kept = self._kept(request)

        def bound(guarded: float, end: float) -> float:
            # The share of the way from the end to the estimate, for cases and then for pairs.
            room = self.estimate - end
            cases = (guarded - end) / room if room else 0.0
            return end + room * max(cases**2 - max(kept - cases, 0.0) ** 2, 0.0)

        return Bounds(*map(bound, super()._guard_bounds(request), self.ends))

    def _as_guarded(self, value: float, end: float, request: Request) -> float:
        room, kept = self.estimate - end, self._kept(request)
        pairs = (value - end) / room
        return end + room * (math.sqrt(pairs) if pairs > kept**2 else (pairs / kept + kept) / 2)

    def _kept(self, request: Request) -> float:
        """The suite's share of all weight, when the imagined cluster's is at its α point."""
        return self.ratio.size / (self.ratio.size - self.imagined * math.log(request.alpha))


METHODS = (
    IntervalMethod("roc_auc/2", Placements, "roc_auc", validated=True),
    IntervalMethod("roc_auc_difference/2", Placements, "roc_auc", paired=True, validated=True),
)
