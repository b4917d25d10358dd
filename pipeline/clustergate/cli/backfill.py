"""`clustergate backfill`."""

from typing import Annotated, Any

from typer import Option

import clustergate
from clustergate.cli.options import PAIRING, READING, SERIES, PolicyFile, Sources, command
from clustergate.cli.output import Output
from clustergate.report import text

_ERRORS_SHOWN = 5
_BATCH = ("against", "window", *SERIES, "workers", "scheduler")


@command(*_BATCH, *READING, *PAIRING, "skip_comparisons", "store", "json", reports=(".html",))
def backfill(
    output: Output,
    policy: PolicyFile,
    out: Annotated[str, Option("--out", metavar="FILE.parquet", help="Where the rows go.")],
    sources: Sources = None,
    **keywords: Any,
) -> int:
    """Decide many runs under one policy, with a row for each run and rule.

    Repeat the command to resume it. It exits 2 if some run could not be decided, else 0.

    Examples:
      clustergate backfill --policy release.yaml --out decisions.parquet
      clustergate backfill --policy p.yaml --out d.parquet --against previous
      clustergate backfill nights.parquet --runs-by night --policy p.yaml \\
        --out d.parquet --against previous --window 7
    """
    from clustergate.read.yaml_files import load_policy

    rules = load_policy(policy)  # Before polars loads, so that a policy error comes at once.
    with output.progress("Deciding") as advance:
        result = clustergate.backfill(sources, policy=rules, out=out, progress=advance, **keywords)
    from clustergate.report.renderers import html
    from clustergate.report.sections.backfill import outline

    output.write_reports(lambda ending: html.render(outline(result.rows)))
    _note_errors(output, result)
    if result.without_baseline:
        output.note(
            f"No baseline for {result.without_baseline:,} of the runs. "
            "Their comparison rules read INSUFFICIENT_EVIDENCE (no_baseline)."
        )
    if result.resumed:
        output.note(f"Resumed: {result.resumed:,} of the runs were already decided.")
    output.show(
        f"Wrote {text.name(out)}\n{result!r} (exit {result.exit_code})",
        {
            "out": out,
            "rows": result.rows.height,
            "counts": dict(result.counts),
            "resumed": result.resumed,
            "exit_code": result.exit_code,
        },
    )
    return result.exit_code


def _note_errors(output: Output, result: "clustergate.Backfill") -> None:
    errors = result.rows.select("source", "error").drop_nulls()
    for source, error in errors.head(_ERRORS_SHOWN).iter_rows():
        output.note(f"ERROR {text.name(source)}: {text.plain(error)}")
    if errors.height > _ERRORS_SHOWN:
        output.note(f"The `error` column explains {errors.height - _ERRORS_SHOWN:,} more.")
