"""The group-by that every metric goes through."""

import math
from typing import NamedTuple

import numpy as np
import polars as pl

from clustergate.model.samples import Floats, Integers

# Scores are scaled so that the largest has this many bits, leaving room to add 2³⁶ of them.
_SCALED_BITS = 90


class GroupSums(NamedTuple):
    """The groups that have a row, in order."""

    groups: Integers
    totals: Floats
    sizes: Floats


def sum_by(groups: Integers, values: Floats) -> GroupSums:
    """Total and count finite `values` by group. Sums are exact, so row order cannot change them."""
    largest = max(-values.min(initial=0.0), values.max(initial=0.0))
    scale = 2.0 ** min(_SCALED_BITS - math.frexp(largest)[1], 1000)
    keys = pl.Series("group", groups)
    if (groups[1:] >= groups[:-1]).all():
        keys = keys.set_sorted()
    sums = (
        pl.LazyFrame([keys, pl.Series("value", values)])
        .group_by("group")
        .agg(
            total=(pl.col("value") * scale).cast(pl.Int128).sum().cast(pl.Float64),
            size=pl.len().cast(pl.Float64),
        )
        .sort("group")
        .collect()
    )
    return GroupSums(
        sums["group"].to_numpy(), sums["total"].to_numpy() / scale, sums["size"].to_numpy()
    )


def number_labels(labels: pl.Series) -> tuple[Integers, pl.Series]:
    """Each label's position among the sorted distinct labels, and those labels. None is null."""
    lengths, names = labels.rle().struct.unnest().get_columns()
    if names.is_sorted():
        return np.repeat(np.arange(len(names)), lengths.to_numpy()), names
    distinct = names.unique().sort()
    numbers = names.cast(pl.Enum(distinct)).to_physical().to_numpy().astype(np.int64)
    return np.repeat(numbers, lengths.to_numpy()), distinct
