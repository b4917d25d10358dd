"""A run, or a candidate and its baselines, under a request: what rules and reports draw on."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from clustergate.analysis import directions
from clustergate.analysis.measurement import Measurement
from clustergate.analysis.request import CheckedRequest
from clustergate.analysis.rule_checks import checked_rules, loose_limit
from clustergate.analysis.run_checks import (
    baseline_outage,
    oversized_group,
    refuse_misfits,
    slow_baseline,
    unlike_replicates,
)
from clustergate.decide.fit import rule_error
from clustergate.metrics import Metric
from clustergate.metrics.reduced import Design
from clustergate.model.cases import Run
from clustergate.model.errors import quoted
from clustergate.model.intervals import DEFAULT_CONFIDENCE
from clustergate.model.names import fold
from clustergate.model.policy import Rule, Weighting
from clustergate.model.scopes import EVERY_VALUE, GLOBAL, NO_VALUE, Scope
from clustergate.reduce.case_columns import conflict
from clustergate.reduce.catalog import MetricCatalog
from clustergate.reduce.per_cluster import MIXED
from clustergate.reduce.reduction import Reduction, Subject
from clustergate.reduce.slices import Slicing, slice_value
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
        sliced = {*self.options.slices, *runs[0].slices}
        sliced |= {column for rule in request.rules if (column := rule.parsed_scope.column)}
        self.catalog = MetricCatalog(
            suite, policy.metrics if policy else (), self.options.ranges, sliced
        )
        limit = policy.max_group_size if policy else None
        self._violations = oversized_group(suite, limit)
        by_cluster = self.weighting == "cluster"
        self._design = Design(True, by_cluster, None if self._violations or by_cluster else limit)
        self._reductions: dict[Suite, Reduction] = {}
        self.reduction = self._reduce(suite)
        self.rules = checked_rules(request.rules, policy, self.catalog) if policy else ()
        self._metrics: dict[str, Metric] = {}
        self._measurements: dict[tuple[Metric, Scope, Subject], Measurement] = {}
        self._rules_by_metric: defaultdict[str, list[Rule]] = defaultdict(list)
        for rule in self.rules:
            self._rules_by_metric[fold(rule.metric)].append(rule)
        self.asked = [asked for rule in self.rules for asked in self._ask(rule)]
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
        slicing, rest = self.slicing(column, metric), Scope(column, NO_VALUE)
        scopes = [Scope(column, value) for value in slicing.values]
        if (
            metric
            and slicing.has_unlabelled
            and self.measurement(metric, rest, "own").counts.observed
        ):
            scopes.append(rest)
        return scopes

    def slicing(self, column: str, metric: Metric | None = None) -> Slicing:
        return (self._reduction_of(metric) if metric else self.reduction).slicing(column)

    def measurement(self, metric: Metric, scope: Scope, subject: Subject) -> Measurement:
        if (key := (metric, scope, subject)) not in self._measurements:
            self._measurements[key] = Measurement(
                self._reduction_of(metric), *key, self._violations
            )
        return self._measurements[key]

    @contextmanager
    def in_passing(self) -> Iterator[None]:
        """Measurements that are first made within are forgotten afterwards, with their arrays."""
        measurements, reductions = self._measurements, self._reductions
        self._measurements = dict(measurements)
        self._reductions = {suite: each.afresh() for suite, each in reductions.items()}
        try:
            yield
        finally:
            self._measurements, self._reductions = measurements, reductions

    def _reduction_of(self, metric: Metric) -> Reduction:
        return self._reduce(self.catalog.holding(metric.id).suite)

    def _reduce(self, suite: Suite) -> Reduction:
        if suite not in self._reductions:
            allows_new = self.options.allow_new_cases
            self._reductions[suite] = Reduction(suite, suite.clusters, self._design, allows_new)
        return self._reductions[suite]

    def _ask(self, rule: Rule) -> list[tuple[Rule, Measurement]]:
        """The rule in each of its scopes, with any relative limits in the metric's units."""
        assert self.policy is not None
        metric, (column, value) = self.metric(rule.metric), rule.parsed_scope
        if problem := self._misfit(rule, metric):
            raise rule_error(self.policy, rule, problem)
        if column is None:
            scopes = [GLOBAL]
        elif value == EVERY_VALUE:
            scopes = self.scopes(column, metric)
            if rule.kind and self.options.allow_new_cases:
                scopes = [scope for scope in scopes if not self._is_new(scope, metric)] or scopes
        else:
            scopes = [Scope(column, slice_value(value))]
        subject: Subject = (
            "change" if rule.test == "no_regression" else "difference" if rule.kind else "own"
        )
        measurements = [self.measurement(metric, scope, subject) for scope in scopes]
        return [(rule.in_units(m.baseline) if rule.relative else rule, m) for m in measurements]

    def _is_new(self, scope: Scope, metric: Metric) -> bool:
        """Whether no baseline has any case of the slice, so that there is nothing to compare."""
        assert scope.column is not None
        reduction = self._reduction_of(metric)
        members = reduction.slicing(scope.column).slice(scope.value).members
        return reduction.suite.new_cases.gather(members).all()

    def _misfit(self, rule: Rule, metric: Metric) -> str | None:
        def baseline() -> float | None:
            found = self.measurement(metric, GLOBAL, "baseline")
            return None if found.selection.readings[0].extremes[0] < 0 else found.estimate

        if column := rule.parsed_scope.column:
            slicing = self.slicing(column, metric)
            if rule.kind and slicing.conflict:
                return (
                    f"{slicing.conflict}. Slice by a column that describes the case. For the "
                    "share of a system's own predictions that are right, declare a metric of "
                    "`type: precision`."
                )
            if metric.spec.per_cluster and MIXED in slicing.values:
                return (
                    f"{quoted(metric.id)} has one value for each cluster, but a cluster's cases "
                    f"differ in {quoted(column)}. Slice by a column that describes the cluster."
                )
        if rule.kind and (problem := self.unlike_cases(metric)):
            return problem
        if rule.relative and (self.measurement(metric, GLOBAL, "baseline").estimate or 0) < 0:
            return f"the baseline's {quoted(metric.id)} is below zero, so remove `relative`."
        compares_errors = rule.kind and self.catalog.columns[0].is_built_in(metric.source())
        if compares_errors and (outage := baseline_outage(self.suite, rule.max_missing_fraction)):
            return outage
        pools_times = rule.test == "no_regression" and metric.kind.clock(metric)
        if pools_times and (outage := slow_baseline(self.suite, rule.max_missing_fraction)):
            return outage
        needs_reruns = rule.test == "no_regression" or (rule.kind and metric.kind.counts_tries)
        if needs_reruns and (unlike := unlike_replicates(self.suite)):
            return unlike
        return loose_limit(rule, metric, baseline)

    def unlike_cases(self, metric: Metric) -> str | None:
        """How the runs differ in the metric's weights, classes or categories, if they do."""
        category = metric.kind.category
        problem = self.slicing(category).conflict if category else conflict(self.suite, metric)
        return problem and (
            f"{problem}, so {quoted(metric.id)} is not the same figure in each. Give every run "
            "the same values there. For a column that the system produces, declare a `ratio`."
        )
