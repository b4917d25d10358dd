"""Puts a suite's outputs through its evaluators, and makes a run of it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from clustergate.model.cases import ERROR, ID, Run, excluded_column
from clustergate.model.config import LATENCY, Config, Judge
from clustergate.model.declarations import MetricSpec
from clustergate.model.errors import InputError, quoted
from clustergate.model.names import fold
from clustergate.read.files import ending
from clustergate.read.formats import delimited
from clustergate.running.dataset import Worksheet
from clustergate.score.evaluators import declared_metric, read_labels, score
from clustergate.score.fields import CellText, decoded
from clustergate.score.judges import read_verdicts

# For each criterion, what each row is held against. None excludes the row.
Labels = Mapping[str, list[Any]]
_SPREADSHEETS = (*delimited.ENDINGS, ".xlsx")


def sheet_labels(sheet: Worksheet, config: Config, need_expected: set[str]) -> Labels:
    """`need_expected` names the judges that cannot score a case without it."""
    expected, labels = decoded(sheet.payloads["expected"]), {}
    if ending(Path(config.dataset)) in _SPREADSHEETS:
        expected = [CellText(value) if isinstance(value, str) else value for value in expected]
    for evaluator in config.evaluators:
        name = evaluator.column
        if isinstance(evaluator, Judge):
            labels[name] = expected if name in need_expected else [True] * len(expected)
        else:
            labels[name] = read_labels(evaluator, expected, sheet.place)
        if all(label is None for label in labels[name]):
            found = sheet.payloads["expected"][0]
            raise InputError(
                f"{sheet.place(0)}: `expected` is {quoted(found) if found else 'absent'}, and no "
                f"case has a label for the evaluator {quoted(name)}. Give the cases `expected`, "
                "or point `expected_field` at the label in it."
            )
    return labels


def is_excluded(labels: list[Any]) -> pl.Series:
    return pl.Series([label is None for label in labels])


def scored_run(
    sheet: Worksheet, config: Config, labels: Labels, verdicts: Mapping[str, pl.DataFrame]
) -> Run:
    """`verdicts` holds each judge's calls, row for row."""
    outputs, unanswered = decoded(sheet.payloads["output"]), sheet.payloads["output"].is_null()
    columns, errors = [], []
    for evaluator in config.evaluators:
        name = evaluator.column
        excluded = is_excluded(labels[name])
        if isinstance(evaluator, Judge):
            values, faults = read_verdicts(verdicts[name])
            errors.append(f"{name}: " + _one_part(faults))
        else:
            values = score(evaluator, outputs, labels[name]).set(unanswered | excluded, None)
        columns.append(values.alias(name))
        if excluded.any():
            columns.append(excluded.alias(excluded_column(name)))
    cases = sheet.run.cases.drop(ERROR).hstack(columns)
    metrics = {fold(spec.id): spec for spec in (*sheet.run.metrics, *_metrics(config))}
    errors.insert(0, _unlike_an_evaluators(sheet.run.cases[ERROR], [*cases.columns, *metrics]))
    error = pl.select(pl.concat_str(errors, separator="; ", ignore_nulls=True)).to_series()
    if (error != "").any():
        cases = cases.with_columns(error.replace("", None).alias(ERROR))
    payloads = sheet.payloads
    return replace(
        sheet.run,
        cases=cases,
        payloads=lambda ids: payloads if ids is None else payloads.filter(pl.col(ID).is_in(ids)),
        metrics=tuple(metrics.values()),
        slices=config.slices,
    )


def _one_part(errors: pl.Series) -> pl.Series:
    """A row's errors are joined by semicolons, so none may hold one."""
    return errors.str.replace_all("; ", ", ", literal=True)


def _unlike_an_evaluators(errors: pl.Series, names: list[str]) -> pl.Series:
    """`NAME: message` spoils only that score, but the system's error must spoil the row."""
    errors = _one_part(errors)
    starts = tuple(fold(name).partition(".")[0] + mark for name in names for mark in ":.")
    alike = [error for error in errors.drop_nulls().unique() if fold(error).startswith(starts)]
    return errors.replace({error: f"the system failed with {error}" for error in alike})


def _metrics(config: Config) -> Iterator[MetricSpec]:
    """The user's own declarations come last, so that they win."""
    yield from map(declared_metric, config.evaluators)
    if config.system.callable:
        longest = config.system.timeout_s
        ends = (0, longest * 1000) if longest else None
        yield MetricSpec(id=LATENCY, type="mean", range=ends, direction="max")
    yield from config.metrics
