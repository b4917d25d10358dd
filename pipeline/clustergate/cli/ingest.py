"""`clustergate ingest`."""

from typing import Annotated, Any

from typer import Argument

from clustergate.cli.options import READING, command
from clustergate.cli.output import Output

_STORING = ("name", "time", "runs_by", "time_from", "skip_existing", "policy")
_HELPS = {
    "name": "The series that the runs belong to.",
    "policy": "Use this policy's columns and slices.",
}


@command(*_STORING, *READING, "slice", "store", "json", helps=_HELPS)
def ingest(
    output: Output,
    files: Annotated[list[str], Argument(metavar="FILE", help="Results files or folders.")],
    **keywords: Any,
) -> int:
    """Store results, each file as a new run, and print the run ids.

    If one file is bad, none is stored.

    Examples:
      clustergate ingest results.jsonl --name nightly
      clustergate ingest old.csv --name nightly --time 2026-03-01 --skip-existing
      clustergate ingest warehouse.parquet --name nightly --runs-by night
    """
    from clustergate.read.yaml_files import load_policy

    if "policy" in keywords:  # Before polars loads, so that a policy error comes at once.
        keywords["policy"] = load_policy(keywords["policy"])
    from clustergate.api.storing import ingest_each

    with output.progress("Reading") as advance:
        stored = ingest_each(files, progress=advance, **keywords)
    for note in dict.fromkeys(note for item in stored for note in item.notes):
        output.note(f"Note: {note}")
    for item in stored:
        if item.skipped:
            output.note(f"Skipped {item.source}: its cases are already stored as {item.run_id}.")
    output.show(
        "\n".join(item.run_id for item in stored),
        [{"run_id": i.run_id, "source": i.source, "skipped": i.skipped} for i in stored],
    )
    return 0
