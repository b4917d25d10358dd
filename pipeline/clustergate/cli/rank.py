"""`clustergate rank`."""

from typing import Annotated, Any, Literal

from typer import Argument, Option

from clustergate.cli.options import READING, OptionalPolicyFile, RunsBy, command
from clustergate.cli.output import Output
from clustergate.report.files import ENDINGS_WITHOUT_JUNIT


@command(*READING, "store", "json", reports=ENDINGS_WITHOUT_JUNIT)
def rank(
    output: Output,
    sources: Annotated[
        list[str], Argument(metavar="SOURCE...", help="A file or stored run for each system.")
    ],
    metric: Annotated[
        str, Option("--metric", metavar="NAME", help="A column or a declared metric.")
    ],
    runs_by: RunsBy = None,
    policy: OptionalPolicyFile = None,
    lower_is_better: Annotated[
        bool | None,
        Option(
            "--lower-is-better/--higher-is-better",
            help="Default: as declared, or as the metric's name suggests.",
        ),
    ] = None,
    absent_cases: Annotated[
        Literal["missing", "drop"] | None,
        Option(help="Count the cases that a system has no row for against it, or drop them."),
    ] = None,
    **keywords: Any,
) -> int:
    """Put systems in order on one suite, each with the ranks that it may hold.

    Examples:
      clustergate rank small.jsonl medium.jsonl large.jsonl --metric correct
      clustergate rank all.csv --runs-by model --metric score --report r.html
    """
    from clustergate.api import ranking

    result = ranking.rank(
        sources,
        metric,
        policy,
        runs_by=runs_by,
        lower_is_better=lower_is_better,
        absent_cases=absent_cases,
        **keywords,
    )
    return output.publish(result)
