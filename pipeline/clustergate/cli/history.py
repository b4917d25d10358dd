"""`clustergate history`."""

from typing import TYPE_CHECKING, Annotated, Unpack

from typer import Argument

from clustergate.cli.options import READING, OptionalPolicyFile, RunsBy, TimeFrom, command
from clustergate.cli.output import Output
from clustergate.cli.runs import Last, RunName
from clustergate.report.files import ENDINGS_WITHOUT_JUNIT

if TYPE_CHECKING:
    from clustergate.model.options import Keywords


@command(*READING, "store", "json", reports=ENDINGS_WITHOUT_JUNIT)
def history(
    output: Output,
    metric: Annotated[str, Argument(metavar="METRIC", help="A column or a declared metric.")],
    sources: Annotated[
        list[str] | None,
        Argument(metavar="SOURCE", help="Files or stored runs. Default: all stored runs."),
    ] = None,
    name: RunName = None,
    runs_by: RunsBy = None,
    time_from: TimeFrom = None,
    last: Last = None,
    policy: OptionalPolicyFile = None,
    **keywords: "Unpack[Keywords]",
) -> int:
    """Show one metric, with its interval, in each run, oldest first.

    Examples:
      clustergate history exact_label --name nightly --last 30
      clustergate history latency_p50 --policy release.yaml --report history.html
      clustergate history exact_label nights/ --time-from filename
    """
    from clustergate.api.history import history as measure_runs

    with output.progress("Measuring") as advance:
        result = measure_runs(
            metric,
            name,
            sources=sources or None,
            runs_by=runs_by,
            time_from=time_from,
            last=last,
            policy=policy,
            progress=advance,
            **keywords,
        )
    return output.publish(result)
