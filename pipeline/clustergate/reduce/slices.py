"""The cases of a suite that hold each value of a column."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from clustergate.model.cases import visible_columns
from clustergate.model.errors import InputError, quoted, suggestion
from clustergate.model.names import find_column
from clustergate.model.samples import Integers
from clustergate.model.scopes import NO_VALUE
from clustergate.model.values import label_keys, to_labels
from clustergate.reduce.scores import CaseScores
from clustergate.reduce.suite import Side, Suite

MOST_SLICES = 2_000


@dataclass(frozen=True)
class Slices:
    members: dict[str, Integers]
    # Errored cases without the column. Any slice could be theirs, so each counts them as missing.
    strays: Integers
    # Other cases without the column. Those that have a score are a slice of their own.
    unlabelled: Integers
    # How a case's label differs between the runs, if one does.
    conflict: str | None

    def select(self, value: str, sides: Sequence[CaseScores]) -> tuple[Integers, list[CaseScores]]:
        """A slice's cases and their scores. One with no label and no score is a stray too."""
        scoreless = np.any([side.unseen[self.unlabelled] == 1 for side in sides], axis=0)
        strays = np.concatenate([self.strays, self.unlabelled[scoreless]])
        absent = self.unlabelled[~scoreless] if value == NO_VALUE else strays[:0]
        cases = np.concatenate([self.members.get(value, absent), strays])
        return cases, [side.take(cases, strays=len(strays)) for side in sides]


def slice_value(written: str) -> str:
    """A scope's value as slices spell it, so that `True` finds `true` and `1.0` finds `1`."""
    return str(label_keys(pl.Series([written])).item())


def slice_suite(suite: Suite, name: str) -> Slices:
    """A pair takes its label from a run in which it has no error, where there is one."""
    found = [(side, _case_labels(side, name)) for side in suite.sides]
    labelled = [(side, labels) for side, labels in found if labels is not None]
    if not labelled:
        run = suite.sides[0].run
        known = visible_columns(run.cases)
        raise InputError(
            f"{run.title} has no column {quoted(name)} to slice by. {suggestion(name, known)}"
        )
    trusted = (labels.set(_errored(side), None) for side, labels in labelled)
    label = pl.select(pl.coalesce(*trusted, *(labels for _, labels in labelled))).to_series()
    label = label.replace(NO_VALUE, None)
    cases = label.to_frame("label").with_row_index("case").drop_nulls()
    groups = cases.group_by("label").agg("case").sort("label")
    if not 0 < len(groups) <= MOST_SLICES:
        raise InputError(
            f"The column {quoted(name)} has {len(groups):,} distinct values, and a slice column "
            f"needs from 1 to {MOST_SLICES:,}. Slice by another column."
        )
    by_number = pl.col("label").cast(pl.Float64, strict=False)
    groups = groups.sort(by_number, nulls_last=True, maintain_order=True)
    members = {
        value: cases.to_numpy().astype(np.int64)
        for value, cases in zip(groups["label"], groups["case"], strict=True)
    }

    unlabelled = label.is_null().to_numpy()
    errored = np.logical_or.reduce([_errored(side).to_numpy() for side in suite.sides])
    strays, others = np.flatnonzero(unlabelled & errored), np.flatnonzero(unlabelled & ~errored)
    return Slices(members, strays, others, _conflict(suite, name, labelled))


def _errored(side: Side) -> pl.Series:
    """The suite's cases that errored in this run, or that it lacks."""
    errors = side.cases.errors
    marks = (
        pl.repeat(False, len(side.cases.ids), eager=True)
        if errors is None
        else errors.is_not_null()
    )
    return side.align(marks).fill_null(True)


def _conflict(suite: Suite, name: str, labelled: list[tuple[Side, pl.Series]]) -> str | None:
    (first, own), *others = labelled
    for side, labels in others:
        if (differs := own.ne_missing(labels) & ~_errored(first) & ~_errored(side)).any():
            case = int(differs.arg_true().gather(suite.ids.filter(differs).arg_sort())[0])
            here, there = (quoted(each[case] or NO_VALUE) for each in (own, labels))
            return (
                f"case {quoted(suite.ids[case])} has {quoted(name)} {here} in {first.run.title} "
                f"but {there} in {side.run.title}, so a slice of it holds other cases in each run"
            )
    return None


def _case_labels(side: Side, name: str) -> pl.Series | None:
    columns = side.run.cases.columns
    column = find_column(name, columns) or find_column(f"metadata.{name}", columns)
    if column is None:
        return None
    labels, split = side.cases.per_case(label_keys(to_labels(side.run.cases[column])))
    if split is not None:
        raise InputError(
            f"{side.run.title}: the replicates of case {quoted(split)} differ "
            f"in {quoted(column)}. Slice by a column that describes the case."
        )
    return side.align(labels)
