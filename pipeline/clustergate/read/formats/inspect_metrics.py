"""What an Inspect AI log says of its scores: their grades, reducers, figures and clusters."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import polars as pl

from clustergate.model.advice import AdvisedError, Change, WayOut
from clustergate.model.cases import GROUP, ID
from clustergate.model.declarations import Columns, MetricSpec
from clustergate.model.errors import listed, quoted
from clustergate.model.names import find_column
from clustergate.model.values import to_labels, to_scores
from clustergate.read.formats import tool_output as tool
from clustergate.read.formats.json_text import Record
from clustergate.read.table import Table

_GRADES = {"C": "1", "I": "0", "P": "0.5", "N": "0"}
_COUNTING_REDUCERS = {"pass_at": "pass_at_k", "pass_k": "pass_all_k", "at_least": "at_least_k"}
# More distinct values than this are answers, not labels.
_MOST_LABELS = 12
_MEANS = ("accuracy", "mean")
# Metrics that describe the noise in a figure, and are no figure themselves.
_SPREAD = re.compile(r"(.*_)?(stderr|std|var|ci)(_.*|\d*)")


def with_metrics(table: Table, log: Record, complete: bool, labels: tuple[str, ...]) -> Table:
    """Grades as numbers, and each score's name with the meaning that the log gives it."""
    frame, specs = table.frame, []
    summaries: dict[str, list[Record]] = {}
    for summary in (log.get("results") or {}).get("scores") or ():
        scorer = tool.score_name(summary["scorer"], labels)
        keyed = f"{scorer}.{summary['name']}"
        summaries.setdefault(keyed if keyed in frame else scorer, []).append(summary)
    reducers = log["eval"]["config"].get("epochs_reducer") or ["mean"]
    for name in tool.score_columns(table):
        declared: Record = {}
        if frame[name].dtype == pl.String:
            # C, I, P and N may also stand among other categories, such as A to D.
            graded = frame[name].replace(_GRADES)
            if to_scores(graded).first_bad_row is not None:
                has_keys = any(column.startswith(f"{name}.") for column in frame.columns)
                specs += [] if has_keys else _shares(frame[name])
                continue
            if (frame[name] == "P").any() and frame[name].drop_nulls().is_in(list(_GRADES)).all():
                declared["range"] = (0, 1)
            frame = frame.with_columns(graded)
        scores = frame.with_columns(score=to_scores(frame[name]).values)
        declared |= _meaning(name, scores, summaries.get(name, []), reducers, complete)
        if declared:
            specs.append(MetricSpec.model_validate({"id": name} | declared))
    return replace(table, frame=frame, metrics=tuple(specs))


def _shares(labels: pl.Series) -> list[MetricSpec]:
    """A scorer that gives labels has the share of each, as `frequency()` reports them."""
    values = labels.drop_nulls().unique().sort()
    if len(values) > _MOST_LABELS or to_scores(values).values.count():
        return []
    shares = ({"id": f"{labels.name}.{v}", "source": labels.name, "equals": v} for v in values)
    return list(map(MetricSpec.model_validate, shares))


