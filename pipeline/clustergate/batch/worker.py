"""Decides a few jobs, in whichever process it is called. It reads the store itself."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from time import monotonic
from typing import NamedTuple

import polars as pl

from clustergate.analysis.analysis import Analysis
from clustergate.analysis.evaluation import decide
from clustergate.analysis.members import File, Member
from clustergate.analysis.sources import refuse_repeats, without_copies, without_retried
from clustergate.batch.jobs import Job, Settings, content_of
from clustergate.batch.rows import SCHEMA, Row, decided_rows, error_row
from clustergate.model.cases import PayloadLoader, Run, no_payloads
from clustergate.model.errors import ClustergateError, InputError, StoreError, is_outage
from clustergate.model.options import Options
from clustergate.store.objects import is_url
from clustergate.store.runs import open_store

# A worker reports about this often, which bounds the work that a kill can lose.
_SECONDS_PER_BATCH = 1.0
_kept: "Decider | None" = None


class Batch(NamedTuple):
    """The rows of the first `done` jobs."""

    rows: pl.DataFrame
    done: int
    seconds: float


class Decider:
    """Keeps the runs of its last job, since the next mostly needs the same."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._request = settings, settings.request
        options = self._request.options
        self._store = open_store(options.store)
        self._wanted = self._request.wanted
        self._candidate, self._baseline = options.for_candidate(), options.for_baseline()
        self._held: dict[object, Run] = {}

    def decide(self, jobs: Sequence[Job]) -> Batch:
        """Decide jobs in order until they or the time run out. A bad run becomes an ERROR row."""
        start = monotonic()
        self._check_surroundings(jobs)
        rows: list[Row] = []
        done = 0
        for job in jobs:
            try:
                rows += self._rows(job)
            except (Exception, pl.exceptions.PanicException) as error:
                if is_outage(error):
                    raise
                self._check_surroundings([job])
                rows.append(error_row(job, job.candidate.name_in(self._store), error))
            done += 1
            if monotonic() - start > _SECONDS_PER_BATCH:
                break
        return Batch(pl.from_dicts(rows, SCHEMA), done, monotonic() - start)

    def blame(self, job: Job) -> Batch:
        """The row of a job that killed the worker which had it."""
        error = ClustergateError("its worker died while deciding it, perhaps for lack of memory.")
        row = error_row(job, job.candidate.name_in(self._store), error)
        return Batch(pl.from_dicts([row], SCHEMA), 1, 0)

    def load_baseline(self, member: Member) -> Run:
        return self._load(member, self._baseline)

    def _rows(self, job: Job) -> list[Row]:
        needed = {_key(member, self._baseline) for member in job.baselines}
        needed.add(_key(job.candidate, self._candidate))
        self._held = {key: run for key, run in self._held.items() if key in needed}
        run, request = self._load(job.candidate, self._candidate), self._request
        loaded = [self.load_baseline(member) for member in job.baselines]
        baselines = without_retried(loaded, run)
        refuse_repeats((baseline.title, baseline.identity) for baseline in baselines)
        baselines = without_copies(baselines)
        counted = set(map(id, baselines))
        used = (m for m, each in zip(job.baselines, loaded, strict=True) if id(each) in counted)
        if baselines or not request.compares:
            evaluation = decide(Analysis([run, *baselines], request))
            return decided_rows(job, run.name, list(used), evaluation, ())
        alone = request.without_baseline()
        evaluation_alone = decide(Analysis([run], alone)) if alone else None
        comparisons = [rule for rule in request.rules if rule.kind]
        return decided_rows(job, run.name, [], evaluation_alone, comparisons)

    def _load(self, member: Member, options: Options) -> Run:
        if (run := self._held.get(key := _key(member, options))) is None:
            run = member.load(self._store, options, self._wanted)
            if isinstance(member.target, File):
                _check_unchanged(member.target)
            run = self._held[key] = replace(run, payloads=_remembering(run.payloads))
        return run if run.source == member.source else replace(run, source=member.source)

    def _check_surroundings(self, jobs: Sequence[Job]) -> None:
        """These faults are no one run's, so they stop the backfill."""
        location = self._store.location
        reads_store = any(job.candidate.run_id for job in jobs)
        if reads_store and not (is_url(location) or Path(location).is_dir()):
            raise StoreError(
                f"cannot see the store {location}. "
                "Mount it at that path on every worker, or keep the store on S3."
            )
        for file in self._settings.side_files:
            _check_unchanged(file)


def decide_jobs(settings: Settings, jobs: Sequence[Job], own_process: bool) -> Batch:
    """What a worker is sent. Only a process that ends with the backfill keeps runs for later."""
    global _kept
    if not own_process:
        return Decider(settings).decide(jobs)
    _kept = _kept or Decider(settings)
    return _kept.decide(jobs)


def _key(member: Member, options: Options) -> object:
    return member.target, member.name, options.where


def _remembering(load: PayloadLoader) -> PayloadLoader:
    """Each comparison looks at the same few cases' payloads."""
    if load is no_payloads:
        return load
    remembered = lru_cache(maxsize=2)(load)
    return lambda ids: remembered(None if ids is None else tuple(ids))


def _check_unchanged(file: File) -> None:
    if content_of(file.path) != file.content:
        raise InputError(f"{file.path} changed after the backfill began. Run the backfill again.")
