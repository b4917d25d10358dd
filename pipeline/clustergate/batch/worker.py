"""Decides a few jobs, in whichever process it is called. It reads the store itself."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path
from time import monotonic
from typing import NamedTuple

import polars as pl

from clustergate.analysis.analysis import Analysis
from clustergate.analysis.evaluation import decide
from clustergate.analysis.sources import load_stored, read_source
from clustergate.batch.jobs import File, Frame, Job, Settings, Target, Unresolved, content_of
from clustergate.batch.rows import Row, decided_rows, error_row, to_frame
from clustergate.model.cases import Run
from clustergate.model.errors import ClustergateError, InputError, StoreError
from clustergate.model.options import Options
from clustergate.store.errors import is_outage
from clustergate.store.keys import Entry
from clustergate.store.objects import is_url
from clustergate.store.runs import Store, open_store

# A worker reports about this often, which bounds the work that a kill can lose.
_SECONDS_PER_BATCH = 1.0


class Batch(NamedTuple):
    """The rows of the first `done` jobs."""

    rows: pl.DataFrame
    done: int
    seconds: float


def decide_jobs(settings: Settings, jobs: Sequence[Job]) -> Batch:
    """Decide jobs in order until they or the time run out. A bad run becomes an ERROR row."""
    start = monotonic()
    store = open_store(settings.request.options.store)
    _check_surroundings(settings, store, jobs)
    wanted = settings.request.wanted
    candidate = partial(load, store, settings.request.options.for_candidate(), wanted)
    baseline = lru_cache(maxsize=1)(
        partial(load, store, settings.request.options.for_baseline(), wanted)
    )
    rows: list[Row] = []
    done = 0
    for job in jobs:
        try:
            rows += _decide(settings, job, candidate(job.candidate), baseline)
        except (Exception, pl.exceptions.PanicException) as error:
            if is_outage(error):
                raise
            _check_surroundings(settings, store, [job])
            rows.append(failed(store, job, error))
        done += 1
        if monotonic() - start > _SECONDS_PER_BATCH:
            break
    return Batch(to_frame(rows), done, monotonic() - start)


def load(store: Store, options: Options, wanted: set[str], target: Target) -> Run:
    if isinstance(target, Unresolved):
        raise InputError(target.error)
    if isinstance(target, Entry):
        return load_stored(store, target, options, wanted)
    if isinstance(target, Frame):
        return read_source(target.data, options)
    run = read_source(target.path, options)
    _check_unchanged(target)
    return run


def failed(store: Store, job: Job, error: BaseException) -> Row:
    name = store.name_of(job.candidate) if isinstance(job.candidate, Entry) else None
    if isinstance(error, ClustergateError):
        return error_row(job, name, str(error), error.exit_code)
    return error_row(job, name, f"internal error: {type(error).__name__}: {error}", 5)


def _decide(
    settings: Settings, job: Job, run: Run, load_baseline: Callable[[Target], Run]
) -> list[Row]:
    request, baselines = settings.request, [load_baseline(job.baseline)] if job.baseline else []
    if baselines or not request.compares:
        return decided_rows(job, run.name, decide(Analysis([run, *baselines], request)), ())
    alone = request.without_baseline()
    comparisons = [rule for rule in request.rules if rule.kind]
    return decided_rows(
        job, run.name, decide(Analysis([run], alone)) if alone else None, comparisons
    )


def _check_surroundings(settings: Settings, store: Store, jobs: Sequence[Job]) -> None:
    """These faults are no one run's, so they stop the backfill."""
    reads_store = any(isinstance(job.candidate, Entry) for job in jobs)
    if reads_store and not (is_url(store.location) or Path(store.location).is_dir()):
        raise StoreError(
            f"cannot see the store {store.location}. "
            "Mount it at that path on every worker, or keep the store on S3."
        )
    for file in settings.side_files:
        _check_unchanged(file)


def _check_unchanged(file: File) -> None:
    if content_of(file.path) != file.content:
        raise InputError(f"{file.path} changed after the backfill began. Run the backfill again.")
