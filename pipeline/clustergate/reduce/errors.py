"""What a row's error does to its scores: it may make a rule harder to pass, and never easier."""

import math
from functools import cached_property

import polars as pl

from clustergate.model.cases import ERROR, TIME_OUT, Run
from clustergate.model.name_hints import per_second

_SECONDS_ALLOWED = r"timed out after (\d[\d.e+-]*) ?s"


class RowErrors:
    """Marks on one run's rows. None stands for no row at all."""

    def __init__(self, run: Run) -> None:
        self._run = run

    @cached_property
    def errored(self) -> pl.Series | None:
        """Rows whose call failed. An evaluator's own error costs only that evaluator's score."""
        errors = self._run.cases.get_column(ERROR, default=None)
        if errors is None:
            return None
        if not self._run.metrics:
            return _if_any(errors.is_not_null())
        evaluators = [metric.id.partition(".")[0] for metric in self._run.metrics]
        evaluators += [metric.id for metric in self._run.metrics]
        named = errors.str.extract(r"^(.+?): ").is_in(evaluators).fill_null(False)
        return _if_any(errors.is_not_null() & ~named)

    @cached_property
    def timed_out(self) -> pl.Series | None:
        if self.errored is None:
            return None
        return _if_any(self.errored & self._run.cases[ERROR].str.contains(TIME_OUT))

    def time_limit(self, durations: pl.Series, column: str) -> tuple[float, bool]:
        """The least that the limit can be, and whether the errors or their rows state it."""
        assert self.timed_out is not None
        errors = self._run.cases[ERROR].filter(self.timed_out)
        stated = errors.str.extract(_SECONDS_ALLOWED).cast(pl.Float64, strict=False)
        limit = _largest(stated * (per_second(column) or 0), durations.filter(self.timed_out))
        slowest = _largest(durations.filter(~self.timed_out))
        return max(limit, slowest), limit > 0 and limit >= slowest


def _largest(*columns: pl.Series) -> float:
    found = (column.max() for column in columns)
    return max((x for x in found if isinstance(x, float) and math.isfinite(x)), default=0.0)


def _if_any(marks: pl.Series) -> pl.Series | None:
    return marks.fill_null(False) if marks.any() else None
