"""Puts results into the store, tags them and lists them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar, Unpack

import polars as pl

from clustergate.analysis.dating import Times
from clustergate.analysis.members import Member
from clustergate.analysis.request import CheckedRequest
from clustergate.analysis.series import gather, refuse_unordered
from clustergate.analysis.sources import is_one, locate
from clustergate.model.cases import Run
from clustergate.model.declarations import MetricSpec
from clustergate.model.errors import InputError, StoreError, quoted, suggestion
from clustergate.model.names import find_column
from clustergate.model.options import Keywords, Options, PathLike
from clustergate.read.splitting import as_date
from clustergate.read.yaml_files import PolicySource
from clustergate.reduce.columns import ScoreColumns
from clustergate.reduce.discovery import discover, refuse_without_scores
from clustergate.store.duplicates import find_new
from clustergate.store.records import Manifest, Start
from clustergate.store.runs import open_store
from clustergate.store.tables import pack

# Later runs would all take the time of a mistyped year. A day allows for clocks and time zones.
_FURTHEST_AHEAD = timedelta(days=1)
_Item = TypeVar("_Item")
_RUNS_SCHEMA: dict[str, Any] = {
    "run_id": str,
    "name": str,
    "time": pl.Datetime("us", "UTC"),
    "status": str,
    "tags": list[str],
    "rows": int,
    **dict.fromkeys(("origin", "digest", "error"), str),
}


@dataclass(frozen=True)
class Ingested:
    """The run that holds one source. It is an older one where the source was `skipped`."""

    source: str
    run_id: str
    skipped: bool
    notes: tuple[str, ...]


def ingest(
    source: object,
    name: str | None = None,
    *,
    time: Times = None,
    runs_by: str | None = None,
    time_from: str | None = None,
    skip_existing: bool = False,
    policy: PolicySource | None = None,
    **keywords: Unpack[Keywords],
) -> Any:
    """Store a file, folder or frame as a new run, and return its id, which works as a source.

    A list of sources, a dict of them by name or date, or a table that holds a run for each value
    of the column `runs_by`, gives a list of ids. If one run is bad, none is stored.

    `time` orders the run among others: now by default, and UTC where it has no zone. A list gives
    each source its own, and `time_from` takes it from a column or from the `"filename"`. With
    `skip_existing`, a source whose cases are already stored gives that run's id, unless `name`
    would then mean other cases. `policy` lends its `columns` and `slices`.
    """
    stored = ingest_each(source, name, time, runs_by, time_from, skip_existing, policy, **keywords)
    ids = [item.run_id for item in stored]
    return ids[0] if is_one(source) and len(ids) == 1 and not runs_by else ids


def ingest_each(
    source: object,
    name: str | None = None,
    time: Times = None,
    runs_by: str | None = None,
    time_from: str | None = None,
    skip_existing: bool = False,
    policy: PolicySource | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
    **keywords: Unpack[Keywords],
) -> list[Ingested]:
    """`ingest`, with what became of each source. All are checked before the first is written."""
    options = CheckedRequest.of(policy, keywords, decides=False).options
    if isinstance(source, list | tuple) and not source:
        return []
    with gather(source, options, None, runs_by, time_from, time) as members:
        store = open_store(options.store)
        names = [_name_for(member, name) for member in members]
        store.check_run_names(set(names))
        if name is not None:
            refuse_unordered(members)
        _refuse_future(members)
        runs = []
        for member, own_name in zip(members, names, strict=True):
            run = _with_readable_scores(_declare(member.load(store, options), options))
            runs.append(pack(replace(run, name=own_name)))
            del run  # Or it would be held while the next is read.
            progress(len(runs), len(members))
    new, holders = find_new(store, runs) if skip_existing else (range(len(runs)), {})
    added = dict(zip(new, store.add([runs[place] for place in new]), strict=True))
    by_digest = {runs[place].digest: entry for place, entry in added.items()}
    entries = [
        added.get(at) or by_digest.get(runs[at].digest) or holders[at] for at in range(len(runs))
    ]
    return [
        Ingested(run.outline.source, entries[place].run_id, place not in added, run.outline.notes)
        for place, run in enumerate(runs)
    ]


def tag(source: str, tag: str, *, store: PathLike | None = None) -> str:
    """Point `tag` at a stored run, which must be finished and whole, and return that run's id."""
    opened = open_store(Options.parse(store=store).store)
    entry = locate(source, opened.catalog())
    if entry is None:
        raise InputError(f"{quoted(source)} is a path, not a stored run. Ingest it first.")
    return opened.tag(entry.run_id, tag).run_id


