"""Sums that the order of their terms cannot change.

Polars adds floats in an order that varies from run to run. As whole numbers they add exactly.
"""

import math

import numpy as np
import polars as pl

from clustergate.model.samples import Floats, Integers

# Terms are scaled so that the largest has this many bits, leaving room to add 2³⁶ of them.
_SCALED_BITS = 90
# A float adds up this many halves of such terms without rounding.
_FEW_TERMS = 2 ** (53 - _SCALED_BITS // 2)


def exact_sum(terms: pl.Expr, largest: float) -> pl.Expr:
    """The sum of finite terms, none of them further from zero than `largest`."""
    scale = _scale(largest)
    return (terms * scale).cast(pl.Int128).sum().cast(pl.Float64) * (1 / scale)


def group_key(name: str, groups: Integers) -> pl.Series:
    """Grouping by a column that is known to be sorted is several times faster."""
    key = pl.Series(name, groups)
    return key.set_sorted() if key.is_sorted() else key


def sum_by(groups: Integers, values: Floats, largest: float = 0.0) -> Floats:
    """The total of each group that has a value, in the groups' order.

    Sums that are given the same `largest` bound on their values round them alike.
    """
    largest = max(largest, -values.min(initial=0.0), values.max(initial=0.0))
    if (counts := np.bincount(groups)).max(initial=0) <= _FEW_TERMS:
        # The same bits, without the cost of a query. Floats add small whole numbers exactly.
        if largest < _FEW_TERMS and (np.rint(values) == values).all():
            return np.asarray(np.bincount(groups, values)[counts > 0], np.float64)
        terms = np.trunc(values * _scale(largest))
        high = np.trunc(terms * 2.0 ** -(_SCALED_BITS // 2)) * 2.0 ** (_SCALED_BITS // 2)
        totals = np.bincount(groups, high) + np.bincount(groups, terms - high)
        return np.asarray(totals[counts > 0] * (1 / _scale(largest)), np.float64)
    frame = pl.LazyFrame([group_key("group", groups), pl.Series("value", values)])
    sums = frame.group_by("group").agg(exact_sum(pl.col("value"), largest)).sort("group")
    return sums.collect()["value"].to_numpy()


def _scale(largest: float) -> float:
    return 2.0 ** min(_SCALED_BITS - math.frexp(largest)[1], 1000)
