"""Makes the calls that a run's journal lacks, and stores their results as they come."""

from collections.abc import Callable
from time import monotonic

import polars as pl

from clustergate.execute.board import Outcome
from clustergate.execute.calls import call_each, outcome_table
from clustergate.execute.signals import stop_requests
from clustergate.model.config import ATTEMPTS
from clustergate.model.errors import UnfinishedRunError
from clustergate.running.steps import Step
from clustergate.store.journal import Journal

Progress = Callable[[int, int], None]
# A chunk's columns for a step's `criterion` and `subjects`. Both are null for the system.
_CRITERION = "criterion"
_SUBJECT = "subject"
# A kill loses half a second of calls or, so that a long run has few chunks, this share of them.
_SECONDS_AT_RISK = 0.5
_SHARE_AT_RISK = 0.005


class Caller:
    """Takes a number of `steps` in turn, each on the rows of `keys`."""

    def __init__(
        self, journal: Journal, keys: pl.DataFrame, steps: int, progress: Progress | None
    ) -> None:
        self._journal, self._keys = journal, keys
        self._chunks = journal.read()
        self._progress, self._done, self._total = progress, 0, steps * len(keys)
        self._began = self._stored_at = monotonic()

    def call(self, step: Step) -> pl.DataFrame:
        """Each row's `output`, `latency_ms`, `error` and `attempts`."""
        keys = chunk_keys(self._keys, step.criterion, step.subjects)
        try:
            self._make_calls(step, keys)
        except UnfinishedRunError as cause:
            run_id = self._journal.run_id
            raise UnfinishedRunError(
                f"{cause} The finished calls of {run_id} are stored. "
                f"Go on with the same command and: --resume {run_id}"
            ) from None
        return self._results(keys)

    def _make_calls(self, step: Step, keys: pl.DataFrame) -> None:
        due = step.due(self._results(keys))
        self._done += len(keys) - sum(map(len, due))
        batches = call_each(step.function, step.binder, due, step.limits, step.linked)
        unstored: list[Outcome] = []
        with stop_requests() as stop_requested:
            try:
                for batch in batches:
                    if stop_requested():
                        # Ctrl-C reaches the system's child processes, so a new error may be ours.
                        unstored += (outcome for outcome in batch if outcome.error is None)
                        break
                    unstored += batch
                    self._done += len(batch)
                    if self._progress:
                        self._progress(self._done, self._total)
                    if self._is_time_to_store():
                        self._store(unstored, keys)
            finally:
                batches.close()
                self._store(unstored, keys)
        if stop_requested():
            raise UnfinishedRunError("The run was interrupted.")

    def _is_time_to_store(self) -> bool:
        now = monotonic()
        return now - self._stored_at >= max(_SECONDS_AT_RISK, _SHARE_AT_RISK * (now - self._began))

    def _store(self, outcomes: list[Outcome], keys: pl.DataFrame) -> None:
        if outcomes:
            self._chunks.append(outcome_table(outcomes, keys))
            outcomes.clear()
            self._journal.append(self._chunks[-1])
            self._stored_at = monotonic()

    def _results(self, keys: pl.DataFrame) -> pl.DataFrame:
        if not self._chunks:
            return no_calls(keys)
        # Chunks that release 0.1 wrote have no subjects or attempts.
        calls = pl.concat([outcome_table([], keys), *self._chunks], how="diagonal")
        asked = [*self._keys.columns, _CRITERION]
        calls = calls.join(keys, on=asked, nulls_equal=True, suffix="@", maintain_order="left")
        calls = calls.filter((pl.col(_SUBJECT) == pl.col(f"{_SUBJECT}@")).fill_null(True))
        # A conversation is stored in one chunk, so its last results all come from one session.
        calls = calls.unique(asked, keep="last").with_columns(pl.col(ATTEMPTS).fill_null(1))
        return self._keys.join(calls, on=self._keys.columns, how="left", maintain_order="left")


def chunk_keys(
    keys: pl.DataFrame, criterion: str | None, subjects: pl.Series | None
) -> pl.DataFrame:
    """The columns that say, in the journal, which call a result is of."""
    return keys.with_columns(
        pl.lit(criterion, pl.String).alias(_CRITERION), pl.lit(subjects, pl.Int64).alias(_SUBJECT)
    )


def no_calls(keys: pl.DataFrame) -> pl.DataFrame:
    """What `Caller.call` would give had no row been called."""
    return outcome_table([], keys).clear(len(keys))
