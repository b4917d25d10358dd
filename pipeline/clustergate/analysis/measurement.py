"""One metric in one scope: compiles what a rule asks into samples, and samples into intervals."""

import math
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from clustergate.decide.evidence import Evidence, MissingTreatment
from clustergate.intervals.methods import Estimator
from clustergate.metrics import Metric
from clustergate.metrics.kind import Pooled
from clustergate.metrics.reduced import Fill
from clustergate.model.counts import Counts
from clustergate.model.formatting import format_threshold
from clustergate.model.intervals import Bounds, Interval, Method, Request
from clustergate.model.policy import Rule
from clustergate.model.samples import Integers, Sums
from clustergate.model.scopes import Scope
from clustergate.reduce.reduction import Reduction, Subject
from clustergate.reduce.rows import Timeouts

# A change that equals its limit may exceed it by rounding.
_ROUNDING = 1 + 1e-9


class Treatment(NamedTuple):
    """The choices of a rule that change its interval."""

    worst_case: bool = False
    max_change: float | None = None


class Measurement:
    def __init__(
        self,
        reduction: Reduction,
        metric: Metric,
        scope: Scope,
        subject: Subject,
        violations: tuple[str, ...] = (),
    ) -> None:
        self.metric, self.scope, self.subject = metric, scope, subject
        self._reduction, self._violations = reduction, violations
        self.selection = reduction.select(metric, scope, subject, "missing")
        self._estimators: dict[tuple[Fill, float | None, Timeouts], Estimator] = {}
        self._intervals: dict[tuple[Treatment, Request], Interval | None] = {}

    @property
    def counts(self) -> Counts:
        return self.selection.counts

    @property
    def clustered(self) -> bool:
        return self.estimator().sample.clustered

    def regrouped(self, clusters: Integers | None) -> "Measurement":
        """The same cases, had these been the suite's clusters."""
        return Measurement(
            self._reduction.regrouped(clusters), self.metric, self.scope, self.subject
        )

    def estimator(
        self, fill: Fill = None, max_change: float | None = None, timeouts: Timeouts = "limit"
    ) -> Estimator:
        key = fill, max_change, timeouts if self.counts.timeouts else "missing"
        if key not in self._estimators:
            selection = self.selection
            if self.counts.timeouts:
                selection = self._reduction.select(self.metric, self.scope, self.subject, timeouts)
            self._estimators[key] = Estimator(selection.sample(fill, max_change))
        return self._estimators[key]

    def bound_estimators(self, treatment: Treatment) -> tuple[Estimator, Estimator]:
        """The samples that the lower and the upper bound come from."""
        worst_case, max_change = treatment
        return (
            self.estimator("low" if worst_case else None, max_change, "low"),
            self.estimator("high" if worst_case else None, max_change, "high"),
        )

    @property
    def estimate(self) -> float | None:
        sample = self.estimator().sample
        present = sample.totals if isinstance(sample, Sums) else sample.values
        return self.estimator().estimate + 0.0 if len(present) else None

    def method(self, treatment: Treatment) -> tuple[Method | None, str | None]:
        """The validated method that fits, or why there is none."""
        by_cluster = self.selection.design.by_cluster
        if obstacle := self._reduction.suite.obstacle or self.metric.kind.obstacle(by_cluster):
            return None, obstacle
        method = self.estimator(None, treatment.max_change).method
        return (
            (method, None)
            if method.validated
            else (None, f"{method.id} has not passed the validation grid")
        )

    def treatment(self, rule: Rule | None) -> Treatment:
        return Treatment(self._missing(rule) == "worst_case", self._max_change(rule))

    def interval(self, treatment: Treatment, request: Request) -> Interval | None:
        if (treatment, request) not in self._intervals:
            self._intervals[treatment, request] = self._interval(treatment, request)
        return self._intervals[treatment, request]

    def best_interval(self, treatment: Treatment, confidence: float) -> Interval | None:
        """The interval with the most resamples that any rule has asked for."""
        asked = [r for t, r in self._intervals if t == treatment and r.confidence == confidence]
        request = max(asked, key=lambda r: r.resamples, default=Request(confidence=confidence))
        return self.interval(treatment, request)

    def evidence(self, rule: Rule) -> Evidence:
        treatment = self.treatment(rule)
        method, obstacle = self.method(treatment)
        violations = self._violations
        if rule.max_group_change is not None and treatment.max_change is None:
            change = format_threshold(self.largest_change, self.metric.unit, difference=True)
            unit = "cluster" if self.clustered else "case"
            violations += (f"a {unit} moved by {change}, more than max_group_change",)
        evidence = Evidence(
            metric=self.metric,
            scope=self.scope,
            counts=self.counts,
            clustered=self.clustered,
            estimate=self.estimate,
            method=method,
            obstacle=obstacle,
            interval=lambda request: self.interval(treatment, request),
            missing=self._missing(rule),
            can_bound_missing=self._can_bound(rule),
            knows_time_limit=self._knows_time_limit,
            violations=violations,
        )
        if rule.test != "max_failures":
            return evidence
        scores = self.selection.cases.sides[0]
        failed = scores.values > 0 if rule.direction == "max" else scores.values < 1
        possible = (scores.lost > 0) & ~failed
        return replace(evidence, failures=int(failed.sum()), possible_failures=int(possible.sum()))

    def _interval(self, treatment: Treatment, request: Request) -> Interval | None:
        if self.estimate is None or self.method(treatment)[0] is None:
            return None
        low, high = self.bound_estimators(treatment)
        interval = low.interval(request)
        if high is not low:
            interval = _join(interval, high.interval(request))
        unscaled = isinstance(low.sample, Sums) and interval.bounds == (-math.inf, math.inf)
        return None if unscaled else interval

    @property
    def _knows_time_limit(self) -> bool:
        return all(reading.knows_limit for reading in self.selection.readings)

    def _can_bound(self, rule: Rule | None) -> bool:
        if isinstance(kind := self.metric.kind, Pooled):
            return kind.bounds_missing
        return self.metric.value_range is not None or self._max_change(rule) is not None

    def _missing(self, rule: Rule | None) -> MissingTreatment:
        counts, pooled = self.counts, isinstance(self.metric.kind, Pooled)
        if not counts.missing_fraction:
            return "none_missing"
        can_bound, accepts = self._can_bound(rule), rule is not None and rule.accepts_missing
        # A time-out may have taken any time, and a missing case may be the one that moved.
        needs_leave = (counts.timeouts and not pooled) or self._max_change(rule) or self.clustered
        if (needs_leave and not accepts) or (counts.timeouts and not self._knows_time_limit):
            return "unstated"
        # A quantile's worst case is infinite, so a rule may accept its missing cases instead.
        at_random = accepts and (self.clustered or pooled or not can_bound)
        if at_random and rule and rule.missing is None and not counts.stray_timeouts:
            return "at_random"
        return "worst_case" if can_bound else "unstated"

    def _max_change(self, rule: Rule | None) -> float | None:
        """The rule's limit on a cluster's change, unless the data contradict it."""
        limit = rule.max_group_change if rule else None
        return limit if limit and self.largest_change <= limit * _ROUNDING else None

    @cached_property
    def largest_change(self) -> float:
        sample = self.estimator().sample
        assert isinstance(sample, Sums)
        return float(np.abs(sample.totals / sample.sizes).max(initial=0.0))


def _join(low: Interval, high: Interval) -> Interval:
    return replace(
        low,
        bounds=Bounds(low.bounds.lower, high.bounds.upper),
        narrowest=Bounds(low.narrowest.lower, high.narrowest.upper),
        widest=Bounds(low.widest.lower, high.widest.upper),
        resamples=max(low.resamples, high.resamples),
        refinable=low.refinable or high.refinable,
    )
