"""Labels and codes turned into scores, as `values`, `equals` and `positive` ask."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import polars as pl

from clustergate.model.values import (
    BLANK_WORDS,
    Scores,
    label_keys,
    spellings,
    to_labels,
    to_scores,
)

# These stand for no score among numbers, but could be real labels, as of a severity or a region.
_MAY_BE_LABELS = ("none", "na")


@dataclass(frozen=True)
class Recoding:
    """Labels match whatever their letter case. A score of None is missing."""

    scores: tuple[tuple[str, float | None], ...]
    # The score of any other label. Without one, other numbers pass through and text is refused.
    otherwise: float | None = None

    @classmethod
    def of(cls, values: Mapping[str, float | None], otherwise: float | None = None) -> Self:
        return cls(tuple(zip(_keys(*values), values.values(), strict=True)), otherwise)

    @classmethod
    def marking(cls, labels: Sequence[str]) -> Self:
        return cls.of(
            {word: 1.0 for key in _keys(*labels) for word in spellings(key)}, otherwise=0.0
        )

    def read(self, column: pl.Series) -> Scores:
        labels, scores = folded_labels(column).fill_null(""), dict(self.scores)
        listed = labels.is_in(list(scores))
        if self.otherwise is None:
            rest, bad_row = to_scores(column.set(listed, None))
        else:
            blank = labels.is_in([word for word in BLANK_WORDS if word not in _MAY_BE_LABELS])
            rest, bad_row = pl.select(pl.when(~blank).then(self.otherwise)).to_series(), None
        mapped = labels.replace_strict(scores, default=None, return_dtype=pl.Float64)
        return Scores(mapped.zip_with(listed, rest), bad_row)

    def covers(self, column: pl.Series) -> bool:
        """Whether no number passes through, so that the listed scores are the only ones."""
        listed = folded_labels(column).is_in([label for label, _ in self.scores])
        return not to_scores(column.filter(~listed)).values.count()


@lru_cache
def _keys(*labels: str) -> tuple[str, ...]:
    """A declaration is asked for its recodings many times."""
    return tuple(folded_labels(pl.Series(labels, dtype=pl.String)).fill_null(""))


def folded_labels(column: pl.Series) -> pl.Series:
    return label_keys(to_labels(column)).str.to_lowercase()
