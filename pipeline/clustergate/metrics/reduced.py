"""What a kind is given to make its sample from: each cluster's sums, or the cases themselves."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from clustergate.metrics.exact_sums import sum_by
from clustergate.model.samples import Floats, Integers

Flags = NDArray[np.bool_]
_Number = TypeVar("_Number", bound=np.generic)
# Which way missing cases push the metric, or None to leave them out.
Fill = Literal["low", "high"] | None
OPPOSITE: Mapping[Fill, Fill] = {"low": "high", "high": "low", None: None}


class Design(NamedTuple):
    """How the suite is clustered, and how the policy weighs its clusters and runs."""

    clustered: bool = False
    by_cluster: bool = False
    max_group_size: float | None = None
    # A relative margin tests the candidate minus this multiple of the baseline.
    baseline_factor: float = 1.0

    def range_of(
        self, ends: tuple[float, float] | None, paired: bool
    ) -> tuple[float, float] | None:
        """The range of a metric with these ends or, when paired, of its change."""
        if ends is None or not paired:
            return ends
        return ends[0] - self.baseline_factor * ends[1], ends[1] - self.baseline_factor * ends[0]

    @property
    def has_lengths(self) -> bool:
        """Whether a longer cluster weighs more, so that an interval must say how long it covers."""
        return self.clustered and not self.by_cluster


@dataclass(frozen=True, kw_only=True)
class ClusterSums:
    """An entry for each cluster that has a case. In an independent suite each case is one."""

    design: Design
    paired: bool
    cases: Floats
    # A run's total, or the candidate's minus the baseline's.
    totals: Floats
    baseline_totals: Floats | None = None
    # For a kind that gives each row a size of its own.
    sizes: Floats | None = None
    baseline_sizes: Floats | None = None
    # Open metrics: how many cases have a score below zero.
    negatives: Floats | None = None
    # Open metrics under a fill: +1 or −1 where a missing score takes the total to infinity.
    pushed: Floats | None = None

    @property
    def signed(self) -> bool:
        return self.negatives is not None and bool(self.negatives.any())

    def take(self, clusters: Integers | Flags) -> Self:
        arrays = {k: v[clusters] for k, v in vars(self).items() if isinstance(v, np.ndarray)}
        return replace(self, **arrays)  # type: ignore[arg-type]


class Calls(NamedTuple):
    """Scores in the order of their cases, and how many each case has."""

    scores: Floats
    counts: Integers

    def take(self, cases: Integers) -> Self:
        counts = self.counts[cases]
        shifts = np.cumsum(self.counts)[cases] - np.cumsum(counts)
        return type(self)(self.scores[np.arange(counts.sum()) + np.repeat(shifts, counts)], counts)

    @property
    def is_one_each(self) -> bool:
        return len(self.scores) == len(self.counts) and bool(self.counts.all())

    def per_call(self, of_cases: NDArray[_Number]) -> NDArray[_Number]:
        """For each call, its case's value."""
        return of_cases if self.is_one_each else np.repeat(of_cases, self.counts)

    def means(self, values: Floats) -> Floats:
        """Each case's mean of a value that every call has. NaN for a case without a call."""
        if self.is_one_each:
            return values
        owners = np.repeat(np.arange(len(self.counts)), self.counts)
        totals = np.bincount(owners, values, len(self.counts))
        means: Floats = totals / np.where(self.counts, self.counts, np.nan)
        return means

    def filled(self, planned: Integers, score: float) -> Self:
        """With `score` for each call that a case lacks."""
        gaps = np.repeat(np.cumsum(self.counts), planned - self.counts)
        return type(self)(np.insert(self.scores, gaps, score), planned)


@dataclass(frozen=True, kw_only=True)
class CaseScores:
    """One run's arrays, with an entry for each case."""

    # Each of the kind's addends, averaged over replicates. NaN where missing or excluded.
    addends: Mapping[str, Floats]
    excluded: Flags
    # How many replicates were planned, and how many of them are missing.
    planned: Integers
    lost: Integers
    # For a kind that reads calls, where some case has several.
    several_calls: Calls | None
    # The lowest and highest that a missing score could be.
    ends: tuple[float, float]

    @property
    def values(self) -> Floats:
        return self.addends["total"]

    @cached_property
    def observed(self) -> Flags:
        return ~np.isnan(self.values)

    @cached_property
    def calls(self) -> Calls:
        if self.several_calls:
            return self.several_calls
        scores = self.values if self.observed.all() else self.values[self.observed]
        return Calls(scores, self.observed.astype(np.int64))

    def take(self, cases: Integers) -> Self:
        return replace(
            self,
            addends={name: values[cases] for name, values in self.addends.items()},
            excluded=self.excluded[cases],
            planned=self.planned[cases],
            lost=self.lost[cases],
            several_calls=self.several_calls and self.several_calls.take(cases),
        )

    def filled(self, fill: Fill) -> Floats:
        """Each case's mean score, with its lost replicates at that end of the range."""
        if fill is None:
            return self.values
        end = self.ends[fill == "high"]
        return np.where(
            self.observed, self.values + (end - self.values) * self.lost / self.planned, end
        )

    def without(self, cases: Flags) -> Self:
        """The same, with these cases missing."""
        calls = self.several_calls
        if calls:
            calls = Calls(calls.scores[~np.repeat(cases, calls.counts)], calls.counts * ~cases)
        return replace(
            self,
            addends={
                name: np.where(cases, np.nan, values) for name, values in self.addends.items()
            },
            lost=np.where(cases & ~self.excluded, self.planned, self.lost),
            several_calls=calls,
        )


@dataclass(frozen=True, kw_only=True)
class CaseSet:
    """The cases of one scope: a run's scores, or a candidate's and then its baseline's."""

    design: Design
    sides: tuple[CaseScores, ...]
    # Each case's position in the suite, and its cluster.
    positions: Integers
    clusters: Integers | None
    # Each case's number in the kind's `category` column, and a negative one where it has none.
    categories: Integers | None = None
    # Each case's value in the kind's `stake` column.
    stakes: Floats | None = None

    @cached_property
    def observed(self) -> Flags:
        return self.sides[0].observed & self.sides[-1].observed

    @cached_property
    def eligible(self) -> Flags:
        """A pair is excluded only when a run says so and neither has a score for it."""
        own, other = self.sides[0], self.sides[-1]
        return ~(own.excluded | other.excluded) | own.observed | other.observed

    @property
    def values(self) -> Floats:
        """Each case's score or difference; NaN where there is none."""
        own, *baseline = self.sides
        return own.values - baseline[0].values if baseline else own.values

    def take(self, cases: Integers) -> Self:
        return replace(
            self,
            sides=tuple(side.take(cases) for side in self.sides),
            positions=self.positions[cases],
            clusters=None if self.clusters is None else self.clusters[cases],
            categories=None if self.categories is None else self.categories[cases],
            stakes=None if self.stakes is None else self.stakes[cases],
        )

    def only(self, kept: Flags) -> Self:
        return self if kept.all() else self.take(np.flatnonzero(kept))

    def ungrouped(self) -> Self:
        return replace(self, clusters=None, design=Design())

    def by_cluster(self, values: Floats) -> Floats:
        """The total of a value over each cluster's cases."""
        return values if self.clusters is None else sum_by(self.clusters, values)
