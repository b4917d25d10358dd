"""Parquet and Arrow IPC files."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import polars as pl

from clustergate.model.errors import InputError
from clustergate.read import limits
from clustergate.read.files import Source, damaged, later
from clustergate.read.formats.frames import from_arrow, from_polars
from clustergate.read.table import Table

# polars reports a 256-bit decimal's precision, but cannot read one that is past 38.
_WIDE_DECIMAL = re.compile(r"Decimal\(precision=(39|[4-7]\d)")


def read_parquet(start: bytes, source: Source) -> Table:
    return _read(lambda path: pl.scan_parquet(path, glob=False), "parquet", source)


def read_arrow(start: bytes, source: Source) -> Table:
    if start.startswith(b"ARROW1"):
        return _read(lambda path: pl.scan_ipc(path, glob=False), "ipc", source)
    return _read(lambda path: pl.read_ipc_stream(path.read_bytes()).lazy(), "ipc", source)


def _read(scan: Callable[[Path], pl.LazyFrame], kind: str, source: Source) -> Table:
    path = source.path
    with _refusing_damage(path):
        frame = scan(path.absolute())
        # The footer gives the count, so a tiny file cannot unpack into endless rows.
        if frame.select(pl.len()).collect().item() > limits.ROWS:
            raise InputError(f"{path}: has more than {limits.ROWS:,} rows, the limit. Split it.")
        if _WIDE_DECIMAL.search(str(frame.collect_schema())):
            from pyarrow.dataset import dataset

            frame = from_arrow(dataset(path.absolute(), format=kind).to_table()).lazy()
        table = from_polars(frame, source.origin, source.columns)
    if table.payloads is None:
        return table
    return replace(table, payloads=later(path, _refusing_damage(path)(table.payloads)))


@contextmanager
def _refusing_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise damaged(path, error) from None
