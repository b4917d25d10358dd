"""Which way is better for each metric. Where that is in doubt, the policy has to say."""

from collections.abc import Sequence

from clustergate.metrics import Metric
from clustergate.model.declarations import Direction
from clustergate.model.errors import quoted
from clustergate.model.name_hints import suggests_lower_is_better
from clustergate.model.policy import Rule


def stated_by(rule: Rule) -> Direction | None:
    """A floor is set where higher is better, and a ceiling where lower is."""
    return rule.direction or (
        "min" if rule.test == "min" else "max" if rule.test == "max" else None
    )


def needs_direction(rule: Rule) -> bool:
    return rule.test not in ("min", "max", "equivalence", "review")


def doubt(metric: Metric, related: Sequence[Rule]) -> str | None:
    """Why higher may not be taken as better, given the `related` rules on the metric's column."""
    if against := [rule.id for rule in related if stated_by(rule) == "max"]:
        return f"the rule {quoted(against[0])} treats lower as better"
    if _named_as_harm(metric):
        return "its name suggests that lower is better"
    if metric.spec.equals and not any(map(stated_by, related)):
        return "a label may be a good one or a bad one"
    if not (metric.value_range or metric.pass_fail or any(map(stated_by, related))):
        return "it has no range, and may be a cost"
    return None


def overall(metric: Metric, declared: Direction | None, rules: Sequence[Rule]) -> Direction | None:
    """What the metric's rules agree on; without any, what is declared or likely."""
    asked = {
        None if rule.test == "equivalence" else stated_by(rule)
        for rule in rules
        if rule.test != "review"
    }
    if asked:
        return asked.pop() if len(asked) == 1 else None
    return declared or ("max" if _named_as_harm(metric) else "min")


def _named_as_harm(metric: Metric) -> bool:
    """A score that predicts a harm is no harm itself."""
    names = (metric.id, *(metric.spec.equals or [metric.source()]))
    return not metric.kind.reads_predictions and any(map(suggests_lower_is_better, names))
