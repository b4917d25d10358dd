"""Many calls of one function, and the table of what came of them."""

from collections.abc import Callable, Generator, Sequence
from inspect import iscoroutinefunction
from typing import Any

import polars as pl

from clustergate.execute.board import TICK_SECONDS, Board, Outcome
from clustergate.execute.outputs import guarded
from clustergate.execute.tasks import Tasks
from clustergate.execute.threads import Threads
from clustergate.model.cases import ERROR
from clustergate.model.config import LATENCY


def call_each(
    function: Callable[..., Any],
    arguments: Sequence[str],
    *,
    concurrency: int,
    timeout: float | None,
    by_name: bool = False,
) -> Generator[list[Outcome]]:
    """Call `function` on each JSON text, or with `by_name` on each JSON object's members.

    Yields the calls that have just ended, many times a second. Closing it stops the work.
    """
    make = (lambda given: function(**guarded(given))) if by_name else function
    board = Board(make, arguments, timeout)
    is_async = iscoroutinefunction(function) or iscoroutinefunction(type(function).__call__)
    left = len(arguments)
    workers = (Tasks if is_async else Threads)(board, min(concurrency, left))
    try:
        workers.start()
        while left:
            board.worker_left.wait(TICK_SECONDS)
            board.worker_left.clear()
            workers.supervise()
            ended = board.collect()
            left -= len(ended)
            yield ended
    finally:
        workers.stop()


def outcome_table(outcomes: Sequence[Outcome], keys: pl.DataFrame) -> pl.DataFrame:
    """The row of `keys` for each outcome, with its `output`, `latency_ms` and `error`."""
    positions, outputs, seconds, errors = zip(*outcomes, strict=True) if outcomes else [()] * 4
    return keys[pl.Series(positions, dtype=pl.Int64)].with_columns(
        pl.Series("output", outputs, pl.Binary).cast(pl.String),
        pl.Series(LATENCY, seconds, pl.Float64) * 1000,
        pl.Series(ERROR, errors, pl.String),
    )
