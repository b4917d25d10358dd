"""`clustergate runs`."""

from typing import Any

import clustergate
from clustergate.cli.options import command
from clustergate.cli.output import Output


@command("name", "last", "store", "json")
def runs(output: Output, **keywords: Any) -> int:
    """List the stored runs, newest first.

    Examples:
      clustergate runs --name nightly --last 7
      clustergate runs --json
    """
    from clustergate.model.results import to_json_form
    from clustergate.report import text, wording
    from clustergate.report.renderers import terminal

    rows = clustergate.runs(**keywords).to_dicts()
    lines = [
        [
            row["run_id"],
            wording.minute(row["time"]),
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
