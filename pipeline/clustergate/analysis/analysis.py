"""A run, or a pair of runs, under a policy: the measurements that rules and reports draw on."""

from collections import defaultdict
from dataclasses import replace
from functools import partial
from typing import Literal

from clustergate.analysis import directions
from clustergate.analysis.measurement import Measurement
from clustergate.analysis.rule_checks import checked_rules
from clustergate.analysis.same_cases import refuse_other_cases
from clustergate.decide.fit import rule_error
from clustergate.model.cases import Run
from clustergate.model.errors import InputError, quoted
from clustergate.model.evidence import Metric
from clustergate.model.formatting import counted
from clustergate.model.intervals import DEFAULT_CONFIDENCE
from clustergate.model.names import fold
from clustergate.model.options import Options
from clustergate.model.policy import Policy, Rule, Weighting
from clustergate.model.samples import Integers
from clustergate.model.scopes import EVERY_VALUE, GLOBAL, NO_VALUE, Scope
from clustergate.reduce.grouping import number_labels
from clustergate.reduce.metrics import MetricCatalog
from clustergate.reduce.scores import CaseScores, Timeouts, case_scores
from clustergate.reduce.selection import Selection
from clustergate.reduce.slices import Slices, slice_suite, slice_value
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
        self._scores: dict[tuple[str, int, Timeouts], CaseScores] = {}
        self._measurements: dict[tuple[str, Scope, Subject], Measurement] = {}
        if policy and policy.require_groups:
            self._require_groups(policy)
        self._violations = self._size_violations()
        if baseline is not None:
            refuse_other_cases(run, baseline)
        rules = [r for r in (policy.rules if policy else ()) if self.paired or not r.kind]
        self.rules = checked_rules(rules, policy, self.catalog) if policy else ()
        self._rules_by_metric: defaultdict[str, list[Rule]] = defaultdict(list)
        for rule in self.rules:
            self._rules_by_metric[fold(rule.metric)].append(rule)
        # Every rule is checked before any is judged, so that a mistake costs no waiting.
        self.asked = [(rule, m) for rule in self.rules for m in self._measurements_for(rule)]
        self.rules_on: defaultdict[Measurement, list[Rule]] = defaultdict(list)
        for rule, measurement in self.asked:
            self.rules_on[measurement].append(rule)

    def metric(self, name: str) -> Metric:
        metric, declared = self.catalog.metric(name), self.catalog.stated_direction(name)
        rules = self._rules_by_metric[fold(name)]
        return replace(metric, direction=directions.overall(metric, declared, rules))

    def scopes(self, column: str, metric: Metric | None = None) -> list[Scope]:
        """A slice for each value, and one for the cases with a score for `metric` but no value."""
        slices, rest = self._slices(column), Scope(column, NO_VALUE)
        scopes = [Scope(column, value) for value in slices.members]
        unlabelled = metric and len(slices.unlabelled) and self.measurement(metric, rest, "own")
        return [*scopes, rest] if unlabelled and unlabelled.counts.observed else scopes

    def measurement(self, metric: Metric, scope: Scope, subject: Subject) -> Measurement:
        key = (fold(metric.id), scope, subject)
        if key not in self._measurements:
            select = partial(self._select, metric, scope, subject)
            self._measurements[key] = Measurement(
                select, scope, self.suite.obstacle, self._violations
            )
        return self._measurements[key]

    def _measurements_for(self, rule: Rule) -> list[Measurement]:
        assert self.policy is not None
        metric = self.metric(rule.metric)
        column, value = rule.parsed_scope
        if column and rule.kind and (conflict := self._slices(column).conflict):
            raise rule_error(
                self.policy,
                rule,
                f"{conflict}. Slice by a column that describes the case. For the share of a "
                "system's own predictions that are right, declare a metric of `type: precision`.",
            )
        if column is None:
            scopes = [GLOBAL]
        elif value == EVERY_VALUE:
            scopes = self.scopes(column, metric)
        else:
            scopes = [Scope(column, slice_value(value))]
        return [self.measurement(metric, s, "difference" if rule.kind else "own") for s in scopes]

    def _slices(self, column: str) -> Slices:
        if column not in self.slicings:
            self.slicings[column] = slice_suite(self.suite, column)
        return self.slicings[column]

    def _select(
        self, metric: Metric, scope: Scope, subject: Subject, timeouts: Timeouts
    ) -> Selection:
        sides = {"own": (0,), "baseline": (1,), "difference": (0, 1)}[subject]
        opposite: dict[Timeouts, Timeouts] = {"low": "high", "high": "low"}
        taken = (timeouts, opposite.get(timeouts, timeouts))
        scores = [self._case_scores(metric, *pair) for pair in zip(sides, taken, strict=False)]
        clusters = self.suite.clusters
        cases: Integers | slice = slice(None)
        if clusters is None and any(side.calls for side in scores):
            clusters = number_labels(self.suite.ids)[0]
        if scope.column is not None:
            cases, scores = self._slices(scope.column).select(scope.value, scores)
            clusters = None if clusters is None else clusters[cases]
        return Selection(
            metric=metric,
            own=scores[0],
            baseline=scores[1] if len(scores) == 2 else None,
            clusters=clusters,
            cases=cases,
            by_cluster=self.weighting == "cluster",
            max_group_size=self.policy.max_group_size
            if self.policy and not self._violations
            else None,
        )

    def _case_scores(self, metric: Metric, side: int, timeouts: Timeouts) -> CaseScores:
        key = (fold(metric.id), side, timeouts)
        if key not in self._scores:
            columns = self.catalog.columns[side]
            self._scores[key] = case_scores(
                self.suite.sides[side], columns, metric, side == 1, timeouts
            )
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
