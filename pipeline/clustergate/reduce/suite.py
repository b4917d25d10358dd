"""The cases of one run, or of several paired by id, and the clusters that they form."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import combinations
from typing import cast

import numpy as np
import polars as pl

from clustergate.model.cases import (
    ERROR,
    GROUP,
    ID,
    NEVER_RAN,
    PLANNED,
    REPLICATE,
    SEVERAL_GROUPS,
    TIME_ORDER,
    Run,
)
from clustergate.model.errors import InputError, quoted
from clustergate.model.names import find_column
from clustergate.model.samples import Integers
from clustergate.model.values import to_labels
from clustergate.reduce.columns import ScoreColumns
from clustergate.reduce.grouping import number_labels


class RunCases:
    """One run's rows, gathered into cases."""

    def __init__(self, run: Run) -> None:
        self.run = run
        # Each row's case; None when rows and cases are the same.
        self.case_of_row: Integers | None = None
        self.replicates = 1
        if REPLICATE in run.cases.columns:
            self.case_of_row, self.ids = number_labels(run.cases[ID])
            self.replicates = int(np.bincount(self.case_of_row).max())

    def __len__(self) -> int:
        return self.run.cases.height if self.case_of_row is None else len(self.ids)

    @cached_property
    def ids(self) -> pl.Series:
        return self.run.column(ID)

    def per_case(self, labels: pl.Series) -> tuple[pl.Series, str | None]:
        """Each case's label, and the id of the first case whose replicates disagree on it."""
        if self.case_of_row is None:
            return labels, None
        label = pl.col("label")
        cases = (
            pl.DataFrame({"case": self.case_of_row, "label": labels})
            .group_by("case")
            .agg(label.min(), split=label.min() != label.max())
            .sort("case")
        )
        return cases["label"], next(iter(self.ids.filter(cases["split"]).head(1)), None)

    @cached_property
    def _grouping(self) -> tuple[pl.Series | None, str | None]:
        groups = self.run.column(GROUP) if GROUP in self.run.all_columns else None
        if groups is None or groups.null_count() == len(groups):
            return None, None
        return self.per_case(groups)

    @property
    def groups(self) -> pl.Series | None:
        return self._grouping[0]

    @property
    def errors(self) -> pl.Series | None:
        errors = self.run.cases.get_column(ERROR, default=None)
        return None if errors is None else self.per_case(errors)[0]

    @property
    def obstacle(self) -> str | None:
        """Why no method of ours fits this run's dependence, if none does."""
        rows, split = self.run.cases, None if self.case_of_row is None else self._grouping[1]
        if SEVERAL_GROUPS in rows.columns and rows[SEVERAL_GROUPS].any():
            split = self.run.column(ID).filter(rows[SEVERAL_GROUPS]).sort()[0]
        if split is not None:
            return f"case {quoted(split)} belongs to several groups"
        order = find_column(TIME_ORDER, rows.columns)
        if order and to_labels(rows[order]).is_not_null().any():
            return "its rows have a time_order, so each may depend on those before it"
        return None


