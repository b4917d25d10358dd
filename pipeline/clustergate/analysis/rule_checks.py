"""Rules held against the runs before any is judged, so that a slip cannot pass for a decision."""

from collections.abc import Callable, Sequence

from clustergate.analysis import directions
from clustergate.decide.fit import misfit, rule_error
from clustergate.metrics import Metric
from clustergate.model.errors import quoted
from clustergate.model.names import fold
from clustergate.model.policy import Policy, Rule
from clustergate.reduce import plausibility
from clustergate.reduce.catalog import MetricCatalog

_TENFOLD = 10
# A relative limit this large is a percentage that lacks its two decimal places.
_SLIPPED_FRACTION = 5


def checked_rules(
    rules: Sequence[Rule], policy: Policy, catalog: MetricCatalog
) -> tuple[Rule, ...]:
    """The same rules, each with the direction that it needs and the policy's defaults."""
    on_column: dict[str, list[Rule]] = {}
    for rule in rules:
        for side in range(len(catalog.columns) if rule.kind else 1):
            if not catalog.has(rule.metric, side):
                raise rule_error(policy, rule, catalog.absence(rule.metric, side))
        on_column.setdefault(_subject(catalog.metric(rule.metric)), []).append(rule)
    checked = []
    for rule in rules:
        metric, defaults = catalog.metric(rule.metric), dict[str, object]()
        # Without scores a rule blocks anyway, and says why.
        is_known = not catalog.holding(metric.id).is_blank(metric)
        problem = catalog.mismatch(metric.id) or (is_known and misfit(rule, metric))
        if directions.needs_direction(rule) and not rule.direction:
            direction = catalog.stated_direction(metric.id)
            doubt = directions.doubt(metric, on_column[_subject(metric)])
            if is_known and doubt and not direction:
                problem = problem or _ask_direction(metric, doubt)
            defaults["direction"] = direction or "min"
        if rule.max_missing_fraction is None:
            defaults["max_missing_fraction"] = policy.max_missing_fraction
        if problem := problem or _doubtful_scores(rule, metric, catalog):
            raise rule_error(policy, rule, problem)
        checked.append(rule.model_copy(update=defaults))
    return tuple(checked)


def loose_limit(rule: Rule, metric: Metric, baseline: Callable[[], float | None]) -> str | None:
    """A limit that would let positive scores fall to zero, or rise tenfold, is a slip.

    `baseline` gives the baseline's figure, or None where its scores have both signs.
    """
    key = "max_loss" if rule.max_loss is not None else "margin"
    rises = (rule.direction or metric.direction or directions.overall(metric, None, ())) == "max"
    if not (limit := rule.threshold) or not rule.kind:
        return None
    if rule.relative:
        if limit < (_SLIPPED_FRACTION if rises else 1):
            return None
        return (
            f"{key}: {limit:g} is {limit:.0%} of the baseline. For {limit:g}%, write "
            f"{limit / 100:g}."
        )
    if (
        metric.value_range
        or not (usual := baseline())
        or limit < usual * (_TENFOLD - 1 if rises else 1)
    ):
        return None
    return (
        f"the baseline's {quoted(metric.id)} is about {usual:.4g}, so a {key} of {limit:g} would "
        f"let it {'rise tenfold' if rises else 'fall to zero'}. It is in the metric's own units: "
        f"for a fraction of the baseline, add `relative: true`. {_declare_range(metric)}"
    )


def _subject(metric: Metric) -> str:
    """Rules on a mean and on a quantile of one column agree on which way is better."""
    is_plain = metric.kind.reads_scores and not (metric.spec.equals or metric.spec.values)
    return fold(metric.source() if is_plain else metric.id)


def _ask_direction(metric: Metric, doubt: str) -> str:
    return (
        f"it is not clear which way {quoted(metric.id)} should go, since {doubt}. Give the rule "
        "`direction: max` if lower is better, or `direction: min` if higher is."
    )


def _doubtful_scores(rule: Rule, metric: Metric, catalog: MetricCatalog) -> str | None:
    """Of the cases' own scores, before any are combined."""
    cases, runs = catalog.of_cases(metric.id), range(len(catalog.columns) if rule.kind else 1)
    spec, kind = cases.spec, cases.kind
    columns = [catalog.read(spec, side) for side in runs]
    sides, *others = (
        list(zip(columns, names, strict=True))
        for names in zip(*(kind.columns(spec, side > 0) for side in runs), strict=True)
    )
    if spec.equals:
        return plausibility.misspelt_label(sides, spec.equals)
    if kind.reads_predictions:
        return (
            plausibility.chances_as_classes(*sides[0])
            if kind.recodings(spec, False) and not spec.values
            else None
        )
    if (
        cases.value_range
        or rule.test == "review"
        or (metric.value_range and metric.spec.per_cluster)
    ):
        return None
    measures = [sides] if kind.reads_scores else [sides, *others]
    markers = () if spec.values else (plausibility.marker_among_scores(*s) for s in sides)
    doubts = (*markers, *map(plausibility.unlike_scales, measures))
    doubt = next(filter(None, doubts), None)
    if abs(limit := rule.threshold or 0) >= 1 and plausibility.in_percent(*sides[0]):
        doubt = (
            f"{quoted(metric.id)} is written in percent, so {limit:g} would mean {limit:.0%}. "
            f"For {limit:g}%, write {limit / 100:g}."
        )
    return doubt and f"{doubt} {_declare_range(metric)}"


def _declare_range(metric: Metric) -> str:
    return (
        f"Otherwise declare the metric's range, with --range {metric.id}=LOW:HIGH or under "
        "`metrics` in the policy."
    )
