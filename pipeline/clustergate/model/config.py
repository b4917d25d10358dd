"""What `clustergate.yaml` may say: the cases, the system to call and how to score it."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from clustergate.model.declarations import Declarations, Document, Name, refuse_repeats
from clustergate.model.errors import quoted
from clustergate.model.names import fold

LATENCY = "latency_ms"
ATTEMPTS = "attempts"
# Begins the text that an output holds in place of an object with no JSON form.
NOT_JSON = "<not JSON> "
RankingMeasure = Literal["hit_rate", "recall", "mrr", "ndcg", "map"]
_RESERVED = (
    *("id", "case_id", "group_id", "cluster_id", "replicate", "time_order", "error"),
    *("input", "expected", "output", LATENCY),
)


def _check_target(target: object) -> object:
    module, _, name = str(target).partition(":")
    if not (callable(target) or (module and all(map(str.isidentifier, name.split("."))))):
        raise ValueError("write it as module:function, such as app:answer for `answer` in app.py")
    return target


# From Python, the function itself may stand in place of its name.
Target = Annotated[str | SkipJsonSchema[Callable[..., Any]], BeforeValidator(_check_target)]
Seconds = Annotated[float, Field(gt=0, le=1e6)]
Retries = Annotated[int, Field(ge=0, le=100)]
CallsPerMinute = Annotated[int, Field(ge=1, le=10**9)]


class System(Document):
    """The system under test: a function to call, or the answers that it gave earlier."""

    name: Name | None = Field(default=None, description="The stored run's name.")
    callable: Target | None = Field(
        default=None,
        description="module:function. It takes a case's input, and `history` and `session` if it "
        "names them, and returns its output.",
    )
    recorded: Name | None = Field(default=None, description="A file of `id` and `output`.")
    timeout_s: Seconds | None = Field(default=None, description="A slower call is given up.")
    stateless: bool = Field(
        default=False, description="Any case at any time. By default a group's are called in order."
    )
    retries: Retries = Field(default=0, description="How often a call that raised is tried again.")
    max_calls_per_minute: CallsPerMinute | None = Field(
        default=None, description="A limit over all calls, retries and evaluators included."
    )

    @model_validator(mode="after")
    def _check_one_source(self) -> Self:
        if (self.callable is None) == (self.recorded is None):
            raise ValueError("give either `callable` or `recorded`")
        return self


class _Evaluator(Document):
    type: str
    criterion: Name | None = Field(default=None, description="The score's name.")

    @property
    def column(self) -> str:
        return self.criterion or self.type


class FieldEvaluator(_Evaluator):
    """Scores one part of the output."""

    field: Name | None = Field(default=None, description="A dotted path. Default: all the output.")


class LabelledEvaluator(FieldEvaluator):
    """Holds one part of the output against one part of `expected`."""

    expected_field: Name | None = Field(
        default=None, description="A dotted path in `expected`. Default: `field`, in an object."
    )


class ExactMatch(LabelledEvaluator):
    """Passes when the output equals what is expected."""

    type: Literal["exact_match"]
    ignore_case: bool = False


class Contains(LabelledEvaluator):
    """Passes when the output holds a text."""

    type: Literal["contains"]
    text: Name | None = Field(default=None, description="Default: the expected text or texts.")
    ignore_case: bool = False
    negate: bool = Field(default=False, description="Passes when no such text is there.")

    @model_validator(mode="after")
    def _check_one_text(self) -> Self:
        if self.text and self.expected_field:
            raise ValueError("give either `text` or `expected_field`")
        return self


class Regex(FieldEvaluator):
    """Passes when a pattern matches somewhere in the output."""

    type: Literal["regex"]
    pattern: Name
    negate: bool = Field(default=False, description="Passes when it matches nowhere.")


class RankedList(LabelledEvaluator):
    """Scores a ranked list of documents against relevance labels."""

    type: RankingMeasure
    k: int | None = Field(default=None, ge=1, le=10**9, description="Default: every rank counts.")
    relevance_level: int = Field(default=1, ge=1, description="The lowest relevant grade.")

    @property
    def column(self) -> str:
        return self.criterion or (f"{self.type}_at_{self.k}" if self.k else self.type)


class Judge(_Evaluator):
    """Scores with the user's own function."""

    type: Literal["callable"]
    criterion: Name = Field(description="The score's name.")
    callable: Target = Field(
        description="module:function. It takes `output`, and any of `input`, `expected`, "
        "`history` and `metadata`. It returns a boolean, a number, or a dict of scores and text."
    )
    timeout_s: Seconds | None = Field(default=None, description="Default: the system's.")
    retries: Retries | None = Field(default=None, description="Default: the system's.")
    max_calls_per_minute: CallsPerMinute | None = Field(
        default=None, description="Default: its calls count towards the system's limit."
    )


Evaluator = ExactMatch | Contains | Regex | RankedList | Judge


class Config(Declarations):
    """How `clustergate run` makes a run. Paths are relative to this file."""

    version: int = Field(default=1, ge=1, le=1)
    dataset: Name = Field(description="Rows of id, group_id, input, expected and metadata.")
    system: System
    replicates: int = Field(default=1, ge=1, le=1000, description="Calls for each case.")
    concurrency: int = Field(default=8, ge=1, le=1000, description="Calls at a time.")
    evaluators: tuple[Annotated[Evaluator, Field(discriminator="type")], ...] = ()

    @model_validator(mode="after")
    def _check_criteria(self) -> Self:
        names = [fold(evaluator.column) for evaluator in self.evaluators]
        refuse_repeats("evaluators: criterion", names)
        reserved = (*_RESERVED, ATTEMPTS) if self.system.retries else _RESERVED
        for name in names:
            if name in reserved or name.startswith("@"):
                raise ValueError(f"evaluators: criterion {quoted(name)} is reserved. Rename it.")
        return self
