"""`clustergate compare`."""

from typing import Annotated, Any

from typer import Argument

from clustergate.cli.options import PAIRING, READING, OptionalPolicyFile, command
from clustergate.cli.output import Output
from clustergate.report.files import ENDINGS


@command(*READING, *PAIRING, "slice", "metrics", "failures", "store", "json", reports=ENDINGS)
def compare(
    output: Output,
    candidate: Annotated[str, Argument(metavar="CANDIDATE", help="The new run: file or stored.")],
    baselines: Annotated[
        list[str],
        Argument(metavar="BASELINE...", help="Runs to measure it against, or a range: v1~0..6."),
    ],
    policy: OptionalPolicyFile = None,
    **keywords: Any,
) -> int:
    """Show or decide on the paired differences from one or more baseline runs.

    Examples:
      clustergate compare new.csv old.csv --failures
      clustergate compare latest v1~0..6 --policy nightly.yaml
      clustergate compare all.csv all.csv \\
        --candidate-where model=new --baseline-where model=old
    """
    from clustergate.api import judging

    return output.publish(judging.compare(candidate, baselines, policy, **keywords))
