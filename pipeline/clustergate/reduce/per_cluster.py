"""A suite in which each cluster is one case: whether every turn passed, or what it all cost."""

import numpy as np
import polars as pl

from clustergate.model.cases import ERROR, ID, NEVER_RAN, REPLICATE, Run, excluded_column
from clustergate.model.declarations import PerCluster
from clustergate.model.values import label_keys, to_labels
from clustergate.reduce.columns import ScoreColumns
from clustergate.reduce.suite import Side, Suite

# The label of a cluster whose cases differ in it.
MIXED = "(mixed)"
# Marks a cluster whose value the cases without an error give by themselves.
SETTLED = "@settled"
_INCOMPLETE = "a case of this cluster has no score"
_SCORE, _LEFT_OUT = pl.col("@score"), pl.col("@left_out")
_COMBINED = {
    "all": _SCORE.min(),
    "any": _SCORE.max(),
    # Sorted, so that the order of the rows cannot change a bit of the sum.
    "sum": pl.when(_SCORE.count() > 0).then(_SCORE.sort().cum_sum().drop_nulls().last()),
    "mean": _SCORE.sort().cum_sum().drop_nulls().last() / _SCORE.count(),
}


def collapsed_run(
    suite: Suite, side: Side, scores: ScoreColumns, source: str, how: PerCluster, labels: set[str]
) -> Run:
    """A cluster that lacks a score for any of its cases has an error.

    Like any errored row's, its value then counts only where it is the worst possible, as when a
    turn that did run has failed.
    """
    assert suite.groups is not None and suite.clusters is not None
    assert suite.cluster_sizes is not None
    cases, places, errors = side.run.cases, side.case_of_row, scores.errors
    errored, late = (
        (None, None) if scores.is_built_in(source) else (errors.errored, errors.timed_out)
    )
    left_out = cases.get_column(excluded_column(scores.find(source) or source), default=None)
    short = suite.clusters[side.never_ran.to_numpy()]
    kept = [column for name in labels if (column := side.label_column(name))]
    rows = cases.select(
        *(pl.col(REPLICATE),) * (REPLICATE in cases.columns),
        *(
            label_keys(to_labels(side.run.column(column))).alias(column)
            for column in dict.fromkeys(kept)
        ),
        suite.groups.fill_null(suite.ids).gather(places).alias(ID),
        pl.Series("@cluster", suite.clusters[places]),
        pl.Series("@short", np.isin(suite.clusters[places], short)),
        pl.Series("@size", suite.cluster_sizes[suite.clusters[places]]),
        pl.lit(False if left_out is None else left_out.fill_null(False)).alias("@left_out"),
        pl.lit(False if late is None else late).alias("@late"),
        pl.lit(None if errored is None else cases[ERROR].set(~errored, None), pl.String).alias(
            ERROR
        ),
        scores.written(source).alias("@score"),
    ).with_columns(pl.when(~_LEFT_OUT).then(_SCORE))
    lacks_scores = _SCORE.count() + _LEFT_OUT.sum() < pl.first("@size")
    error = pl.col(ERROR).sort_by(~pl.col("@late"), ERROR, nulls_last=True).first()
    # A conversation that has since gained a turn is a new one, which this run never held.
    is_short = pl.first("@short") & ~pl.col("@late").any()
    error = pl.when(is_short).then(pl.lit(NEVER_RAN)).otherwise(error).alias(ERROR)
    clusters = rows.group_by("@cluster", *[REPLICATE] * (REPLICATE in cases.columns)).agg(
        pl.first(ID),
        *(_shared(pl.col(column)) for column in dict.fromkeys(kept) if column != source),
        _COMBINED[how].alias(source),
        (_SCORE.filter(pl.col(ERROR).is_null()) == _COMBINED[how]).any().alias(SETTLED)
        & (how in ("all", "any")),
        (_LEFT_OUT.sum() == pl.first("@size")).alias(excluded_column(source)),
        error.fill_null(pl.when(lacks_scores).then(pl.lit(_INCOMPLETE))),
    )
    # A case without a group goes by its id, which may be the name of a group too.
    name = pl.when(pl.col("@cluster").n_unique().over(ID) > 1).then(
        pl.format("{} #{}", ID, "@cluster")
    )
    clusters = clusters.with_columns(name.otherwise(ID).alias(ID)).drop("@cluster")
    return Run(cases=clusters.sort(ID), origin=side.run.title, line_unit="cluster")


def _shared(label: pl.Expr) -> pl.Expr:
    return pl.when(label.drop_nulls().n_unique() <= 1).then(label.min()).otherwise(pl.lit(MIXED))
