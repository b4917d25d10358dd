"""Puts a suite's outputs through its evaluators, and makes a run of it."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

import polars as pl

from clustergate.model.cases import ERROR, ID, Run, excluded_column
from clustergate.model.config import LATENCY, Config, Judge
from clustergate.model.declarations import MetricSpec
from clustergate.model.errors import quoted, suggestion
from clustergate.model.names import find_column, fold
from clustergate.running.dataset import Worksheet
from clustergate.running.labels import Labels, is_excluded
from clustergate.score.evaluators import declared_metric, score
from clustergate.score.fields import decoded
from clustergate.score.judges import JudgeScores, read_verdicts


def verdict_column(criterion: str) -> str:
    """The payload that keeps what a judge returned, where that held a score."""
    return f"verdict:{criterion}"


def scored_run(
    sheet: Worksheet,
    config: Config,
    labels: Labels,
    verdicts: Mapping[str, pl.DataFrame],
    named: Collection[str],
) -> Run:
    """`verdicts` holds each judge's calls, row for row. `named` columns are wanted by name."""
    judged = {name: read_verdicts(name, calls) for name, calls in verdicts.items()}
    outputs, unanswered = decoded(sheet.payloads["output"]), sheet.payloads["output"].is_null()
    cases = sheet.run.cases.drop(ERROR)
    notes, specs = list(sheet.run.notes), list(sheet.run.metrics)
    criteria = [evaluator.column for evaluator in config.evaluators]
    for evaluator in config.evaluators:
        name = evaluator.column
        excluded = is_excluded(labels[name])
        if isinstance(evaluator, Judge):
            given = judged[name].scores
            absent = _absent_scores(name, given, named)
            notes += [_never_returned(name, column, given) for column in absent if given]
            scores = given | dict.fromkeys(absent, excluded.clear(len(excluded)))
        elif unanswered.all():  # As in a rehearsal, which needs only the column's type.
            scores = {name: score(evaluator, [None], labels[name][:1]).clear(len(outputs))}
        else:
            values = score(evaluator, outputs, labels[name])
            scores = {name: values.set(unanswered | excluded, None)}
        for column, values in scores.items():
            # A judge's key yields to another evaluator of that name.
            if column == name or not find_column(column, [*criteria, *cases.columns]):
                flags = [excluded.alias(excluded_column(column))] if excluded.any() else []
                cases = cases.hstack([values.alias(column), *flags])
                specs.append(declared_metric(evaluator).model_copy(update={"id": column}))
    # The user's own declarations come last, so that they win.
    metrics = {fold(spec.id): spec for spec in (*specs, *_latency(config), *config.metrics)}
    errors = [_unlike_an_evaluators(sheet.run.cases[ERROR], [*cases.columns, *metrics])]
    errors += [f"{name}: " + _one_part(results.errors) for name, results in judged.items()]
    if (error := _joined(errors, "; ")).count():
        cases = cases.with_columns(error.alias(ERROR))
    payloads = sheet.payloads.with_columns(_judges_payloads(verdicts, judged))
    return replace(
        sheet.run,
        cases=cases,
        payloads=lambda ids: payloads if ids is None else payloads.filter(pl.col(ID).is_in(ids)),
        metrics=tuple(metrics.values()),
        slices=config.slices,
        notes=tuple(notes),
    )


def _absent_scores(criterion: str, given: Collection[str], named: Collection[str]) -> list[str]:
    """Scores that are asked of a judge and that it has not given. Only calls reveal its keys."""
    asked = [name for name in sorted(named) if f"{fold(name)}.".startswith(f"{fold(criterion)}.")]
    asked = [criterion + name.strip()[len(criterion) :] for name in asked]
    return [name for name in asked or [criterion] * (not given) if not find_column(name, given)]


def _never_returned(criterion: str, column: str, given: Collection[str]) -> str:
    return (
        f"The evaluator {quoted(criterion)} gave no {quoted(column)}. {suggestion(column, given)}"
    )


def _judges_payloads(
    verdicts: Mapping[str, pl.DataFrame], judged: Mapping[str, JudgeScores]
) -> Iterator[pl.Series]:
    for name, results in judged.items():
        returned = verdicts[name]["output"].set(results.errors.is_not_null(), None)
        yield returned.alias(verdict_column(name))
    if reasons := [results.reasons for results in judged.values() if results.reasons.count()]:
        yield ("{" + _joined(reasons, ",") + "}").alias("reasons")


def _joined(texts: list[pl.Series], separator: str) -> pl.Series:
    joined = pl.select(pl.concat_str(texts, separator=separator, ignore_nulls=True))
    return joined.to_series().replace("", None)


def _one_part(errors: pl.Series) -> pl.Series:
    """A row's errors are joined by semicolons, so none may hold one."""
    return errors.str.replace_all("; ", ", ", literal=True)


def _unlike_an_evaluators(errors: pl.Series, names: list[str]) -> pl.Series:
    """`NAME: message` spoils only that score, but the system's error must spoil the row."""
    errors = _one_part(errors)
    starts = tuple(fold(name).partition(".")[0] + mark for name in names for mark in ":.")
    alike = [error for error in errors.drop_nulls().unique() if fold(error).startswith(starts)]
    return errors.replace({error: f"the system failed with {error}" for error in alike})


def _latency(config: Config) -> Iterator[MetricSpec]:
    if config.system.callable:
        longest = config.system.timeout_s
        ends = (0, longest * 1000) if longest else None
        yield MetricSpec(id=LATENCY, type="mean", range=ends, direction="max")
