"""The rows decided so far, kept beside the output until it is published."""

import shutil
from pathlib import Path

import polars as pl

from clustergate.batch.rows import JOB, PLACE, SCHEMA
from clustergate.report.verdicts import ERROR
from clustergate.store.folder import Folder
from clustergate.store.records import checksum
from clustergate.store.tables import encode_table


class Checkpoint:
    """A part's name holds the settings' key and its own checksum, so no other part is reused."""

    def __init__(self, out: Path, settings_key: str) -> None:
        self._path = out.with_name(f".{out.name}.partial")
        self._folder = Folder(str(self._path))
        self._settings_key = settings_key

    def read(self) -> pl.DataFrame:
        parts = [SCHEMA.to_frame()]
        for name in self._folder.names(""):
            data = self._folder.get(name)
            if data and name == self._name(data):
                parts.append(pl.read_parquet(data))
        # Two backfills to one output may both have decided a job.
        return pl.concat(parts).unique([JOB, PLACE])

    def save(self, rows: pl.DataFrame) -> None:
        """Errors are left out, so that a resumed backfill tries those runs again."""
        decided = rows.filter(pl.col("state") != ERROR)
        if decided.height:
            data = encode_table(decided).parquet
            self._folder.create(self._name(data), data)

    def remove(self) -> None:
        shutil.rmtree(self._path, ignore_errors=True)

    def _name(self, data: bytes) -> str:
        return f"{self._settings_key}-{checksum(data)[-32:]}.part"
