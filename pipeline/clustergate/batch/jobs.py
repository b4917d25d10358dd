"""What a backfill has to do, fixed at its start: which runs, and against which baselines."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from clustergate.analysis.request import tells_systems_apart
from clustergate.analysis.sources import locate
from clustergate.model.errors import ClustergateError, InputError
from clustergate.model.options import Options, PathLike
from clustergate.model.policy import Policy
from clustergate.model.version import __version__
from clustergate.store.catalog import Catalog
from clustergate.store.keys import Entry
from clustergate.store.objects import refuse_url

PREVIOUS = "previous"


class File(NamedTuple):
    """A results file or folder, as it was when the backfill began."""

    path: str
    content: str


class Unresolved(NamedTuple):
    """A source that means no one run."""

    error: str


Target = Entry | File | Unresolved


class Job(NamedTuple):
    source: str
    candidate: Target
    baseline: Target | None

    @property
    def key(self) -> bytes:
        """Equal for two jobs only if they read the same data. Stored runs never change."""
        return hashlib.sha256(ascii(self).encode()).digest()[:16]


@dataclass(frozen=True)
class Settings:
    """What every job shares. Paths are absolute, since workers may stand in another folder."""

    policy: Policy
    options: Options
    compares: bool
    side_files: tuple[File, ...]
    version: str

    @property
    def key(self) -> str:
        return hashlib.sha256(ascii(self).encode()).hexdigest()[:32]


def fix_settings(policy: Policy, options: Options, store: str, compares: bool) -> Settings:
    suite, qrels = (_file(path) if path else None for path in (options.suite, options.qrels))
    options = replace(
        options,
        store=store,
        suite=suite.path if suite else None,
        qrels=qrels.path if qrels else None,
    )
    return Settings(policy, options, compares, tuple(filter(None, (suite, qrels))), __version__)


def fix_jobs(
    sources: Sequence[PathLike] | None,
    name: str | None,
    against: PathLike | None,
    catalog: Catalog,
    settings: Settings,
) -> list[Job]:
    candidates = _candidates(sources, name, catalog)
    if against is None:
        return [Job(source, target, None) for target, source in candidates.items()]
    if against == PREVIOUS:
        return _against_previous(candidates, catalog)
    baseline = _target(against, catalog)
    # A run is no baseline for itself, unless it holds two systems.
    two_systems = tells_systems_apart(settings.policy, settings.options)
    return [
        Job(source, target, baseline if two_systems or target != baseline else None)
        for target, source in candidates.items()
    ]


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


def _candidates(
    sources: Sequence[PathLike] | None, name: str | None, catalog: Catalog
) -> dict[Target, str]:
    """Each run once, with the words that named it."""
    if sources is None:
        return {entry: entry.run_id for entry in catalog.select(name)}
    if name is not None:
        raise InputError("Give either sources or --name, which picks among all stored runs.")
    if not sources:
        raise InputError("the list of sources is empty. Leave it out to decide all stored runs.")
    candidates: dict[Target, str] = {}
    for source in sources:
        text = os.fspath(source)
        if not catalog.knows(text):
            refuse_url(text)
        try:
            target: Target = _target(source, catalog)
        except ClustergateError as error:
            target = Unresolved(f"{text}: {error}")
        candidates.setdefault(target, text)
    return candidates


def _against_previous(candidates: dict[Target, str], catalog: Catalog) -> list[Job]:
    """A stored run follows the last of its name; a file follows the file given before it."""
    jobs, last_file = [], None
    for target, source in candidates.items():
        if isinstance(target, Entry):
            jobs.append(Job(source, target, catalog.previous(target)))
        else:
            jobs.append(Job(source, target, last_file))
            last_file = target
    return jobs


def _target(source: PathLike, catalog: Catalog) -> Entry | File:
    entry = locate(source, catalog) if isinstance(source, str) else None
    return entry or _file(source)


def _file(source: PathLike) -> File:
    refuse_url(os.fspath(source))
    path = os.path.abspath(source)  # noqa: PTH100 - a reader needs the name, not a link's target
    return File(path, content_of(path))
