"""`clustergate runs`."""

from typing import Annotated

from typer import Option

from clustergate.cli.options import command
from clustergate.cli.output import Output

RunName = Annotated[str | None, Option("--name", metavar="NAME", help="Only runs of this name.")]
Last = Annotated[int | None, Option("--last", metavar="N", help="Only the newest N runs.")]


@command("store", "json")
def runs(output: Output, name: RunName = None, last: Last = None, **store: str) -> int:
    """List the stored runs, newest first.

    Examples:
      clustergate runs --name nightly --last 7
      clustergate runs --json
    """
    from clustergate.api import storing
    from clustergate.model.results import to_json_form
    from clustergate.report import text
    from clustergate.report.renderers import terminal

    rows = storing.runs(name, last=last, **store).to_dicts()
    lines = [
        [
            row["run_id"],
            f"{row['time']:%Y-%m-%d %H:%M}" if row["time"] else "",
            text.name(row["name"] or ""),
            row["status"] if row["rows"] is None else f"{row['rows']:,}",
            text.name(", ".join(row["tags"])),
        ]
        for row in rows
    ]
    listing = terminal.table(["Run", "Time (UTC)", "Name", "Rows", "Tags"], lines)
    output.show(listing if rows else "The store holds no runs.", to_json_form(rows))
    for row in rows:
        if row["error"]:
            output.note(row["error"])
    return 0
