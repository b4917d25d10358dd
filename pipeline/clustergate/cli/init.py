"""`clustergate init`."""

from pathlib import Path
from shlex import quote
from typing import Annotated

from typer import Argument

from clustergate.cli.options import command
from clustergate.cli.output import Output

_NEXT_STEPS = (
    "clustergate run",
    "clustergate gate results.jsonl --policy release.yaml",
    "clustergate compare candidate.jsonl results.jsonl --policy compare.yaml",
)


@command("json")
def init(
    output: Output,
    folder: Annotated[str, Argument(metavar="DIR", help="Where to write it.")] = ".",
) -> int:
    """Write a worked example that is ready to run. No file is overwritten.

    Examples:
      clustergate init && clustergate run
      clustergate init my-suite
    """
    from clustergate.example.files import write_starter

    names = write_starter(Path(folder))
    steps = _NEXT_STEPS if Path(folder) == Path() else (f"cd {quote(folder)}", *_NEXT_STEPS)
    lines = ["The worked example is ready:", *(f"  {Path(folder, name)}" for name in names)]
    lines += ["", "Try:", *(f"  {step}" for step in steps)]
    output.show("\n".join(lines), {"folder": folder, "files": names})
    return 0
