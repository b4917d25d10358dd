"""From a population to runs and a policy, as a user would hand them in."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from clustergate.analysis.analysis import Analysis
from clustergate.analysis.request import CheckedRequest
from clustergate.model.cases import GROUP, ID, REPLICATE, Run
from clustergate.model.policy import Policy
from clustergate.model.samples import Integers
from clustergate.validation.outcomes import LOST, DrawnScores, World
from clustergate.validation.populations import Population

METRIC = "score"


def simulate(population: Population, clusters: int) -> tuple[World, DrawnScores]:
    assert population.outcome is not None
    world = World.of(population.generator(), population.sizes, clusters)
    return world, population.outcome(world)


def frames_of(scores: DrawnScores, complete: bool = False) -> list[pl.DataFrame]:
    """Each run's columns, without ids. A `complete` candidate keeps the scores that it lost."""
    columns, own = dict(scores.columns), scores.own
    lost = columns.pop(LOST, None)
    if lost is not None and not complete:
        own = np.where(lost, np.nan, own)
    return [
        pl.DataFrame(
            {METRIC: values}
            | {k: v[run] if isinstance(v, list) else v for k, v in columns.items()},
            nan_to_null=True,
        )
        for run, values in enumerate((own, scores.baseline))
        if values is not None
    ]


def run_of(frame: pl.DataFrame, clusters: Integers | None) -> Run:
    """Number the cases. A column that holds several scores for each becomes replicates."""
    frame = frame.with_row_index(ID).cast({ID: pl.String})
    if clusters is not None:
        frame = frame.with_columns(pl.Series(GROUP, clusters).cast(pl.String))
    if isinstance(kind := frame.schema.get(METRIC), pl.Array):
        frame = pl.concat(
            frame.with_columns(pl.col(METRIC).arr.get(index), pl.lit(str(index)).alias(REPLICATE))
            for index in range(kind.size)
        )
    return Run(cases=frame, origin="simulation")


def analysis_of(runs: Sequence[Run], policy: Mapping[str, Any]) -> Analysis:
    return Analysis(runs, CheckedRequest(Policy.model_validate(policy), compares=len(runs) > 1))


def members(sizes: Integers, starts: Integers, drawn: Integers) -> tuple[Integers, Integers]:
    """The rows of the `drawn` clusters, each of whose rows lie together, and their new owners."""
    owners = np.repeat(np.arange(len(drawn)), sizes := sizes[drawn])
    return np.arange(len(owners)) + (starts[drawn] - np.cumsum(sizes) + sizes)[owners], owners
