"""What a backfill has to do, fixed at its start: which runs, and against which baselines."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

from clustergate.analysis.members import File, Member, Unresolved, members_of
from clustergate.analysis.request import CheckedRequest
from clustergate.analysis.series import refuse_unordered
from clustergate.analysis.sources import refuse_repeats
from clustergate.model.errors import InputError
from clustergate.model.version import __version__
from clustergate.store.catalog import Catalog
from clustergate.store.keys import Entry
from clustergate.store.objects import refuse_url


class Job(NamedTuple):
    candidate: Member
    # Newest first, where they are the runs before it.
    baselines: tuple[Member, ...] = ()

    @property
    def key(self) -> bytes:
        """Equal for two jobs only if they read the same data. Stored runs never change."""
        return hashlib.sha256(ascii(self).encode()).digest()[:16]


@dataclass(frozen=True)
class Settings:
    """What every job shares. Paths are absolute, since workers may stand in another folder."""

    request: CheckedRequest
    side_files: tuple[File, ...]

    @classmethod
    def of(cls, request: CheckedRequest, store: str) -> Self:
        options = request.options
        suite, qrels = (_file(path) if path else None for path in (options.suite, options.qrels))
        options = replace(
            options,
            store=store,
            suite=suite.path if suite else None,
            qrels=qrels.path if qrels else None,
        )
        return cls(replace(request, options=options), tuple(filter(None, (suite, qrels))))

    @property
    def key(self) -> str:
        """Rows that were decided under another key, as by another release, are not reused."""
        return hashlib.sha256(ascii((self, __version__)).encode()).hexdigest()[:32]


def jobs_alone(members: Sequence[Member]) -> list[Job]:
    return [Job(member) for member in _each_once(members)]


def jobs_in_turn(members: Sequence[Member], window: int, catalog: Catalog) -> list[Job]:
    """A stored run follows those of its name; any other run, the others that came before it."""
    refuse_unordered(members)
    jobs: list[Job] = []
    others: list[Member] = []
    for member in _each_once(members):
        if isinstance(member.target, Entry):
            before = map(Member.stored, catalog.before(member.target, window))
            jobs.append(Job(member, tuple(before)))
        else:
            jobs.append(Job(member, tuple(reversed(others[-window:]))))
            others.append(member)
    return jobs


def jobs_against(
    members: Sequence[Member], against: object, catalog: Catalog, two_systems: bool
) -> list[Job]:
    """A run is no baseline for itself, unless it holds `two_systems`."""
    baselines = [_pinned(baseline) for baseline in members_of(against, catalog)]
    if not baselines:
        raise InputError("the list of baselines is empty. Give at least one.")
    keys = [baseline.identity for baseline in baselines]
    refuse_repeats(zip((baseline.source for baseline in baselines), keys, strict=True))
    jobs = []
    for member in _each_once(members):
        own = None if two_systems else member.identity
        jobs.append(Job(member, tuple(b for b, k in zip(baselines, keys, strict=True) if k != own)))
    return jobs


def content_of(path: str) -> str:
    """A hash of a file's bytes, or of a folder's files. Sizes and dates can hide a change."""
    root, digest = Path(path), hashlib.sha256()
    try:
        for file in sorted(filter(Path.is_file, root.rglob("*"))) if root.is_dir() else [root]:
            if file.exists() and not file.is_file():
                raise InputError(f"{path} can be read only once. Save it as a file first.")
            with file.open("rb") as stream:
                digest.update(os.fsencode(file) + hashlib.file_digest(stream, "sha256").digest())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check the path.") from None
    return digest.hexdigest()


def _each_once(members: Sequence[Member]) -> list[Member]:
    firsts: dict[object, Member] = {}
    for member in map(_pinned, members):
        firsts.setdefault((member.target, member.name), member)
    return list(firsts.values())


def _pinned(member: Member) -> Member:
    """A file as it is now, so that a change to it shows."""
    if not isinstance(member.target, File):
        return member
    try:
        return member._replace(target=_file(member.target.path))
    except InputError as error:
        return member._replace(target=Unresolved(str(error)))


def _file(source: str) -> File:
    refuse_url(source)
    path = os.path.abspath(source)  # noqa: PTH100 - a reader needs the name, not a link's target
    return File(path, content_of(path))
