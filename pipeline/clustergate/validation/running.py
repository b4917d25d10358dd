"""Runs cells on every core."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

import polars as pl

from clustergate.host.processes import local_workers
from clustergate.host.threads import core_count, first_done
from clustergate.intervals.methods import METHODS
from clustergate.intervals.shuffling import SHUFFLING
from clustergate.model.errors import InputError
from clustergate.report.frames import columns_of
from clustergate.validation.cells import interval_cells
from clustergate.validation.decisions import (
    DecisionPopulation,
    decision_cells,
    decision_populations,
)
from clustergate.validation.grid import simulated_populations
from clustergate.validation.nights import NightPopulation, night_cells, night_populations
from clustergate.validation.populations import CellResult, Population
from clustergate.validation.public import public_populations

_SCHEMA = pl.Schema(columns_of(CellResult))


def every_population() -> list[Population]:
    """The whole grid, in the order of its rows."""
    return [
        *public_populations(),
        *simulated_populations(),
        *decision_populations(),
        *night_populations(),
    ]


def earlier_cells(path: Path) -> pl.DataFrame:
    """The rows of a results file, less those of methods whose version has since been raised."""
    try:
        cells = pl.read_csv(path.read_bytes(), schema_overrides=_SCHEMA).select(_SCHEMA.names())
    except (OSError, pl.exceptions.PolarsError):
        raise InputError(
            f"--resume: {path} holds no cells of this version. Name another file."
        ) from None
    current = [method.id for method in (*METHODS, SHUFFLING)]
    return cells.filter(pl.col("method").is_in(current) | ~pl.col("method").str.contains("/"))


def run_grid(
    populations: Sequence[Population],
    suites: int,
    public_data: Path | None,
    earlier: pl.DataFrame | None,
    advance: Callable[[int, int], None],
) -> Iterator[pl.DataFrame]:
    """All rows so far, again whenever a population ends. Those that `earlier` holds do not run."""
    cells = pl.DataFrame(schema=_SCHEMA) if earlier is None else earlier
    places = {population.title: place for place, population in enumerate(every_population())}
    enough = cells.filter((pl.col("suites") >= suites) | (pl.col("role") == "power"))
    held = set(enough.select("population", "clusters").rows())
    lacking = [p for p in populations if any((p.title, n) not in held for n in p.cluster_counts)]
    yield cells
    if not lacking:
        return
    with local_workers(core_count()) as workers:
        waiting = {workers.submit(_run_cells, each, suites, public_data) for each in lacking}
        while waiting:
            finished = first_done(waiting)
            waiting -= finished
            rows = [asdict(cell) for task in finished for cell in task.result()]
            cells = pl.concat([cells, pl.DataFrame(rows, _SCHEMA)])
            place = pl.col("population").replace_strict(places, default=None)
            cells = cells.unique(["population", "clusters"], keep="last").sort(place, "clusters")
            advance(len(lacking) - len(waiting), len(lacking))
            yield cells


def _run_cells(population: Population, suites: int, public_data: Path | None) -> list[CellResult]:
    if isinstance(population, DecisionPopulation):
        return list(decision_cells(population, suites))
    if isinstance(population, NightPopulation):
        return list(night_cells(population, suites))
    return interval_cells(population, suites, public_data)
