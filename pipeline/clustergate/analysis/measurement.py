"""One metric in one scope: compiles what a rule asks into samples, and samples into intervals."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from clustergate.intervals.methods import Estimator
from clustergate.model.evidence import Evidence, MissingTreatment
from clustergate.model.formatting import format_threshold
from clustergate.model.intervals import Bounds, Interval, Method, Request
from clustergate.model.policy import Rule
from clustergate.model.samples import Integers, Sums
from clustergate.model.scopes import Scope
from clustergate.reduce.samples import Fill, sample_of
from clustergate.reduce.scores import Timeouts
from clustergate.reduce.selection import Selection

# A change that equals its limit may exceed it by rounding.
_ROUNDING = 1 + 1e-9


class Treatment(NamedTuple):
    """The choices of a rule that change its interval."""

    worst_case: bool = False
    max_change: float | None = None


class Measurement:
    def __init__(
        self,
        select: Callable[[Timeouts], Selection],
        scope: Scope,
        obstacle: str | None,
        violations: tuple[str, ...],
    ) -> None:
        self._select, self.scope = select, scope
        self.selection = selection = select("missing")
        self.metric, self.counts = selection.metric, selection.counts
        self.clustered = selection.clusters is not None
        self._obstacle, self._violations = obstacle, violations
        self._estimators: dict[tuple[Fill, float | None, Timeouts], Estimator] = {}
        self._intervals: dict[tuple[Treatment, Request], Interval | None] = {}

    def regrouped(self, clusters: Integers | None) -> "Measurement":
        """The same cases, had these been the suite's clusters."""

        def select(timeouts: Timeouts) -> Selection:
            found = self._select(timeouts).as_independent()
            return found if clusters is None else replace(found, clusters=clusters[found.cases])

        return Measurement(select, self.scope, None, ())

    def estimator(
        self, fill: Fill = None, max_change: float | None = None, timeouts: Timeouts = "limit"
    ) -> Estimator:
        key = fill, max_change, timeouts if self.counts.timeouts else "missing"
        if key not in self._estimators:
            selection = self._select(timeouts) if self.counts.timeouts else self.selection
            self._estimators[key] = Estimator(sample_of(selection, fill, max_change))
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
        if self._obstacle:
            return None, self._obstacle
        if self.metric.kind == "roc_auc" and self.selection.by_cluster and self.clustered:
            return None, "ROC-AUC is validated only under `weighting: case`"
        method = self.estimator(None, treatment.max_change).method
        if not method.validated:
            return None, f"{method.id} has not passed the validation grid"
        return method, None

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
            change = format_threshold(self.largest_change, self.metric.kind, difference=True)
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
            knows_time_limit=all(side.knows_limit for side in self.selection.sides),
            violations=violations,
        )
        if rule.test != "max_failures":
            return evidence
        scores = self.selection.own
        failed = scores.values > 0 if rule.direction == "max" else scores.values < 1
        possible = (scores.unseen > 0) & ~failed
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

    def _can_bound(self, rule: Rule | None) -> bool:
        if self.metric.kind in ("quantile", "roc_auc"):
            return self.metric.kind == "quantile"
        return self.metric.value_range is not None or self._max_change(rule) is not None

    def _missing(self, rule: Rule | None) -> MissingTreatment:
        if not self.counts.missing_fraction:
            return "none_missing"
        can_bound, accepts = self._can_bound(rule), rule is not None and rule.accepts_missing
        if not all(side.knows_limit for side in self.selection.sides):
            return "unstated"
        # A time-out may have taken any time, and a missing case may be the one that moved.
        open_ended = self.counts.timeouts and self.metric.kind != "quantile"
        if not accepts and (open_ended or self._max_change(rule)):
            return "unstated"
        if rule and rule.missing == "worst_case":
            return "worst_case" if can_bound else "unstated"
        accepted = rule is not None and rule.max_missing_fraction is not None
        # A quantile's worst case is infinite, so a rule may accept its missing cases instead.
        if can_bound and not self.clustered and not (accepted and self.metric.kind == "quantile"):
            return "worst_case"
        return "at_random" if accepted else "unstated"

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
    return Interval(
        bounds=Bounds(low.bounds.lower, high.bounds.upper),
        narrowest=Bounds(low.narrowest.lower, high.narrowest.upper),
        widest=Bounds(low.widest.lower, high.widest.upper),
        resamples=max(low.resamples, high.resamples),
        refinable=low.refinable or high.refinable,
    )
