"""Decide many runs under one policy."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from clustergate.analysis.dating import Times
from clustergate.analysis.request import CheckedRequest
from clustergate.analysis.series import select
from clustergate.analysis.sources import as_list
from clustergate.batch.checkpoint import Checkpoint
from clustergate.batch.dispatch import dispatch
from clustergate.batch.jobs import Job, Settings, jobs_against, jobs_alone, jobs_in_turn
from clustergate.batch.rows import JOB, NO_BASELINE, PLACE, SCHEMA
from clustergate.batch.worker import Decider
from clustergate.model.errors import InputError, quoted
from clustergate.model.formatting import counted
from clustergate.model.options import Keywords, Options, PathLike
from clustergate.model.states import Action
from clustergate.read.yaml_files import PolicySource, load_policy
from clustergate.report.files import check_report_path, write_report
from clustergate.report.frames import parquet
from clustergate.report.verdicts import ERROR
from clustergate.store.objects import is_url
from clustergate.store.runs import open_store

PREVIOUS = "previous"
OUTCOMES = (*(action.value for action in Action), ERROR)


@dataclass(frozen=True, repr=False)
class Backfill:
    """What a backfill decided."""

    rows: pl.DataFrame
    # How many runs ended as each of ALLOW, WARN, BLOCK and ERROR.
    counts: Mapping[str, int]
    # How many runs an earlier, interrupted backfill had already decided.
    resumed: int

    @property
    def exit_code(self) -> int:
        """2 where some run could not be decided, else 0. A blocked run is no failure here."""
        return 2 if self.counts[ERROR] else 0

    @property
    def without_baseline(self) -> int:
        """How many runs have a comparison rule that had nothing to compare with."""
        return self.rows.filter(pl.col("reasons").list.contains(NO_BASELINE))["source"].n_unique()

    def to_polars(self) -> pl.DataFrame:
        return self.rows

    def __repr__(self) -> str:
        total = sum(self.counts.values())
        outcomes = " · ".join(f"{count:,} {outcome}" for outcome, count in self.counts.items())
        return f"Backfill of {counted(total, 'run')}: {outcomes}"

    def __bool__(self) -> bool:
        raise TypeError("a backfill is neither true nor false. Read its `.counts` or `.rows`.")


def backfill(
    sources: Any = None,
    *,
    policy: PolicySource,
    out: PathLike | None = None,
    against: Any = None,
    window: int | None = None,
    name: str | None = None,
    runs_by: str | None = None,
    time_from: str | None = None,
    time: Times = None,
    workers: int | None = None,
    scheduler: Any = None,
    progress: Callable[[int, int], None] | None = None,
    **keywords: Unpack[Keywords],
) -> Backfill:
    """Decide each of `sources` (paths, frames or stored runs), or all stored runs, or one name's.

    A dict gives files and frames their names, and dates as keys their times. `runs_by` splits a
    table into a run for each value of a column. `time` lists the sources' times, and `time_from`
    takes them from a column or from the `"filename"`.

    `against` is a baseline, a list or range of them, or `"previous"` for the run of the same name
    before each one; with `window`, for up to that many runs.

    With `out`, a Parquet path, the rows are written there, and an interrupted call resumes when
    repeated. `workers` caps the processes; `scheduler`, an address or a Dask client, replaces them.
    """
    request = CheckedRequest.of(load_policy(policy), keywords, compares=against is not None)
    options = request.options
    against = None if against is None else as_list(against)
    in_turn = any(isinstance(each, str) and each == PREVIOUS for each in against or ())
    _check_arguments(options, against, workers, scheduler)
    _check_window(window, against, in_turn)
    if sources is not None and not isinstance(sources, Mapping):
        sources = as_list(sources)
    store = open_store(options.store)
    if out is not None:
        given = sources.values() if isinstance(sources, Mapping) else sources or ()
        _check_output(out, [*given, *(against or ()), options.suite, store.location])
    settings, catalog = Settings.of(request, store.location), store.catalog()
    checkpoint = None if out is None else Checkpoint(Path(out), settings.key)
    with select(sources, name, options, catalog, runs_by, time_from, time) as members:
        if against is None:
            jobs = jobs_alone(members)
        elif in_turn:
            jobs = jobs_in_turn(members, window or 1, catalog)
        else:
            jobs = jobs_against(members, against, catalog, request.tells_systems_apart)
            _check_baselines(settings, jobs, named=sources is not None)
        result = _decide_all(settings, jobs, checkpoint, workers, scheduler, progress)
    if out is not None and checkpoint:
        write_report(out, lambda ending: parquet(result.rows))
        checkpoint.remove()
    return result


def _decide_all(
    settings: Settings,
    jobs: Sequence[Job],
    checkpoint: Checkpoint | None,
    workers: int | None,
    scheduler: Any,
    progress: Callable[[int, int], None] | None,
) -> Backfill:
    parts = [checkpoint.read() if checkpoint else SCHEMA.to_frame()]
    keys, known = [job.key for job in jobs], set(parts[0][JOB])
    pending = [job for job, key in zip(jobs, keys, strict=True) if key not in known]
    done = resumed = len(jobs) - len(pending)
    with closing(dispatch(settings, pending, workers, scheduler)) as batches:
        for batch in batches:
            if checkpoint:
                checkpoint.save(batch.rows)
            parts.append(batch.rows)
            done += batch.done
            if progress:
                progress(done, len(jobs))
    order = pl.DataFrame({JOB: keys}).with_row_index("order")
    rows = pl.concat(parts).join(order, on=JOB).sort("order", PLACE)
    outcomes = rows.filter(pl.col(PLACE) == 0)["action"].fill_null(ERROR)
    counts = {outcome: int((outcomes == outcome).sum()) for outcome in OUTCOMES}
    return Backfill(rows.drop("order", JOB, PLACE).rechunk(), counts, resumed)


def _check_arguments(options: Options, against: Any, workers: int | None, scheduler: Any) -> None:
    if workers is not None and workers < 1:
        raise InputError("--workers must be at least 1.")
    if workers is not None and scheduler is not None:
        raise InputError("Give --workers or --scheduler, not both: a cluster has its own workers.")
    if against is None and (options.candidate_where or options.baseline_where):
        raise InputError("--candidate-where and --baseline-where need --against. Use --where.")
    if against is not None and options.skip_comparisons:
        raise InputError("Give --against or --skip-comparisons, not both.")


def _check_output(out: PathLike, inputs: Iterable[object]) -> None:
    if is_url(os.fspath(out)):
        raise InputError(
            "--out cannot be a URL. Give a local path, and upload the file afterwards."
        )
    if Path(out).suffix.lower() != ".parquet":
        raise InputError(f"--out {os.fspath(out)}: the rows are Parquet, so end it in .parquet.")
    paths = [os.fspath(path) for path in inputs if isinstance(path, str | os.PathLike)]
    check_report_path(out, [".parquet"], paths)
    folder = Path(out).parent
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"--out {os.fspath(out)}: {folder} is no folder that you can write to.")


def _check_window(window: int | None, against: list[Any] | None, in_turn: bool) -> None:
    if in_turn and len(against or ()) > 1:
        raise InputError("--against previous takes no other baseline. For more, use --window.")
    if window is not None and not (in_turn and window >= 1):
        raise InputError("--window needs --against previous, and must be at least 1.")


def _check_baselines(settings: Settings, jobs: Sequence[Job], named: bool) -> None:
    """A bad baseline that all runs share is one error, before the work starts."""
    baselines = max((job.baselines for job in jobs), key=len)
    if named and not baselines:
        raise InputError(
            f"{quoted(jobs[0].candidate.source)} and its baseline are the same run. Give another "
            "baseline or, if it holds both systems, tell them apart with --candidate-where and "
            "--baseline-where."
        )
    decider = Decider(settings)
    for baseline in baselines:
        decider.load_baseline(baseline)
