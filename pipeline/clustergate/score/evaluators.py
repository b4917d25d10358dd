"""The built-in evaluators, in two steps: labels are read before any call, and outputs after."""

from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from clustergate.model.config import Contains, Evaluator, ExactMatch, Judge, RankedList, Regex
from clustergate.model.declarations import MetricSpec
from clustergate.model.errors import InputError, quoted
from clustergate.score import retrieval, text
from clustergate.score.fields import NULL, CellText, field_of
from clustergate.score.ranking import ranking_metric

BuiltIn = ExactMatch | Contains | Regex | RankedList


def declared_metric(evaluator: Evaluator) -> MetricSpec:
    if isinstance(evaluator, RankedList):
        return ranking_metric(evaluator)
    return MetricSpec(id=evaluator.column, type=None if isinstance(evaluator, Judge) else "rate")


def read_labels(
    evaluator: BuiltIn, expected: Sequence[Any], place: Callable[[int], str]
) -> list[Any]:
    """What each case's output is held against. None excludes the case."""
    if isinstance(evaluator, Regex):
        return [evaluator.pattern] * len(expected)
    if isinstance(evaluator, Contains) and evaluator.text:
        return [[evaluator.text]] * len(expected)
    labels = [None if value is None else _label(evaluator, value) for value in expected]
    if isinstance(evaluator, ExactMatch):
        return labels
    # A null label names nothing to find or to avoid, so it excludes the case.
    if isinstance(evaluator, RankedList) or evaluator.negate:
        labels = [None if label is NULL else label for label in labels]
    read = retrieval.relevance_grades if isinstance(evaluator, RankedList) else text.wanted_texts
    for row, label in enumerate(labels):
        try:
            labels[row] = label if label is None or label is NULL else read(label)
        except ValueError as needed:
            raise InputError(
                f"{place(row)}: the evaluator {quoted(evaluator.column)} needs {needed}, but "
                f"`expected` gives {quoted(label)}. Correct it, or set `expected_field`."
            ) from None
    return labels


def score(evaluator: BuiltIn, outputs: Sequence[Any], labels: Sequence[Any]) -> pl.Series:
    """A value for every row. The caller blanks those that are excluded or have no output."""
    answers = [field_of(output, evaluator.field) for output in outputs]
    match evaluator:
        case ExactMatch():
            return text.exact_match(evaluator, answers, labels)
        case Contains():
            return text.contains(evaluator, answers, labels)
        case Regex():
            return text.regex(evaluator, answers)
        case RankedList():
            return retrieval.ranking(evaluator, answers, labels)


def _label(evaluator: ExactMatch | Contains | RankedList, expected: Any) -> Any:
    if isinstance(expected, CellText):
        spelled = expected.spelled()
        has_fields = isinstance(spelled, dict) and (evaluator.field or evaluator.expected_field)
        if has_fields or (isinstance(evaluator, RankedList) and isinstance(spelled, dict | list)):
            expected = spelled
    if evaluator.expected_field or not isinstance(expected, dict):
        return field_of(expected, evaluator.expected_field)
    label = field_of(expected, evaluator.field)
    are_grades = isinstance(evaluator, RankedList) and evaluator.field not in expected
    return expected if label is None and are_grades else label
