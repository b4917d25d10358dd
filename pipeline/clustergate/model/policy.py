"""The release policy: what `release.yaml` may say."""

import re
from typing import Annotated, Literal, Self

from pydantic import Field, PrivateAttr, field_validator, model_validator

from clustergate.model.declarations import (
    Declarations,
    Direction,
    Document,
    Name,
    OneOrMany,
    refuse_repeats,
)
from clustergate.model.errors import quoted, suggestion
from clustergate.model.intervals import DEFAULT_CONFIDENCE
from clustergate.model.scopes import GLOBAL, Scope
from clustergate.model.states import State

Comparison = Literal["superiority", "non_inferiority", "equivalence", "no_regression"]
RuleKind = Literal["min", "max", "max_failures", "review"] | Comparison
Weighting = Literal["case", "cluster"]
_Unpassed = Annotated[
    tuple[Literal["FAIL", "INSUFFICIENT_EVIDENCE", "MANUAL_REVIEW"], ...], OneOrMany
]


_LIMITS = ("margin", "max_loss", "tolerance")


class Rule(Document):
    """One test of one metric."""

    id: Name
    metric: Name
    min: float | None = Field(default=None, description="Passes when the lower bound reaches this.")
    max: float | None = Field(
        default=None, description="Passes when the upper bound stays within this."
    )
    max_failures: int | None = Field(
        default=None, ge=0, description="The most cases that may fail."
    )
    kind: Comparison | None = Field(default=None, description="A test of candidate minus baseline.")
    margin: float | None = Field(
        default=None, ge=0, description="In the metric's units: 0.05 is 5 points."
    )
    max_loss: float | None = Field(
        default=None, ge=0, description="no_regression: a larger loss blocks, even within noise."
    )
    tolerance: float | None = Field(
        default=None, ge=0, description="no_regression: a smaller loss passes, even beyond noise."
    )
    relative: bool = Field(
        default=False, description="Makes margin, tolerance and max_loss fractions of the baseline."
    )
    direction: Direction | None = Field(
        default=None, description="`min` when higher is better, and `max` when lower is."
    )
    max_missing_fraction: float | None = Field(default=None, ge=0, le=1)
    missing: Literal["worst_case"] | None = None
    max_group_change: float | None = Field(default=None, gt=0)
    scope: str = Field(
        default="global", description="`global`, `slice/COLUMN=VALUE` or `slice/COLUMN=*`."
    )
    min_support: int | None = Field(default=None, ge=1)
    requires_manual_review: bool = False

    _stated: "Rule | None" = PrivateAttr(None)

    @property
    def stated(self) -> "Rule":
        """As the policy gives it, with any relative limits still as fractions."""
        return self._stated or self

    def in_units(self, baseline: float) -> Self:
        """A relative rule, with its limits in the metric's units."""
        limits = {key: getattr(self, key) for key in _LIMITS}
        scaled = self.model_copy(update={k: v * baseline for k, v in limits.items() if v})
        scaled._stated = self
        return scaled

    @property
    def test(self) -> RuleKind:
        if self.kind:
            return self.kind
        if self.min is not None:
            return "min"
        if self.max is not None:
            return "max"
        return "review" if self.max_failures is None else "max_failures"

    @property
    def threshold(self) -> float | None:
        """The rule's one number: its minimum, maximum, failure count, margin or largest loss."""
        numbers = (self.min, self.max, self.max_failures, self.margin, self.max_loss)
        return next((number for number in numbers if number is not None), None)

    @property
    def accepts_missing(self) -> bool:
        return self.max_missing_fraction is not None or self.missing is not None

    @property
    def parsed_scope(self) -> Scope:
        if self.scope == "global":
            return GLOBAL
        column, _, value = self.scope.removeprefix("slice/").partition("=")
        return Scope(column.strip(), value.strip())

    @field_validator("scope")
    @classmethod
    def _check_scope(cls, scope: str) -> str:
        if not re.fullmatch(r"global|slice/[^=]+=.+", scope):
            raise ValueError("write `global`, `slice/COLUMN=VALUE` or `slice/COLUMN=*`")
        return scope

    @model_validator(mode="after")
    def _check_keys_agree(self) -> Self:
        tests = [k for k in ("min", "max", "max_failures", "kind") if getattr(self, k) is not None]
        if len(tests) > 1:
            raise ValueError(f"has both `{tests[0]}` and `{tests[1]}`. Write a rule for each.")
        if not tests and not self.requires_manual_review:
            raise ValueError("tests nothing. Give it `min`, `max`, `max_failures` or `kind`.")
        needs_margin = self.kind in ("non_inferiority", "equivalence")
        if needs_margin and self.margin is None:
            raise ValueError(f"kind {self.kind} needs a `margin`, such as 0.05 for 5 points")
        if self.margin is not None and not needs_margin:
            raise ValueError("`margin` belongs to kind non_inferiority or equivalence")
        if self.max_group_change is not None and not self.kind:
            raise ValueError("`max_group_change` belongs to a comparison: a rule with a `kind`")
        if self.relative and (self.margin is None and self.max_loss is None):
            raise ValueError("`relative` belongs to a rule with a `margin` or a `max_loss`")
        if self.relative and self.max_group_change is not None:
            raise ValueError(
                "`max_group_change` is in the metric's units, so it cannot be `relative`"
            )
        if self.min is not None and self.direction == "max":
            raise ValueError("`direction: max` says that lower is better, so use `max`, not `min`")
        return self

    @model_validator(mode="after")
    def _check_regression_keys(self) -> Self:
        if self.kind != "no_regression":
            if self.max_loss is not None or self.tolerance is not None:
                raise ValueError("`max_loss` and `tolerance` belong to kind no_regression")
        elif self.max_loss is None:
            raise ValueError(
                "kind no_regression needs a `max_loss`: the loss that must block even where "
                "noise could explain it, such as 0.1 for 10 points"
            )
        elif (self.tolerance or 0) > self.max_loss:
            raise ValueError("`tolerance` cannot exceed `max_loss`")
        elif self.missing or self.max_group_change:
            raise ValueError(
                "kind no_regression has no interval, so `missing` and `max_group_change` do not "
                "apply. To accept missing cases, give a `max_missing_fraction`."
            )
        return self


