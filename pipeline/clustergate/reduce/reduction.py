"""A suite under one clustering. Readings, slices and queries that metrics share are made once."""

from typing import Literal

from clustergate.metrics import Metric
from clustergate.metrics.reduced import CaseSet, Design
from clustergate.model.samples import Integers
from clustergate.model.scopes import Scope
from clustergate.reduce.query import SumsQuery
from clustergate.reduce.readings import Reading
from clustergate.reduce.rows import Stance, Timeouts
from clustergate.reduce.selection import Selection
from clustergate.reduce.slices import Slicing
from clustergate.reduce.suite import Suite

# A `change` is a difference in which all runs are read alike, as the regression test needs.
Subject = Literal["own", "baseline", "difference", "change"]
_SUBTRACTED: dict[Timeouts, Timeouts] = {"low": "high", "high": "low"}


class Reduction:
    def __init__(
        self, suite: Suite, clusters: Integers | None, design: Design, allows_new: bool
    ) -> None:
        self.suite, self._clusters, self._allows_new = suite, clusters, allows_new
        self.design = Design() if clusters is None else design
        self.slicings: dict[str, Slicing] = {}
        self._readings: dict[tuple[Metric, range, Stance], Reading] = {}
        self._queries: dict[str | None, SumsQuery] = {}
        self._regrouped: dict[tuple[int, bool], Reduction] = {}

    def afresh(self) -> "Reduction":
        """The same, with no readings or sums yet."""
        other = Reduction(self.suite, self._clusters, self.design, self._allows_new)
        other.slicings = self.slicings
        return other

    def regrouped(self, clusters: Integers | None, by_cluster: bool = False) -> "Reduction":
        """The same cases, had these been their clusters."""
        # The other holds on to `clusters`, so no later array can have the same id.
        if (key := (id(clusters), by_cluster)) not in self._regrouped:
            other = Reduction(self.suite, clusters, Design(True, by_cluster), self._allows_new)
            other.slicings, other._readings = self.slicings, self._readings
            self._regrouped[key] = other
        return self._regrouped[key]

    def slicing(self, column: str) -> Slicing:
        if column not in self.slicings:
            self.slicings[column] = Slicing(self.suite, column)
        return self.slicings[column]

    def select(
        self, metric: Metric, scope: Scope, subject: Subject, timeouts: Timeouts
    ) -> Selection:
        """Its sums are not computed until they, or another selection's, are needed."""
        own = Stance(False, timeouts, subject == "change", self._allows_new and subject != "own")
        other = own._replace(is_baseline=True)
        if subject == "difference":
            other = other._replace(timeouts=_SUBTRACTED.get(timeouts, timeouts))
        readings = [] if subject == "baseline" else [self._reading(metric, range(1), own)]
        if subject != "own":
            readings.append(self._reading(metric, range(1, len(self.suite.sides)), other))
        selection = self._selection(scope, readings)
        selection.query.request(selection.readings)
        return selection

    def reruns(self, metric: Metric, scope: Scope) -> CaseSet:
        """Every run by itself, the candidate first. A time-out is as slow as its kind allows."""
        timeouts: Timeouts = "high" if metric.kind.reads_calls else "limit"
        runs = range(len(self.suite.sides))
        readings = [
            self._reading(metric, runs[n : n + 1], Stance(n > 0, timeouts, True)) for n in runs
        ]
        return self._selection(scope, readings).cases

    def _selection(self, scope: Scope, readings: list[Reading]) -> Selection:
        slicing = None if scope.column is None else self.slicing(scope.column)
        if scope.column not in self._queries:
            slices = slicing.numbers if slicing else None
            self._queries[scope.column] = SumsQuery(len(self.suite), slices, self._clusters)
        category = readings[0].metric.kind.category
        return Selection(
            readings=tuple(readings),
            clusters=self._clusters,
            design=self.design,
            query=self._queries[scope.column],
            part=slicing.slice(scope.value) if slicing else None,
            categories=self.slicing(category).numbers if category else None,
        )

    def _reading(self, metric: Metric, runs: range, stance: Stance) -> Reading:
        if (key := (metric, runs, stance)) not in self._readings:
            new = self.suite.new_cases if stance.allows_new else None
            sides = [self.suite.sides[run] for run in runs]
            self._readings[key] = Reading(metric, sides, stance, new)
        return self._readings[key]
