"""Runs cells on every core."""

from collections.abc import Callable, Sequence
from concurrent.futures import as_completed
from dataclasses import asdict
from pathlib import Path

import polars as pl
from loky import ProcessPoolExecutor

from clustergate.intervals.threads import available_cores, set_threads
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
    workers = ProcessPoolExecutor(
        available_cores(), initializer=set_threads, initargs=(1,), env={"POLARS_MAX_THREADS": "1"}
    )
    try:
        tasks = [workers.submit(run_cells, each, suites, public_data) for each in populations]
        for task in as_completed(tasks):
            done += len(task.result())
            advance(done, total)
    finally:
        workers.shutdown(kill_workers=True)
    cells = [asdict(cell) for task in tasks for cell in task.result()]
    widths = {"median_width": pl.Float64, "relative_width": pl.Float64}
    return pl.DataFrame(cells, schema_overrides=widths)
