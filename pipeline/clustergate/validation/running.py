"""Runs cells on every core."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path

import polars as pl

from clustergate.host.processes import local_workers
from clustergate.host.threads import core_count, first_done
from clustergate.validation.cells import run_cells
from clustergate.validation.grid import Population


def run_grid(
    populations: Sequence[Population],
    suites: int,
    public_data: Path | None,
    advance: Callable[[int, int], None],
) -> pl.DataFrame:
    """One row for each cell, in the order of `populations`."""
    done, total = 0, sum(len(population.cluster_counts) for population in populations)
    with local_workers(core_count()) as workers:
        tasks = [workers.submit(run_cells, each, suites, public_data) for each in populations]
        waiting = set(tasks)
        while waiting:
            finished = first_done(waiting)
            waiting -= finished
            done += sum(len(task.result()) for task in finished)
            advance(done, total)
    cells = [asdict(cell) for task in tasks for cell in task.result()]
    widths = {"median_width": pl.Float64, "relative_width": pl.Float64}
    return pl.DataFrame(cells, schema_overrides=widths)
