"""The cases of one run, or of two runs paired by id, and the clusters that they form."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from clustergate.model.cases import ERROR, GROUP, ID, REPLICATE, SEVERAL_GROUPS, TIME_ORDER, Run
from clustergate.model.errors import InputError, quoted
from clustergate.model.names import find_column
from clustergate.model.samples import Floats, Integers
from clustergate.model.values import to_labels
from clustergate.reduce.grouping import number_labels


class RunCases:
    """One run's rows, gathered into cases."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.ids = run.cases[ID]
        # Each row's case; None when rows and cases are the same.
        self.case_of_row: Integers | None = None
        self.replicates = 1
        if REPLICATE in run.cases.columns:
            self.case_of_row, self.ids = number_labels(self.ids)
            self.replicates = int(np.bincount(self.case_of_row).max())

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
        groups = self.run.cases.get_column(GROUP, default=None)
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
        rows, split = self.run.cases, self._grouping[1]
        if SEVERAL_GROUPS in rows.columns and rows[SEVERAL_GROUPS].any():
            split = rows[ID].filter(rows[SEVERAL_GROUPS]).sort()[0]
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

    @property
    def run(self) -> Run:
        return self.cases.run

    def align(self, per_case: pl.Series) -> pl.Series:
        return per_case if self.positions is None else per_case.gather(self.positions)

    def align_numbers(self, per_case: Floats, absent: float) -> Floats:
        if self.positions is None:
            return per_case
        return np.append(per_case, absent)[self._indices]

    @cached_property
    def _indices(self) -> Integers:
        assert self.positions is not None
        return self.positions.cast(pl.Int64).fill_null(-1).to_numpy()


class Suite:
    """Every case that either run has. A case that a run lacks is missing there, never dropped."""

    def __init__(self, run: Run, baseline: Run | None = None) -> None:
        own = RunCases(run)
        self.ids = own.ids
        self.sides: tuple[Side, ...] = (Side(own),)
        if baseline is not None:
            self.ids, self.sides = _pair(own, RunCases(baseline))
        self.groups = self._merge_groups()
        self.obstacle = next(filter(None, (side.cases.obstacle for side in self.sides)), None)

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def ungrouped(self) -> int:
        return len(self) if self.groups is None else self.groups.null_count()

    @cached_property
    def clusters(self) -> Integers | None:
        """Each case's cluster, numbered by group and then, for cases without one, by id."""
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
        return None if self.clusters is None else np.bincount(self.clusters)

    def _merge_groups(self) -> pl.Series | None:
        declared = [s.align(s.cases.groups) for s in self.sides if s.cases.groups is not None]
        if len(declared) < 2:
            return next(iter(declared), None)
        own, other = declared
        if (differs := own != other).any():
            case = int(differs.arg_true()[0])
            first, second = (side.run.title for side in self.sides)
            raise InputError(
                f"Case {quoted(self.ids[case])} is in group {quoted(own[case])} in {first} but "
                f"{quoted(other[case])} in {second}. Give both runs the same groups."
            )
        return own.fill_null(other) if own.has_nulls() else own


def _pair(own: RunCases, other: RunCases) -> tuple[pl.Series, tuple[Side, Side]]:
    if own.ids.equals(other.ids):
        return own.ids, (Side(own), Side(other))
    pairs = (
        own.ids.to_frame(ID)
        .with_row_index("own")
        .join(
            other.ids.to_frame(ID).with_row_index("other"),
            on=ID,
            how="full",
            coalesce=True,
            maintain_order="left_right",
        )
    )
    own_positions = pairs["own"] if pairs["own"].has_nulls() else None
    return pairs[ID], (Side(own, own_positions), Side(other, pairs["other"]))
