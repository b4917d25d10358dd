"""What a policy asks of the runs, known before any is read."""

from dataclasses import replace

from clustergate.model.errors import ConfigurationError, listed
from clustergate.model.names import fold
from clustergate.model.options import Options
from clustergate.model.policy import Policy


def with_policy(options: Options, policy: Policy | None) -> Options:
    """The options, with the policy's `columns` and `slices` filling what they leave open."""
    if policy is None:
        return options
    slices = tuple(dict.fromkeys(options.slices + policy.slices))
    return replace(options, columns=options.columns.over(policy.columns), slices=slices)


def names_needed(policy: Policy, options: Options) -> set[str]:
    """The metrics and columns that deciding reads."""
    declared = {fold(spec.id): spec for spec in policy.metrics}
    names = {name for name, _ in options.ranges} | {rule.metric for rule in policy.rules}
    specs = [declared[fold(name)] for name in names if fold(name) in declared]
    names = {name for name in names if fold(name) not in declared}
    names |= {column for spec in specs for column in (*spec.columns, spec.label) if column}
    return names | {column for rule in policy.rules if (column := rule.parsed_scope.column)}


def names_shown(policy: Policy, options: Options) -> set[str]:
    """Those, and the columns of every metric that the policy declares."""
    declared = {name for spec in policy.metrics for name in (*spec.columns, spec.label) if name}
    return names_needed(policy, options) | declared


def tells_systems_apart(policy: Policy | None, options: Options) -> bool:
    """Whether one source can be both candidate and baseline: by its rows, or by its columns."""
    own, other = (
        {(fold(column), value) for column, value in side.where}
        for side in (options.for_candidate(), options.for_baseline())
    )
    if own != other:
        return True
    if policy is None:
        return False
    split = {fold(s.id) for s in policy.metrics if len(set(map(fold, s.columns))) > 1}
    compared = {fold(rule.metric) for rule in policy.rules if rule.kind}
    return bool(split) and compared <= split


def refuse_comparisons(policy: Policy, options: Options) -> None:
    """Without a baseline, comparison rules are an error unless the user chose to skip them."""
    comparisons = [rule.id for rule in policy.rules if rule.kind]
    if comparisons and len(comparisons) == len(policy.rules):
        raise ConfigurationError(
            f"{policy.origin}: every rule is a comparison ({listed(comparisons)}), so nothing can "
            "be decided without a baseline. Use `clustergate compare CANDIDATE BASELINE`."
        )
    if comparisons and not options.skip_comparisons:
        raise ConfigurationError(
            f"{policy.origin}: comparison rules ({listed(comparisons)}) need a baseline. Give one, "
            "as in `clustergate compare CANDIDATE BASELINE`, or pass --skip-comparisons."
        )
