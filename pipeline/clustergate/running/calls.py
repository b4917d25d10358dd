"""Makes the calls that a run's journal lacks, and stores their results as they come."""

from collections.abc import Callable
from contextlib import closing
from time import monotonic
from typing import Any

import polars as pl

from clustergate.execute.board import Outcome
from clustergate.execute.calls import call_each, outcome_table
from clustergate.execute.signals import stop_requests
from clustergate.model.errors import UnfinishedRunError
from clustergate.store.journal import Journal

Progress = Callable[[int, int], None]
# A chunk's column for the evaluator that was called. It is null for the system.
_CRITERION = "criterion"
# A kill loses half a second of calls or, so that a long run has few chunks, this share of them.
_SECONDS_AT_RISK = 0.5
_SHARE_AT_RISK = 0.005


class Caller:
    """Calls `steps` functions in turn, each on the rows of `keys`."""

    def __init__(
        self,
        journal: Journal,
        keys: pl.DataFrame,
        concurrency: int,
        steps: int,
        progress: Progress | None,
    ) -> None:
        self._journal, self._keys, self._concurrency = journal, keys, concurrency
        self._chunks = journal.read()
        self._progress, self._done, self._total = progress, 0, steps * len(keys)
        self._began = self._stored_at = monotonic()

    def call(
        self,
        criterion: str | None,
        function: Callable[..., Any],
        arguments: pl.Series,
        timeout: float | None,
    ) -> pl.DataFrame:
        """Each row's `output`, `latency_ms` and `error`. A null argument makes no call."""
        due = arguments.is_not_null() & ~self._results(criterion)["called"].fill_null(False)
        keys = self._keys.filter(due).with_columns(pl.lit(criterion, pl.String).alias(_CRITERION))
        self._done += len(self._keys) - len(keys)
        batches = call_each(
            function,
            arguments.filter(due).to_list(),
            concurrency=self._concurrency,
            timeout=timeout,
            by_name=criterion is not None,
        )
        unstored: list[Outcome] = []
        with stop_requests() as stop_requested, closing(batches):
            for batch in batches:
                if stop_requested():
                    # Ctrl-C reaches the system's child processes too, so a new error may be ours.
                    unstored += (outcome for outcome in batch if outcome.error is None)
                    break
                unstored += batch
                self._done += len(batch)
                if self._progress:
                    self._progress(self._done, self._total)
                if self._is_time_to_store():
                    self._store(unstored, keys)
            batches.close()
            self._store(unstored, keys)
        if stop_requested():
            raise UnfinishedRunError(
                f"{self._journal.run_id} was interrupted, and its finished calls are stored. "
                f"Go on with the same command and: --resume {self._journal.run_id}"
            )
        return self._results(criterion)

    def _is_time_to_store(self) -> bool:
        now = monotonic()
        return now - self._stored_at >= max(_SECONDS_AT_RISK, _SHARE_AT_RISK * (now - self._began))

    def _store(self, outcomes: list[Outcome], keys: pl.DataFrame) -> None:
        if outcomes:
            self._chunks.append(outcome_table(outcomes, keys))
            self._journal.append(self._chunks[-1])
            self._stored_at = monotonic()
            outcomes.clear()

    def _results(self, criterion: str | None) -> pl.DataFrame:
        if not self._chunks:
            return no_calls(self._keys).with_columns(called=False)
        calls = pl.concat(self._chunks).filter(pl.col(_CRITERION).eq_missing(criterion))
        # Two processes that resumed at once may both have made a call.
        calls = calls.unique(self._keys.columns, keep="first").with_columns(called=True)
        return self._keys.join(calls, on=self._keys.columns, how="left", maintain_order="left")


def no_calls(keys: pl.DataFrame) -> pl.DataFrame:
    """What `Caller.call` would give had no row been called."""
    return outcome_table([], keys).clear(len(keys))