def _counting(reducer: str, scores: pl.DataFrame) -> Record:
    """The kind of metric that a reducer amounts to on passes and failures, if there is one."""
    if not scores["score"].drop_nulls().is_in([0.0, 1.0]).all():
        return {}
    name, _, k = reducer.rpartition("_")
    if name in _COUNTING_REDUCERS and k.isdecimal():
        return {"type": _COUNTING_REDUCERS[name], "k": int(k)}
    epochs, *uneven = scores[ID].unique_counts().unique()
    passes = {"max": 1, "min": epochs}
    if epochs % 2:
        passes |= dict.fromkeys(("mode", "majority", "median"), epochs // 2 + 1)
    return {"type": "at_least_k", "k": passes[reducer]} if reducer in passes and not uneven else {}


def _categories(summaries: list[Record], scores: pl.DataFrame) -> str | None:
    """The column of a `grouped(..., all="groups")` metric, which weighs each group alike."""
    for summary in summaries:
        for metric in summary["metrics"].values():
            params = metric.get("params") or {}
            if params.get("all") == "groups":
                return find_column(f"metadata.{params.get('group_key')}", scores.columns)
    return None


def _meaning(
    name: str, scores: pl.DataFrame, summaries: list[Record], reducers: list[str], complete: bool
) -> Record:
    """Nothing where the name is the mean that we would compute, and else what it is."""
    figures = {kind: value for summary in summaries for kind, value in _figures(summary)}
    reducer = reducers[0] if scores[ID].is_duplicated().any() and "mean" not in reducers else None
    averaged = not figures or any(kind in _MEANS for kind, _ in figures)
    category = (
        None if any(label in _MEANS for _, label in figures) else _categories(summaries, scores)
    )
    followed = {"average_over": category} if category else {}
    if averaged and reducer and not category and (counting := _counting(reducer, scores)):
        return counting
    parts = scores.partition_by(category) if category else [scores]
    ours: Any = pl.Series([tool.mean_of_cases(part) for part in parts], dtype=pl.Float64).mean()
    how = f", with epochs reduced by {quoted(reducer)}," if reducer else ""
    if figures and complete and ours is not None:
        if any(tool.agrees(ours, value) for value in figures.values()):
            return followed
        (_, label), value = next(iter(figures.items()))
        found = f"Inspect AI{how} gives {label} {value:.4g}, but the samples' mean is {ours:.4g}"
    elif reducer or not averaged:
        found = f"Inspect AI{how} does not take the mean of the samples"
    else:
        return followed
    return {"mismatch": tool.mismatch(name, found)}


def _figures(summary: Record) -> Iterator[tuple[tuple[str, str], float]]:
    """A scorer's figures for the whole task, by their metric and label. Groups' are left out."""
    for label, metric in summary["metrics"].items():
        params = metric.get("params") or {}
        overall = "group_key" not in params or metric["name"] == params.get("all_label", "all")
        inner = params.get("metric")
        kind = inner["name"] if isinstance(inner, dict) else metric.get("group") or metric["name"]
        kind = kind.rpartition("/")[2]
        if overall and tool.is_figure(metric["value"]) and not _SPREAD.fullmatch(kind):
            yield (kind, label), metric["value"]


def with_declared_cluster(table: Table, log: Record, columns: Columns) -> Table:
    """A metric such as `stderr(cluster="passage")` says which samples belong together."""
    results = log.get("results") or {}
    scorers = [*(log["eval"].get("scorers") or ()), *(results.get("scores") or ())]
    metrics = [holder.get("metrics") for holder in (log["eval"], *scorers)]
    names = filter(None, (table.find(f"metadata.{key}") for key in _cluster_keys(metrics)))
    groupings = {name: to_labels(table.frame[name]) for name in names}
    if not groupings:
        return table
    widest = min(groupings.values(), key=pl.Series.n_unique)
    pairs = (pl.DataFrame({"own": group, "widest": widest}) for group in groupings.values())
    if all(pair.n_unique() == pair["own"].n_unique() for pair in pairs):
        return table.holding(table.frame.with_columns(widest.alias(GROUP)))
    if columns.group or columns.group_pattern:
        return table
    raise AdvisedError(
        f"{table.origin}: declares the clusters {listed(groupings)}, and neither lies within the "
        "other. Choose the one for the metrics that you judge.",
        [WayOut("Use", Change(group=name)) for name in groupings],
    )


def _cluster_keys(declared: object) -> Iterator[str]:
    """The `cluster` argument of every metric, however it is wrapped in others."""
    if isinstance(declared, dict):
        if isinstance(key := declared.get("cluster"), str):
            yield key
        declared = list(declared.values())
    if isinstance(declared, list):
        for inner in declared:
            yield from _cluster_keys(inner)
