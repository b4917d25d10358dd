"""The identity of a case table, whatever its row order, column order or file."""

import hashlib

import polars as pl

from clustergate.model.cases import FILE, ID, LINE, REPLICATE
from clustergate.model.ordering import sorted_order

_ROWS_PER_CHUNK = 250_000


def case_digest(cases: pl.DataFrame) -> str:
    """`sha256:` and the hash of the sorted table's names, types and values."""
    order = sorted_order(cases.select(key for key in (ID, REPLICATE) if key in cases.columns))
    digest = hashlib.sha256()
    for name in sorted(set(cases.columns) - {FILE, LINE}):
        # Polars would read a name such as `^a$` as a pattern.
        column = cases[name].alias("value")
        digest.update(f"{len(name)}:{name}:{_layout(column)}:{len(column)}".encode())
        for start in range(0, len(column), _ROWS_PER_CHUNK):
            _update(digest, column.gather(order.slice(start, _ROWS_PER_CHUNK)))
    return f"sha256:{digest.hexdigest()}"


def _layout(column: pl.Series) -> str:
    if column.dtype.is_float():
        return "<f8"
    fits_int64 = column.dtype.is_integer() and column.dtype not in (pl.UInt64, pl.Int128)
    return "<i8" if fits_int64 or column.dtype == pl.Boolean else "text"


def _update(digest: "hashlib._Hash", chunk: pl.Series) -> None:
    # Raw little-endian values and UTF-8, since a library's text or hash of them may change.
    has_nulls, layout = chunk.has_nulls(), _layout(chunk)
    digest.update(chunk.is_null().to_numpy().tobytes() if has_nulls else bytes(len(chunk)))
    present = chunk.drop_nulls() if has_nulls else chunk
    if layout == "text":
        text = present.cast(pl.String)
        digest.update(text.str.len_bytes().to_numpy().astype("<u4").tobytes())
        digest.update(text.str.join("").cast(pl.Binary).item())
    else:
        digest.update(present.to_numpy().astype(layout).tobytes())
