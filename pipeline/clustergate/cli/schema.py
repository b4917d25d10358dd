"""`clustergate schema`."""

from typing import Annotated, Literal

from typer import Argument

from clustergate.cli.options import command
from clustergate.cli.output import Output
from clustergate.report.files import json_text

SchemaName = Literal["report", "plan", "history", "rank", "policy", "config"]


@command()
def schema(
    output: Output,
    name: Annotated[SchemaName, Argument(metavar="NAME", help="The document to describe.")],
) -> int:
    """Print the JSON Schema of a report or of a YAML file.

    Examples:
      clustergate schema report
      clustergate schema policy > policy.schema.json
    """
    from clustergate.report.schemas import json_schema

    output.show(json_text(json_schema(name)))
    return 0
