"""JSON Schemas of what we print and of the YAML files that we read, made from their types."""

from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core.core_schema import BeforeValidatorFunctionSchema

from clustergate.metrics import KINDS
from clustergate.model.config import Config
from clustergate.model.declarations import MetricSpec, OneOrMany
from clustergate.model.policy import Policy
from clustergate.model.ranks import RankDocument
from clustergate.model.results import ErrorDocument, Evaluation, HistoryDocument, PlanDocument

_TYPES: dict[str, Any] = {
    "report": Evaluation | ErrorDocument,
    "plan": PlanDocument | ErrorDocument,
    "history": HistoryDocument | ErrorDocument,
    "rank": RankDocument | ErrorDocument,
    "policy": Policy,
    "config": Config,
}


class _Generator(GenerateJsonSchema):
    def function_before_schema(self, schema: BeforeValidatorFunctionSchema) -> JsonSchemaValue:
        """Where YAML may give one value for a list, an editor must accept that too."""
        described = super().function_before_schema(schema)
        if schema["function"]["function"] is OneOrMany.func:
            return {"anyOf": [described["items"], described]}
        return described


def json_schema(name: str) -> dict[str, Any]:
    described = TypeAdapter(_TYPES[name]).json_schema(schema_generator=_Generator)
    if metric := described.get("$defs", {}).get(MetricSpec.__name__):
        for kind in KINDS.values():
            keys = kind.model_json_schema(schema_generator=_Generator)
            metric["properties"] |= keys["properties"]
        metric["properties"]["type"]["anyOf"][0] = {"enum": list(KINDS)}
        metric["additionalProperties"] = False
    return {"$schema": _Generator.schema_dialect, **described, "title": f"clustergate {name}"}
