"""`clustergate show`."""

from typing import Any

from clustergate.cli.options import READING, OptionalPolicyFile, Source, command
from clustergate.cli.output import Output
from clustergate.report.files import ENDINGS


@command(*READING, "slice", "metrics", "failures", "store", "json", reports=ENDINGS)
def show(
    output: Output,
    source: Source,
    policy: OptionalPolicyFile = None,
    **keywords: Any,
) -> int:
    """Show a run's metrics and intervals. Nothing is decided.

    A policy lends its metrics, columns, slices and settings, but not its rules.

    Examples:
      clustergate show results.csv --group conversation_id
      clustergate show latest --slice metadata.language --failures
    """
    from clustergate.api import judging

    return output.publish(judging.summarize(source, policy, **keywords))
