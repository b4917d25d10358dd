"""`clustergate compare`."""

from typing import Annotated, Any

from typer import Argument

import clustergate
from clustergate.cli.options import PAIRING, READING, SHOWING, command
from clustergate.cli.output import Output
from clustergate.report.files import ENDINGS


@command("policy", *READING, *PAIRING, *SHOWING, "store", "json", reports=ENDINGS)
def compare(
    output: Output,
    candidate: Annotated[str, Argument(metavar="CANDIDATE", help="The new run: file or stored.")],
    baselines: Annotated[
        list[str],
        Argument(metavar="BASELINE...", help="Runs to measure it against, or a range: v1~0..6."),
    ],
    **keywords: Any,
) -> int:
    """Show or decide on the paired differences from one or more baseline runs.

    Examples:
      clustergate compare new.csv old.csv --failures
      clustergate compare latest v1~0..6 --policy nightly.yaml
      clustergate compare all.csv all.csv \\
        --candidate-where model=new --baseline-where model=old
    """
    return output.publish(clustergate.compare(candidate, baselines, **keywords))
