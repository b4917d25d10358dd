"""Turns what a user calls a source (a frame, a path or a stored reference) into a run."""

import os
import re
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from clustergate.model.advice import one_side, with_tried_advice
from clustergate.model.cases import RETRIES, Run
from clustergate.model.digest import case_digest
from clustergate.model.errors import InputError, listed, quoted
from clustergate.model.name_hints import is_duration
from clustergate.model.options import Options
from clustergate.store.catalog import Catalog
from clustergate.store.keys import Entry
from clustergate.store.objects import refuse_url
from clustergate.store.records import Manifest
from clustergate.store.runs import Store, open_store

_RANGE = re.compile(r"(.+)~([0-9]{1,18})\.\.([0-9]{1,18})", re.DOTALL)
# Timings this coarse could repeat by chance.
_FEW_TIMINGS = 10


def load_run(source: Any, options: Options, wanted: Collection[str] | None = None) -> Run:
    """The run that `source` means.

    A stored run defers all but the `wanted` metrics and columns, and those that it declares itself.
    """
    store = open_store(options.store)
    return _load(source, store, store.catalog(), options, wanted)


def load_compared(
    candidate: Any, baselines: object, options: Options, wanted: Collection[str] | None
) -> list[Run]:
    """The candidate, and then its baselines. Any advice has been tried on them all."""

    def attempt(tried: Options) -> list[Run]:
        with one_side("candidate"):
            run = load_run(candidate, tried.for_candidate(), wanted)
        with one_side("baseline"):
            return [run, *load_baselines(baselines, tried.for_baseline(), wanted, run)]

    return with_tried_advice(attempt, options)


def load_baselines(
    sources: object,
    options: Options,
    wanted: Collection[str] | None = None,
    candidate: Run | None = None,
) -> list[Run]:
    """The runs of one source or of a list, where a range such as `v1~0..6` stands for several.

    A range leaves out a run whose errors were retried, by another of its runs or by `candidate`.
    """
    store = open_store(options.store)
    catalog = store.catalog()
    runs: list[Run] = []
    for source in as_list(sources):
        words = expand(source, catalog)
        loaded = [_load(word, store, catalog, options, wanted) for word in words]
        runs += loaded if words[0] is source else without_retried(loaded, candidate) or loaded
    if not runs:
        raise InputError("the list of baselines is empty. Give at least one.")
    refuse_repeats((run.title, run.identity or id(run)) for run in runs)
    first, *others = kept = without_copies(runs)
    if copies := [run.title for run in runs if not any(run is each for each in kept)]:
        note = f"Left out as a copy of another baseline, with the same timings: {listed(copies)}."
        first = replace(first, notes=(*first.notes, note))
    return [first, *others]


def without_copies(baselines: Sequence[Run]) -> list[Run]:
    """No rerun repeats another's timings, and a run that counted twice would hide the noise."""
    if len(baselines) < 2:
        return list(baselines)
    timings, firsts = list(map(_timings, baselines)), dict[object, Run]()
    for run, own in zip(baselines, timings, strict=True):
        # A clip's length is a duration too, so equal ones only earn a closer look.
        is_suspect = own and timings.count(own) > 1
        firsts.setdefault(run.digest or case_digest(run.cases) if is_suspect else id(run), run)
    return list(firsts.values())


def _timings(run: Run) -> list[object]:
    """A fingerprint of each column of durations."""
    columns = (run.column(name).unique() for name in run.all_columns if is_duration(name))
    return [column.hash().sum() for column in columns if len(column) > _FEW_TIMINGS]


def refuse_repeats(baselines: Iterable[tuple[str, Hashable]]) -> None:
    """Given each baseline's title and identity. A run that counts twice hides how runs vary."""
    titles: dict[Hashable, str] = {}
    for title, key in baselines:
        if key in titles:
            raise InputError(
                f"the baselines {quoted(titles[key])} and {quoted(title)} are the same run. "
                "Give each rerun of the baseline system once."
            )
        titles[key] = title


def without_retried(baselines: Sequence[Run], candidate: Run | None) -> list[Run]:
    """A retry keeps a run's answers, so only the newest of them counts."""
    stored = [run for run in (*baselines, candidate) if run and run.run_id]
    newest = {run.identity: run.run_id for run in sorted(stored, key=lambda run: run.run_id or "")}
    return [run for run in baselines if newest.get(run.identity) == run.run_id]


