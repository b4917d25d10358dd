"""`clustergate history`."""

from typing import Annotated, Any

from typer import Argument

import clustergate
from clustergate.cli.options import READING, SERIES, Sources, command
from clustergate.cli.output import Output
from clustergate.report.files import ENDINGS_WITHOUT_JUNIT


@command(*SERIES, "last", "policy", *READING, "store", "json", reports=ENDINGS_WITHOUT_JUNIT)
def history(
    output: Output,
    metric: Annotated[str, Argument(metavar="METRIC", help="A column or a declared metric.")],
    sources: Sources = None,
    **keywords: Any,
) -> int:
    """Show one metric, with its interval, in each run, oldest first.

    Examples:
      clustergate history exact_label --name nightly --last 30
      clustergate history latency_p50 --policy release.yaml --report history.html
      clustergate history exact_label nights/ --time-from filename
    """
    with output.progress("Measuring") as advance:
        result = clustergate.history(metric, sources=sources, progress=advance, **keywords)
    return output.publish(result)
