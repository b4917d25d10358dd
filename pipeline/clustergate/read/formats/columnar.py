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
from clustergate.read.table import Table, with_lines

_BATCH_ROWS, _BATCH_BYTES = 500_000, 100 * limits.MEGABYTE
# polars reports a 256-bit decimal's precision, but cannot read one that is past 38.
_WIDE_DECIMAL = re.compile(r"Decimal\(precision=(39|[4-7]\d)")


def read_parquet(start: bytes, source: Source) -> Table:
    return _read(lambda path: pl.scan_parquet(path, glob=False), "parquet", source)


def read_arrow(start: bytes, source: Source) -> Table:
    if start.startswith(b"ARROW1"):
        return _read(lambda path: pl.scan_ipc(path, glob=False), "ipc", source)
    return _read(lambda path: pl.read_ipc_stream(path.read_bytes()).lazy(), "ipc", source)


def parquet_batches(source: Source) -> Iterator[Table]:
    """A Parquet file in parts of bounded size, however large its row groups are."""
    from pyarrow.parquet import ParquetFile

    with _refusing_damage(source.path), ParquetFile(source.path, buffer_size=2**20) as file:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        row_bytes = sum(group.total_byte_size for group in groups) // (file.metadata.num_rows or 1)
        line = 1
        for batch in file.iter_batches(min(_BATCH_ROWS, 1 + _BATCH_BYTES // (row_bytes + 1))):
            table = from_polars(from_arrow(batch).lazy(), source.origin, source.columns)
            yield table.holding(with_lines(table.frame, line))
            line += len(batch)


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
    except InputError:
        raise
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, ValueError) as error:
        raise damaged(path, error) from None
