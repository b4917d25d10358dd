"""Whether all, any or enough of several tries at a case pass, from its replicates."""

import math

import polars as pl
from pydantic import Field

from clustergate.metrics.kind import registered
from clustergate.metrics.mean import Rate


class _OfKTries(Rate):
    combines_tries = True

    k: int = Field(ge=1, description="How many replicates.")

    @property
    def least_replicates(self) -> int:
        return self.k

    def _all_drawn(self, chosen: pl.Expr, tries: pl.Expr) -> pl.Expr:
        """C(chosen, k) / C(tries, k): the chance that k tries all fall among those chosen."""
        factors = ((chosen - n).clip(0) / (tries - n).clip(1) for n in range(self.k))
        return math.prod(factors, start=pl.lit(1.0))


@registered
class PassAllK(_OfKTries):
    type = "pass_all_k"
    title = "pass on all of k"

    def over_replicates(self, total: pl.Expr, count: pl.Expr) -> pl.Expr:
        return self._all_drawn(total, count)


@registered
class PassAtK(_OfKTries):
    type = "pass_at_k"
    title = "pass at k"

    def over_replicates(self, total: pl.Expr, count: pl.Expr) -> pl.Expr:
        return 1 - self._all_drawn(count - total, count)


@registered
class AtLeastK(_OfKTries):
    type = "at_least_k"
    title = "pass on at least k"
    counts_tries = True

    def over_replicates(self, total: pl.Expr, count: pl.Expr) -> pl.Expr:
        return (total >= self.k).cast(pl.Float64)
