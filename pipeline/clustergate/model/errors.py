"""The errors that users see. A message names the file, the line, the cause and the fix."""

from collections.abc import Iterable
from difflib import get_close_matches

_LONGEST_QUOTE = 60
_MOST_LISTED = 12


class ClustergateError(Exception):
    """Base of every error raised on purpose. The command line prints `label: message`."""

    label = "Error"
    exit_code = 5


class InputError(ClustergateError, ValueError):
    """A results file, source or option cannot be used."""

    label = "Input error"
    exit_code = 2


class ConfigurationError(ClustergateError, ValueError):
    """A policy or configuration file cannot be used."""

    label = "Configuration error"
    exit_code = 2


class UnfinishedRunError(ClustergateError):
    """A run was interrupted or cancelled, so nothing may be decided on it."""

    label = "Unfinished run"


class StoreError(ClustergateError):
    """The store is damaged, unreachable, full, or written by a newer release."""

    label = "Store error"


class UnreadableError(StoreError):
    """One file is damaged, locked or too new. Work on other runs may go on."""


def is_outage(error: BaseException) -> bool:
    """Whether the store itself has failed, so that no further run is worth trying."""
    return isinstance(error, StoreError) and not isinstance(error, UnreadableError)


def quoted(value: object) -> str:
    """A user's value for a message: short, on one line, with control characters escaped."""
    text = str(value)
    return repr(text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "…")


def listed(values: Iterable[object], most: int = _MOST_LISTED) -> str:
    """The first few values, quoted, with a count of the rest."""
    items = list(values)
    shown = ", ".join(quoted(item) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or lists them when none is near."""
    options = list(choices)
    if near := get_close_matches(word, options, n=1):
        return f"Did you mean {quoted(near[0])}?"
    return f"Choose from {listed(options)}." if options else "There are none to choose from."
