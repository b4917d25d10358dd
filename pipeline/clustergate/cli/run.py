"""`clustergate run`."""

from typing import Annotated, Any

from typer import Option

import clustergate
from clustergate.cli.options import command
from clustergate.cli.output import Output
from clustergate.report.files import ENDINGS

_CONFIG = Option("--config", metavar="FILE", help="The dataset, system and evaluators, in YAML.")
_HELPS = {"policy": "The release policy. Default: release.yaml."}
_RUNNING = ("policy", "no_policy", "baseline", "resume", "retry_errors")
_DATASET = ("id", "group", "group_pattern", "no_group", "where")
_DECIDING = ("baseline_where", "allow_new_cases", "range", "slice", "failures", "skip_comparisons")


@command(*_RUNNING, *_DATASET, *_DECIDING, "store", "json", reports=ENDINGS, helps=_HELPS)
def run(
    output: Output, config: Annotated[str, _CONFIG] = "clustergate.yaml", **keywords: Any
) -> int:
    """Call a system on every case, score its outputs, store the run and decide.

    Examples:
      clustergate run
      clustergate run --policy compare.yaml --baseline released~0..6
      clustergate run --resume latest
      clustergate run --retry-errors latest
    """
    with output.progress("Calls") as advance:
        result = clustergate.run(config, progress=advance, **keywords)
    return output.publish(result)
