"""A suite in which each cluster is one case: whether every turn passed, or what it all cost."""

import numpy as np
import polars as pl

from clustergate.metrics import Metric
from clustergate.model.cases import ERROR, ID, NEVER_RAN, REPLICATE, Run, excluded_column
from clustergate.model.declarations import PerCluster
from clustergate.model.values import label_keys, to_labels
from clustergate.reduce.columns import ScoreColumns
from clustergate.reduce.slices import case_labels
from clustergate.reduce.suite import Side, Suite

# The label of a cluster whose cases differ in it.
MIXED = "(mixed)"
# Marks a cluster whose value the cases without an error give by themselves.
SETTLED = "@settled"
# Where calls timed out: a cluster's value with each at the limit, and whether that is known.
AT_LIMIT, KNOWS_LIMIT = "@at_limit", "@knows_limit"
_INCOMPLETE = "a case of this cluster has no score"
_SCORE, _LEFT_OUT = pl.col("@score"), pl.col("@left_out")


def _combined(scores: pl.Expr, how: PerCluster) -> pl.Expr:
    if how in ("all", "any"):
        return scores.min() if how == "all" else scores.max()
    # Sorted, so that the order of the rows cannot change a bit of the sum.
    total = scores.sort().cum_sum().drop_nulls().last()
    return pl.when(scores.count() > 0).then(total) if how == "sum" else total / scores.count()


def collapsed_run(
    suite: Suite,
    side: Side,
    scores: ScoreColumns,
    metric: Metric,
    how: PerCluster,
    labels: set[str],
) -> Run:
    """`metric` is that of the cases. A cluster that lacks a score for any of them has an error.

    Like any errored row's, its value then counts only where it is the worst possible, as when a
    turn that did run has failed.
    """
    assert suite.groups is not None and suite.clusters is not None
    assert suite.cluster_sizes is not None
    candidate = suite.sides[0]
    source = metric.source(side is not candidate)
    cases, places, errors = side.run.cases, side.case_of_row, scores.errors
    errored, late = (
        (None, None) if scores.is_built_in(source) else (errors.errored, errors.timed_out)
    )
    left_out = cases.get_column(excluded_column(scores.find(source) or source), default=None)
    short = suite.clusters[side.never_ran.to_numpy()]
    if side is not candidate:
        # A cluster that has also lost a case is no new one, or it would leave the comparison.
        short = np.setdiff1d(short, suite.clusters[candidate.never_ran.to_numpy()])
    kept = {
        c: _labels(suite, side, name, c) for name in labels if (c := side.run.label_column(name))
    }
    written = scores.written(source)
    at_limit, knows_limit = written, True
    if late is not None:
        limit, knows_limit = errors.time_limit(written, source)
        if not knows_limit and metric.value_range:
            limit, knows_limit = metric.value_range[1], True
        at_limit = written.set(late, limit)
    rows = cases.select(
        *(pl.col(REPLICATE),) * (REPLICATE in cases.columns),
        *(label.alias(column) for column, label in kept.items()),
        suite.groups.fill_null(suite.ids).gather(places).alias(ID),
        pl.Series("@cluster", suite.clusters[places]),
        pl.Series("@short", np.isin(suite.clusters[places], short)),
        pl.Series("@size", suite.cluster_sizes[suite.clusters[places]]),
        pl.lit(False if left_out is None else left_out.fill_null(False)).alias("@left_out"),
        pl.lit(False if late is None else late).alias("@late"),
        pl.lit(None if errored is None else cases[ERROR].set(~errored, None), pl.String).alias(
            ERROR
        ),
        written.alias("@score"),
        at_limit.alias(AT_LIMIT),
    ).with_columns(pl.when(~_LEFT_OUT).then(pl.col("@score", AT_LIMIT)))
    lacks_scores = _SCORE.count() + _LEFT_OUT.sum() < pl.first("@size")
    error = pl.col(ERROR).sort_by(~pl.col("@late"), ERROR, nulls_last=True).first()
    # A conversation that has since gained a turn is a new one, which this run never held.
    is_short = pl.first("@short") & ~pl.col("@late").any()
    error = pl.when(is_short).then(pl.lit(NEVER_RAN)).otherwise(error).alias(ERROR)
    clusters = rows.group_by("@cluster", *[REPLICATE] * (REPLICATE in cases.columns)).agg(
        pl.first(ID),
        *(_shared(pl.col(column)) for column in kept if column != source),
        _combined(_SCORE, how).alias(source),
        *[_combined(pl.col(AT_LIMIT), how), pl.lit(knows_limit).alias(KNOWS_LIMIT)]
        * (late is not None),
        (_SCORE.filter(pl.col(ERROR).is_null()) == _combined(_SCORE, how)).any().alias(SETTLED)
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


def _labels(suite: Suite, side: Side, name: str, column: str) -> pl.Series:
    """Each row's label. An errored row that has none takes it from another run."""
    labels = label_keys(to_labels(side.run.column(column)))
    if ERROR not in side.run.cases.columns or not labels.has_nulls():
        return labels
    lacking = labels.is_null() & side.run.cases[ERROR].is_not_null()
    others = (case_labels(other, name) for other in suite.sides if other is not side)
    known = [each.gather(side.case_of_row) for each in others if each is not None]
    return pl.select(
        pl.when(lacking).then(pl.coalesce(labels, *known)).otherwise(labels)
    ).to_series()


def _shared(label: pl.Expr) -> pl.Expr:
    return pl.when(label.drop_nulls().n_unique() <= 1).then(label.min()).otherwise(pl.lit(MIXED))
