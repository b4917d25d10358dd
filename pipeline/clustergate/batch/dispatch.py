"""Hands jobs out in batches, and yields each batch of rows as it is finished."""

from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future
from typing import Any

from clustergate.batch.dask_cluster import dask_workers
from clustergate.batch.jobs import Job, Settings
from clustergate.batch.worker import Batch, Decider, decide_jobs
from clustergate.host.processes import Workers, local_workers
from clustergate.host.threads import core_count, first_done
from clustergate.store.keys import Entry

# A worker takes a second or two to import its libraries, so less work than this stays here.
_SECONDS_WORTH_A_POOL = 5.0
# One batch runs while the next waits, so that no worker idles.
_BATCHES_PER_SLOT = 2


class _Queue:
    """Jobs not yet begun. Batches grow until they fill a worker's time, as runs vary in size."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        self._jobs = deque(jobs)
        self._size = 1

    def __len__(self) -> int:
        return len(self._jobs)

    def take(self, sharers: int) -> list[Job]:
        size = max(1, min(self._size, len(self) // sharers))
        return [self._jobs.popleft() for _ in range(size)]

    def settle(self, jobs: Sequence[Job], batch: Batch) -> None:
        """Take back the jobs that a batch did not reach."""
        self._jobs.extendleft(reversed(jobs[batch.done :]))
        self._size = 2 * batch.done


def _series_of(job: Job) -> str:
    run = job.candidate.target
    return run.label if isinstance(run, Entry) else ""


def dispatch(
    settings: Settings, jobs: Sequence[Job], workers: int | None, scheduler: Any
) -> Generator[Batch, None, None]:
    """With no `workers` or `scheduler`, start here, and use every core if much work remains."""
    # A name's runs go together, since each may be the next one's baseline.
    queue = _Queue(sorted(jobs, key=_series_of) if settings.request.compares else jobs)
    if scheduler is None and workers in (None, 1):
        yield from _here(settings, queue, may_leave=workers is None)
    if not queue:
        return
    if scheduler is None:
        opening = local_workers(min(workers or core_count(), len(queue)))
    else:
        opening = dask_workers(scheduler)
    with opening as pool:
        yield from _on_pool(settings, queue, pool, is_local=scheduler is None)


def _here(settings: Settings, queue: _Queue, may_leave: bool) -> Iterator[Batch]:
    decider = Decider(settings)
    warm = False  # The first batch also loads the kernels, so its time predicts nothing.
    while queue:
        jobs = queue.take(sharers=1)
        batch = decider.decide(jobs)
        queue.settle(jobs, batch)
        yield batch
        long = warm and len(queue) * batch.seconds / batch.done > _SECONDS_WORTH_A_POOL
        if may_leave and long and min(core_count(), len(queue)) > 1:
            return
        warm = True


def _on_pool(settings: Settings, queue: _Queue, pool: Workers, is_local: bool) -> Iterator[Batch]:
    running: dict[Future[Batch], list[Job]] = {}
    suspects: list[Job] = []  # The jobs that were running when a worker died.
    while queue or running:
        sharers = _BATCHES_PER_SLOT * pool.slots()
        while queue and len(running) < sharers and not suspects:
            jobs = queue.take(sharers)
            running[pool.submit(decide_jobs, settings, jobs, is_local)] = jobs
        for future in first_done(running):
            jobs = running.pop(future)
            if batch := _outcome(future, pool):
                queue.settle(jobs, batch)
                yield batch
            else:
                suspects += jobs
        if not running:
            yield from (_alone(settings, job, pool) for job in suspects)
            suspects.clear()


def _alone(settings: Settings, job: Job, pool: Workers) -> Batch:
    """Retry a job that was out when a worker died. If it kills one unaided, it is to blame."""
    (future,) = first_done([pool.submit(decide_jobs, settings, [job], False)])
    return _outcome(future, pool) or Decider(settings).blame(job)


def _outcome(future: Future[Batch], pool: Workers) -> Batch | None:
    """None where the worker died."""
    return None if isinstance(future.exception(), pool.crash) else future.result()
