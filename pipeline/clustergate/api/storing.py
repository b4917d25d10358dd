"""Puts results into the store, tags them and lists them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from typing import Any, Unpack

import polars as pl

from clustergate.analysis.request import CheckedRequest
from clustergate.analysis.sources import locate, read_source
from clustergate.model.cases import Run
from clustergate.model.declarations import MetricSpec
from clustergate.model.errors import InputError, StoreError, quoted, suggestion
from clustergate.model.names import find_column
from clustergate.model.options import Keywords, Options, PathLike
from clustergate.read.yaml_files import PolicySource
from clustergate.reduce.catalog import MetricCatalog
from clustergate.reduce.columns import ScoreColumns
from clustergate.store.duplicates import find_new
from clustergate.store.keys import Entry
from clustergate.store.records import Manifest, Start
from clustergate.store.runs import open_store
from clustergate.store.tables import pack

_Time = str | date | None
# Later runs would all take the time of a mistyped year. A day allows for clocks and time zones.
_FURTHEST_AHEAD = timedelta(days=1)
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
    time: _Time | Iterable[_Time] = None,
    skip_existing: bool = False,
    policy: PolicySource | None = None,
    **keywords: Unpack[Keywords],
) -> Any:
    """Store a file, folder or frame as a new run, and return its id, which works as a source.

    A list of sources gives a list of ids; if one of them is bad, none is stored. `time` orders the
    run among others: now by default, and UTC where it has no zone. A list gives each source its
    own. With `skip_existing`, a source whose cases are already stored gives that run's id, unless
    `name` would then mean other cases. `policy` lends its `columns` and `slices`.
    """
    sources = source if isinstance(source, list | tuple) else [source]
    stored = store_sources(sources, name, time, skip_existing, policy, keywords)
    return [item.run_id for item in stored] if sources is source else stored[0].run_id


def store_sources(
    sources: Sequence[object],
    name: str | None,
    time: _Time | Iterable[_Time],
    skip_existing: bool,
    policy: PolicySource | None,
    keywords: Keywords,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> list[Ingested]:
    """Every source is read and checked before the first is written."""
    moments = _parse_times(time, len(sources))
    options = CheckedRequest.of(policy, keywords, decides=False).options
    store = open_store(options.store)
    store.check_run_name(name)
    runs = []
    for source, moment in zip(sources, moments, strict=True):
        run = _with_readable_scores(_declare(read_source(source, options), options))
        runs.append(pack(replace(run, time=moment)))
        progress(len(runs), len(sources))
    new, holders = find_new(store, name, runs) if skip_existing else (range(len(runs)), {})
    added = dict(zip(new, store.add([runs[place] for place in new], name), strict=True))
    holders |= {runs[place].digest: entry for place, entry in added.items()}
    entries = [added.get(place) or holders[run.digest] for place, run in enumerate(runs)]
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


def newest(entries: list[Entry], last: int | None) -> list[Entry]:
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


def _parse_times(time: _Time | Iterable[_Time], count: int) -> list[datetime | None]:
    times = [time] * count if isinstance(time, str) or not isinstance(time, Iterable) else [*time]
    if len(times) != count:
        raise InputError(f"give one time, or one for each source: {count:,}, not {len(times):,}.")
    return [None if each is None else _parse_time(each) for each in times]


def _parse_time(time: str | date) -> datetime:
    try:
        moment = datetime.fromisoformat(str(time).strip())
        moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise InputError(
            f"--time {quoted(time)}: write it as 2026-03-01, 2026-03-01T02:00 (both UTC) "
            "or 2026-03-01T02:00+01:00."
        ) from None
    if moment > datetime.now(UTC) + _FURTHEST_AHEAD:
        raise InputError(f"--time {quoted(time)} lies more than a day ahead. Check the date.")
    return moment


def _with_readable_scores(run: Run) -> Run:
    """Text among numbers is kept for a later policy, unless it leaves no metric to decide on."""
    catalog = MetricCatalog([ScoreColumns(run)], (), ())
    numeric, spoiled = catalog.discover(run.slices)
    if spoiled and not numeric and not catalog.columns[0].all_errored:
        catalog.refuse_without_metrics(spoiled)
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
