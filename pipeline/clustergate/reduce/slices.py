"""The cases of a suite that hold each value of a column."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from clustergate.model.cases import visible_columns
from clustergate.model.errors import InputError, quoted, suggestion
from clustergate.model.names import find_column, fold
from clustergate.model.samples import Integers
from clustergate.model.values import to_labels
from clustergate.reduce.scores import CaseScores
from clustergate.reduce.suite import Side, Suite

MOST_SLICES = 2_000


@dataclass(frozen=True)
class Slices:
    members: dict[str, Integers]
    # Errored cases without the column. Any slice could be theirs, so each counts them as missing.
    strays: Integers
    # Other cases without the column, which no slice holds.
    unlabelled: Integers

    def select(self, value: str, sides: Sequence[CaseScores]) -> tuple[Integers, list[CaseScores]]:
        """A slice's cases and their scores. One with no label and no score is a stray too."""
        scoreless = np.any([side.unseen[self.unlabelled] == 1 for side in sides], axis=0)
        strays = np.concatenate([self.strays, self.unlabelled[scoreless]])
        cases = np.concatenate([self.members.get(value, strays[:0]), strays])
        return cases, [side.take(cases, strays=len(strays)) for side in sides]

    def spelling(self, value: str) -> str:
        """The value as the data have it, so that `True` finds `true` and `1.0` finds `1`."""
        if value in self.members:
            return value
        alike = [known for known in self.members if _plain(known) == _plain(value)]
        return alike[0] if len(alike) == 1 else value


def _plain(value: str) -> str:
    return fold(value).removesuffix(".0")


def slice_suite(suite: Suite, name: str) -> Slices:
    """A pair belongs to the slice that either run gives it."""
    labels = [found for side in suite.sides if (found := _case_labels(side, name)) is not None]
    if not labels:
        run = suite.sides[0].run
        known = visible_columns(run.cases)
        raise InputError(
            f"{run.title} has no column {quoted(name)} to slice by. {suggestion(name, known)}"
        )
    frames = [label.to_frame("label").with_row_index("case") for label in labels]
    if len(frames) == 2:
        frames[1] = frames[1].filter(labels[1].ne_missing(labels[0]))
    groups = pl.concat(frames).drop_nulls().group_by("label").agg("case").sort("label")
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

    unlabelled = np.logical_and.reduce([label.is_null().to_numpy() for label in labels])
    errored = np.zeros(len(suite), bool)
    if unlabelled.any():
        for side in suite.sides:
            if (errors := side.cases.errors) is not None:
                errored |= side.align(errors).is_not_null().to_numpy()
            if side.positions is not None:
                errored |= side.positions.is_null().to_numpy()
    return Slices(
        members, np.flatnonzero(unlabelled & errored), np.flatnonzero(unlabelled & ~errored)
    )


def _case_labels(side: Side, name: str) -> pl.Series | None:
    columns = side.run.cases.columns
    column = find_column(name, columns) or find_column(f"metadata.{name}", columns)
    if column is None:
        return None
    labels, split = side.cases.per_case(to_labels(side.run.cases[column]))
    if split is not None:
        raise InputError(
            f"{side.run.title}: the replicates of case {quoted(split)} differ "
            f"in {quoted(column)}. Slice by a column that describes the case."
        )
    return side.align(labels)
