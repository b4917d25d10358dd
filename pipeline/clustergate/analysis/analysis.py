"""A run, or a pair of runs, under a policy: the measurements that rules and reports draw on."""

from collections import defaultdict
from typing import Literal

from clustergate.analysis.measurement import Measurement
from clustergate.decide.fit import check_fit, rule_error
from clustergate.model.cases import Run
from clustergate.model.errors import InputError, quoted
from clustergate.model.evidence import Metric
from clustergate.model.formatting import counted
from clustergate.model.intervals import DEFAULT_CONFIDENCE
from clustergate.model.names import fold
from clustergate.model.options import Options
from clustergate.model.policy import Policy, Rule, Weighting
from clustergate.model.scopes import EVERY_VALUE, GLOBAL, Scope
from clustergate.reduce.metrics import MetricCatalog
from clustergate.reduce.scores import CaseScores, case_scores
from clustergate.reduce.selection import Selection
from clustergate.reduce.slices import Slices, slice_suite
from clustergate.reduce.suite import Suite

Subject = Literal["own", "baseline", "difference"]


class Analysis:
    """Work that several rules share is done once."""

    def __init__(
        self, run: Run, baseline: Run | None, policy: Policy | None, options: Options
    ) -> None:
        self.runs = (run,) if baseline is None else (run, baseline)
        self.policy, self.options, self.paired = policy, options, baseline is not None
        self.confidence = policy.confidence_level if policy else DEFAULT_CONFIDENCE
        self.weighting: Weighting = policy.weighting if policy else "case"
        self.suite = Suite(run, baseline)
        self.catalog = MetricCatalog(self.runs, policy.metrics if policy else (), options.ranges)
        self.slicings: dict[str, Slices] = {}
        self._scores: dict[tuple[str, int], CaseScores] = {}
        self._measurements: dict[tuple[str, Scope, Subject], Measurement] = {}
        if policy and policy.require_groups:
            self._require_groups(policy)
        self._violations = self._size_violations()
        self.rules = tuple(r for r in (policy.rules if policy else ()) if self.paired or not r.kind)
        # Every rule is checked before any is judged, so that a mistake costs no waiting.
        self.asked = [(rule, m) for rule in self.rules for m in self._measurements_for(rule)]
        self.rules_on: defaultdict[Measurement, list[Rule]] = defaultdict(list)
        for rule, measurement in self.asked:
            self.rules_on[measurement].append(rule)

    def scopes(self, column: str) -> list[Scope]:
        return [Scope(column, value) for value in self._slices(column).members]

    def measurement(self, metric: Metric, scope: Scope, subject: Subject) -> Measurement:
        key = (fold(metric.id), scope, subject)
        if key not in self._measurements:
            selection = self._select(metric, scope, subject)
            self._measurements[key] = Measurement(
                selection, scope, self.suite.obstacle, self._violations
            )
        return self._measurements[key]

    def _measurements_for(self, rule: Rule) -> list[Measurement]:
        assert self.policy is not None
        for side in (0, 1) if rule.kind else (0,):
            if not self.catalog.has(rule.metric, side):
                raise rule_error(self.policy, rule, self.catalog.absence(rule.metric, side))
        metric = self.catalog.metric(rule.metric)
        check_fit(self.policy, rule, metric)
        column, value = rule.parsed_scope
        if column is None:
            scopes = [GLOBAL]
        elif value == EVERY_VALUE:
            scopes = self.scopes(column)
        else:
            scopes = [Scope(column, self._slices(column).spelling(value))]
        return [self.measurement(metric, s, "difference" if rule.kind else "own") for s in scopes]

    def _slices(self, column: str) -> Slices:
        if column not in self.slicings:
            self.slicings[column] = slice_suite(self.suite, column)
        return self.slicings[column]

    def _select(self, metric: Metric, scope: Scope, subject: Subject) -> Selection:
        sides = {"own": (0,), "baseline": (1,), "difference": (0, 1)}[subject]
        scores = [self._case_scores(metric, side) for side in sides]
        clusters = self.suite.clusters
        if scope.column is not None:
            cases, scores = self._slices(scope.column).select(scope.value, scores)
            clusters = None if clusters is None else clusters[cases]
        return Selection(
            metric=metric,
            own=scores[0],
            baseline=scores[1] if len(scores) == 2 else None,
            clusters=clusters,
            by_cluster=self.weighting == "cluster",
            max_group_size=self.policy.max_group_size
            if self.policy and not self._violations
            else None,
        )

    def _case_scores(self, metric: Metric, side: int) -> CaseScores:
        key = (fold(metric.id), side)
        if key not in self._scores:
            columns, column = self.catalog.columns[side], metric.columns[side]
            self._scores[key] = case_scores(self.suite.sides[side], columns, column, metric)
        return self._scores[key]

    def _require_groups(self, policy: Policy) -> None:
        for side in self.suite.sides:
            ids, groups = side.cases.ids, side.cases.groups
            alone = ids if groups is None else ids.filter(groups.is_null())
            if len(alone):
                raise InputError(
                    f"{side.run.title} has {counted(len(alone), 'case')} "
                    f"without a group, such as {quoted(alone.min())}, and {policy.origin} says "
                    "require_groups. Give every case a group_id, or name the column with --group."
                )

    def _size_violations(self) -> tuple[str, ...]:
        limit = self.policy.max_group_size if self.policy else None
        sizes, groups, clusters = self.suite.cluster_sizes, self.suite.groups, self.suite.clusters
        if limit is None or sizes is None or sizes.max() <= limit:
            return ()
        assert groups is not None and clusters is not None
        name = groups[int((clusters == sizes.argmax()).argmax())]
        return (f"group {quoted(name)} has {sizes.max():,} cases, more than max_group_size",)
