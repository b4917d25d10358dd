"""`clustergate rank`."""

from typing import Annotated, Any

from typer import Argument, Option

import clustergate
from clustergate.cli.options import READING, command
from clustergate.cli.output import Output
from clustergate.report.files import ENDINGS_WITHOUT_JUNIT

_RANKING = ("runs_by", "policy", "lower_is_better", "absent_cases")


@command(*_RANKING, *READING, "store", "json", reports=ENDINGS_WITHOUT_JUNIT)
def rank(
    output: Output,
    sources: Annotated[
        list[str], Argument(metavar="SOURCE...", help="A file or stored run for each system.")
    ],
    metric: Annotated[
        str, Option("--metric", metavar="NAME", help="A column or a declared metric.")
    ],
    **keywords: Any,
) -> int:
    """Put systems in order on one suite, each with the ranks that it may hold.

    Examples:
      clustergate rank small.jsonl medium.jsonl large.jsonl --metric correct
      clustergate rank all.csv --runs-by model --metric score --report r.html
    """
    return output.publish(clustergate.rank(sources, metric, **keywords))
