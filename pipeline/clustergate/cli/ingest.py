"""`clustergate ingest`."""

from typing import TYPE_CHECKING, Annotated, Unpack

from typer import Argument, Option

from clustergate.cli.options import READING, RunsBy, TimeFrom, command
from clustergate.cli.output import Output

if TYPE_CHECKING:
    from clustergate.model.options import Keywords


@command(*READING, "slice", "store", "json")
def ingest(
    output: Output,
    files: Annotated[list[str], Argument(metavar="FILE", help="Results files or folders.")],
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="The series that the runs belong to.")
    ] = None,
    time: Annotated[
        str | None,
        Option("--time", metavar="TIME", help="When they ran, in ISO 8601. Default: now."),
    ] = None,
    runs_by: RunsBy = None,
    time_from: TimeFrom = None,
    skip_existing: Annotated[
        bool, Option("--skip-existing", help="Skip a file whose cases are already stored.")
    ] = False,
    policy: Annotated[
        str | None, Option("--policy", metavar="FILE", help="Use this policy's columns and slices.")
    ] = None,
    **keywords: "Unpack[Keywords]",
) -> int:
    """Store results, each file as a new run, and print the run ids.

    If one file is bad, none is stored.

    Examples:
      clustergate ingest results.jsonl --name nightly
      clustergate ingest old.csv --name nightly --time 2026-03-01 --skip-existing
      clustergate ingest warehouse.parquet --name nightly --runs-by night
    """
    from clustergate.analysis.request import CheckedRequest

    options = CheckedRequest.of(policy, keywords, decides=False).options

    from clustergate.analysis.series import gather
    from clustergate.api.storing import store_members

    with (
        output.progress("Reading") as advance,
        gather(files, options, None, runs_by, time_from, time) as members,
    ):
        stored = store_members(members, name, skip_existing, options, advance)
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
