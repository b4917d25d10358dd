"""A suite under one clustering. Readings, slices and queries that metrics share are made once."""

from typing import Literal

from clustergate.metrics import Metric
from clustergate.metrics.reduced import Design
from clustergate.model.samples import Integers
from clustergate.model.scopes import Scope
from clustergate.reduce.query import SumsQuery
from clustergate.reduce.readings import Reading
from clustergate.reduce.rows import Timeouts
from clustergate.reduce.selection import Selection
from clustergate.reduce.slices import Slicing
from clustergate.reduce.suite import Suite

Subject = Literal["own", "baseline", "difference"]
_SUBTRACTED: dict[Timeouts, Timeouts] = {"low": "high", "high": "low"}


class Reduction:
    def __init__(self, suite: Suite, clusters: Integers | None, design: Design) -> None:
        self.suite, self._clusters = suite, clusters
        self._design = Design() if clusters is None else design
        self.slicings: dict[str, Slicing] = {}
        self._readings: dict[tuple[Metric, bool, Timeouts], Reading] = {}
        self._queries: dict[str | None, SumsQuery] = {}

    def regrouped(self, clusters: Integers | None) -> "Reduction":
        """The same cases, had these been their clusters."""
        other = Reduction(self.suite, clusters, Design(clustered=True))
        other.slicings, other._readings = self.slicings, self._readings
        return other

    def slicing(self, column: str) -> Slicing:
        if column not in self.slicings:
            self.slicings[column] = Slicing(self.suite, column)
        return self.slicings[column]

    def select(
        self, metric: Metric, scope: Scope, subject: Subject, timeouts: Timeouts
    ) -> Selection:
        """Its sums are not computed until they, or another selection's, are needed."""
        readings = [self._reading(metric, subject == "baseline", timeouts)]
        if subject == "difference":
            readings.append(self._reading(metric, True, _SUBTRACTED.get(timeouts, timeouts)))
        slicing = None if scope.column is None else self.slicing(scope.column)
        if scope.column not in self._queries:
            self._queries[scope.column] = SumsQuery(
                slicing.numbers if slicing else None, self._clusters
            )
        self._queries[scope.column].request(tuple(readings))
        return Selection(
            readings=tuple(readings),
            clusters=self._clusters,
            design=self._design._replace(max_group_size=None)
            if self._design.by_cluster
            else self._design,
            query=self._queries[scope.column],
            part=slicing.slice(scope.value) if slicing else None,
        )

    def _reading(self, metric: Metric, is_baseline: bool, timeouts: Timeouts) -> Reading:
        if (key := (metric, is_baseline, timeouts)) not in self._readings:
            sides = self.suite.sides[1:] if is_baseline else self.suite.sides[:1]
            self._readings[key] = Reading(metric, sides, is_baseline, timeouts)
        return self._readings[key]
