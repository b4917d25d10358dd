"""One run among many: what it is called, when it ran and where its rows are."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from secrets import token_hex
from typing import Any, NamedTuple

import polars as pl

from clustergate.analysis.sources import as_list, expand, identity, load_stored, locate, read_source
from clustergate.model.cases import Run
from clustergate.model.errors import ClustergateError, InputError, is_outage, quoted
from clustergate.model.options import Options
from clustergate.read.files import ending
from clustergate.read.formats.registry import known_endings
from clustergate.read.splitting import Piece, as_date
from clustergate.store.catalog import Catalog
from clustergate.store.keys import Entry
from clustergate.store.objects import refuse_url
from clustergate.store.records import encodable
from clustergate.store.runs import Store


class File(NamedTuple):
    """A results file or folder. A backfill pins its `content`."""

    path: str
    content: str = ""


@dataclass(frozen=True)
class Frame:
    """Results in memory. Nothing vouches for their content, so no two are equal."""

    data: Any = field(repr=False, compare=False)
    token: str = field(default_factory=token_hex)


class Unresolved(NamedTuple):
    """A source that means no one run."""

    error: str


class Member(NamedTuple):
    """One run of a series: the words that named it, and where its rows are."""

    source: str
    target: Entry | File | Frame | Piece | Unresolved
    # A dict's key or a value of `--runs-by`. A stored run's name is in its manifest.
    name: str | None = None
    time: datetime | None = None

    @classmethod
    def stored(cls, entry: Entry) -> "Member":
        return cls(entry.run_id, entry, None, entry.time)

    @property
    def run_id(self) -> str | None:
        return self.target.run_id if isinstance(self.target, Entry) else None

    @property
    def identity(self) -> object:
        if isinstance(self.target, File | Frame):
            return identity(self.raw)
        return self.target

    @property
    def raw(self) -> Any:
        """What a reader takes."""
        match self.target:
            case File(path):
                return path
            case Frame(data):
                return data
            case Piece():
                return self.target.table()
            case Unresolved(error):
                raise InputError(error)
        raise InputError(f"{quoted(self.source)} is a stored run, which has its own time and rows.")

    def name_in(self, store: Store) -> str | None:
        """The name to show. A file without another has its own, less the ending."""
        if self.name is None and isinstance(self.target, Entry):
            return store.name_of(self.target)
        if self.name is None and isinstance(self.target, File):
            path = Path(self.target.path)
            is_known = ending(path) in known_endings()
            return encodable(Path(path.name.removesuffix(".gz")).stem if is_known else path.name)
        return self.name

    def load(self, store: Store, options: Options, wanted: Collection[str] | None = None) -> Run:
        if isinstance(self.target, Entry):
            run = load_stored(store, self.target, options, wanted, may_defer=wanted is not None)
            return replace(run, source=self.source, name=self.name or run.name)
        run = read_source(self.raw, options)
        if isinstance(self.target, Piece):
            run = replace(run, identity=(self.source, self.target.content))
        return replace(run, source=self.source, name=self.name_in(store), time=self.time)


def members_of(sources: object, catalog: Catalog | None) -> list[Member]:
    if isinstance(sources, Mapping):
        return [_member(source, str(name), catalog, str(name)) for name, source in sources.items()]
    given = as_list(sources)
    if catalog:
        given = [one for source in given for one in expand(source, catalog)]
    return [_member(source, f"frame {number}", catalog) for number, source in enumerate(given, 1)]


def _member(source: Any, label: str, catalog: Catalog | None, name: str | None = None) -> Member:
    time = as_date(name) if name else None
    if not isinstance(source, str | os.PathLike):
        # A stream, such as a query's result, can be neither read twice nor sent to a worker.
        is_stream = hasattr(source, "__arrow_c_stream__") and not hasattr(source, "equals")
        return Member(label, Frame(pl.DataFrame(source) if is_stream else source), name, time)
    text = os.fspath(source)
    if not (catalog and catalog.knows(text)):
        refuse_url(text)
    try:
        entry = locate(source, catalog) if catalog and isinstance(source, str) else None
    except ClustergateError as error:
        if is_outage(error):
            raise
        return Member(text, Unresolved(str(error)), name, time)
    return Member(text, entry, name, entry.time) if entry else Member(text, File(text), name, time)
