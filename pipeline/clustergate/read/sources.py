"""A file, a folder or a frame, to a `Run`."""

import os
from dataclasses import replace
from pathlib import Path

from clustergate.model.cases import Run
from clustergate.model.declarations import Columns
from clustergate.model.errors import InputError
from clustergate.model.options import Options
from clustergate.read.files import Source, reading
from clustergate.read.formats.embedded_json import with_metadata_expanded
from clustergate.read.formats.folders import visible_files
from clustergate.read.formats.frames import read_frame
from clustergate.read.formats.registry import known_endings, read_as, read_file
from clustergate.read.mapping.payloads import by_row
from clustergate.read.mapping.steps import to_run
from clustergate.read.mapping.suite import ExpectedCases, to_suite
from clustergate.read.table import Table


def read_run(source: object, options: Options) -> Run:
    """Read results and apply the column options, `where` and `suite`. No metric is required."""
    return to_run(_read_table(source, options), options, _read_suite(options))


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
    shaped = to_run(table, replace(options, columns=confirmed), _read_suite(options, run.columns))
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


def _read_table(source: object, options: Options) -> Table:
    if not isinstance(source, str | os.PathLike):
        table = read_frame(source, options.columns)
    elif os.path.isdir(source):  # noqa: PTH112 - unlike `is_dir`, it never raises
        table = _read_folder(Source(Path(source), options))
    else:
        table = read_file(Source(Path(source), options))
    return with_metadata_expanded(table, options.columns)


def _read_folder(source: Source) -> Table:
    with reading(source.path):
        if table := read_as("folder", visible_files(source.path), source):
            return table
    raise InputError(
        f"{source.path}: holds no results. Give a file, or a folder of files that end in one of "
        f"{', '.join(known_endings())}."
    )


def _read_suite(options: Options, applied: Columns | None = None) -> ExpectedCases | None:
    if options.suite is None:
        return None
    columns = options.columns.over(applied or Columns())
    return to_suite(
        _read_table(options.suite, Options(columns=columns)), replace(options, columns=columns)
    )
