"""A run's steps, the system and then each judge: what each is called on, and what stands."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any
from zlib import crc32

import polars as pl

from clustergate.execute.arguments import Binder, judge_binder, system_binder
from clustergate.execute.importing import UserFunction
from clustergate.execute.limits import Limits
from clustergate.model.cases import ERROR, PAYLOADS, TIME_OUT
from clustergate.running.dataset import Worksheet

IS_TIME_OUT = pl.col(ERROR).str.contains(TIME_OUT).fill_null(False)


@dataclass(frozen=True, kw_only=True)
class Step:
    """The calls of one function. Each series has an entry for every row of the worksheet."""

    # None for the system.
    criterion: str | None = None
    function: Callable[..., Any]
    binder: Binder
    limits: Limits
    # Rows that share a number here are called in order. A row whose number is null is not called.
    conversations: pl.Series
    # Whether a turn depends on those before it, through `history` or `session`.
    linked: bool = False
    # A checksum of the outputs to judge. A stored verdict is reused only while it matches.
    subjects: pl.Series | None = None

    def due(self, stored: pl.DataFrame) -> list[Sequence[int]]:
        """The rows to call, by conversation, given the results that are `stored` for each."""
        is_due = pl.col("output").is_null() & pl.col(ERROR).is_null()
        if self.linked:
            # A session cannot be picked up midway. Replaying a time-out would hide the tail.
            is_due = (pl.col("output").has_nulls() & ~IS_TIME_OUT.any()).over("conversation")
        rows = stored.with_columns(conversation=self.conversations).with_row_index("row")
        rows = rows.filter(is_due, pl.col("conversation").is_not_null())
        return rows.group_by("conversation", maintain_order=True).agg("row")["row"].to_list()


def system_step(system: UserFunction, sheet: Worksheet, stateless: bool, limits: Limits) -> Step:
    return Step(
        function=system.function,
        binder=system_binder(sheet.payloads["input"].to_list(), system.takes),
        limits=limits,
        conversations=_each_alone(sheet) if stateless else sheet.conversations,
        linked=bool(system.takes),
    )


def judge_step(
    criterion: str,
    judge: UserFunction,
    sheet: Worksheet,
    metadata: Sequence[pl.Series],
    excluded: pl.Series,
    limits: Limits,
) -> Step:
    given = sheet.payloads.select(*PAYLOADS, *metadata).fill_null("null").to_dict(as_series=False)
    return Step(
        criterion=criterion,
        function=judge.function,
        binder=judge_binder(given, _turns_before(judge, sheet), judge.takes),
        limits=limits,
        conversations=_each_alone(sheet).set(excluded | sheet.payloads["output"].is_null(), None),
        subjects=judged_subjects(judge, sheet),
    )


def judged_subjects(judge: UserFunction, sheet: Worksheet) -> pl.Series:
    """A checksum of each row's output, and of those before it if the judge takes `history`."""
    sums: list[int] = []
    for output, before in zip(sheet.payloads["output"], _turns_before(judge, sheet), strict=True):
        sums.append(crc32((output or "").encode(), 0 if before is None else sums[before]))
    return pl.Series(sums, dtype=pl.Int64)


def _each_alone(sheet: Worksheet) -> pl.Series:
    return pl.int_range(len(sheet.payloads), eager=True)


def _turns_before(judge: UserFunction, sheet: Worksheet) -> list[int | None]:
    """For each row, the latest turn of the history that the judge sees."""
    if "history" not in judge.takes:
        return [None] * len(sheet.payloads)
    rows = pl.DataFrame({"row": _each_alone(sheet), "conversation": sheet.conversations})
    return rows.select(pl.col("row").shift().over("conversation")).to_series().to_list()
