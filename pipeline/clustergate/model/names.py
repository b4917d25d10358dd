"""How column and metric names are matched. Policies need this before polars is loaded."""

import re
from collections.abc import Iterable

# Columns that number the turns of a conversation.
TURN_COLUMNS = ("turn", "turn_index", "turn_number", "metadata.turn")


def fold(name: str) -> str:
    """The form in which column and metric names are compared."""
    return name.strip().casefold()


def find_column(name: str, columns: Iterable[str]) -> str | None:
    """The column that `name` means, whatever its letter case or padding."""
    matches = [column for column in columns if fold(column) == fold(name)]
    return name if name in matches else next(iter(matches), None)


def in_number_order(name: str) -> str:
    """A key that sorts v9 before v10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(40), name)
