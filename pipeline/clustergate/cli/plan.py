"""`clustergate plan`."""

from typing import Annotated, Any

from typer import Argument

import clustergate
from clustergate.cli.options import PAIRING, READING, PolicyFile, Source, command
from clustergate.cli.output import Output
from clustergate.report.files import ENDINGS_WITHOUT_JUNIT


@command(*READING, *PAIRING, "skip_comparisons", "store", "json", reports=ENDINGS_WITHOUT_JUNIT)
def plan(
    output: Output,
    source: Source,
    policy: PolicyFile,
    baselines: Annotated[
        list[str] | None,
        Argument(metavar="BASELINE...", help="The runs that comparison rules need."),
    ] = None,
    **keywords: Any,
) -> int:
    """Estimate how many more clusters would settle each open rule.

    Examples:
      clustergate plan latest --policy release.yaml
      clustergate plan latest released --policy release.yaml
    """
    return output.publish(clustergate.plan(source, policy, baselines, **keywords))
