"""A case's `metadata`, for the judges that ask for it."""

from pathlib import Path

import msgspec
import polars as pl

from clustergate.model.cases import FILE, LINE, Run
from clustergate.model.names import fold
from clustergate.read.sources import read_whole
from clustergate.read.table import with_lines

_NAME = "metadata"


def read_metadata(path: Path, dataset: Run) -> pl.Series:
    """A JSON object for each case: the one in the file, or else its `metadata.KEY` columns.

    The file is read again, since a table of cases leaves lists out.
    """
    cases, whole = with_lines(dataset.cases), read_whole(path, _NAME)
    if _NAME in whole.columns:
        place = [column for column in (FILE, LINE) if column in whole.columns]
        texts = cases.select(place).join(whole, on=place, how="left", maintain_order="left")[_NAME]
        return pl.Series(_NAME, map(_as_json, texts), pl.String)
    keys = [
        c.alias(c.name.partition(".")[2]) for c in cases if fold(c.name).startswith(f"{_NAME}.")
    ]
    objects = pl.struct(keys).struct.json_encode() if keys else pl.repeat("{}", len(cases))
    return pl.select(objects.alias(_NAME)).to_series()


def _as_json(text: str | None) -> str:
    try:
        value = msgspec.json.decode(text or "{}")
    except msgspec.DecodeError:
        value = text
    return msgspec.json.encode(value).decode()
