"""The store, as the rest of the pipeline sees it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from clustergate.model.cases import Run
from clustergate.model.errors import InputError, UnreadableError, quoted
from clustergate.store import finished
from clustergate.store.catalog import Catalog
from clustergate.store.journal import Journal
from clustergate.store.keys import Entry, check_name, new_run
from clustergate.store.objects import Objects, is_url, open_objects
from clustergate.store.records import Manifest, Start, seal
from clustergate.store.s3_requests import in_threads
from clustergate.store.tables import Packed

_CONCURRENT_REQUESTS = 16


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
        return finished.read_run(self.objects, entry, wanted, may_defer)

    def verify(self, entry: Entry) -> None:
        """Raise unless the run is finished and every file of it is whole."""
        manifest = finished.read_manifest(self.objects, entry)
        for file in filter(None, (manifest.cases, manifest.payloads)):
            finished.read_data(self.objects, entry.run_id, file)

    def record(self, entry: Entry) -> Manifest | Start | UnreadableError:
        """What is recorded of a run, or why that cannot be read."""
        try:
            if entry.finished:
                return finished.read_manifest(self.objects, entry)
            return finished.read_run_record(self.objects, Start, entry)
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
            manifests.append(finished.write_data(self.objects, packed, run_id, name, time))
        return [finished.publish(self.objects, manifest) for manifest in manifests]

    def tag(self, reference: str, tag: str) -> Entry:
        check_name(tag, "tag")
        catalog = self.catalog()
        if catalog.named(tag):
            raise InputError(f"{quoted(tag)} is the name of a run. Choose another tag.")
        entry = catalog.resolve(reference)
        self.verify(entry)
        catalog.tags.move(tag, entry)
        return entry

    def begin(self, name: str | None, fingerprint: Mapping[str, str]) -> Journal:
        """Record a new, unfinished run."""
        self.check_run_names([name])
        run_id, now = new_run()
        time = self.catalog().time_of_next(now)
        start = Start(run_id=run_id, name=name, time=time, fingerprint=dict(fingerprint))
        self.objects.create(Entry.of(run_id, name, time, finished=False).key, seal(start))
        return Journal(self.objects, start)

    def reopen(self, reference: str) -> Journal:
        """The journal of an unfinished run."""
        entry = self.catalog().resolve(reference)
        if entry.finished:
            raise InputError(
                f"{entry.run_id} is finished, so there is nothing to resume. "
                f"Decide on it with: clustergate gate {entry.run_id}"
            )
        return Journal(self.objects, finished.read_run_record(self.objects, Start, entry))


def open_store(location: str | None) -> Store:
    """A folder or `s3://BUCKET/PREFIX`. None means CLUSTERGATE_STORE, else `.clustergate`."""
    return Store(open_objects(location))
