"""Per-query ranking scores, defined as trec_eval defines them."""

from collections.abc import Sequence

import polars as pl

from clustergate.model.config import RankedList
from clustergate.model.declarations import MetricSpec

_RANK, _GRADE = pl.col("rank"), pl.col("grade")


def ranking_metric(measure: RankedList) -> MetricSpec:
    return MetricSpec(id=measure.column, type="mean", range=(0, 1))


def rank_scores(
    ranked: pl.DataFrame, labels: pl.DataFrame, measures: Sequence[RankedList]
) -> pl.DataFrame:
    """A row for each labelled `query`, and a column for each measure.

    `ranked` has `query`, `document` and `rank`, from 1. `labels` has `query`, `document` and
    `grade`. A query that retrieved nothing, or has no relevant document, scores 0.
    """
    # Only labelled documents add to a score, so every measure is a sum over the labels.
    keys = ["query", "document"]
    judged = (
        labels.lazy()
        .join(ranked.lazy().join(labels.lazy(), on=keys, how="semi"), on=keys, how="left")
        .with_columns(ideal_rank=_GRADE.rank("ordinal", descending=True).over("query"))
        .sort("query", "rank", "ideal_rank", nulls_last=True)
    )
    scores = (
        _score(measure).fill_nan(0).fill_null(0).alias(measure.column) for measure in measures
    )
    # Rounding removes the last bits, which depend on the order of a parallel sum.
    return judged.group_by("query").agg(score.round(12) for score in scores).collect()


def _score(measure: RankedList) -> pl.Expr:
    relevant = _GRADE.ge(measure.relevance_level)
    hit = relevant & _within(_RANK, measure.k)
    match measure.type:
        case "hit_rate":
            return hit.any().cast(pl.Float64)
        case "recall":
            return hit.sum() / relevant.sum()
        case "mrr":
            return (hit / _RANK).max()
        case "map":
            return (hit * hit.cum_sum() / _RANK).sum() / relevant.sum()
        case "ndcg":
            return _gain(_RANK, measure.k) / _gain(pl.col("ideal_rank"), measure.k)


def _within(rank: pl.Expr, k: int | None) -> pl.Expr:
    return rank.is_not_null() if k is None else (rank <= k).fill_null(False)


def _gain(rank: pl.Expr, k: int | None) -> pl.Expr:
    """Discounted cumulative gain. The gain is the grade, whatever the relevance level."""
    return (_within(rank, k) * _GRADE.clip(lower_bound=0) / (rank + 1).log(2)).sum()
