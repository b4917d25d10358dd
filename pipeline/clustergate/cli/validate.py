"""`clustergate validate`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from clustergate.cli.options import command
from clustergate.cli.output import Output
from clustergate.model.errors import InputError, quoted
from clustergate.report.files import check_report_path, write_report


@command("json")
def validate(
    output: Output,
    full: Annotated[
        bool, Option("--full", help="Run every cell, not one for each method.")
    ] = False,
    suites: Annotated[
        int, Option(metavar="N", min=100, help="Simulated suites in each cell.")
    ] = 4_000,
    only: Annotated[
        str, Option(metavar="TEXT", help="Run the populations whose name holds this.")
    ] = "",
    public_data: Annotated[
        Path | None, Option(metavar="DIR", help="Add the real populations in this folder.")
    ] = None,
    out: Annotated[str | None, Option(metavar="F.csv", help="Write a row for each cell.")] = None,
    plot: Annotated[str | None, Option(metavar="F.svg", help="Plot each cell's error.")] = None,
    resume: Annotated[
        bool, Option("--resume", help="Keep the cells in --out, and run only those that it lacks.")
    ] = False,
) -> int:
    """Measure how often each method misses a known truth.

    Exits 1 if a method errs above 3.5% in any cell, or a control does not.

    Examples:
      clustergate validate
      clustergate validate --full --out cells.csv --plot cells.svg
    """
    for path, ending in ((out, ".csv"), (plot, ".svg")):
        if path:
            check_report_path(path, [ending], inputs=())
            if not Path(path).parent.is_dir():
                raise InputError(f"cannot write {path}: its folder does not exist.")
    if resume and not out:
        raise InputError("--resume needs --out, the file that holds the cells so far.")
    from clustergate.validation import grid, running, summary

    everything = running.every_population()
    populations = [p for p in everything if public_data and p.sizes == "real"]
    populations += (
        [p for p in everything if p.sizes != "real"] if full or only else grid.quick_populations()
    )
    populations = [population for population in populations if only in population.title]
    if not populations:
        raise InputError(f"--only: no population's name holds {quoted(only)}.")
    earlier = running.earlier_cells(Path(out)) if resume and out and Path(out).exists() else None
    with output.progress("Populations") as advance:
        for cells in running.run_grid(populations, suites, public_data, earlier, advance):
            if out and len(cells):
                write_report(out, lambda _, so_far=cells: so_far.write_csv())  # type: ignore[misc]
    if plot:
        write_report(plot, lambda _: summary.plot_errors(cells))
    methods = summary.summarize_methods(cells)
    document = {"methods": methods.to_dicts(), "cells": cells.to_dicts()}
    output.show(summary.describe(cells, methods), document)
    return 0 if methods["as_expected"].all() else 1
