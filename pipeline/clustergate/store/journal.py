"""A run in progress. Calls cost money, so their results are stored chunk by chunk."""

import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from typing import Self

import polars as pl

from clustergate.model.cases import Run
from clustergate.model.errors import InputError, StoreError
from clustergate.store.keys import Entry, new_run
from clustergate.store.records import Start, checksum, seal
from clustergate.store.runs import Store
from clustergate.store.tables import encode_table, pack

_CHUNK_FILE = re.compile(r"[0-9]{10}-[0-9a-f]{64}\.parquet")


class Journal:
    def __init__(self, store: Store, start: Start) -> None:
        self.run_id = start.run_id
        self.fingerprint: Mapping[str, str] = start.fingerprint
        self._store, self._objects, self._start = store, store.objects, start
        self._folder = f"chunks/{start.run_id}"
        self._numbers = count(max((int(name[:10]) for name in self._chunks()), default=0) + 1)

    @classmethod
    def begin(cls, store: Store, name: str | None, fingerprint: Mapping[str, str]) -> Self:
        """Record a new, unfinished run."""
        store.check_run_names([name])
        run_id, now = new_run()
        time = store.catalog().time_of_next(now)
        start = Start(run_id=run_id, name=name, time=time, fingerprint=dict(fingerprint))
        store.objects.create(Entry.of(run_id, name, time, finished=False).key, seal(start))
        return cls(store, start)

    @classmethod
    def reopen(cls, store: Store, reference: str) -> Self:
        """The journal of an unfinished run."""
        entry = store.catalog().resolve(reference)
        if entry.finished:
            raise InputError(
                f"{entry.run_id} is finished, so there is nothing to resume. "
                f"Decide on it with: clustergate gate {entry.run_id}"
            )
        return cls(store, store.read(Start, entry))

    def append(self, chunk: pl.DataFrame) -> None:
        """Once this returns, the chunk survives a crash."""
        data = encode_table(chunk).parquet
        self._objects.create(f"{self._folder}/{_chunk_name(next(self._numbers), data)}", data)

    def read(self) -> list[pl.DataFrame]:
        """Every chunk, in order. Two processes that resumed at once may repeat a case."""
        return [self._read_chunk(name) for name in self._chunks()]

    def finish(self, run: Run) -> Run:
        """Store the run under this id, at the time when it began, and return it as stored."""
        start = self._start
        manifest = self._store.write_data(pack(run), start.run_id, start.name, start.time)
        stored = self._store.load(self._store.publish(manifest))
        with suppress(StoreError):  # A bucket may forbid deleting, which only costs space.
            for name in self._chunks():
                self._objects.delete(f"{self._folder}/{name}")
        return stored

    def _chunks(self) -> list[str]:
        return sorted(filter(_CHUNK_FILE.fullmatch, self._objects.names(self._folder)))

    def _read_chunk(self, name: str) -> pl.DataFrame:
        key = f"{self._folder}/{name}"
        data = self._objects.get(key)
        if data is None or name != _chunk_name(int(name[:10]), data):
            raise StoreError(
                f"{self.run_id} is damaged: {key} in {self._objects.location} was cut short or "
                "altered. Delete that file and resume, which calls its cases again."
            )
        return pl.read_parquet(data)


def _chunk_name(number: int, data: bytes) -> str:
    return f"{number:010d}-{checksum(data).removeprefix('sha256:')}.parquet"
