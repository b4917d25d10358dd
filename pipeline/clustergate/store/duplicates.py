"""Which runs `ingest --skip-existing` has to store."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

from clustergate.store.errors import UnreadableError
from clustergate.store.keys import Entry
from clustergate.store.records import Manifest
from clustergate.store.runs import Store
from clustergate.store.tables import Packed

_NEWEST = datetime.max.replace(tzinfo=UTC)


def find_new(
    store: Store, name: str | None, runs: Sequence[Packed]
) -> tuple[list[int], dict[str, Entry]]:
    """The places of the runs to store, and the stored run that holds each other digest."""
    catalog = store.catalog()
    newest = (catalog.entries if name is None else catalog.named(name))[-1:]
    holders = _whole_runs(store, {run.digest for run in runs}, newest + catalog.entries[::-1])
    times = [run.outline.time or _NEWEST for run in runs]
    firsts = {(runs[at].digest, times[at]): at for at in reversed(range(len(runs)))}
    new = sorted(place for (digest, _), place in firsts.items() if digest not in holders)

    def meaning(places: Sequence[int]) -> Entry | str | None:
        """What the name means once these are stored: a run of the store, or a new digest."""
        last = max(reversed(places), key=times.__getitem__, default=None)
        if last is None or (newest and times[last] < (newest[0].time or _NEWEST)):
            return newest[0] if newest else None
        return runs[last].digest

    # Skipping must not leave the name on other cases than storing everything would.
    wanted = meaning(range(len(runs)))
    if isinstance(wanted, str) and meaning(new) not in (wanted, holders.get(wanted, wanted)):
        new.append(max(reversed(range(len(runs))), key=times.__getitem__))
    return new, holders


def _whole_runs(store: Store, digests: set[str], entries: Sequence[Entry]) -> dict[str, Entry]:
    """The first of `entries` with each digest. A damaged copy must not keep a good one out."""
    holders: dict[str, Entry] = {}
    for entry, record in zip(entries, store.records(entries), strict=True):
        if isinstance(record, Manifest) and record.digest in digests:
            with suppress(UnreadableError):
                store.verify(entry)
                holders[record.digest] = entry
                digests.remove(record.digest)
    return holders
