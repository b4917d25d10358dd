"""One metric in one scope: compiles what a rule asks into samples, and samples into intervals."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cached_property
from random import Random
from typing import NamedTuple

import numpy as np

from clustergate.analysis.regression import Reruns
from clustergate.decide.evidence import Evidence, MissingTreatment
from clustergate.host.threads import map_threaded
from clustergate.intervals.methods import Estimator
from clustergate.intervals.shuffling import SHUFFLING
from clustergate.metrics import Metric
from clustergate.metrics.reduced import Fill
from clustergate.model.cases import ERROR, ERRORED, NOT_CALLED
from clustergate.model.counts import Counts
from clustergate.model.declarations import Direction
from clustergate.model.formatting import format_threshold
from clustergate.model.intervals import Bounds, Interval, Method, Request
from clustergate.model.names import fold
from clustergate.model.policy import Rule
from clustergate.model.samples import Integers, Sums
from clustergate.model.scopes import Scope
from clustergate.reduce.reduction import Reduction, Subject
from clustergate.reduce.rows import Timeouts
from clustergate.reduce.suite import Suite

# A change that equals its limit may exceed it by rounding.
_ROUNDING = 1 + 1e-9
_NO_CHANGE = 1e-12
_LARGEST_SIZE = 1_000_000
_WORTH_THREADS, _TASKS = 16, 64


class Treatment(NamedTuple):
    """The choices of a rule that change its interval."""

    worst_case: bool = False
    max_change: float | None = None
    # The multiples of the baseline that the lower and the upper bound are taken against.
    factors: tuple[float, float] = (1.0, 1.0)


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
        self._estimators: dict[tuple[Fill, float | None, Timeouts, float], Estimator] = {}
        self._reruns: dict[Direction | None, Reruns] = {}
        self._intervals: dict[tuple[Treatment, Request], Interval | None] = {}

    @property
    def counts(self) -> Counts:
        return self.selection.counts

    @property
    def clustered(self) -> bool:
        return self.estimator().sample.clustered

    @property
    def suite(self) -> Suite:
        """That of the runs or, for a `per_cluster` metric, one whose cases are their clusters."""
        return self._reduction.suite

    def regrouped(self, clusters: Integers | None, by_cluster: bool = False) -> "Measurement":
        """The same cases, had these been the suite's clusters."""
        return Measurement(
            self._reduction.regrouped(clusters, by_cluster), self.metric, self.scope, self.subject
        )

    def estimator(
        self,
        fill: Fill = None,
        max_change: float | None = None,
        timeouts: Timeouts = "limit",
        factor: float = 1.0,
    ) -> Estimator:
        key = fill, max_change, timeouts if self.counts.timeouts else "missing", factor
        if key not in self._estimators:
            selection = self.selection
            if self.counts.timeouts:
                selection = self._reduction.select(self.metric, self.scope, self.subject, timeouts)
            self._estimators[key] = Estimator(selection.sample(fill, max_change, factor))
        return self._estimators[key]

    def bound_estimators(self, treatment: Treatment) -> tuple[Estimator, Estimator]:
        """The samples that the lower and the upper bound come from."""
        worst_case, max_change, (lower, upper) = treatment
        return (
            self.estimator("low" if worst_case else None, max_change, "low", lower),
            self.estimator("high" if worst_case else None, max_change, "high", upper),
        )

    @property
    def estimate(self) -> float | None:
        sample = self.estimator().sample
        present = sample.totals if isinstance(sample, Sums) else sample.values
        return self.estimator().estimate + 0.0 if len(present) else None

    @property
    def baseline(self) -> float:
        """Of a difference, the baseline's own figure on the paired cases."""
        estimate = self.estimate
        return 0.0 if estimate is None else max(estimate - self.estimator(factor=2.0).estimate, 0.0)

    def reruns(self, rule: Rule) -> Reruns:
        if rule.direction not in self._reruns:
            cases = self._reduction.reruns(self.metric, self.scope)
            self._reruns[rule.direction] = Reruns(self.metric, cases, rule.direction == "max")
        return self._reruns[rule.direction]

    def method(self, treatment: Treatment) -> tuple[Method | None, str | None]:
        """The validated method that fits, or why there is none."""
        by_cluster = self.selection.design.by_cluster
        if obstacle := self._reduction.suite.obstacle or self.metric.kind.obstacle(by_cluster):
            return None, obstacle
        method = (
            SHUFFLING
            if self.subject == "change"
            else self.estimator(None, treatment.max_change).method
        )
        return (
            (method, None)
            if method.validated
            else (None, f"{method.id} has not passed the validation grid")
        )

    def treatment(self, rule: Rule | None) -> Treatment:
        factors = 1.0, 1.0
        if rule and rule.relative and (margin := rule.stated.margin):
            worse = 1 + margin if rule.direction == "max" else 1 - margin
            factors = (1 - margin, 1 + margin) if rule.test == "equivalence" else (worse, worse)
        return Treatment(self._missing(rule) == "worst_case", self._max_change(rule), factors)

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
            moved = format_threshold(self.largest_change, self.metric.unit, difference=True)
            unit = self.metric.evidence_unit(self.clustered)
            violations += (f"a {unit} moved by {moved}, more than max_group_change",)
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
            retry=self._retry,
            holds_up_to=lambda passing, request: self._holds_up_to(treatment, passing, request),
        )
        if rule.test == "no_regression" and evidence.estimate is not None and method:
            # A quantile that falls among the time-outs may be of any size.
            change = self.estimator(
                timeouts="high" if self.metric.kind.reads_calls else "limit"
            ).estimate
            scale = max(map(abs, self.selection.readings[0].extremes))
            loss = -self.reruns(rule).sign * change if abs(change) > _NO_CHANGE * scale else 0.0
            loss = math.inf if self._is_endless else loss
            return replace(evidence, test=self.reruns(rule), loss=loss)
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
        if high is not low or treatment.factors != (1, 1):
            other = interval if high is low else high.interval(request)
            interval = _join(interval, other, self._shifts(treatment))
        unscaled = isinstance(low.sample, Sums) and interval.bounds == (-math.inf, math.inf)
        return None if unscaled else interval

    def _shifts(self, treatment: Treatment) -> list[float]:
        """What turns each bound of candidate − factor × baseline into one of the plain change."""
        return [
            (factor - 1) * self.baseline if factor != 1 else 0.0 for factor in treatment.factors
        ]

    def _holds_up_to(self, treatment: Treatment, passing: Bounds, request: Request) -> int:
        """The largest `max_group_size` under which the interval would still lie in `passing`."""
        ends = zip(self.bound_estimators(treatment), passing, self._shifts(treatment), strict=True)
        limits = [(e.fit, end - shift) for e, end, shift in ends if math.isfinite(end)]

        def fails(size: int) -> bool:
            return not all(fit.excludes_up_to(size, end, request) for fit, end in limits)

        holds = self.bound_estimators(treatment)[0].sample.covered_size or 1
        # A large suite can usually bear far longer clusters, and each try costs it more.
        stride = max(2, self.counts.clusters // 100)
        while (next_try := min(stride * holds, _LARGEST_SIZE)) > holds and not fails(next_try):
            holds = next_try
        return holds + bisect_left(range(holds + 1, next_try), True, key=fails)

    @cached_property
    def _retry(self) -> str | None:
        """The run, if it is one whose errors `run` can call again. Time-outs stand."""
        side = self.suite.sides[0]
        if not side.run.fingerprint or ERROR not in side.run.cases.columns:
            return None
        stands = side.run.cases[ERROR] == NOT_CALLED
        if (late := side.columns.errors.timed_out) is not None:
            stands |= late
        return None if stands.filter(side.run.cases[ERROR].is_not_null()).all() else side.run.run_id

    @property
    def _is_endless(self) -> bool:
        """Whether the candidate's own quantile falls among its time-outs."""
        if not (self.counts.timeouts and self.metric.kind.reads_calls):
            return False
        own = Measurement(self._reduction, self.metric, self.scope, "own")
        return own.estimator(timeouts="high").estimate == math.inf

    @property
    def _knows_time_limit(self) -> bool:
        return all(reading.knows_limit for reading in self.selection.readings)

    def _can_bound(self, rule: Rule | None) -> bool:
        if self.subject == "change":
            return False
        return self.metric.kind.can_bound_missing(self.metric) or self._max_change(rule) is not None

    def _missing(self, rule: Rule | None) -> MissingTreatment:
        counts, of_calls = self.counts, self.metric.kind.reads_calls
        if not counts.missing_fraction:
            return "none_missing"
        can_bound, accepts = self._can_bound(rule), rule is not None and rule.accepts_missing
        # A time-out may have taken any time, and a missing case may be the one that moved.
        needs_leave = (counts.timeouts and not of_calls) or self._max_change(rule) or self.clustered
        if (needs_leave and not accepts) or (counts.timeouts and not self._knows_time_limit):
            return "unstated"
        # A quantile's worst case is infinite, so a rule may accept its missing cases instead.
        at_random = accepts and (self.clustered or of_calls or not can_bound)
        if at_random and rule and rule.missing is None and not self._lacks_the_worst:
            return "at_random"
        return "worst_case" if can_bound else "unstated"

    @cached_property
    def _lacks_the_worst(self) -> bool:
        """Whether some missing cases are known to be bad: time-outs, or to `errored` any."""
        source, metric = self.metric.source(), self.metric
        is_combined = metric.spec.per_cluster and fold(source) == ERRORED
        if self.subject == "baseline" or not (
            is_combined or self.suite.sides[0].columns.is_built_in(source)
        ):
            return self.counts.stray_timeouts > 0
        own = self._reduction.select(metric, self.scope, "own", "missing")
        return own.counts.missing_fraction > 0

    def _max_change(self, rule: Rule | None) -> float | None:
        """The rule's limit on a cluster's change, unless the data contradict it."""
        limit = rule.max_group_change if rule else None
        return limit if limit and self.largest_change <= limit * _ROUNDING else None

    @cached_property
    def largest_change(self) -> float:
        sample = self.estimator().sample
        assert isinstance(sample, Sums)
        return float(np.abs(sample.totals / sample.sizes).max(initial=0.0))


def find_together(wanted: Iterable[tuple[Measurement, Treatment]], confidence: float) -> None:
    """Work out many intervals on all cores, so that their measurements have them ready."""
    treatments: defaultdict[Measurement, set[Treatment]] = defaultdict(set)
    for measurement, treatment in wanted:
        treatments[measurement].add(treatment)
    if len(treatments) < _WORTH_THREADS:
        return
    # Measurements share their queries, so those run here. After that, each has one thread.
    for measurement, own in treatments.items():
        measurement.estimator()
        for treatment in own:
            measurement.bound_estimators(treatment)
    map_threaded(
        lambda task: [m.best_interval(t, confidence) for m in task for t in treatments[m]],
        _tasks(treatments),
    )


def _tasks(measurements: Collection[Measurement]) -> list[list[Measurement]]:
    """Even shares of the work. A scope's metrics stay together, since they can share draws."""
    scopes: defaultdict[Scope, list[Measurement]] = defaultdict(list)
    for each in measurements:
        scopes[each.scope].append(each)
    share = sum(each.counts.clusters for each in measurements) // _TASKS
    tasks: list[list[Measurement]] = []
    for together in scopes.values():
        size = share // max(together[0].counts.clusters, 1) or 1
        tasks += (together[start : start + size] for start in range(0, len(together), size))
    # Small samples mostly hold Python's lock and large ones do not, so they run best side by side.
    Random(0).shuffle(tasks)
    return tasks


def _join(low: Interval, high: Interval, shifts: list[float]) -> Interval:
    def ends(first: Bounds, second: Bounds) -> Bounds:
        return Bounds(first.lower + shifts[0], second.upper + shifts[1])

    return replace(
        low,
        bounds=ends(low.bounds, high.bounds),
        narrowest=ends(low.narrowest, high.narrowest),
        widest=ends(low.widest, high.widest),
        resamples=max(low.resamples, high.resamples),
        refinable=low.refinable or high.refinable,
    )
