"""`clustergate tag`."""

from typing import Annotated

from typer import Argument

import clustergate
from clustergate.cli.options import command
from clustergate.cli.output import Output
from clustergate.report import text


@command("store", "json")
def tag(
    output: Output,
    source: Annotated[
        str, Argument(metavar="SOURCE", help="A stored run: its id, tag, name, NAME~1 or latest.")
    ],
    tag: Annotated[str, Argument(metavar="TAG", help="The tag to make or move.")],
    **store: str,
) -> int:
    """Point a tag at a stored run. TAG~1 is where it pointed before.

    Examples:
      clustergate tag latest released
      clustergate tag released~1 released
    """
    run_id = clustergate.tag(source, tag, **store)
    output.show(f"{text.name(tag)} is now {run_id}", {"tag": tag, "run_id": run_id})
    return 0
