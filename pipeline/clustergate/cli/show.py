"""`clustergate show`."""

from typing import Any

import clustergate
from clustergate.cli.options import READING, SHOWING, Source, command
from clustergate.cli.output import Output
from clustergate.report.files import ENDINGS


@command("policy", *READING, *SHOWING, "store", "json", reports=ENDINGS)
def show(output: Output, source: Source, **keywords: Any) -> int:
    """Show a run's metrics and intervals. Nothing is decided.

    A policy lends its metrics, columns, slices and settings, but not its rules.

    Examples:
      clustergate show results.csv --group conversation_id
      clustergate show latest --slice metadata.language --failures
    """
    return output.publish(clustergate.summarize(source, **keywords))
