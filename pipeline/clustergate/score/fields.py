"""Parts of a case's JSON. None stands for what is absent, as well as for null."""

from typing import Any

import msgspec
import polars as pl


class Cell(str):
    """A spreadsheet's text, which may spell a number, a boolean, a list or an object."""

    def spelled(self) -> Any:
        try:
            return msgspec.json.decode(self.lower() if self.isalpha() else str(self))
        except (msgspec.DecodeError, RecursionError):
            return str(self)


def decoded(texts: pl.Series) -> list[Any]:
    decode = msgspec.json.Decoder().decode
    return [None if text is None else decode(text) for text in texts.to_list()]


def field_of(value: Any, path: str | None) -> Any:
    """What a dotted path such as `choices.0.text` leads to. A key may itself hold dots."""
    if path is None:
        return value
    if isinstance(value, dict) and path in value:
        return value[path]
    step, _, rest = path.partition(".")
    if isinstance(value, dict) and step in value:
        return field_of(value[step], rest)
    if isinstance(value, list) and step.isdecimal() and int(step) < len(value):
        return field_of(value[int(step)], rest or None)
    return None


def text_of(value: Any) -> str | None:
    """Text as it is. Of a list or an object, the values, a line each: keys are not an answer."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, dict | list):
        parts = map(text_of, value.values() if isinstance(value, dict) else value)
        return "\n".join(filter(None, parts))
    return msgspec.json.encode(value).decode()
