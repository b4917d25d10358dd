"""Parts of a case's JSON. None stands for what is absent, and `NULL` for a part that is null."""

from typing import Any

import msgspec
import polars as pl

from clustergate.model.config import NOT_JSON

NULL = object()


class CellText(str):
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
        return NULL if value is None else value
    if isinstance(value, dict) and path in value:
        return field_of(value[path], None)
    step, _, rest = path.partition(".")
    if isinstance(value, dict) and step in value:
        return field_of(value[step], rest)
    if isinstance(value, list) and step.isdecimal() and int(step) < len(value):
        return field_of(value[int(step)], rest or None)
    return None


def text_of(value: Any, whole: bool = False) -> str | None:
    """Text as it is. Of a list or an object, the values, a line each: keys are not an answer.

    A stray object has no text, and could hide any. So with `whole`, neither has what holds it.
    """
    if value is None or value is NULL:
        return None
    if isinstance(value, str):
        return None if value.startswith(NOT_JSON) else value
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        parts = [text_of(item, whole) for item in items if item is not None]
        return None if whole and None in parts else "\n".join(filter(None, parts))
    return msgspec.json.encode(value).decode()
