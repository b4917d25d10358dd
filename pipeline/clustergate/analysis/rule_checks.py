"""Rules held against the runs before any is judged, so that a slip cannot pass for a decision."""

from collections.abc import Sequence

from clustergate.analysis import directions
from clustergate.decide.fit import misfit, rule_error
from clustergate.metrics import Metric
from clustergate.metrics.quantile import Quantile
from clustergate.model.errors import quoted
from clustergate.model.names import fold
from clustergate.model.policy import Policy, Rule
from clustergate.reduce import plausibility
from clustergate.reduce.catalog import MetricCatalog

_TENFOLD = 10


def checked_rules(
    rules: Sequence[Rule], policy: Policy, catalog: MetricCatalog
) -> tuple[Rule, ...]:
    """The same rules, each with the direction that it needs."""
    on_column: dict[str, list[Rule]] = {}
    for rule in rules:
        for side in range(len(catalog.columns) if rule.kind else 1):
            if not catalog.has(rule.metric, side):
                raise rule_error(policy, rule, catalog.absence(rule.metric, side))
        on_column.setdefault(fold(catalog.metric(rule.metric).source()), []).append(rule)
    checked = []
    for rule in rules:
        metric = catalog.metric(rule.metric)
        if directions.needs_direction(rule) and not rule.direction:
            related = on_column[fold(metric.source())]
            direction = catalog.stated_direction(metric.id)
            if not direction and (doubt := directions.doubt(metric, related)):
                raise rule_error(
                    policy, rule, misfit(rule, metric) or _ask_direction(metric, doubt)
                )
            rule = rule.model_copy(update={"direction": direction or "min"})
        problem = catalog.mismatch(metric.id) or misfit(rule, metric)
        if problem := problem or _doubtful_scale(rule, metric, catalog):
            raise rule_error(policy, rule, problem)
        checked.append(rule)
    return tuple(checked)


def _ask_direction(metric: Metric, doubt: str) -> str:
    return (
        f"it is not clear which way {quoted(metric.id)} should go, since {doubt}. Give the rule "
        "`direction: max` if lower is better, or `direction: min` if higher is."
    )


def _doubtful_scale(rule: Rule, metric: Metric, catalog: MetricCatalog) -> str | None:
    if metric.value_range or rule.test == "review":
        return None
    sides = [(c, metric.source(side > 0)) for side, c in enumerate(catalog.columns)]
    sides = sides if rule.kind else sides[:1]
    doubt = next(filter(None, (plausibility.marker_among_scores(*side) for side in sides)), None)
    if rule.kind:
        doubt = doubt or plausibility.unlike_scales(sides) or _loose_margin(rule, metric, catalog)
    if abs(limit := rule.threshold or 0) >= 1 and plausibility.in_percent(*sides[0]):
        doubt = (
            f"{quoted(metric.id)} is written in percent, so {limit:g} would mean {limit:.0%}. "
            f"For {limit:g}%, write {limit / 100:g}."
        )
    way_out = f"--range {metric.id}=LOW:HIGH or under `metrics` in the policy"
    return doubt and f"{doubt} Otherwise declare the metric's range, with {way_out}."


def _loose_margin(rule: Rule, metric: Metric, catalog: MetricCatalog) -> str | None:
    """A margin that would let positive scores fall to zero, or rise tenfold."""
    scores = catalog.columns[1].sound(metric.source(True))
    usual = (
        scores.quantile(metric.kind.quantile)
        if isinstance(metric.kind, Quantile)
        else scores.mean()
    )
    if not (rule.margin and isinstance(usual, float) and usual > 0) or (scores < 0).any():
        return None
    lower_is_better = (rule.direction or directions.overall(metric, None, ())) == "max"
    if rule.margin < usual * (_TENFOLD - 1 if lower_is_better else 1):
        return None
    return (
        f"the baseline's {quoted(metric.id)} is about {usual:.4g}, so a margin of {rule.margin:g} "
        f"would let it {'rise tenfold' if lower_is_better else 'fall to zero'}. A margin is in the "
        f"metric's own units: a tenth of the baseline is {usual / 10:.2g}."
    )
