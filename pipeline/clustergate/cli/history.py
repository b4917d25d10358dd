"""`clustergate history`."""

from typing import TYPE_CHECKING, Annotated, Unpack

from typer import Argument

from clustergate.cli.options import OptionalPolicyFile, command
from clustergate.cli.output import Output
from clustergate.cli.runs import Last, RunName
from clustergate.report.files import ENDINGS_WITHOUT_JUNIT

if TYPE_CHECKING:
    from clustergate.model.options import Keywords


@command(
    "group",
    "group_pattern",
    "where",
    "range",
    "suite",
    "store",
    "json",
    reports=ENDINGS_WITHOUT_JUNIT,
)
def history(
    output: Output,
    metric: Annotated[str, Argument(metavar="METRIC", help="A column or a declared metric.")],
    name: RunName = None,
    last: Last = None,
    policy: OptionalPolicyFile = None,
    **keywords: "Unpack[Keywords]",
) -> int:
    """Show one metric, with its interval, in each stored run, oldest first.

    Examples:
      clustergate history exact_label --name nightly --last 30
      clustergate history latency_p50 --policy release.yaml --report history.html
    """
    from clustergate.api.history import history as measure_runs

    with output.progress("Measuring") as advance:
        result = measure_runs(metric, name, last=last, policy=policy, progress=advance, **keywords)
    return output.publish(result)
