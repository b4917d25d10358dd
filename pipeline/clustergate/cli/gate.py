"""`clustergate gate`."""

from typing import Any

import clustergate
from clustergate.cli.options import READING, PolicyFile, Source, command
from clustergate.cli.output import Output
from clustergate.report.files import ENDINGS


@command(*READING, "slice", "failures", "skip_comparisons", "store", "json", reports=ENDINGS)
def gate(output: Output, source: Source, policy: PolicyFile, **keywords: Any) -> int:
    """Decide whether a run meets a policy.

    Examples:
      clustergate gate results.jsonl --policy release.yaml
      clustergate gate latest --policy release.yaml --report report.html
    """
    return output.publish(clustergate.gate(source, policy, **keywords))
