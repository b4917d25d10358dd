"""Gives each missing result the worst value, so that no system climbs by erroring."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from clustergate.metrics import Metric
from clustergate.metrics.reduced import Calls, CaseScores
from clustergate.model.samples import Floats
from clustergate.reduce.readings import Reading
from clustergate.reduce.rows import Stance, Timeouts
from clustergate.reduce.suite import Side

# What a missing result adds to each of the kind's sums: one number, or one for each case.
_Addends = Mapping[str, Floats | float]


def read_systems(metric: Metric, sides: Sequence[Side]) -> list[tuple[CaseScores, CaseScores]]:
    """Each system's scores as they were observed, and then with none missing."""

    def read(timeouts: Timeouts) -> list[Reading]:
        stance = Stance(timeouts=timeouts, as_rerun=True)
        return [Reading(metric, [side], stance, None) for side in sides]

    seen = read("limit")
    # A time-out is missing too, or the system with the shortest limit would gain by it.
    readings = read("missing") if any(reading.has_timeouts for reading in seen) else seen
    if all(r.scores.observed.all() and not r.scores.lost.any() for r in readings):
        return [(reading.scores, reading.scores) for reading in readings]
    worst = (
        _wrong_predictions(metric, sides)
        if metric.kind.reads_predictions
        else _worst_scores(metric, sides, [reading.scores for reading in seen])
    )
    return [(reading.scores, _completed(reading, worst)) for reading in readings]


def _wrong_predictions(metric: Metric, sides: Sequence[Side]) -> _Addends:
    kind, truth = metric.kind, np.zeros(len(sides[0]))
    _, label = kind.columns(metric.spec)
    for side in sides:
        np.fmax.at(truth, side.case_of_row, _column(metric, side, label).to_numpy())
    # A score that only orders the cases has no wrong value, but a wrong end.
    wrong = np.where(truth, -math.inf, math.inf) if kind.reads_calls else 1 - truth
    addends = kind.addends(pl.lit(wrong), lambda _: pl.lit(truth))
    return {name: pl.select(terms).to_series().to_numpy() for name, terms in addends.items()}


def _worst_scores(metric: Metric, sides: Sequence[Side], systems: Sequence[CaseScores]) -> _Addends:
    """The bad end of the range or, without one, the worst that any system had on any case."""
    lower_is_better = metric.direction == "max"
    end, pick = metric.ends[lower_is_better], np.nanargmax if lower_is_better else np.nanargmin
    if "size" not in systems[0].addends:
        # Errored rows count here: a call that failed late still took that long, or cost that much.
        written = (_column(metric, side, metric.source()).drop_nulls().to_numpy() for side in sides)
        scores = np.concatenate([*written, *(system.calls.scores for system in systems)])
        return {"total": end if metric.value_range or not len(scores) else scores[pick(scores)]}
    totals, sizes = (np.stack([s.addends[name] for s in systems]) for name in ("total", "size"))
    if metric.value_range or not np.nansum(sizes):
        size = np.fmax.reduce(sizes)
        return {"total": end * size if metric.value_range else size, "size": size}
    worst = pick(totals - np.nansum(totals) / np.nansum(sizes) * sizes)
    return {"total": totals.flat[worst], "size": sizes.flat[worst]}


def _column(metric: Metric, side: Side, name: str) -> pl.Series:
    return side.columns.recoded(metric.kind.recodings(metric.spec, False)).written(name)


def _completed(reading: Reading, worst: _Addends) -> CaseScores:
    scores, metric = reading.scores, reading.metric
    # A case that does not apply to this system, but does to another, is missing here.
    lost = np.where(scores.observed, scores.lost, scores.planned)
    share, addends, calls = lost / scores.planned, {}, scores.several_calls
    for name, values in scores.addends.items():
        known = np.nan_to_num(values)
        addends[name] = known + (np.where(lost, worst[name], known) - known) * share
    if calls:
        gaps = scores.planned - calls.counts
        values = np.repeat(np.broadcast_to(worst["total"], len(gaps)), gaps)
        places = np.repeat(np.cumsum(calls.counts), gaps)
        calls = Calls(np.insert(calls.scores, places, values), scores.planned)
    elif metric.kind.reads_pass_fail:
        # Passing all of k tries is no mean over replicates, so the kind has to count them.
        end = "high" if metric.direction == "max" else "low"
        addends["total"] = reading.cases.select(end).collect().to_series().to_numpy()
    return replace(
        scores,
        addends=addends,
        excluded=np.zeros(len(lost), np.bool_),
        lost=np.zeros_like(lost),
        several_calls=calls,
    )
