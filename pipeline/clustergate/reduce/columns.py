"""One run's columns as numbers, with the checks that a kind or a range asks of them."""

from collections.abc import Iterable, Mapping
from copy import copy

import polars as pl

from clustergate.metrics.kind import Fault
from clustergate.metrics.recoding import Recoding
from clustergate.model.cases import ERROR, ERRORED, Run, is_structural
from clustergate.model.errors import InputError, quoted
from clustergate.model.names import fold
from clustergate.model.values import Scores, to_scores
from clustergate.reduce.errors import RowErrors

_GLANCE_ROWS = 200
_COLUMNS_KEPT = 100
# Lets through the 1.0000001 that single-precision arithmetic can leave. It is cut to the range.
_RANGE_SLACK = 1e-6


class ScoreColumns:
    """One run's columns as numbers, read once unless there are very many. Null is missing."""

    def __init__(self, run: Run) -> None:
        self.run, self.errors = run, RowErrors(run)
        self._names = {fold(c): c for c in run.all_columns if not is_structural(c)}
        self._read: dict[str, Scores] = {}
        self._is_plain = True
        self._sound: dict[str, pl.Series] = {}
        self._recoded: dict[tuple[str, Recoding], Scores] = {}

    def recoded(self, recodings: Mapping[str, Recoding]) -> "ScoreColumns":
        """The same run, with the labels of these columns turned into numbers."""
        if not recodings:
            return self
        view = copy(self)
        view._read, view._sound, view._is_plain = {}, {}, False
        for name, recoding in recodings.items():
            if column := self._names.get(fold(name)):
                if (column, recoding) not in self._recoded:
                    self._recoded[column, recoding] = recoding.read(self.run.column(column))
                view._read[column] = self._recoded[column, recoding]
        return view

    def cells(self, name: str) -> pl.Series:
        """The column as it was read. It is empty where every row errored without naming it."""
        column = self._names.get(fold(name))
        return (
            self.run.column(column)
            if column
            else pl.Series(dtype=pl.Float64).clear(self.run.cases.height)
        )

    def has_own(self, name: str) -> bool:
        return fold(name) in self._names

    def is_built_in(self, name: str) -> bool:
        """Whether it is `errored`, whose scores are the errors themselves."""
        return fold(name) == ERRORED and not self.has_own(name)

    def find(self, name: str) -> str | None:
        found = self._names.get(fold(name), ERRORED if fold(name) == ERRORED else None)
        # Where every row errored, none may have named the metric. It is missing, not misspelt.
        return found or (name if self.all_errored and not is_structural(name) else None)

    @property
    def all_errored(self) -> bool:
        return ERROR in self.run.cases.columns and not self.run.cases[ERROR].has_nulls()

    def scores(self, column: str) -> Scores:
        if column not in self._read:
            if len(self._read) == _COLUMNS_KEPT:
                self._read, self._sound = {}, {}
            cells = self.cells(column)
            if self.is_built_in(column):
                cells = self.run.cases.get_column(ERROR, default=cells).is_not_null()
            self._read[column] = to_scores(cells)
        return self._read[column]

    def sound(self, name: str) -> pl.Series:
        """The scores of the rows that have no error."""
        if name not in self._sound:
            values = self.written(name)
            errored = None if self.is_built_in(name) else self.errors.errored
            self._sound[name] = values if errored is None else values.set(errored, None)
        return self._sound[name]

    def written(self, name: str) -> pl.Series:
        column = self.find(name)
        assert column is not None
        values, bad_row = self.scores(column)
        if bad_row is not None:
            raise InputError(
                f"{self.describe(column, bad_row)}, which is not a score. Write a finite number, "
                "true or false, or leave it empty if the score is missing. To give such labels "
                "scores, declare the metric with `values: "
                f"{{{quoted(self.cells(column)[bad_row])}: null}}`, or a number in place of null."
            )
        return values

    def describe(self, name: str, row: int) -> str:
        column = self._names.get(fold(name), name)
        value = self.run.column(column)[row]
        return f"{self.run.place(row)}: {quoted(column)} holds {quoted(value)}"

    def is_text(self, column: str) -> bool:
        """Whether the column is plainly words, found without reading every one of them."""
        values = self.run.column(column)
        if values.dtype != pl.String:
            return False
        glance = to_scores(values.drop_nulls().head(_GLANCE_ROWS))
        if glance.first_bad_row is None:
            return False
        mostly_words = 2 * glance.values.count() < len(glance.values)
        return mostly_words and not values.cast(pl.Float64, strict=False).is_finite().any()

    def is_pass_fail(self, name: str) -> bool:
        """Where every row errored, only their own scores can show what the column holds."""
        scores = self.sound(name) if self.sound(name).count() else self.written(name)
        if not {scores.min(), scores.max()} <= {0, 1, None}:
            return False
        # Only fractions lie between 0 and 1. Labels can be given any score, so they are looked at.
        kind = self.cells(name).dtype
        if self._is_plain and (kind.is_integer() or kind == pl.Boolean):
            return True
        return not ((scores != 0) & (scores != 1)).any()

    def refuse(self, faults: Iterable[Fault], source: str) -> None:
        for name, marks, why in faults:
            if (row := _first(pl.select(marks).to_series())) is not None:
                raise InputError(f"{self.describe(name or source, row)}, but {why}.")

    def require_within(self, name: str, low: float, high: float) -> None:
        scores, slack = self.sound(name), _RANGE_SLACK * (high - low)
        if (row := _first((scores < low - slack) | (scores > high + slack))) is not None:
            raise InputError(
                f"{self.describe(name, row)}, outside its declared range [{low:g}, {high:g}]. "
                f"Correct the score, or declare the true range with --range {name}=LOW:HIGH."
            )


def _first(marks: pl.Series) -> int | None:
    return marks.fill_null(False).arg_max() if marks.any() else None
