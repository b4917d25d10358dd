"""The pass/fail evaluators. An answer of None, which lacks the field, always fails."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from clustergate.model.config import Contains, ExactMatch, Regex
from clustergate.score.fields import NULL, CellText, text_of


def exact_match(evaluator: ExactMatch, answers: Sequence[Any], labels: Sequence[Any]) -> pl.Series:
    pairs = zip(answers, labels, strict=True)
    return pl.Series([_equal(answer, label, evaluator.ignore_case) for answer, label in pairs])


def _equal(answer: Any, label: Any, ignore_case: bool) -> bool:
    if isinstance(answer, str) and isinstance(label, str):
        return answer.casefold() == label.casefold() if ignore_case else answer == label
    if isinstance(label, CellText):
        return answer is not None and _equal(answer, label.spelled(), ignore_case)
    if isinstance(answer, dict) and isinstance(label, dict):
        same_keys = answer.keys() == label.keys()
        return same_keys and all(_equal(answer[key], label[key], ignore_case) for key in label)
    if isinstance(answer, list) and isinstance(label, list):
        pairs = zip(answer, label, strict=False)
        return len(answer) == len(label) and all(_equal(*pair, ignore_case) for pair in pairs)
    # Python counts True as 1, and JSON does not.
    return isinstance(answer, bool) == isinstance(label, bool) and bool(answer == label)


def wanted_texts(label: Any) -> list[str] | None:
    """What `contains` looks for. Every answer holds the empty text, so that is no label."""
    items = label if isinstance(label, list) else [label]
    if any(isinstance(item, dict | list) for item in items):
        raise ValueError("a text or a list of texts")
    return [text for text in map(text_of, items) if text] or None


def contains(evaluator: Contains, answers: Sequence[Any], labels: Sequence[Any]) -> pl.Series:
    fold = str.casefold if evaluator.ignore_case else str

    def passes(answer: Any, wanted: Any) -> bool:
        if wanted is NULL:
            return answer is NULL
        text = text_of(answer, whole=evaluator.negate)
        if text is None or wanted is None:
            return False
        text = fold(text)
        found = [fold(part) in text for part in wanted]
        return not any(found) if evaluator.negate else all(found)

    return pl.Series(map(passes, answers, labels))


def regex(evaluator: Regex, answers: Sequence[Any]) -> pl.Series:
    texts = [text_of(answer, whole=evaluator.negate) for answer in answers]
    # Unlike Python's, this engine takes linear time, so no output can stall the run.
    found = pl.Series(texts, dtype=pl.String).str.contains(evaluator.pattern)
    return (found != evaluator.negate).fill_null(False)


def pattern_fault(pattern: str) -> str | None:
    try:
        pl.Series([""]).str.contains(pattern)
    except pl.exceptions.ComputeError as error:
        return str(error).rpartition("error: ")[2].partition("\n")[0]
    return None
