"""Turns what a user calls a source (a frame, a path or a stored reference) into a run."""

import os
from collections.abc import Collection, Hashable
from dataclasses import replace
from pathlib import Path
from typing import Any

from clustergate.model.cases import Run
from clustergate.model.errors import InputError, quoted
from clustergate.model.options import Options
from clustergate.read.sources import read_run, reshape
from clustergate.store.catalog import Catalog
from clustergate.store.keys import Entry
from clustergate.store.objects import refuse_url
from clustergate.store.records import Manifest
from clustergate.store.runs import Store, open_store


def load_run(source: Any, options: Options, wanted: Collection[str] | None = None) -> Run:
    """The run that `source` means.

    A stored run loads only the `wanted` metrics and columns, and those that it declares itself.
    """
    if isinstance(source, Run):
        return source
    store = open_store(options.store)
    entry = locate(source, store.catalog()) if isinstance(source, str) else None
    if entry is None:
        return read_source(source, options)
    if wanted is not None and isinstance(manifest := store.record(entry), Manifest):
        wanted = {*wanted, *(metric.id for metric in manifest.metrics)}
    return replace(load_stored(store, entry, options, wanted), source=source)


def locate(source: str, catalog: Catalog) -> Entry | None:
    """The stored run that `source` means, or None for a path. Where it could be either, refuse."""
    if not source:
        raise InputError("the source is empty. Give a file, a folder or a stored run.")
    if not os.path.exists(source):  # noqa: PTH110 - Path raises on a name too long for a file
        is_path = _is_explicit_path(source)
        return None if is_path and not catalog.knows(source) else catalog.resolve(source)
    if not _is_explicit_path(source) and catalog.knows(source):
        raise InputError(
            f"{quoted(source)} is both a path and a stored run. Write {quoted('./' + source)} "
            f"for the path, or {quoted(source + '~0')} for the stored run."
        )
    return None


def identity(source: object) -> Hashable:
    """Equal for two entries, paths or frames that are one thing, as a file and a link to it are."""
    if isinstance(source, Entry):
        return source.run_id
    if not isinstance(source, str | os.PathLike):
        return id(source)
    try:
        status = Path(source).stat()
    except (OSError, ValueError):
        return Path(source)
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(source)


def load_stored(
    store: Store, entry: Entry, options: Options, wanted: Collection[str] | None = None
) -> Run:
    if wanted is not None:
        # Reshaping checks every column again, as for a cluster that nobody declared.
        wanted = None if _reshapes(store, entry, options) else {*wanted, *options.slices}
    run = replace(reshape(store.load(entry, wanted), options), identity=identity(entry))
    if options.qrels:
        note = f"{run.run_id} keeps the scores that it was stored with: --qrels applies to files."
        return replace(run, notes=(*run.notes, note))
    return run


def read_source(source: Any, options: Options) -> Run:
    """A file, a folder or a frame."""
    if not isinstance(source, str | os.PathLike):
        run = read_run(source, options)
        return replace(run, source=run.origin)
    path = os.fspath(source)
    refuse_url(path)
    if options.qrels:
        from clustergate.analysis.trec_runs import read_ranked_run

        return replace(read_ranked_run(path, options), source=path, identity=identity(path))
    return replace(read_run(path, options), source=path, identity=identity(path))


def _is_explicit_path(source: str) -> bool:
    return source.startswith(("./", "../", ".\\", "..\\")) or Path(source).is_absolute()


def _reshapes(store: Store, entry: Entry, options: Options) -> bool:
    if options.where or options.suite:
        return True
    mapping = {key: value for key, value in options.columns if value}
    manifest = store.record(entry) if mapping else None
    return isinstance(manifest, Manifest) and any(
        value != getattr(manifest.columns, key) for key, value in mapping.items()
    )
