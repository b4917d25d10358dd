"""A run in progress. Calls cost money, so their results are stored chunk by chunk."""

import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import count

import polars as pl

from clustergate.model.cases import Run
from clustergate.model.errors import StoreError
from clustergate.store.finished import publish, read_run, write_data
from clustergate.store.objects import Objects
from clustergate.store.records import Start, checksum
from clustergate.store.tables import encode_table, pack

_CHUNK_FILE = re.compile(r"[0-9]{10}-[0-9a-f]{64}\.parquet")


class Journal:
    def __init__(self, objects: Objects, start: Start) -> None:
        self.run_id = start.run_id
        self.fingerprint: Mapping[str, str] = start.fingerprint
        self._objects, self._start = objects, start
        self._folder = f"chunks/{start.run_id}"
        self._numbers = count(max((int(name[:10]) for name in self._chunks()), default=0) + 1)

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
        manifest = write_data(self._objects, pack(run), start.run_id, start.name, start.time)
        stored = read_run(self._objects, publish(self._objects, manifest), None)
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
