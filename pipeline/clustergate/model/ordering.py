"""The order of a table's rows, found in little more memory than the answer takes."""

import polars as pl

_ROWS_SORTED_AT_ONCE = 1_000_000
_SAMPLES_PER_PART = 64


def sorted_order(keys: pl.DataFrame) -> pl.Series:
    """Row positions in the order of all these columns, nulls first.

    polars takes several times the keys' size to sort them. So a long table is cut into ranges of
    its first key, and each range is sorted by itself.
    """
    parts = keys.height // _ROWS_SORTED_AT_ONCE
    if parts < 2:
        return _order(keys)
    first = keys.to_series()
    sample = first.gather_every(_ROWS_SORTED_AT_ONCE // _SAMPLES_PER_PART).drop_nulls().sort()
    ends = sample.gather_every(_SAMPLES_PER_PART).unique(maintain_order=True)
    starts = range(0, keys.height, _ROWS_SORTED_AT_ONCE)
    slices = (first.slice(start, _ROWS_SORTED_AT_ONCE) for start in starts)
    part_of = pl.concat(
        ends.search_sorted(some.fill_null(""), "right").cast(pl.UInt16) for some in slices
    )
    members = ((part_of == part).arg_true() for part in range(len(ends) + 1))
    return pl.concat(rows.gather(_order(keys[rows])) for rows in members)


def _order(keys: pl.DataFrame) -> pl.Series:
    return keys.select(pl.arg_sort_by(keys.columns)).to_series()