def is_one(sources: object) -> bool:
    """Whether this is a source rather than several. A frame can be iterated over too."""
    is_frame = hasattr(type(sources), "columns") or hasattr(type(sources), "schema")
    return is_frame or isinstance(sources, str) or not isinstance(sources, Iterable)


def as_list(sources: Any) -> list[Any]:
    return [sources] if is_one(sources) else list(sources)


def expand(source: Any, catalog: Catalog) -> list[Any]:
    """The references in a range, newest first. Any other source stands for itself."""
    found = _RANGE.fullmatch(source) if isinstance(source, str) else None
    if not (found and catalog.knows(f"{found[1]}~0")):
        return [source]
    series, first, last = found[1], int(found[2]), int(found[3])
    if os.path.exists(source) or catalog.knows(source):  # noqa: PTH110
        raise InputError(
            f"{quoted(source)} is a range, and also a path or a name. Write "
            f"{quoted('./' + source)} for the path, or give the runs one by one."
        )
    if first > last:
        raise InputError(f"{quoted(source)}: write it as {quoted(f'{series}~{last}..{first}')}.")
    if (count := catalog.depth(series)) <= last:
        most = (
            f"Write {quoted(f'{series}~{first}..{count - 1}')}, or store"
            if count > first
            else "Store"
        )
        raise InputError(
            f"{quoted(source)} reaches back {last + 1:,} runs, but {quoted(series)} has only "
            f"{count:,}. {most} more runs."
        )
    return [f"{series}~{steps}" for steps in range(first, last + 1)]


def locate(source: str, catalog: Catalog) -> Entry | None:
    """The stored run that `source` means, or None for a path. Where it could be either, refuse."""
    if not source:
        raise InputError("the source is empty. Give a file, a folder or a stored run.")
    if not os.path.exists(source):  # noqa: PTH110 - Path raises on a name too long for a file
        if len(expand(source, catalog)) > 1:
            raise InputError(f"{quoted(source)} is a range of runs. Give one run here.")
        is_path = _is_explicit_path(source)
        return None if is_path and not catalog.knows(source) else catalog.resolve(source)
    if not _is_explicit_path(source) and catalog.knows(source):
        raise InputError(
            f"{quoted(source)} is both a path and a stored run. Write {quoted('./' + source)} "
            f"for the path, or {quoted(source + '~0')} for the stored run."
        )
    return None


def identity(source: object) -> Hashable:
    """Equal for two paths or frames that are one thing, as a file and a link to it are."""
    if not isinstance(source, str | os.PathLike):
        return id(source)
    try:
        status = Path(source).stat()
    except (OSError, ValueError):
        return Path(source)
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(source)


def load_stored(
    store: Store,
    entry: Entry,
    options: Options,
    wanted: Collection[str] | None = None,
    may_defer: bool = False,
) -> Run:
    if _reshapes(store, entry, options):
        from clustergate.read.sources import reshape

        # Reshaping checks every column again, as for a cluster that nobody declared.
        run = reshape(store.load(entry), options)
    else:
        run = store.load(entry, None if wanted is None else {*wanted, *options.slices}, may_defer)
    run = replace(run, identity=run.fingerprint.get(RETRIES, entry.run_id))
    if options.qrels:
        note = f"{run.run_id} keeps the scores that it was stored with: --qrels applies to files."
        return replace(run, notes=(*run.notes, note))
    return run


def read_source(source: Any, options: Options) -> Run:
    """A file, a folder or a frame. A stored run need not wait for the readers to load."""
    from clustergate.read.sources import read_run

    if not isinstance(source, str | os.PathLike):
        run = read_run(source, options)
        return replace(run, source=run.origin)
    path = os.fspath(source)
    refuse_url(path)
    if options.qrels:
        from clustergate.analysis.trec_runs import read_ranked_run

        return replace(read_ranked_run(path, options), source=path, identity=identity(path))
    return replace(read_run(path, options), source=path, identity=identity(path))


def _load(
    source: Any, store: Store, catalog: Catalog, options: Options, wanted: Collection[str] | None
) -> Run:
    if isinstance(source, Run):
        return source
    entry = locate(source, catalog) if isinstance(source, str) else None
    if entry is None:
        return read_source(source, options)
    if wanted is not None and isinstance(manifest := store.record(entry), Manifest):
        wanted = {*wanted, *(metric.id for metric in manifest.metrics)}
    return replace(load_stored(store, entry, options, wanted, may_defer=True), source=source)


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
