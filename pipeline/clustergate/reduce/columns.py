"""One run's columns as numbers, with the checks that a kind or a range asks of them."""

import polars as pl

from clustergate.model.cases import ERROR, Run, is_structural
from clustergate.model.errors import InputError, quoted
from clustergate.model.names import fold
from clustergate.model.values import Scores, to_scores
from clustergate.reduce.errors import RowErrors

_GLANCE_ROWS = 200
# Lets through the 1.0000001 that single-precision arithmetic can leave. It is cut to the range.
_RANGE_SLACK = 1e-6


class ScoreColumns:
    """One run's columns as numbers, each read once. Null is missing."""

    def __init__(self, run: Run) -> None:
        self.run, self.errors = run, RowErrors(run)
        self._names = {fold(c): c for c in run.cases.columns if not is_structural(c)}
        self._read: dict[str, Scores] = {}

    def find(self, name: str) -> str | None:
        found = self._names.get(fold(name))
        # Where every row errored, none may have named the metric. It is missing, not misspelt.
        return found or (name if self.all_errored and not is_structural(name) else None)

    @property
    def all_errored(self) -> bool:
        return ERROR in self.run.cases.columns and not self.run.cases[ERROR].has_nulls()

    def scores(self, column: str) -> Scores:
        if column not in self._read:
            cases = self.run.cases
            if fold(column) in self._names:
                self._read[column] = to_scores(cases[column])
            else:
                self._read[column] = Scores(pl.Series(dtype=pl.Float64).clear(cases.height), None)
        return self._read[column]

    def sound(self, name: str) -> pl.Series:
        """The scores of the rows that have no error."""
        values, errored = self.written(name), self.errors.errored
        return values if errored is None else values.set(errored, None)

    def written(self, name: str) -> pl.Series:
        column = self.find(name)
        assert column is not None
        values, bad_row = self.scores(column)
        if bad_row is not None:
            raise InputError(
                f"{self.describe(column, bad_row)}, which is not a score. Write a finite number, "
                "true or false, or leave it empty if the score is missing."
            )
        return values

    def describe(self, name: str, row: int) -> str:
        column = self._names.get(fold(name), name)
        value = self.run.cases[column][row]
        return f"{self.run.place(row)}: {quoted(column)} holds {quoted(value)}"

    def is_text(self, column: str) -> bool:
        """Whether the column is plainly words, found without reading every one of them."""
        values = self.run.cases[column]
        if values.dtype != pl.String:
            return False
        glance = to_scores(values.drop_nulls().head(_GLANCE_ROWS))
        if glance.first_bad_row is None:
            return not glance.values.count() and not self.scores(column).values.count()
        mostly_words = 2 * glance.values.count() < len(glance.values)
        return mostly_words and not values.cast(pl.Float64, strict=False).is_finite().any()

    def first_not_pass_fail(self, name: str) -> int | None:
        """Where every row errored, only their own scores can show what the column holds."""
        scores = self.sound(name) if self.sound(name).count() else self.written(name)
        return _first((scores != 0) & (scores != 1))

    def require_pass_fail(self, name: str, purpose: str) -> None:
        if (row := self.first_not_pass_fail(name)) is not None:
            raise InputError(
                f"{self.describe(name, row)}, but {purpose} takes only true/false, pass/fail, "
                "yes/no or 1/0."
            )

    def require_within(self, name: str, low: float, high: float) -> None:
        scores, slack = self.sound(name), _RANGE_SLACK * (high - low)
        if (row := _first((scores < low - slack) | (scores > high + slack))) is not None:
            raise InputError(
                f"{self.describe(name, row)}, outside its declared range [{low:g}, {high:g}]. "
                f"Correct the score, or declare the true range with --range {name}=LOW:HIGH."
            )


def _first(marks: pl.Series) -> int | None:
    return marks.fill_null(False).arg_max() if marks.any() else None
