"""Many calls of one function, and the table of what came of them."""

from collections.abc import Callable, Generator, Sequence
from functools import partial
from inspect import iscoroutinefunction
from typing import Any

import polars as pl

from clustergate.execute.arguments import Binder
from clustergate.execute.board import TICK_SECONDS, Board, Outcome
from clustergate.execute.limits import Limits
from clustergate.execute.tasks import Tasks
from clustergate.execute.threads import Threads
from clustergate.model.cases import ERROR
from clustergate.model.config import ATTEMPTS, LATENCY
from clustergate.model.errors import UnfinishedRunError

# A late call that holds the only slot may take this many time-outs, or seconds if that is more.
_PATIENCE_TIMEOUTS = 10
_PATIENCE_SECONDS = 20


def call_each(
    function: Callable[..., Any],
    binder: Binder,
    conversations: Sequence[Sequence[int]],
    limits: Limits,
    linked: bool = False,
) -> Generator[list[Outcome]]:
    """Call `function` on each conversation's rows in order, and on conversations in parallel.

    Yields the calls that have just ended, many times a second. Closing it stops the work.
    """
    if not limits.never_overlap:  # Begun last, a long one would run on with the other slots idle.
        conversations = sorted(conversations, key=len, reverse=True)
    board = Board(partial(binder, function), conversations, limits, linked)
    is_async = iscoroutinefunction(function) or iscoroutinefunction(type(function).__call__)
    workers = (Tasks if is_async else Threads)(board, min(limits.concurrency, len(conversations)))
    patience = max(_PATIENCE_TIMEOUTS * limits.timeout, _PATIENCE_SECONDS)
    left = sum(map(len, conversations))
    try:
        workers.start()
        while left or board.slot_held_seconds():
            board.worker_left.wait(TICK_SECONDS)
            board.worker_left.clear()
            workers.supervise()
            ended = board.collect()
            left -= len(ended)
            yield ended
            if board.slot_held_seconds() > patience:
                raise UnfinishedRunError(
                    f"A call that timed out is still running after {patience:g} s, and under "
                    "`concurrency: 1` no other may begin."
                )
    finally:
        workers.stop()


def outcome_table(outcomes: Sequence[Outcome], keys: pl.DataFrame) -> pl.DataFrame:
    """The row of `keys` for each outcome, with `output`, `latency_ms`, `error` and `attempts`."""
    rows, outputs, seconds, errors, attempts = zip(*outcomes, strict=True) if outcomes else [()] * 5
    return keys[pl.Series(rows, dtype=pl.Int64)].with_columns(
        pl.Series("output", outputs, pl.Binary).cast(pl.String),
        pl.Series(LATENCY, seconds, pl.Float64) * 1000,
        pl.Series(ERROR, errors, pl.String),
        pl.Series(ATTEMPTS, attempts, pl.Int64),
    )
