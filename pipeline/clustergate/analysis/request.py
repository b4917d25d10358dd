"""What a command, a Python call or a backfill asks for, checked once before any run is read."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from clustergate.model.errors import ConfigurationError, InputError, listed
from clustergate.model.names import fold
from clustergate.model.options import Keywords, Options
from clustergate.model.policy import Policy, Rule
from clustergate.read.yaml_files import PolicySource, load_policy


@dataclass(frozen=True)
class CheckedRequest:
    policy: Policy | None = None
    # With the policy's `columns` and `slices` filling what they leave open.
    options: Options = field(default_factory=Options)
    # Whether there is a baseline.
    compares: bool = False

    @classmethod
    def of(
        cls,
        source: PolicySource | None,
        keywords: Keywords,
        compares: bool = False,
        decides: bool = True,
    ) -> Self:
        """Unless it `decides`, the policy lends its declarations and settings but not its rules."""
        policy = None if source is None else load_policy(source)
        options = Options.parse(**keywords)
        policy, asked = _with_settings(policy, keywords)
        options = replace(options, metrics=asked)
        if options.baseline_where and not compares:
            raise InputError("--baseline-where needs a baseline.")
        if policy is None:
            return cls(None, options, compares)
        if decides and not compares:
            _refuse_comparisons(policy, options)
        slices = tuple(dict.fromkeys(options.slices + policy.slices))
        options = replace(options, columns=options.columns.over(policy.columns), slices=slices)
        return cls(policy if decides else policy.without_rules(), options, compares)

    @property
    def rules(self) -> tuple[Rule, ...]:
        """Those that are judged."""
        rules = self.policy.rules if self.policy else ()
        return tuple(rule for rule in rules if self.compares or not rule.kind)

    def without_baseline(self) -> Self | None:
        """The same, for a run that has nothing to be compared with. None if no rule is left."""
        alone = replace(self, compares=False)
        return alone if alone.rules else None

    @property
    def wanted(self) -> set[str]:
        """The metrics and columns that the rules and the policy's declarations read."""
        from clustergate.metrics import kind_of

        specs = self.policy.metrics if self.policy else ()
        declared = {fold(spec.id) for spec in specs}
        names = {name for name, _ in self.options.ranges} | {rule.metric for rule in self.rules}
        names |= {*self.options.metrics, *(kind_of(spec).category for spec in specs)} - {""}
        return (
            {name for name in names if fold(name) not in declared}
            | {
                c
                for spec in specs
                for side in (0, 1)
                for c in kind_of(spec).columns(spec, side > 0)
            }
            | {column for rule in self.rules if (column := rule.parsed_scope.column)}
        )

    @property
    def tells_systems_apart(self) -> bool:
        """Whether one source can be both candidate and baseline: by its rows, or by its columns."""
        own, other = (
            {(fold(column), value) for column, value in side.where}
            for side in (self.options.for_candidate(), self.options.for_baseline())
        )
        specs = self.policy.metrics if self.policy else ()
        split = {fold(spec.id) for spec in specs if len(set(map(fold, spec.columns))) > 1}
        compared = {fold(rule.metric) for rule in self.rules if rule.kind}
        return own != other or (bool(split) and compared <= split)


def _with_settings(
    policy: Policy | None, keywords: Keywords
) -> tuple[Policy | None, tuple[str, ...]]:
    """The policy under the keywords that outrank its keys, and the metrics that they ask for."""
    given = keywords.get("metrics") or ()
    metrics = [given] if isinstance(given, str | Mapping) else list(given)
    declared = [metric for metric in metrics if not isinstance(metric, str)]
    keys = {
        "confidence_level": keywords.get("confidence"),
        "weighting": keywords.get("weighting"),
        "metrics": declared or None,
    }
    if keys := {key: value for key, value in keys.items() if value is not None}:
        # A policy has to have a rule, so one stands in while the keys are checked.
        checked = load_policy(keys | {"rules": [{"id": "any", "metric": "any", "min": 0}]})
        base = policy or checked.without_rules()
        specs = {fold(spec.id): spec for spec in (*base.metrics, *checked.metrics)}
        update = {key: getattr(checked, key) for key in keys} | {"metrics": tuple(specs.values())}
        policy = base.model_copy(update=update)
    return policy, tuple(m if isinstance(m, str) else str(m["id"]) for m in metrics)


def _refuse_comparisons(policy: Policy, options: Options) -> None:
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
