"""A store's runs. Data is written first and the manifest last, and they are read in reverse."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import TypeVar

from clustergate.model.cases import Run, no_payloads
from clustergate.model.errors import InputError, UnfinishedRunError, UnreadableError, quoted
from clustergate.store.catalog import Catalog
from clustergate.store.keys import Entry, check_name, new_run
from clustergate.store.objects import Objects, is_url, open_objects
from clustergate.store.records import (
    DataFile,
    Manifest,
    RunRecord,
    Start,
    checksum,
    damaged,
    encodable,
    read_record,
    seal,
)
from clustergate.store.s3_requests import in_threads
from clustergate.store.tables import EncodedTable, Packed, read_cases, read_payloads

_RunRecord = TypeVar("_RunRecord", bound=RunRecord)
_CONCURRENT_REQUESTS = 16
_KEPT_AS_IS = ("line_unit", "columns", "metrics", "slices", "labels", "fingerprint")


@dataclass(frozen=True)
class Store:
    objects: Objects

    @property
    def location(self) -> str:
        return self.objects.location

    def catalog(self) -> Catalog:
        """A fresh listing."""
        return Catalog(self.objects)

    def load(
        self, entry: Entry, wanted: Collection[str] | None = None, may_defer: bool = False
    ) -> Run:
        """A finished run, verified. `wanted` names the metrics and columns to decode now.

        `may_defer` is for a caller that can do with `Run.deferred`.
        """
        manifest = self._manifest(entry)
        read, file = partial(self._read_data, manifest.run_id), manifest.payloads
        cases, deferred = read_cases(read(manifest.cases), manifest, wanted, may_defer)
        return Run(
            cases=cases,
            deferred=deferred,
            payloads=(lambda ids: read_payloads(read(file), ids)) if file else no_payloads,
            origin=manifest.origin,
            notes=manifest.notes,
            source=manifest.run_id,
            run_id=manifest.run_id,
            name=manifest.name,
            time=entry.time,
            digest=manifest.digest,
            **{key: getattr(manifest, key) for key in _KEPT_AS_IS},
        )

    def verify(self, entry: Entry) -> None:
        """Raise unless the run is finished and every file of it is whole."""
        manifest = self._manifest(entry)
        for file in filter(None, (manifest.cases, manifest.payloads)):
            self._read_data(entry.run_id, file)

    def record(self, entry: Entry) -> Manifest | Start | UnreadableError:
        """What is recorded of a run, or why that cannot be read."""
        try:
            return self.read(Manifest, entry) if entry.finished else self.read(Start, entry)
        except UnreadableError as error:
            return error

    def name_of(self, entry: Entry) -> str | None:
        record = self.record(entry)
        return None if isinstance(record, UnreadableError) else record.name

    def records(self, entries: Sequence[Entry]) -> list[Manifest | Start | UnreadableError]:
        if not is_url(self.location):
            return [self.record(entry) for entry in entries]
        records: list[Manifest | Start | UnreadableError] = []
        for start in range(0, len(entries), _CONCURRENT_REQUESTS):
            some = entries[start : start + _CONCURRENT_REQUESTS]
            records += in_threads([partial(self.record, entry) for entry in some])
        return records

    def check_run_names(self, names: Iterable[str | None]) -> None:
        tags = self.catalog().tags
        for name in names:
            if name is not None:
                check_name(name, "run name")
                if name in tags:
                    raise InputError(f"{quoted(name)} is a tag. Give the run another name.")

    def add(self, runs: Sequence[Packed]) -> list[Entry]:
        """Store runs in order. All data goes first, so a full disk seldom publishes only some."""
        self.check_run_names({packed.outline.name for packed in runs})
        catalog, manifests = self.catalog(), []
        for packed in runs:
            run_id, now = new_run()
            name, time = packed.outline.name, packed.outline.time or catalog.time_of_next(now)
            manifests.append(self.write_data(packed, run_id, name, time))
        return [self.publish(manifest) for manifest in manifests]

    def write_data(self, packed: Packed, run_id: str, name: str | None, time: datetime) -> Manifest:
        """Write a run's files. Nobody sees the run until its manifest is published."""
        run, payloads = packed.outline, packed.payloads
        return Manifest(
            run_id=run_id,
            name=name,
            time=time,
            digest=packed.digest,
            cases=self._write_table("cases", run_id, packed.cases),
            payloads=self._write_table("payloads", run_id, payloads) if payloads else None,
            origin=encodable(run.origin),
            notes=tuple(map(encodable, run.notes)),
            **{key: getattr(run, key) for key in _KEPT_AS_IS},
        )

    def publish(self, manifest: Manifest) -> Entry:
        """Make the run visible. If two processes finish the same run, the first one's stands."""
        entry = Entry.of(manifest.run_id, manifest.name, manifest.time)
        self.objects.create(entry.key, seal(manifest))
        return entry

    def tag(self, reference: str, tag: str) -> Entry:
        check_name(tag, "tag")
        catalog = self.catalog()
        if catalog.named(tag):
            raise InputError(f"{quoted(tag)} is the name of a run. Choose another tag.")
        entry = catalog.resolve(reference)
        self.verify(entry)
        catalog.tags.move(tag, entry)
        return entry

    def read(self, kind: type[_RunRecord], entry: Entry) -> _RunRecord:
        record = read_record(self.objects, kind, entry.key, entry.run_id)
        if Entry.of(record.run_id, record.name, record.time).file != entry.file:
            fault = "was renamed, or belongs to another run"
            raise damaged(self.objects, entry.run_id, entry.key, fault)
        return record

    def _manifest(self, entry: Entry) -> Manifest:
        if not entry.finished:
            raise UnfinishedRunError(
                f"{entry.run_id} was interrupted or is still running, so nothing is decided on it. "
                f"Finish it with: clustergate run --resume {entry.run_id}"
            )
        return self.read(Manifest, entry)

    def _read_data(self, run_id: str, file: DataFile) -> bytes:
        """A data file's bytes, exactly as they were written."""
        data = self.objects.get(file.path)
        if data is None:
            fault = "is missing"
        elif len(data) != file.size:
            fault = f"has {len(data):,} bytes instead of {file.size:,}"
        elif checksum(data) != file.checksum:
            fault = "was altered"
        else:
            return data
        raise damaged(self.objects, run_id, file.path, fault)

    def _write_table(self, folder: str, run_id: str, table: EncodedTable) -> DataFile:
        # The key names the content, so what a killed attempt left is equal or out of the way.
        digest, size = checksum(table.parquet), len(table.parquet)
        path = f"{folder}/{run_id}-{digest[-16:]}.parquet"
        self.objects.create(path, table.parquet)
        return DataFile(
            path=path, size=size, checksum=digest, rows=table.rows, columns=table.columns
        )


def open_store(location: str | None) -> Store:
    """A folder or `s3://BUCKET/PREFIX`. None means CLUSTERGATE_STORE, else `.clustergate`."""
    return Store(open_objects(location))
