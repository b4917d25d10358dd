"""The group-by that every metric goes through."""

import math
from typing import NamedTuple

import numpy as np
import polars as pl

from clustergate.model.samples import Floats, Integers

# Scores are scaled so that the largest has this many bits, leaving room to add 2³⁶ of them.
_SCALED_BITS = 90
_BLOCK_ROWS = 250_000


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
    if labels.is_sorted():
        lengths, names = labels.rle().struct.unnest().get_columns()
        return np.repeat(np.arange(len(names)), lengths.to_numpy()), names
    # Categories of our own, filled a block at a time, so that no copy of the labels is held.
    categories = pl.Categories.random()
    numbers = np.empty(len(labels), np.int64)
    blocks = []
    for start in range(0, len(labels), _BLOCK_ROWS):
        lengths, names = labels.slice(start, _BLOCK_ROWS).rle().struct.unnest().get_columns()
        blocks.append(names.cast(pl.Categorical(categories)))
        codes = blocks[-1].to_physical().to_numpy()
        numbers[start : start + _BLOCK_ROWS] = np.repeat(codes, lengths.to_numpy())
    found = pl.concat(blocks).unique()
    names = found.cast(pl.String)
    order = names.arg_sort()
    codes = found.to_physical().gather(order).to_numpy()
    positions = np.empty(codes.max() + 1, np.int64)
    positions[codes] = np.arange(len(codes))
    return positions[numbers], names.gather(order)
