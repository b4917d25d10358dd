"""What a backfill has to do, fixed at its start: which runs, and against which baselines."""

import hashlib
import os
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from clustergate.analysis.request import CheckedRequest
from clustergate.analysis.sources import identity, locate
from clustergate.model.errors import ClustergateError, InputError, quoted
from clustergate.model.options import PathLike
from clustergate.model.version import __version__
from clustergate.store.catalog import Catalog
from clustergate.store.errors import is_outage
from clustergate.store.keys import Entry
from clustergate.store.objects import refuse_url

PREVIOUS = "previous"


class File(NamedTuple):
    """A results file or folder, as it was when the backfill began."""

    path: str
    content: str


@dataclass(frozen=True)
class Frame:
    """Results in memory. Nothing vouches for their content, so their rows are never reused."""

    data: Any = field(repr=False, compare=False)
    token: str = field(default_factory=secrets.token_hex)


class Unresolved(NamedTuple):
    """A source that means no one run."""

    error: str


Target = Entry | File | Frame | Unresolved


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

    request: CheckedRequest
    side_files: tuple[File, ...]
    version: str

    @property
    def key(self) -> str:
        return hashlib.sha256(ascii(self).encode()).hexdigest()[:32]


def fix_settings(request: CheckedRequest, store: str) -> Settings:
    options = request.options
    suite, qrels = (_file(path) if path else None for path in (options.suite, options.qrels))
    options = replace(
        options,
        store=store,
        suite=suite.path if suite else None,
        qrels=qrels.path if qrels else None,
    )
    return Settings(
        replace(request, options=options), tuple(filter(None, (suite, qrels))), __version__
    )


def fix_jobs(
    sources: Sequence[object] | None,
    name: str | None,
    against: object,
    catalog: Catalog,
    settings: Settings,
) -> list[Job]:
    candidates = _candidates(sources, name, catalog)
    if against is None:
        return [Job(source, target, None) for target, source in candidates.items()]
    # A run is no baseline for itself, unless it holds two systems.
    two_systems = settings.request.tells_systems_apart
    if is_previous(against):
        jobs = _against_previous(candidates, catalog)
        return [
            job._replace(baseline=Unresolved(_own_baseline(job.source)))
            if not two_systems and _same(job.candidate, job.baseline)
            else job
            for job in jobs
        ]
    baseline = _target(against, catalog)
    jobs = [
        Job(source, target, baseline if two_systems or not _same(target, baseline) else None)
        for target, source in candidates.items()
    ]
    if sources and not any(job.baseline for job in jobs):
        raise InputError(_own_baseline(jobs[0].source))
    return jobs


def is_previous(against: object) -> bool:
    return isinstance(against, str) and against == PREVIOUS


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
    sources: Sequence[object] | None, name: str | None, catalog: Catalog
) -> dict[Target, str]:
    """Each run once, with the words that named it."""
    if sources is None:
        return {entry: entry.run_id for entry in catalog.select(name)}
    if name is not None:
        raise InputError("Give either sources or --name, which picks among all stored runs.")
    if not sources:
        raise InputError("the list of sources is empty. Leave it out to decide all stored runs.")
    candidates: dict[Target, str] = {}
    for number, source in enumerate(sources, 1):
        text = os.fspath(source) if isinstance(source, str | os.PathLike) else f"frame {number}"
        if not catalog.knows(text):
            refuse_url(text)
        try:
            target: Target = _target(source, catalog)
        except ClustergateError as error:
            if is_outage(error):
                raise
            target = Unresolved(f"{text}: {error}")
        candidates.setdefault(target, text)
    return candidates


def _against_previous(candidates: dict[Target, str], catalog: Catalog) -> list[Job]:
    """A stored run follows the last of its name; a file or frame, the one given before it."""
    jobs, last_file = [], None
    for target, source in candidates.items():
        if isinstance(target, Entry):
            jobs.append(Job(source, target, catalog.previous(target)))
        else:
            jobs.append(Job(source, target, last_file))
            last_file = target
    return jobs


def _same(first: Target, second: Target | None) -> bool:
    one, other = (
        identity(t.path if isinstance(t, File) else t.data if isinstance(t, Frame) else t)
        for t in (first, second)
    )
    return one == other


def _own_baseline(source: str) -> str:
    return (
        f"{quoted(source)} and its baseline are the same run. Give another baseline or, if it "
        "holds both systems, tell them apart with --candidate-where and --baseline-where."
    )


def _target(source: Any, catalog: Catalog) -> Entry | File | Frame:
    if not isinstance(source, str | os.PathLike):
        # A stream, such as a query's result, can be neither read twice nor sent to a worker.
        is_stream = hasattr(source, "__arrow_c_stream__") and not hasattr(source, "equals")
        return Frame(pl.DataFrame(source) if is_stream else source)
    entry = locate(source, catalog) if isinstance(source, str) else None
    return entry or _file(source)


def _file(source: PathLike) -> File:
    refuse_url(os.fspath(source))
    path = os.path.abspath(source)  # noqa: PTH100 - a reader needs the name, not a link's target
    return File(path, content_of(path))
