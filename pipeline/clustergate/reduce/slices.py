"""The cases of a suite that hold each value of a column."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from clustergate.metrics.reduced import Flags
from clustergate.model.cases import visible_columns
from clustergate.model.errors import InputError, quoted, suggestion
from clustergate.model.samples import Integers
from clustergate.model.scopes import NO_VALUE
from clustergate.model.values import label_keys, to_labels
from clustergate.reduce.suite import Side, Suite

MOST_SLICES = 2_000
# The numbers of the cases without a label: those that errored, and the others.
_ERRORED, _UNLABELLED = -2, -1


class Slicing:
    """A suite by the values of one column. A pair takes its label from a run without an error."""

    def __init__(self, suite: Suite, name: str) -> None:
        found = [(side, case_labels(side, name)) for side in suite.sides]
        labelled = [(side, labels) for side, labels in found if labels is not None]
        if not labelled:
            run = suite.sides[0].run
            hint = suggestion(name, visible_columns(run.scan().head(0).collect()))
            raise InputError(f"{run.title} has no column {quoted(name)} to slice by. {hint}")
        trusted = (labels.set(side.errored, None) for side, labels in labelled)
        label = pl.select(pl.coalesce(*trusted, *(labels for _, labels in labelled))).to_series()
        values = label.drop_nulls().unique()
        values = values.filter(values != NO_VALUE)
        if not 0 < len(values) <= MOST_SLICES:
            raise InputError(
                f"The column {quoted(name)} has {len(values):,} distinct values, and a slice "
                f"column needs from 1 to {MOST_SLICES:,}. Slice by another column."
            )
        in_order = pl.first().sort_by(
            pl.first().cast(pl.Float64, strict=False), pl.first(), nulls_last=True
        )
        self.values = {v: n for n, v in enumerate(values.to_frame().select(in_order).to_series())}
        errored = pl.any_horizontal(side.errored for side in suite.sides)
        rest = pl.when(errored).then(_ERRORED).otherwise(_UNLABELLED)
        numbers = pl.lit(label).replace_strict(self.values, default=rest, return_dtype=pl.Int64)
        # Each case's slice.
        self.numbers: Integers = pl.select(numbers).to_series().to_numpy()
        self.has_unlabelled = bool((self.numbers == _UNLABELLED).any())
        self.errored = int((self.numbers == _ERRORED).sum())
        self.has_gaps = self.has_unlabelled or self.errored > 0
        # How a case's label differs between the runs, if one does.
        self.conflict = _conflict(suite, name, labelled)

    def slice(self, value: str) -> "Slice":
        """A value that no case has gives an empty slice."""
        unknown = _UNLABELLED if value == NO_VALUE else len(self.values)
        return Slice(self, self.values.get(value, unknown))

    def members(self, number: int) -> Integers:
        order, numbers = self._sorted
        return order[slice(*numbers.searchsorted([number, number + 1]))]

    @cached_property
    def _sorted(self) -> tuple[Integers, Integers]:
        order = np.argsort(self.numbers, kind="stable")
        return order, self.numbers[order]


@dataclass(frozen=True)
class Slice:
    slicing: Slicing
    number: int

    @property
    def members(self) -> Integers:
        return self.slicing.members(self.number)

    @property
    def unlabelled_numbers(self) -> tuple[int, ...]:
        return (_ERRORED,) if self.number == _UNLABELLED else (_ERRORED, _UNLABELLED)

    @property
    def unlabelled(self) -> Integers:
        return np.concatenate([self.slicing.members(number) for number in self.unlabelled_numbers])

    def is_errored(self, unlabelled: Integers) -> Flags:
        marks: Flags = self.slicing.numbers[unlabelled] == _ERRORED
        return marks


def slice_value(written: str) -> str:
    """A scope's value as slices spell it, so that `True` finds `true` and `1.0` finds `1`."""
    return str(label_keys(pl.Series([written])).item())


def _conflict(suite: Suite, name: str, labelled: list[tuple[Side, pl.Series]]) -> str | None:
    (first, own), *others = labelled
    for side, labels in others:
        if (differs := own.ne_missing(labels) & ~first.errored & ~side.errored).any():
            case = int(differs.arg_true().gather(suite.ids.filter(differs).arg_sort())[0])
            here, there = (quoted(each[case] or NO_VALUE) for each in (own, labels))
            return (
                f"case {quoted(suite.ids[case])} has {quoted(name)} {here} in {first.run.title} "
                f"but {there} in {side.run.title}, so a slice of it holds other cases in each run"
            )
    return None


def case_labels(side: Side, name: str) -> pl.Series | None:
    if (column := side.run.label_column(name)) is None:
        return None
    labels, split = side.cases.per_case(label_keys(to_labels(side.run.column(column))))
    if split is not None:
        raise InputError(
            f"{side.run.title}: the replicates of case {quoted(split)} differ "
            f"in {quoted(column)}. Slice by a column that describes the case."
        )
    return side.align(labels)
