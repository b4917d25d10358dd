"""`clustergate run`."""

from typing import TYPE_CHECKING, Annotated, Unpack

from typer import Option

from clustergate.cli.options import command
from clustergate.cli.output import Output
from clustergate.report.files import ENDINGS

if TYPE_CHECKING:
    from clustergate.model.options import Keywords

_CONFIG = Option("--config", metavar="FILE", help="The dataset, system and evaluators, in YAML.")
_POLICY = Option("--policy", metavar="FILE", help="The release policy. Default: release.yaml.")
_NO_POLICY = Option("--no-policy", help="Run and store without deciding.")
_BASELINE = Option(
    "--baseline",
    metavar="SOURCE",
    help="A run to compare with, or a range such as v1~0..6. Repeatable. `latest` is the run "
    "before this one.",
)
_RESUME = Option("--resume", metavar="RUN", help="Finish an interrupted run.")
_RETRY = Option(
    "--retry-errors", metavar="RUN", help="Keep this run's answers, and repeat what errored."
)
_DATASET = ("id", "group", "group_pattern", "no_group", "where")
_DECIDING = ("baseline_where", "allow_new_cases", "range", "slice", "failures", "skip_comparisons")


@command(*_DATASET, *_DECIDING, "store", "json", reports=ENDINGS)
def run(
    output: Output,
    config: Annotated[str, _CONFIG] = "clustergate.yaml",
    policy: Annotated[str | None, _POLICY] = None,
    no_policy: Annotated[bool, _NO_POLICY] = False,
    baseline: Annotated[list[str] | None, _BASELINE] = None,
    resume: Annotated[str | None, _RESUME] = None,
    retry_errors: Annotated[str | None, _RETRY] = None,
    **keywords: "Unpack[Keywords]",
) -> int:
    """Call a system on every case, score its outputs, store the run and decide.

    Examples:
      clustergate run
      clustergate run --policy compare.yaml --baseline released~0..6
      clustergate run --resume latest
      clustergate run --retry-errors latest
    """
    from clustergate.api import running

    with output.progress("Calls") as advance:
        result = running.run(
            config,
            policy,
            baseline or None,
            resume,
            retry_errors=retry_errors,
            no_policy=no_policy,
            progress=advance,
            **keywords,
        )
    return output.publish(result)
