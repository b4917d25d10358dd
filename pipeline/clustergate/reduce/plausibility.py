"""Scores that are probably not on the scale that they seem to be on.

Each function says what is in doubt, or gives None.
"""

from collections.abc import Sequence
from difflib import get_close_matches

import polars as pl

from clustergate.metrics.recoding import folded_labels
from clustergate.model.errors import quoted
from clustergate.model.values import spellings
from clustergate.reduce.columns import ScoreColumns

# Further apart than a change to a system moves them, as milliseconds are from seconds.
_OTHER_UNIT = 50
_MOST_LABELS = 1_000
_PERCENT_AGAINST_FRACTIONS = 5


def marker_among_scores(columns: ScoreColumns, column: str) -> str | None:
    """Graders write one negative whole number, such as −1, where they could not grade."""
    scores = columns.sound(column)
    marker = scores.min()
    if not (isinstance(marker, float) and marker <= -1 and marker.is_integer()):
        return None
    others = scores.filter(scores != marker)
    mirrored = (others == -marker).all()  # Rewards of −1 and +1.
    if mirrored or (others < 0).any():
        return None
    return (
        f"{columns.describe(column, (scores == marker).arg_max() or 0)}, the only value below "
        "zero, which may mark a case that could not be graded. If so, declare the metric with "
        f"`values: {{{marker:g}: null}}`."
    )


def unlike_scales(sides: list[tuple[ScoreColumns, str]]) -> str | None:
    """One run in percent and the other in fractions, or one in ms and the other in seconds."""
    positive = [(columns, _positive(columns.sound(name))) for columns, name in sides]
    measured = [(c, scores, _median(scores)) for c, scores in positive if len(scores)]
    if len(measured) < 2:
        return None
    measured.sort(key=lambda side: side[2])
    (small_run, small, low), (large_run, _, high) = measured[0], measured[-1]
    if high < low * (_PERCENT_AGAINST_FRACTIONS if (small <= 1).all() else _OTHER_UNIT):
        return None
    if high <= 1 and high < low * _OTHER_UNIT:
        return None
    return (
        f"{quoted(sides[0][1])} is typically {low:.4g} in {small_run.run.title} and {high:.4g} in "
        f"{large_run.run.title}, so their units may differ. If so, save both in the same unit."
    )


def misspelt_label(sides: list[tuple[ScoreColumns, str]], labels: Sequence[str]) -> str | None:
    """A label that never occurs makes a share of zero, which would pass any ceiling."""
    seen, *earlier = (
        set(folded_labels(columns.cells(name).unique()).drop_nulls()) for columns, name in sides
    )
    if len(seen) > _MOST_LABELS:
        return None
    wanted, known = set(folded_labels(pl.Series(labels))), set().union(*earlier)
    for label in sorted(label for label in wanted if seen.isdisjoint(spellings(label))):
        # `safe` is no slip for `unsafe`.
        others = [o for o in sorted(seen - wanted) if not (o.endswith(label) or label.endswith(o))]
        renamed = [other for other in others if other not in known] if label in known else []
        if near := get_close_matches(label, others, n=1, cutoff=0.7) or renamed:
            return (
                f"no case has the label {quoted(label)} in {quoted(sides[0][1])}, but some have "
                f"{quoted(near[0])}. Correct it, list both or, if they mean different things, "
                "give each label its score under `values`."
            )
    return None


def chances_as_classes(columns: ScoreColumns, column: str) -> str | None:
    """A probability is no class, and would count as negative unless it were exactly 1."""
    numbers = columns.cells(column).cast(pl.Float64, strict=False)
    if not (between := numbers.is_between(0, 1, closed="none")).any():
        return None
    return (
        f"{columns.describe(column, between.arg_max() or 0)}, which is no class. Save the "
        "predicted class in a column of its own."
    )


def in_percent(columns: ScoreColumns, column: str) -> bool:
    """Whether some cell is written as `44%`, and so was read as 0.44."""
    cells = columns.cells(column)
    return cells.dtype == pl.String and bool(cells.str.contains("%", literal=True).any())


def _positive(scores: pl.Series) -> pl.Series:
    """Nothing where the scores have both signs, since those have no telling size."""
    return scores.clear() if (scores < 0).any() else scores.filter(scores > 0)


def _median(scores: pl.Series) -> float:
    return float(scores.to_frame().select(pl.first().median()).item())