@dataclass(frozen=True)
class Side:
    """One run within a suite."""

    cases: RunCases
    # For each of the suite's cases, its position among the run's, or null. None when they agree.
    positions: pl.Series | None = None

    def __len__(self) -> int:
        return len(self.cases if self.positions is None else self.positions)

    @property
    def run(self) -> Run:
        return self.cases.run

    @cached_property
    def columns(self) -> ScoreColumns:
        return ScoreColumns(self.run)

    @property
    def lacks_cases(self) -> bool:
        return self.positions is not None and self.positions.has_nulls()

    def align(self, per_case: pl.Series) -> pl.Series:
        return per_case if self.positions is None else per_case.gather(self.positions)

    def align_rows(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        return rows if self.positions is None else rows.select(pl.all().gather(self.positions))

    @cached_property
    def case_of_row(self) -> Integers:
        """Each row's case, by its position in the suite."""
        places = np.arange(len(self))
        if self.positions is not None:
            places = self.positions.arg_sort(nulls_last=True).to_numpy().astype(np.int64)
        rows = self.cases.case_of_row
        return places[: len(self.cases)] if rows is None else places[rows]

    @cached_property
    def planned(self) -> pl.Series | None:
        """Each case's number of replicates, where the run says that they differ."""
        if (stated := self.run.cases.get_column(PLANNED, default=None)) is None:
            return None
        planned = self.align(self.cases.per_case(stated)[0]).fill_null(self.cases.replicates)
        return pl.Series(np.maximum(planned, np.bincount(self.case_of_row, minlength=len(self))))

    @cached_property
    def never_ran(self) -> pl.Series:
        """The suite's cases that this run has no call of."""
        ran = self.case_of_row
        if ERROR in self.run.cases.columns:
            ran = ran[self.run.cases[ERROR].ne_missing(NEVER_RAN).to_numpy()]
        return pl.Series(np.bincount(ran, minlength=len(self)) == 0)

    @cached_property
    def errored(self) -> pl.Series:
        """The suite's cases that have an error in this run, or that it lacks."""
        errors = self.cases.errors
        errors = pl.Series(dtype=pl.Boolean).clear(len(self.cases)) if errors is None else errors
        return self.align(errors.is_not_null()).fill_null(True)


class Suite:
    """Every case that any run has. A case that a run lacks is missing there, never dropped."""

    def __init__(self, runs: Sequence[Run]) -> None:
        cases = [RunCases(run) for run in runs]
        self._stored_sizes = _stored_sizes(runs)
        if self._stored_sizes is None:
            self.ids, self.sides = _pair(cases)
            self.groups = self._merge_groups()
        else:
            self.sides = tuple(map(Side, cases))
        self.obstacle = next(filter(None, (side.cases.obstacle for side in self.sides)), None)

    def __len__(self) -> int:
        return len(self.sides[0])

    @cached_property
    def ids(self) -> pl.Series:
        return self.sides[0].cases.ids

    @cached_property
    def groups(self) -> pl.Series | None:
        return self.sides[0].cases.groups

    @property
    def is_as_stored(self) -> bool:
        """Whether every run has every case in a group, found without holding ids or groups."""
        return self._stored_sizes is not None

    @cached_property
    def new_cases(self) -> pl.Series:
        """Those that no baseline ran."""
        return pl.select(pl.all_horizontal(side.never_ran for side in self.sides[1:])).to_series()

    @property
    def ungrouped(self) -> int:
        if self.is_as_stored:
            return 0
        return len(self) if self.groups is None else self.groups.null_count()

    @cached_property
    def clusters(self) -> Integers | None:
        """Each case's cluster, numbered by group and then, for cases without one, by id."""
        if (sizes := self._stored_sizes) is not None:
            # Half the memory, and these numbers only ever group and index.
            return cast(Integers, np.repeat(np.arange(len(sizes), dtype=np.int32), sizes))
        if self.groups is None:
            return None
        if not self.ungrouped:
            return number_labels(self.groups)[0]
        alone = self.groups.is_null()
        grouped, names = number_labels(self.groups.drop_nulls())
        clusters = np.empty(len(self), np.int64)
        clusters[~alone.to_numpy()] = grouped
        clusters[alone.to_numpy()] = len(names) + number_labels(self.ids.filter(alone))[0]
        return clusters

    @cached_property
    def cluster_sizes(self) -> Integers | None:
        if self.is_as_stored or self.clusters is None:
            return self._stored_sizes
        return np.bincount(self.clusters)

    def _merge_groups(self) -> pl.Series | None:
        declared = [(s, s.align(s.cases.groups)) for s in self.sides if s.cases.groups is not None]
        for (first, own), (second, other) in combinations(declared, 2):
            if not own.equals(other) and (differs := own != other).any():
                case = int(differs.arg_true()[0])
                raise InputError(
                    f"Case {quoted(self.ids[case])} is in group {quoted(own[case])} in "
                    f"{first.run.title} but {quoted(other[case])} in {second.run.title}. Give both "
                    "runs the same groups."
                )
        groups = [groups for _, groups in declared]
        if groups and groups[0].has_nulls():
            return reduce(pl.Series.fill_null, groups)
        return next(iter(groups), None)


def _stored_sizes(runs: Sequence[Run]) -> Integers | None:
    """The clusters' sizes, where all runs defer the same ids and groups and no group is null."""
    if any(ID in run.cases.columns or GROUP not in run.all_columns for run in runs):
        return None
    if len({run.cases.height for run in runs}) > 1:
        return None
    own, *others = (run.scan().select(ID, GROUP) for run in runs)
    if own.head(1).collect()[GROUP].has_nulls():  # Nulls come first.
        return None
    for other in others:
        both = pl.concat([own, other.select(pl.all().name.prefix("other "))], how="horizontal")
        agree = pl.all_horizontal(
            pl.col(key).eq_missing(pl.col(f"other {key}")) for key in (ID, GROUP)
        )
        if not both.select(agree.all()).collect(engine="streaming").item():
            return None
    lengths = own.select(pl.col(GROUP).rle().struct.field("len")).collect(engine="streaming")
    return lengths.to_series().to_numpy().astype(np.int64)


def _pair(runs: Sequence[RunCases]) -> tuple[pl.Series, tuple[Side, ...]]:
    """The first run's cases come first, in its order."""
    ids = runs[0].ids
    positions: list[pl.Series | None] = []
    for run in runs:
        if run.ids is ids or run.ids.equals(ids):
            positions.append(None)
            continue
        known, own = (each.to_frame(ID).with_row_index() for each in (ids, run.ids))
        pairs = known.join(own, ID, "full", coalesce=True, maintain_order="left_right")
        if len(pairs) > len(ids):
            places = pairs["index"]
            positions = [places if each is None else each.gather(places) for each in positions]
        ids = pairs[ID]
        positions.append(pairs["index_right"])
    return ids, tuple(map(Side, runs, positions))