def runs(
    name: str | None = None, *, last: int | None = None, store: PathLike | None = None
) -> pl.DataFrame:
    """The stored runs, newest first: all, those of one `name`, or only the `last` few.

    `status` is `finished`, `unfinished`, or `unreadable` with the cause in `error`.
    """
    opened = open_store(Options.parse(store=store).store)
    catalog = opened.catalog()
    entries = newest(catalog.select(name) if catalog.entries else [], last)[::-1]
    tags: dict[str, list[str]] = {}
    for word, run_id in catalog.tags.current().items():
        tags.setdefault(run_id, []).append(word)
    rows = [
        {"run_id": entry.run_id, "time": entry.time, "tags": tags.get(entry.run_id, [])}
        | _describe(record)
        for entry, record in zip(entries, opened.records(entries), strict=True)
    ]
    return pl.DataFrame(rows, schema=_RUNS_SCHEMA)


def newest(entries: list[_Item], last: int | None) -> list[_Item]:
    if last is not None and last < 1:
        raise InputError("--last must be at least 1.")
    return entries if last is None else entries[-last:]


def _describe(record: Manifest | Start | StoreError) -> dict[str, object]:
    if isinstance(record, StoreError):
        return {"status": "unreadable", "error": str(record)}
    if isinstance(record, Start):
        return {"status": "unfinished", "name": record.name}
    return {
        "status": "finished",
        "name": record.name,
        "rows": record.cases.rows,
        "origin": record.origin,
        "digest": record.digest,
    }


def _name_for(member: Member, name: str | None) -> str | None:
    """A date is a run's time, and would make each night a series of its own."""
    return member.name if name is None and member.name and not as_date(member.name) else name


def _refuse_future(members: Sequence[Member]) -> None:
    for member in members:
        if member.time and member.time > datetime.now(UTC) + _FURTHEST_AHEAD:
            raise InputError(
                f"{member.source}: {member.time:%Y-%m-%d} lies more than a day ahead. "
                "Check the date, or --time."
            )


def _with_readable_scores(run: Run) -> Run:
    """Text among numbers is kept for a later policy, unless it leaves no metric to decide on."""
    columns = ScoreColumns(run)
    if (found := discover(columns, run.slices)).spoiled and not columns.all_errored:
        refuse_without_scores(columns, found)
    return run


def _declare(run: Run, options: Options) -> Run:
    """Keep `--range` and `--slice` with the run, so that later commands need not repeat them."""
    metrics = {metric.id: metric for metric in run.metrics}
    for given, ends in options.ranges:
        name = _find("--range", given, [*metrics, *run.cases.columns], run)
        metric = metrics.get(name, MetricSpec(id=name))
        # A range other than 0 to 1 makes a mean of what a reader took for a rate.
        kind = None if metric.type == "rate" and ends != (0, 1) else metric.type
        metrics[name] = metric.model_copy(update={"range": ends, "type": kind})
    slices = [_find("--slice", given, run.cases.columns, run) for given in options.slices]
    return replace(
        run, metrics=tuple(metrics.values()), slices=tuple(dict.fromkeys([*run.slices, *slices]))
    )


def _find(option: str, name: str, choices: Iterable[str], run: Run) -> str:
    columns = list(choices)
    if (found := find_column(name, columns)) is None:
        raise InputError(
            f"{option}: {run.origin} has no column {quoted(name)}. {suggestion(name, columns)}"
        )
    return found
