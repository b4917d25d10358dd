"""A run, or a candidate and its baseline, under a request: what rules and reports draw on."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from clustergate.analysis import directions
from clustergate.analysis.measurement import Measurement
from clustergate.analysis.request import CheckedRequest
from clustergate.analysis.rule_checks import checked_rules
from clustergate.analysis.run_checks import oversized_group, refuse_misfits
from clustergate.decide.fit import rule_error
from clustergate.metrics import Metric
from clustergate.metrics.reduced import Design
from clustergate.model.cases import Run
from clustergate.model.intervals import DEFAULT_CONFIDENCE
from clustergate.model.names import fold
from clustergate.model.policy import Rule, Weighting
from clustergate.model.scopes import EVERY_VALUE, GLOBAL, NO_VALUE, Scope
from clustergate.reduce.catalog import MetricCatalog
from clustergate.reduce.reduction import Reduction, Subject
from clustergate.reduce.slices import slice_value
from clustergate.reduce.suite import Suite


class Analysis:
    """Making one checks that the runs and the policy fit each other, and computes no interval."""

    def __init__(self, runs: Sequence[Run], request: CheckedRequest) -> None:
        self.runs, self.request = runs, request
        self.policy, self.options, self.paired = request.policy, request.options, len(runs) > 1
        policy = self.policy
        self.confidence = policy.confidence_level if policy else DEFAULT_CONFIDENCE
        self.weighting: Weighting = policy.weighting if policy else "case"
        self.suite = suite = Suite(runs)
        refuse_misfits(suite, request)
        columns = [side.columns for side in suite.sides]
        self.catalog = MetricCatalog(columns, policy.metrics if policy else (), self.options.ranges)
        limit = policy.max_group_size if policy else None
        self._violations = oversized_group(suite, limit)
        design = Design(True, self.weighting == "cluster", None if self._violations else limit)
        self.reduction = Reduction(suite, suite.clusters, design)
        self.rules = checked_rules(request.rules, policy, self.catalog) if policy else ()
        self._metrics: dict[str, Metric] = {}
        self._measurements: dict[tuple[Metric, Scope, Subject], Measurement] = {}
        self._rules_by_metric: defaultdict[str, list[Rule]] = defaultdict(list)
        for rule in self.rules:
            self._rules_by_metric[fold(rule.metric)].append(rule)
        self.asked = [(rule, m) for rule in self.rules for m in self._measurements_for(rule)]
        self.rules_on: defaultdict[Measurement, list[Rule]] = defaultdict(list)
        for rule, measurement in self.asked:
            self.rules_on[measurement].append(rule)

    def metric(self, name: str) -> Metric:
        if (key := fold(name)) not in self._metrics:
            metric, declared = self.catalog.metric(name), self.catalog.stated_direction(name)
            direction = directions.overall(metric, declared, self._rules_by_metric[key])
            self._metrics[key] = replace(metric, direction=direction)
        return self._metrics[key]

    def scopes(self, column: str, metric: Metric | None = None) -> list[Scope]:
        """A slice for each value, and one for the cases with a score for `metric` but no value."""
        slicing, rest = self.reduction.slicing(column), Scope(column, NO_VALUE)
        scopes = [Scope(column, value) for value in slicing.values]
        if (
            metric
            and slicing.has_unlabelled
            and self.measurement(metric, rest, "own").counts.observed
        ):
            scopes.append(rest)
        return scopes

    def measurement(self, metric: Metric, scope: Scope, subject: Subject) -> Measurement:
        if (key := (metric, scope, subject)) not in self._measurements:
            self._measurements[key] = Measurement(self.reduction, *key, self._violations)
        return self._measurements[key]

    def _measurements_for(self, rule: Rule) -> list[Measurement]:
        assert self.policy is not None
        metric = self.metric(rule.metric)
        column, value = rule.parsed_scope
        if column and rule.kind and (conflict := self.reduction.slicing(column).conflict):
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
