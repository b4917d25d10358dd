"""Parquet and Arrow IPC files."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import polars as pl

from clustergate.model.declarations import Columns
from clustergate.model.errors import InputError
from clustergate.read import limits
from clustergate.read.files import damaged, later
from clustergate.read.formats.frames import from_polars
from clustergate.read.table import Table


def read_parquet(path: Path, columns: Columns) -> Table:
    return _read(lambda: pl.scan_parquet(path.absolute(), glob=False), path, columns)


def read_arrow_file(path: Path, columns: Columns) -> Table:
    return _read(lambda: pl.scan_ipc(path.absolute(), glob=False), path, columns)


def read_arrow_stream(path: Path, columns: Columns) -> Table:
    return _read(lambda: pl.read_ipc_stream(path.read_bytes()).lazy(), path, columns)


def _read(scan: Callable[[], pl.LazyFrame], path: Path, columns: Columns) -> Table:
    with _refusing_damage(path):
        frame = scan()
        # The footer gives the count, so a tiny file cannot unpack into endless rows.
        if frame.select(pl.len()).collect().item() > limits.ROWS:
            raise InputError(f"{path}: has more than {limits.ROWS:,} rows, the limit. Split it.")
        table = from_polars(frame, str(path), columns)
    if table.payloads is None:
        return table
    return replace(table, payloads=later(path, _refusing_damage(path)(table.payloads)))


@contextmanager
def _refusing_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise damaged(path, error) from None