class Family(Document):
    """Rules whose FAILs are tested together."""

    id: Name
    correction: Literal["holm"] = "holm"
    rules: tuple[Name, ...] = Field(min_length=1)


class Policy(Declarations):
    """The rules that a run must meet, and what may be assumed in judging them."""

    version: int = Field(default=1, ge=1, le=1)
    confidence_level: float = Field(
        default=DEFAULT_CONFIDENCE, ge=0.5, le=0.9999, description="Two-sided."
    )
    allow_approximate_methods: bool = Field(
        default=False, description="Clustered intervals need this."
    )
    min_clusters: int = Field(default=20, ge=10)
    weighting: Weighting = Field(
        default="case", description="`cluster` counts every cluster alike."
    )
    max_group_size: int | None = Field(
        default=None, ge=1, description="The largest possible cluster."
    )
    max_missing_fraction: float | None = Field(
        default=None, ge=0, le=1, description="The default for every rule."
    )
    require_groups: bool = Field(default=False, description="Refuse a run with any ungrouped case.")
    block_on: _Unpassed | None = Field(
        default=None, description="Default: all states not in `warn_on`."
    )
    warn_on: _Unpassed = ()
    families: tuple[Family, ...] = ()
    rules: tuple[Rule, ...]

    _origin: str = PrivateAttr("policy")

    @property
    def origin(self) -> str:
        """The file that this policy came from, for messages."""
        return self._origin

    def read_from(self, origin: str) -> Self:
        named = self.model_copy()
        named._origin = origin
        return named

    def without_rules(self) -> Self:
        """Only the settings and declarations, for showing figures without deciding."""
        return self.model_copy(update={"rules": (), "families": ()})

    def blocks(self, state: State) -> bool:
        if self.block_on is None:
            return state != State.PASS and state not in self.warn_on
        return state in self.block_on

    @model_validator(mode="after")
    def _check_rules_and_families(self) -> Self:
        if not self.rules:
            raise ValueError("rules: a policy needs at least one rule")
        ids = [rule.id for rule in self.rules]
        members = [member for family in self.families for member in family.rules]
        refuse_repeats("rule id", ids)
        refuse_repeats("family id", (family.id for family in self.families))
        refuse_repeats("families: rule", members)
        for member in members:
            if member not in ids:
                raise ValueError(f"families: no rule {quoted(member)}. {suggestion(member, ids)}")
        for state in self.warn_on:
            if state in (self.block_on or ()):
                raise ValueError(f"{state} is in both block_on and warn_on. Keep one.")
        return self
