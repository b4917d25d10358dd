"""What a clustered suite would have claimed had its cases counted as independent."""

from collections.abc import Iterator, Sequence

from clustergate.analysis.analysis import Analysis
from clustergate.analysis.measurement import Measurement
from clustergate.analysis.metric_rows import main_subject
from clustergate.decide.rules import judge
from clustergate.metrics import Metric
from clustergate.model.intervals import Request
from clustergate.model.policy import Rule
from clustergate.model.results import Illustration
from clustergate.model.scopes import GLOBAL


def illustrations(analysis: Analysis, metrics: Sequence[Metric]) -> Iterator[Illustration]:
    if analysis.suite.clusters is None:
        return
    asked: Sequence[tuple[Rule | None, Measurement]] = analysis.asked or [
        (None, analysis.measurement(metric, GLOBAL, main_subject(analysis, metric)))
        for metric in metrics
    ]
    for rule, clustered in asked:
        if rule and rule.test in ("max_failures", "review", "no_regression"):
            continue
        naive = clustered.regrouped(None)
        if interval := naive.interval(
            naive.treatment(rule), Request(confidence=analysis.confidence)
        ):
            lower, upper = interval.bounds.existing()
            yield Illustration(
                rule_id=rule.id if rule else None,
                metric=naive.metric.id,
                scope=str(naive.scope),
                lower=lower,
                upper=upper,
                state=judge(rule, interval.bounds).state if rule else None,
            )
