"""What both YAML files may declare about a run: its metrics, columns and slices."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo, model_validator
from pydantic.json_schema import SkipJsonSchema

from clustergate.model.errors import quoted, suggestion
from clustergate.model.names import fold


def _one_or_many(value: object) -> object:
    return [value] if isinstance(value, str | int | float) else value


# As in the rules: `min` suits a metric where higher is better, and `max` one where lower is.
Direction = Literal["min", "max"]
PerCluster = Literal["all", "any", "sum", "mean"]
Name = Annotated[str, Field(min_length=1)]
# A value in the data, as text. From Python it may be given as a boolean or a number.
Label = Annotated[str, BeforeValidator(lambda v: str(v).lower() if isinstance(v, bool) else v)]
OneOrMany = BeforeValidator(_one_or_many)
# The keys and positions that lead to a place in a document.
Location = tuple[str | int, ...]


class Document(BaseModel):
    """A frozen part of a YAML file that refuses unknown keys, NaN and infinity."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _suggest_keys(cls, data: Any) -> Any:
        if isinstance(data, dict) and cls.model_config["extra"] == "forbid":
            for key in data:
                if key not in cls.model_fields:
                    hint = suggestion(str(key), cls.model_fields)
                    raise ValueError(f"unknown key {quoted(key)}. {hint}")
        return data


def refuse_repeats(what: str, names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"{what} {quoted(name)} appears {count} times. Keep one.")


class MetricSpec(Document):
    """A metric as a user, an evaluator or a reader declares it. Its kind may add keys."""

    model_config = ConfigDict(extra="allow")

    id: Name
    type: Name | None = Field(
        default=None, description="The metric's kind. Without it the values settle rate or mean."
    )
    source: Name | None = Field(default=None, description="The column to read. Default: the id.")
    baseline_source: Name | None = Field(
        default=None, description="The baseline's column, where it is not `source`."
    )
    range: tuple[float, float] | None = Field(
        default=None, description="Lowest and highest possible."
    )
    direction: Direction | None = Field(
        default=None, description="`min` when higher is better, and `max` when lower is."
    )
    equals: Annotated[tuple[Label, ...], OneOrMany] = Field(
        default=(), description="The metric is the share of cases whose source is one of these."
    )
    values: dict[Label, float | None] = Field(
        default_factory=dict, description="The score of each label or code. Null is missing."
    )
    per_cluster: PerCluster | None = Field(
        default=None, description="Combines each cluster's scores into one value."
    )
    # Set by a reader whose tool means something else by this name than we would compute. It says
    # how the two differ and what to declare, and rules on the name are refused until a policy does.
    mismatch: SkipJsonSchema[str | None] = Field(default=None, exclude_if=lambda text: not text)

    @property
    def column(self) -> str:
        return self.source or self.id

    @property
    def columns(self) -> tuple[str, str]:
        """The column to read in a run or candidate, and in a baseline."""
        return self.column, self.baseline_source or self.column

    @property
    def is_definition(self) -> bool:
        """Whether it says how to compute the metric, and not only how to judge it."""
        keys = (self.type, self.source, self.baseline_source, self.per_cluster)
        return any((*keys, self.equals, self.values, self.model_extra))

    @property
    def may_read(self) -> set[str]:
        """Every name that could be a column of this metric, whatever its kind."""
        return {
            *self.columns,
            *(v for v in (self.model_extra or {}).values() if isinstance(v, str)),
        }

    @model_validator(mode="after")
    def _check_keys(self, info: ValidationInfo) -> Self:
        """The kinds stand above this layer, so whoever reads a file hands in their check."""
        if self.range and self.range[0] >= self.range[1]:
            raise ValueError("range must be [low, high] with low below high")
        if self.equals and self.values:
            raise ValueError("give either `equals` or `values`")
        return self.model_copy(update=info.context["kind_keys"](self)) if info.context else self


class Columns(Document):
    """Which columns identify a case, its cluster and its replicate."""

    id: Annotated[tuple[Name, ...], OneOrMany] = ()
    group: Name | None = None
    replicate: Name | None = None
    group_pattern: Name | None = Field(
        default=None, description="The group is its first capture in the id."
    )
    no_group: bool = Field(
        default=False, description="Confirms that no other repeating column is a cluster."
    )

    @model_validator(mode="after")
    def _check_one_grouping(self) -> Self:
        if self.group and self.group_pattern:
            raise ValueError("give only one of group and group_pattern")
        return self

    def over(self, fallback: "Columns") -> "Columns":
        """These choices, with `fallback` supplying the ones left open."""
        grouping = self if self.group or self.group_pattern else fallback
        keys = ("id", "replicate", "no_group")
        return grouping.model_copy(
            update={k: getattr(self, k) or getattr(fallback, k) for k in keys}
        )


class Declarations(Document):
    """The keys that `clustergate.yaml` and a policy share."""

    metrics: tuple[MetricSpec, ...] = ()
    columns: Columns = Field(default_factory=Columns)
    slices: Annotated[tuple[Name, ...], OneOrMany] = ()

    @model_validator(mode="after")
    def _check_metric_ids(self) -> Self:
        refuse_repeats("metric id", (fold(metric.id) for metric in self.metrics))
        return self
