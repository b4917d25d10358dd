"""A file, a folder or a frame, to a `Run`."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl

from clustergate.model.advice import with_tried_advice
from clustergate.model.cases import FILE, LINE, Run
from clustergate.model.declarations import Columns
from clustergate.model.options import Options
from clustergate.read.files import Source, reading
from clustergate.read.formats.columnar import parquet_batches
from clustergate.read.formats.embedded_json import with_metadata_expanded
from clustergate.read.formats.folders import read_folder
from clustergate.read.formats.frames import read_frame
from clustergate.read.formats.registry import read_file
from clustergate.read.mapping.payloads import by_row
from clustergate.read.mapping.steps import to_run
from clustergate.read.mapping.suite import ExpectedCases, to_suite
from clustergate.read.table import Table, end_to_end, with_lines

# Smaller Parquet files are read whole, which is faster.
_SMALL_FILE_BYTES = 2**18


def read_run(source: object, options: Options) -> Run:
    """Read results, or take a `Table`, and apply the column options, `where` and `suite`."""
    tables: list[Table] = []

    def attempt(tried: Options) -> Run:
        # A format that refuses to guess, as among sheets, is read again with each way out.
        table = tables[0] if tables else _read_table(source, tried)
        if tried is options:
            tables.append(table)
        return to_run(table, tried, _read_suite(tried))

    return with_tried_advice(attempt, options)


def reshape(run: Run, options: Options) -> Run:
    """Apply the same options to a run that is already a case table."""
    changes = Columns(**{k: v for k, v in options.columns if v != getattr(run.columns, k)})
    if changes == Columns() and not (options.where or options.suite):
        return run
    table = Table(
        frame=run.cases,
        origin=run.origin,
        line_unit=run.line_unit,
        payloads=by_row(run),
        metrics=run.metrics,
        labels=run.labels,
        notes=run.notes,
    )
    confirmed = changes.over(Columns(no_group=run.columns.no_group))
    shaped = with_tried_advice(
        lambda tried: to_run(table, tried, _read_suite(tried, run.columns)),
        replace(options, columns=confirmed),
    )
    unchanged = shaped.cases.equals(run.cases)
    return replace(
        run,
        cases=shaped.cases,
        payloads=shaped.payloads,
        columns=changes.over(run.columns),
        labels=shaped.labels,
        notes=shaped.notes,
        digest=run.digest if unchanged else None,
    )


def read_parts(source: object, options: Options) -> Iterator[Table]:
    """A source's raw rows with their lines, a shard or a batch of Parquet at a time."""
    for part in _parts(source, options, _in_batches):
        yield with_metadata_expanded(part.holding(with_lines(part.frame)), options.columns)


def read_whole(source: object, name: str) -> pl.DataFrame:
    """Each row's `@line`, its `@file` if it has one, and this column, if any, as text."""
    # Readers keep whole whatever an option names.
    table = _read_format(source, Options(columns=Columns(group=name)))
    frame, found = with_lines(table.frame), table.find(name)
    places = [column for column in (FILE, LINE) if column in frame.columns]
    return frame.select(*places, *([pl.col(found).alias(name)] if found else []))


def _read_table(source: object, options: Options) -> Table:
    if isinstance(source, Table):
        return source
    return with_metadata_expanded(_read_format(source, options), options.columns)


def _read_format(source: object, options: Options) -> Table:
    first, *rest = _parts(source, options, lambda file: [read_file(file)])
    return end_to_end([first, *rest]) if rest else first


def _parts(
    source: object, options: Options, read: Callable[[Source], Iterable[Table]]
) -> Iterable[Table]:
    if not isinstance(source, str | os.PathLike):
        return [read_frame(source, options.columns)]
    is_folder = os.path.isdir(source)  # noqa: PTH112 - unlike `is_dir`, it never raises
    found = Source(Path(source), options)
    return read_folder(found, read) if is_folder else read(found)


def _in_batches(source: Source) -> Iterable[Table]:
    with reading(source.path):
        if source.path.is_file() and source.path.stat().st_size > _SMALL_FILE_BYTES:
            with source.path.open("rb") as file:
                if file.read(4) == b"PAR1":
                    return parquet_batches(source)
    return [read_file(source)]


def _read_suite(options: Options, applied: Columns | None = None) -> ExpectedCases | None:
    if options.suite is None:
        return None
    columns = options.columns.over(applied or Columns())
    return to_suite(
        _read_table(options.suite, Options(columns=columns)), replace(options, columns=columns)
    )
