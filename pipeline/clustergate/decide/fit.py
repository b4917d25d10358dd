"""Whether a rule makes sense for its metric."""

from clustergate.metrics import Metric
from clustergate.metrics.mean import Mean
from clustergate.model.errors import ConfigurationError, quoted
from clustergate.model.policy import Policy, Rule


def rule_error(policy: Policy, rule: Rule, problem: str) -> ConfigurationError:
    return ConfigurationError(f"{policy.origin}: rule {quoted(rule.id)}: {problem}")


def misfit(rule: Rule, metric: Metric) -> str | None:
    name = quoted(metric.id)
    if rule.test == "max_failures":
        if metric.pass_fail and isinstance(metric.kind, Mean):
            return None
        return f"max_failures counts failed cases, but {name} is not pass/fail. Use `min` or `max`."
    if rule.max_group_change is not None and not isinstance(metric.kind, Mean):
        return f"max_group_change limits a cluster's mean, and {name} is a {metric.kind.type}."
    if metric.value_range is None:
        if rule.test == "no_regression" and rule.tolerance is None:
            return (
                f"{name} has no range, and load or a provider can shift a whole run. Give the "
                "rule a `tolerance`, such as 0.1 with `relative: true`."
            )
        return None
    low, high = metric.value_range
    share = " Write shares as fractions: 0.05 is 5%." if metric.unit == "share" else ""
    its_range = f"the range of {name}, [{low:g}, {high:g}]"
    for key, threshold in (("min", rule.min), ("max", rule.max)):
        if threshold is not None and not low <= threshold <= high:
            return f"{key}: {threshold:g} lies outside {its_range}.{share}"
    for key, limit in (("margin", rule.margin), ("max_loss", rule.max_loss)):
        if limit is not None and limit >= high - low and not rule.relative:
            return f"{key}: {limit:g} spans {its_range}, so any change would pass.{share}"
    if rule.max_group_change is not None and rule.max_group_change > high - low:
        return f"max_group_change: {rule.max_group_change:g} exceeds {its_range}.{share}"
    return None
