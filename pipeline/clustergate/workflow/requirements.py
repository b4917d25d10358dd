"""What a policy asks of the runs, known before any is read."""

from dataclasses import replace

from clustergate.model.errors import ConfigurationError, listed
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
    declared = {spec.id.casefold(): spec for spec in policy.metrics}
    names = {name for name, _ in options.ranges} | {rule.metric for rule in policy.rules}
    for name in list(names):
        if (spec := declared.get(name.casefold())) and spec.source:
            names.remove(name)
            names.add(spec.source)
        if spec and spec.label:
            names.add(spec.label)
    return names | {column for rule in policy.rules if (column := rule.parsed_scope.column)}


def refuse_comparisons(policy: Policy, options: Options) -> None:
    """Without a baseline, comparison rules are an error unless the user chose to skip them."""
    comparisons = [rule.id for rule in policy.rules if rule.kind]
    if comparisons and len(comparisons) == len(policy.rules):
        raise ConfigurationError(
            f"{policy.origin}: every rule is a comparison ({listed(comparisons)}), so nothing can "
            "be decided without a baseline. Give one, as in `clustergate compare CANDIDATE BASELINE`."
        )
    if comparisons and not options.skip_comparisons:
        raise ConfigurationError(
            f"{policy.origin}: comparison rules ({listed(comparisons)}) need a baseline. Give one, "
            "as in `clustergate compare CANDIDATE BASELINE`, or pass --skip-comparisons."
        )
