"""What a user's scoring function returned, as scores, reasons and errors."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import msgspec
import polars as pl

from clustergate.model.cases import ERROR
from clustergate.model.values import to_scores
from clustergate.score.fields import decoded

# Bounds the table where a judge keys its answer by something of the case's own.
_MOST_KEYS = 100


class JudgeScores(NamedTuple):
    """One judge's results, row for row. A name is the criterion, or `CRITERION.KEY`."""

    scores: dict[str, pl.Series]
    # A JSON object's members, without its braces: whatever a dict held that is not a number.
    reasons: pl.Series
    # Why a call gave no score at all.
    errors: pl.Series


def read_verdicts(criterion: str, calls: pl.DataFrame) -> JudgeScores:
    returned = calls["output"]
    is_dict = returned.str.starts_with("{").fill_null(False)
    parts = {criterion: returned.set(is_dict, None)}
    reasons = returned.clear(len(returned))
    if is_dict.any():
        rows = [dict(_leaves(criterion, v or {})) for v in decoded(returned.set(~is_dict, None))]
        names = Counter(name for row in rows for name in row).most_common(_MOST_KEYS)
        keyed = {name: _json([row.get(name) for row in rows]) for name, _ in names}
        parts |= {name: texts for name, texts in keyed.items() if _are_scores(texts)}
        reasons = _json([_reasons(row) for row in rows]).str.slice(1).str.strip_suffix("}")
    scores = {name: _scores(texts) for name, texts in parts.items()}
    is_scored = pl.select(pl.any_horizontal(s.is_not_null() for s in scores.values())).to_series()
    refusal = "returned " + returned.str.slice(0, 60) + ", which is not a score"
    errors = calls[ERROR].fill_null(refusal.set(is_scored, None))
    return JudgeScores({name: s for name, s in scores.items() if s.count()}, reasons, errors)


def _leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(f"{name}.{key}", item)
    elif value is not None:
        yield name, value


def _reasons(row: Mapping[str, Any]) -> dict[str, Any] | None:
    return {name: value for name, value in row.items() if isinstance(value, str | list)} or None


def _json(values: list[Any]) -> pl.Series:
    texts = [None if value is None else msgspec.json.encode(value) for value in values]
    return pl.Series(texts, dtype=pl.Binary).cast(pl.String)


def _are_scores(texts: pl.Series) -> bool:
    """Whether a key ever holds a number or a boolean, or only text such as "4" and "pass"."""
    is_words = texts.str.contains(r'^["\[]').all()
    return not is_words or to_scores(texts.str.strip_chars('"')).first_bad_row is None


def _scores(texts: pl.Series) -> pl.Series:
    scores = to_scores(texts.str.strip_chars('"')).values
    are_booleans = texts.filter(scores.is_not_null()).is_in(["true", "false"]).all()
    return scores.cast(pl.Boolean) if are_booleans else scores
