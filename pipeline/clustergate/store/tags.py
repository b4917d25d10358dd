"""Tags. Each move is a new numbered record, so racing writers lose nothing and none is replaced."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property

from clustergate.model.errors import UnreadableError, quoted
from clustergate.store.keys import LABEL, TAGS, Entry, is_run_file, label_of
from clustergate.store.objects import Objects
from clustergate.store.records import TagMove, damaged, read_record, seal

_TAG_FILE = re.compile(rf"({LABEL})_([0-9]{{10}})\.json")


class Tags:
    """The tags as they stood when first asked for."""

    def __init__(self, objects: Objects) -> None:
        self._objects = objects

    def __contains__(self, tag: str) -> bool:
        return label_of(tag) in self._moves

    def count(self, tag: str) -> int:
        """How often the tag was set."""
        return len(self._moves.get(label_of(tag), ()))

    def target(self, tag: str, steps: int = 0) -> Entry | None:
        """Where the tag pointed `steps` moves ago."""
        label = label_of(tag)
        numbers = self._moves.get(label, [])
        if steps >= len(numbers):
            return None
        return Entry(self._read(label, numbers[-1 - steps], f"the tag {quoted(tag)}").manifest)

    def current(self) -> dict[str, str]:
        """The run id of each tag that can be read."""
        targets = {}
        for label, numbers in self._moves.items():
            with suppress(UnreadableError):
                move = self._read(label, numbers[-1], "a tag")
                targets[move.tag] = move.run_id
        return targets

    def move(self, tag: str, entry: Entry) -> None:
        with suppress(UnreadableError):  # A damaged tag is mended by moving it.
            if self.target(tag) == entry:
                return
        label = label_of(tag)
        move = TagMove(tag=tag, run_id=entry.run_id, manifest=entry.file, time=datetime.now(UTC))
        number = self._moves.get(label, [0])[-1] + 1
        while not self._objects.create(_key(label, number), seal(move)):
            number += 1
        self._moves.setdefault(label, []).append(number)

    def _read(self, label: str, number: int, subject: str) -> TagMove:
        key = _key(label, number)
        move = read_record(self._objects, TagMove, key, subject)
        if label_of(move.tag) != label or not is_run_file(move.manifest):
            raise damaged(self._objects, subject, key, "belongs to another tag")
        return move

    @cached_property
    def _moves(self) -> dict[str, list[int]]:
        """Each label's move numbers, rising."""
        moves: dict[str, list[int]] = {}
        for found in filter(None, map(_TAG_FILE.fullmatch, sorted(self._objects.names(TAGS)))):
            moves.setdefault(found[1], []).append(int(found[2]))
        return moves


def _key(label: str, number: int) -> str:
    return f"{TAGS}/{label}_{number:010d}.json"
