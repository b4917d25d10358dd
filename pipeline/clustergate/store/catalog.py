"""One listing of a store, and which run a reference such as `nightly~1` means in it."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cached_property
from itertools import islice

from clustergate.model.errors import InputError, UnreadableError, quoted, suggestion
from clustergate.store.keys import LATEST, MANIFESTS, RUN_ID, STARTED, Entry, is_run_file, label_of
from clustergate.store.objects import Objects, refuse_url
from clustergate.store.records import RunRecord, read_record
from clustergate.store.tags import Tags

_STEPS_BACK = re.compile(r"(.+)~([0-9]{0,18})", re.DOTALL)
_ID_PREFIX = re.compile(r"run_[0-9a-z]{1,26}|[0-9][0-9a-z]{7,25}", re.IGNORECASE | re.ASCII)
_MOST_NAMES_SUGGESTED = 50


class Catalog:
    """The runs and tags as they stood when first asked for."""

    def __init__(self, objects: Objects) -> None:
        self._objects = objects
        self.tags = Tags(objects)
        self._standing: dict[str, list[Entry]] = {}

    @cached_property
    def entries(self) -> list[Entry]:
        """Every run, finished or not, oldest first."""
        started = self._objects.names(STARTED)
        finished = set(self._objects.names(MANIFESTS))
        files = sorted(filter(is_run_file, finished.union(started)))
        return [Entry(file, file in finished) for file in files]

    def named(self, name: str) -> list[Entry]:
        return self._by_label.get(label_of(name), [])

    def select(self, name: str | None) -> list[Entry]:
        """The runs of one name, or all of them. There must be some."""
        entries = self.entries if name is None else self.named(name)
        if entries:
            return entries
        if name is None or not self.entries:
            raise InputError(self._empty())
        raise InputError(f"no run is named {quoted(name)}. {suggestion(name, self._names())}")

    def time_of_next(self, now: datetime) -> datetime:
        """The time for a new run: `now`, unless a run that is dated ahead would then hide it."""
        newest = self.entries[-1].time if self.entries else None
        return max(now, newest + timedelta(microseconds=1)) if newest else now

    def knows(self, reference: str) -> bool:
        return any(self._readings(reference))

    def resolve(self, reference: str) -> Entry:
        """The one run that `reference` can mean. It may be unfinished."""
        readings = list(self._readings(reference))
        if not readings:
            refuse_url(reference)
            raise InputError(
                f"{quoted(reference)} is no file or stored run. {self._hint(reference)}"
            )
        if len({entry for _, entry in readings}) > 1:
            meanings = "; or ".join(
                meaning + (f" ({entry.run_id})" if entry else "") for meaning, entry in readings[:3]
            )
            more = f"; or {len(readings) - 3:,} more" if len(readings) > 3 else ""
            raise InputError(
                f"{quoted(reference)} could mean {meanings}{more}. Give a full run id."
            )
        meaning, entry = readings[0]
        if entry is None:
            raise InputError(f"{quoted(reference)} means {meaning}, but there are not that many.")
        return entry

    def depth(self, word: str) -> int:
        """How many runs `word~0`, `word~1` and so on reach."""
        return len(self._series(word)) or self.tags.count(word)

    def before(self, entry: Entry, most: int) -> list[Entry]:
        """Finished runs of the same name, newest first. Unnamed runs form one series."""
        series = self._by_label[entry.label]
        earlier = (series[at] for at in reversed(range(bisect_left(series, entry))))
        return list(islice((run for run in earlier if run.finished), min(most, len(series))))

    def _readings(self, reference: str) -> Iterator[tuple[str, Entry | None]]:
        """Each way to read the reference, with its run; None where it steps back too far."""
        if re.fullmatch(RUN_ID, reference):
            if reference in self._by_id:
                yield "that run", self._by_id[reference]
            return
        yield from self._series_readings(reference, 0)
        if back := _STEPS_BACK.fullmatch(reference):
            yield from self._series_readings(back[1], int(back[2] or 1))
        if _ID_PREFIX.fullmatch(reference):
            prefix = "run_" + reference.upper().removeprefix("RUN_")
            yield from (
                ("an id", entry) for entry in self.entries if entry.run_id.startswith(prefix)
            )

    def _series_readings(self, word: str, steps: int) -> Iterator[tuple[str, Entry | None]]:
        before = f"the run {steps:,} before " if steps else ""
        if series := self._series(word):
            named = "" if word == LATEST else f" named {quoted(word)}"
            yield f"{before}the newest run{named}", series[steps] if steps < len(series) else None
        if word in self.tags:
            yield f"{before}the run tagged {quoted(word)}", self.tags.target(word, steps)

    def _series(self, word: str) -> list[Entry]:
        """The runs of a name, or of `latest`, newest first.

        An unfinished run holds its place, so no older run passes for it, until a newer one ends.
        """
        if word not in self._standing:
            entries = (self.entries if word == LATEST else self.named(word))[::-1]
            ended = next((at for at, entry in enumerate(entries) if entry.finished), len(entries))
            self._standing[word] = entries[:ended] + [e for e in entries[ended:] if e.finished]
        return self._standing[word]

    def _hint(self, reference: str) -> str:
        if not self.entries:
            return f"Check the path. Also, {self._empty()}"
        hint = suggestion(reference, [LATEST, *self.tags.current(), *self._names()])
        return f"Check the path, or the store {self._objects.location}. {hint}"

    def _empty(self) -> str:
        return (
            f"the store {self._objects.location} holds no runs. "
            "Add one with `clustergate ingest` or `clustergate run`, or check --store."
        )

    def _names(self) -> Iterator[str]:
        """The names last used, for suggestions."""
        newest = sorted(entries[-1] for label, entries in self._by_label.items() if label)
        for entry in newest[-_MOST_NAMES_SUGGESTED:]:
            with suppress(UnreadableError):
                yield read_record(self._objects, RunRecord, entry.key, entry.run_id).name or ""

    @cached_property
    def _by_id(self) -> dict[str, Entry]:
        return {entry.run_id: entry for entry in self.entries}

    @cached_property
    def _by_label(self) -> dict[str, list[Entry]]:
        series: dict[str, list[Entry]] = {}
        for entry in self.entries:
            series.setdefault(entry.label, []).append(entry)
        return series
