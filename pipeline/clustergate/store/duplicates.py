"""Which runs `ingest --skip-existing` has to store."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

from clustergate.model.errors import UnreadableError
from clustergate.store.keys import Entry
from clustergate.store.records import Manifest
from clustergate.store.runs import Store
from clustergate.store.tables import Packed

_NEWEST = datetime.max.replace(tzinfo=UTC)


def find_new(store: Store, runs: Sequence[Packed]) -> tuple[list[int], dict[int, Entry]]:
    """The places of the runs to store, and by place, the stored run that holds another's cases."""
    catalog, digests = store.catalog(), {run.digest for run in runs}
    anywhere = _whole_runs(store, digests, catalog.entries[::-1])
    series: dict[str | None, list[int]] = {}
    for place, run in enumerate(runs):
        series.setdefault(run.outline.name, []).append(place)
    new: list[int] = []
    holders = {at: anywhere[run.digest] for at, run in enumerate(runs) if run.digest in anywhere}

    def order(place: int) -> tuple[datetime, int]:
        return runs[place].outline.time or _NEWEST, place

    for name, places in series.items():
        firsts = {(runs[at].digest, order(at)[0]): at for at in reversed(places)}
        fresh = [place for place in firsts.values() if place not in holders]
        # A name means its newest run. If skipping would leave it meaning other cases than storing
        # everything would, the last of these runs is stored although its cases already are.
        current = (catalog.entries if name is None else catalog.named(name))[-1:]
        later = [at for at in places if all(order(at)[0] >= (e.time or _NEWEST) for e in current)]
        if later:
            last = max(later, key=order)
            if stored_later := set(fresh).intersection(later):
                is_meant = runs[max(stored_later, key=order)].digest == runs[last].digest
            elif is_meant := bool(_whole_runs(store, {runs[last].digest}, current)):
                holders[last] = current[0]
            fresh += [] if is_meant else [last]
        new += fresh
    return sorted(new), holders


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
