"""Writes and reads one finished run: data first and manifest last, and the reverse to read."""

from collections.abc import Collection, Sequence
from datetime import datetime
from functools import partial
from typing import TypeVar

import polars as pl

from clustergate.model.cases import Run, no_payloads
from clustergate.model.errors import UnfinishedRunError
from clustergate.store.keys import Entry
from clustergate.store.objects import Objects
from clustergate.store.records import (
    DataFile,
    Manifest,
    RunRecord,
    checksum,
    damaged,
    encodable,
    read_record,
    seal,
)
from clustergate.store.tables import EncodedTable, Packed, read_cases, read_payloads

_RunRecord = TypeVar("_RunRecord", bound=RunRecord)
_KEPT_AS_IS = ("line_unit", "columns", "metrics", "slices", "labels", "fingerprint")


def write_data(
    objects: Objects, packed: Packed, run_id: str, name: str | None, time: datetime
) -> Manifest:
    """Write a run's files. Nobody sees the run until its manifest is published."""
    run, payloads = packed.outline, packed.payloads
    return Manifest(
        run_id=run_id,
        name=name,
        time=time,
        digest=packed.digest,
        cases=_write_table(objects, "cases", run_id, packed.cases),
        payloads=_write_table(objects, "payloads", run_id, payloads) if payloads else None,
        origin=encodable(run.origin),
        notes=tuple(map(encodable, run.notes)),
        **{key: getattr(run, key) for key in _KEPT_AS_IS},
    )


def publish(objects: Objects, manifest: Manifest) -> Entry:
    """Make the run visible. If two processes finish the same run, the first one's stands."""
    entry = Entry.of(manifest.run_id, manifest.name, manifest.time)
    objects.create(entry.key, seal(manifest))
    return entry


def read_run_record(objects: Objects, kind: type[_RunRecord], entry: Entry) -> _RunRecord:
    record = read_record(objects, kind, entry.key, entry.run_id)
    if Entry.of(record.run_id, record.name, record.time).file != entry.file:
        raise damaged(objects, entry.run_id, entry.key, "was renamed, or belongs to another run")
    return record


def read_manifest(objects: Objects, entry: Entry) -> Manifest:
    if not entry.finished:
        raise UnfinishedRunError(
            f"{entry.run_id} was interrupted or is still running, so nothing is decided on it. "
            f"Finish it with: clustergate run --resume {entry.run_id}"
        )
    return read_run_record(objects, Manifest, entry)


def read_run(
    objects: Objects, entry: Entry, wanted: Collection[str] | None, may_defer: bool = False
) -> Run:
    manifest = read_manifest(objects, entry)
    run_id, payloads = manifest.run_id, manifest.payloads
    parquet = read_data(objects, run_id, manifest.cases)
    cases, deferred = read_cases(parquet, manifest, wanted, may_defer)
    return Run(
        cases=cases,
        deferred=deferred,
        payloads=partial(_load_payloads, objects, run_id, payloads) if payloads else no_payloads,
        origin=manifest.origin,
        notes=manifest.notes,
        source=run_id,
        run_id=run_id,
        name=manifest.name,
        time=entry.time,
        digest=manifest.digest,
        **{key: getattr(manifest, key) for key in _KEPT_AS_IS},
    )


def read_data(objects: Objects, run_id: str, file: DataFile) -> bytes:
    """A data file's bytes, exactly as they were written."""
    data = objects.get(file.path)
    if data is None:
        fault = "is missing"
    elif len(data) != file.size:
        fault = f"has {len(data):,} bytes instead of {file.size:,}"
    elif checksum(data) != file.checksum:
        fault = "was altered"
    else:
        return data
    raise damaged(objects, run_id, file.path, fault)


def _load_payloads(
    objects: Objects, run_id: str, file: DataFile, ids: Sequence[str] | None
) -> pl.DataFrame:
    return read_payloads(read_data(objects, run_id, file), ids)


def _write_table(objects: Objects, folder: str, run_id: str, table: EncodedTable) -> DataFile:
    # The key names the content, so what a killed attempt left behind is equal or out of the way.
    digest = checksum(table.parquet)
    path = f"{folder}/{run_id}-{digest[-16:]}.parquet"
    objects.create(path, table.parquet)
    return DataFile(
        path=path, size=len(table.parquet), checksum=digest, rows=table.rows, columns=table.columns
    )
