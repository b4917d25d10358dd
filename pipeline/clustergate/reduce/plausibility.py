"""Scores that are probably not on the scale that they seem to be on.

Each function says what is in doubt, or gives None. Declaring a range settles all of them.
"""

import polars as pl

from clustergate.model.errors import quoted
from clustergate.reduce.columns import ScoreColumns

# Further apart than a change to a system moves them, as milliseconds are from seconds.
_OTHER_UNIT = 50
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
        "zero, which may mark a case that could not be graded. If so, leave those cells empty."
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


def in_percent(columns: ScoreColumns, column: str) -> bool:
    """Whether some cell is written as `44%`, and so was read as 0.44."""
    cells = columns.run.cases.get_column(columns.find(column) or column, default=None)
    is_text = cells is not None and cells.dtype == pl.String
    return cells is not None and is_text and bool(cells.str.contains("%", literal=True).any())


def _positive(scores: pl.Series) -> pl.Series:
    """Nothing where the scores have both signs, since those have no telling size."""
    return scores.clear() if (scores < 0).any() else scores.filter(scores > 0)


def _median(scores: pl.Series) -> float:
    return float(scores.to_frame().select(pl.first().median()).item())
