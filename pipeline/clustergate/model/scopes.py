"""The part of a suite that a figure or a rule covers."""

from typing import NamedTuple

EVERY_VALUE = "*"
# The slice of the cases that have a score but no value in the column.
NO_VALUE = "(none)"


class Scope(NamedTuple):
    """The whole suite, or the cases whose `column` holds `value`."""

    column: str | None = None
    value: str = ""

    def __str__(self) -> str:
        return "global" if self.column is None else f"slice/{self.column}={self.value}"


GLOBAL = Scope()
