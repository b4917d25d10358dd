"""Sums that the order of their terms cannot change.

Polars adds floats in an order that varies from run to run. As whole numbers they add exactly.
"""

import math

import polars as pl

from clustergate.model.samples import Floats, Integers

# Terms are scaled so that the largest has this many bits, leaving room to add 2³⁶ of them.
_SCALED_BITS = 90


def exact_sum(terms: pl.Expr, largest: float) -> pl.Expr:
    """The sum of finite terms, none of them further from zero than `largest`."""
    scale = 2.0 ** min(_SCALED_BITS - math.frexp(largest)[1], 1000)
    return (terms * scale).cast(pl.Int128).sum().cast(pl.Float64) * (1 / scale)


def group_key(name: str, groups: Integers) -> pl.Series:
    """Grouping by a column that is known to be sorted is several times faster."""
    key = pl.Series(name, groups)
    return key.set_sorted() if key.is_sorted() else key


def sum_by(groups: Integers, values: Floats) -> Floats:
    """The total of each group that has a value, in the groups' order."""
    largest = max(-values.min(initial=0.0), values.max(initial=0.0))
    frame = pl.LazyFrame([group_key("group", groups), pl.Series("value", values)])
    sums = frame.group_by("group").agg(exact_sum(pl.col("value"), largest)).sort("group")
    return sums.collect()["value"].to_numpy()
