"""Users' text, made safe to show: nothing in it may move a cursor or reorder its neighbours."""

import re

SEPARATOR = " · "
LONGEST_NAME = 200
LONGEST_SENTENCE = 2_000

# Controls, line and paragraph separators, direction overrides, and what UTF-8 or XML cannot hold.
_UNSAFE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_LETTERS = r"\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
_RIGHT_TO_LEFT = re.compile(f"[{_LETTERS}]+(?: [{_LETTERS}]+)*")


def plain(value: object, longest: int = LONGEST_SENTENCE) -> str:
    """One line of at most `longest` characters, with each unsafe one spelt out, as `\\x1b` is."""
    text = str(value)
    return _spell_out(text if len(text) <= longest else text[: longest - 1] + "…")


def name(value: object) -> str:
    """An id or a label, cut short enough that it cannot push what follows it out of sight."""
    return plain(value, LONGEST_NAME)


def plain_lines(text: str) -> str:
    """Like `plain`, but whole, and with its line breaks."""
    return "\n".join(map(_spell_out, text.split("\n")))


def upright(sentence: str) -> str:
    """Mark the end of each right-to-left phrase, which would else pull in the figures after it."""
    return _RIGHT_TO_LEFT.sub("\\g<0>\u200e", sentence)


def _spell_out(text: str) -> str:
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)
