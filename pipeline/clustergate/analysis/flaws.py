"""Which cases of a measurement fall short, regressed or are missing, and their worst clusters."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from clustergate.analysis.measurement import Measurement
from clustergate.analysis.tries import Tries
from clustergate.model.cases import GROUP, ID, REPLICATE
from clustergate.model.listed_cases import CaseDetail, ClusterDetail, Flaw

# Means are rounded, so that the order of a sum can neither make a regression nor break a tie.
_DIGITS = 12
_Row = dict[str, Any]


class Question(NamedTuple):
    """What a list of clusters is of. Decisions that ask the same share one."""

    measurement: Measurement
    # 1 where higher is better, and -1 where lower is.
    sign: int
    # The threshold that a single score is held against, if there is one.
    limit: float | None = None
    missing_first: bool = False


def flawed_clusters(question: Question, source: Tries, most: int) -> Iterator[ClusterDetail]:
    """The worst few, each with those of its cases that the measurement counts."""
    measurement, metric = question.measurement, question.measurement.metric
    cases, tries = source.of(measurement)
    cases = _with_flaws(cases.with_row_index("case"), tries, question)
    clusters = _ranked(cases, question, several_baselines=(tries["run"] > 1).any())
    # Clusters are of several kinds, such as regressed, flaky and missing. The kind that is listed
    # first leaves about a quarter of the places to each other kind, so that all are seen.
    place = pl.int_range(pl.len()).over("kind")
    turn = pl.when(pl.col("kind") == pl.min("kind")).then(place).otherwise(3 * place + 2.5)
    chosen = clusters.filter(turn.rank("ordinal") <= most)
    members = cases.filter(pl.col("cluster").is_in(chosen["cluster"].to_list()))
    shown = tries.filter(pl.col("case").is_in(members["case"].to_list()))
    by_cluster = members.rows_by_key("cluster", named=True)
    by_case = shown.sort("run", REPLICATE).rows_by_key("case", named=True)
    for cluster in chosen.iter_rows(named=True):
        own = by_cluster[cluster["cluster"]]
        yield ClusterDetail(
            metric=metric.id,
            scope=str(measurement.scope),
            kind=metric.kind.type,
            unit=metric.unit,
            difference=measurement.selection.paired,
            among=len(clusters),
            group_id=own[0][GROUP],
            size=len(own),
            mean=cluster["mean"],
            baseline_record=cluster["record"],
            cases=tuple(_case(case, by_case.get(case["case"], []), question.sign) for case in own),
        )


def _with_flaws(cases: pl.DataFrame, tries: pl.DataFrame, question: Question) -> pl.DataFrame:
    """Each case with its values, and whether it is `short` of what is asked."""
    metric, sign = question.measurement.metric, question.sign
    value, worst = _side(tries.filter(run=0), len(cases), question)
    before, worst_before = _side(tries.filter(pl.col("run") > 0), len(cases), question)
    # Scores times `sign` are better the higher they are.
    figure, best = value, max(sign, 0)
    if question.measurement.selection.paired:
        figure = value - before
        short = sign * figure < 0
    elif metric.unit == "share" or metric.pass_fail:
        short = sign * value < best
    else:
        short = worst < (-np.inf if question.limit is None else sign * question.limit)
        if not short.any():
            mean = pl.select(pl.lit(sign * value).mean().round_sig_figs(_DIGITS)).to_series()
            short = worst < mean
    short, missing = short.fill_null(False), cases["missing"]
    if question.missing_first:
        missing |= cases["baseline_lacks"]
        short &= ~missing
    return cases.with_columns(
        value=value,
        baseline_value=before,
        figure=figure,
        short=short,
        missing=missing & ~short,
        spotless=worst_before >= best,
    )


def _side(tries: pl.DataFrame, cases: int, question: Question) -> tuple[pl.Series, pl.Series]:
    """Each case's value over these tries, and the worst of them times `sign`."""
    kind, scored = question.measurement.metric.kind, tries.drop_nulls("score")
    case, score = scored["case"].to_numpy(), scored["score"].to_numpy()
    total = pl.lit(np.bincount(case, score, cases), pl.Float64)
    count = pl.lit(np.bincount(case, minlength=cases))
    value = pl.when(count >= kind.least_replicates).then(kind.over_replicates(total, count))
    worst = np.full(cases, np.inf)
    np.minimum.at(worst, case, question.sign * score)
    return pl.select(value.round_sig_figs(_DIGITS)).to_series(), pl.Series(worst)


def _ranked(cases: pl.DataFrame, question: Question, several_baselines: bool) -> pl.DataFrame:
    """The clusters that have a flaw, in the order in which they are listed."""
    short, missing = pl.col("short").cast(pl.Int32), pl.col("missing").cast(pl.Int32)
    flawed = cases.filter(pl.col("short") | pl.col("missing"))["cluster"]
    members = cases.filter(pl.col("cluster").is_in(flawed.implode()))
    clusters = members.group_by("cluster").agg(
        pl.all("spotless"), pl.first(ID), short.sum(), missing.sum(), mean=pl.mean("figure")
    )
    lacking = missing > 0 if question.missing_first else short == 0
    has_record = several_baselines and question.measurement.metric.unit == "share"
    record = pl.when("spotless").then(pl.lit("always_passed")).otherwise(pl.lit("flaky"))
    record = pl.when(has_record & ~lacking).then(record)
    kind = pl.when(lacking).then(-1 if question.missing_first else 2)
    badness = pl.when(lacking).then(-missing).otherwise(question.sign * pl.col("mean"))
    # Clusters are numbered in the order of their names, but independent cases as they were read.
    name = ID if question.measurement.selection.clusters is None else "cluster"
    return clusters.with_columns(
        pl.col("mean").round_sig_figs(_DIGITS),
        record=record,
        kind=kind.otherwise((record == "flaky").fill_null(False)),
    ).sort("kind", badness, -short, name, nulls_last=True)


def _case(case: _Row, tries: list[_Row], sign: int) -> CaseDetail:
    """Shows the candidate's worst try and the baseline's best, or the tries that are missing."""

    def shown(rows: list[_Row], direction: int) -> _Row:
        return min(
            rows,
            key=lambda row: (
                (row["score"] is None) != case["missing"],
                direction * (row["score"] or 0),
            ),
            default={},
        )

    own = shown([row for row in tries if row["run"] == 0], sign)
    other = shown([row for row in tries if row["run"] > 0], -sign)
    flaw: Flaw = "regressed" if other else "failed"
    return CaseDetail(
        id=case[ID],
        value=case["value"],
        baseline_value=case["baseline_value"],
        flaw="missing" if case["missing"] else flaw if case["short"] else None,
        replicate=own.get(REPLICATE),
        baseline_replicate=other.get(REPLICATE),
        baseline_run=other.get("run"),
    )
