"""A TREC run and its relevance labels as a run with one case for each query."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace

import polars as pl

from clustergate.model.cases import GROUP, ID, LINE, Run, excluded_column
from clustergate.model.config import RankedList, RankingMeasure
from clustergate.model.errors import InputError, listed
from clustergate.model.options import Options, PathLike
from clustergate.read.sources import read_run
from clustergate.read.trec import read_qrels, read_ranking
from clustergate.score.ranking import rank_scores, ranking_metric

_CUTOFFS: Mapping[RankingMeasure, tuple[int | None, ...]] = {
    "map": (None,),
    "mrr": (None, 10),
    "ndcg": (None, 3, 5, 10, 20),
    "recall": (5, 10, 100, 1000),
    "hit_rate": (1, 3, 5, 10),
}


def read_ranked_run(path: PathLike, options: Options) -> Run:
    """Queries without labels are excluded, and labelled queries without results score 0."""
    assert options.qrels is not None
    if (level := options.relevance_level) < 1:
        raise InputError(f"--relevance-level is {level}. Give a grade of 1 or more.")
    ranked, labels = read_ranking(path), read_qrels(options.qrels)
    answered, labelled = (rows["query"].unique().sort() for rows in (ranked, labels))
    unanswered = labelled.filter(~labelled.is_in(answered.implode()))
    if len(unanswered) == len(labelled):
        raise InputError(
            f"{path} has none of the queries of {options.qrels}: it has {listed(answered, 3)}, "
            f"and they are {listed(labelled, 3)}. Give --qrels the labels of this run's queries."
        )
    measures = [
        RankedList(type=measure, k=k, relevance_level=level)
        for measure, cutoffs in _CUTOFFS.items()
        for k in cutoffs
    ]
    scores = rank_scores(ranked, labels, measures)
    cases = answered.to_frame().join(scores, on="query", how="full", coalesce=True)
    cases = cases.rename({"query": ID}).with_columns(
        pl.col(measure.column).is_null().alias(excluded_column(measure.column))
        for measure in measures
    )
    run = read_run(cases.sort(ID), options)
    return replace(
        run,
        cases=run.cases.with_columns(pl.lit(None, pl.UInt32).alias(LINE)),
        origin=os.fspath(path),
        metrics=tuple(map(ranking_metric, measures)),
        notes=(*run.notes, *_notes(path, run, unanswered)),
    )


def _notes(path: PathLike, run: Run, unanswered: pl.Series) -> Iterator[str]:
    if len(unanswered):
        yield f"Labelled queries with no results in {path} score 0: {listed(unanswered)}."
    topics = run.cases[ID].str.extract(r"^(\d+)_\d+$")
    look_like_turns = not topics.has_nulls() and topics.n_unique() < len(topics)
    if look_like_turns and GROUP not in run.cases.columns and not run.columns.no_group:
        yield (
            "The query ids look like TOPIC_TURN, but are counted as independent. "
            "If a topic's turns belong together, add --group-pattern '^(.+)_'."
        )
