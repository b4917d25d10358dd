"""YAML text to dicts, lists and strings, with the line of every key.

Scalars stay text, so that `no`, `007` and `1e-3` mean what the document's model says they mean.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from clustergate.model.declarations import Location
from clustergate.model.errors import ConfigurationError, quoted
from clustergate.read import limits

_PASTED_SPACES = re.compile(r"^[ \xa0-]*\w*[ \xa0]*:?[ \xa0]*", re.MULTILINE)
_NULLS = ("null", "Null", "NULL", "~")


def parse_yaml(text: str, origin: str) -> tuple[Any, dict[Location, int]]:
    """The document, and the line on which each key or list item stands."""
    # Text pasted from a page is often indented with non-breaking spaces.
    text = _PASTED_SPACES.sub(lambda match: match[0].replace("\xa0", " "), text)
    builder = _Builder(yaml.parse(text, yaml.BaseLoader), origin)
    try:
        return builder.document(), builder.lines
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, text, origin) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        character = quoted(text[error.position])
        raise ConfigurationError(
            f"{origin}: line {line}: holds the control character {character}. Delete it."
        ) from None


def _syntax_error(error: yaml.MarkedYAMLError, text: str, origin: str) -> ConfigurationError:
    mark = error.problem_mark or error.context_mark
    # An open quote or bracket is noticed only later, often at the end of the file.
    if error.context_mark and any(w in str(error.context) for w in ("flow", "quoted", "simple")):
        mark = error.context_mark
    line = mark.line + 1 if mark else 1
    written = "".join(text.splitlines()[line - 1 : line])
    if "\t" in written:
        problem = "holds a tab, which YAML does not allow there. Use spaces."
    else:
        problem = (
            f"not valid YAML near {quoted(written.strip())}: {error.problem}. Check its "
            "indentation, brackets and quotes, and put a space after each colon."
        )
    return ConfigurationError(f"{origin}: line {line}: {problem}")


@dataclass
class _Builder:
    """Builds from the parser's events, so that limits apply before anything can grow."""

    events: Iterator[Any]
    origin: str
    lines: dict[Location, int] = field(default_factory=dict)

    def document(self) -> Any:
        found = None
        for event in self.events:
            if isinstance(event, yaml.NodeEvent) and not _is_empty(event):
                if found is not None:
                    raise self._refusal(event, "a second document begins. Remove the `---` above.")
                found = self._value(event, ())
        return found

    def _value(self, event: Any, location: Location) -> Any:
        if isinstance(event, yaml.AliasEvent):
            raise self._refusal(
                event, "aliases (`*name`) are not read. Write the value out, or put it in quotes."
            )
        if event.tag and not event.tag.startswith("tag:yaml.org,2002:"):
            raise self._refusal(event, f"the tag {quoted(event.tag)} is not read. Remove it.")
        if isinstance(event, yaml.ScalarEvent):
            return None if not event.style and event.value in _NULLS else event.value
        if len(location) >= limits.YAML_DEPTH:
            problem = f"nested past the limit of {limits.YAML_DEPTH} levels. Flatten it."
            raise self._refusal(event, problem)
        if isinstance(event, yaml.SequenceStartEvent):
            return self._list(location)
        return self._mapping(location, event.flow_style)

    def _list(self, location: Location) -> list[Any]:
        items: list[Any] = []
        while not isinstance(event := next(self.events), yaml.SequenceEndEvent):
            here = (*location, len(items))
            self.lines[here] = event.start_mark.line + 1
            items.append(self._value(event, here))
        return items

    def _mapping(self, location: Location, in_braces: bool) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        while not isinstance(event := next(self.events), yaml.MappingEndEvent):
            line = event.start_mark.line + 1
            if not isinstance(event, yaml.ScalarEvent):
                raise self._refusal(event, "a key must be a plain word. Check the brackets.")
            key, here = event.value, (*location, event.value)
            if key in mapping:
                problem = f"the key {quoted(key)} repeats line {self.lines[here]}. Keep one."
                raise self._refusal(event, f"{problem} A new list item begins with `- `.")
            self.lines[here] = line
            if _is_empty(value := next(self.events)):
                raise self._refusal(event, _without_value(key, mapping, in_braces))
            mapping[key] = self._value(value, here)
        return mapping

    def _refusal(self, event: Any, problem: str) -> ConfigurationError:
        return ConfigurationError(f"{self.origin}: line {event.start_mark.line + 1}: {problem}")


def _is_empty(event: Any) -> bool:
    return isinstance(event, yaml.ScalarEvent) and not event.value and not event.style


def _without_value(key: str, before: dict[str, Any], in_braces: bool) -> str:
    if in_braces and key.isdigit() and before:
        name, whole = list(before.items())[-1]
        return f"{_plain(name)}: a comma ends the value here. Write {_plain(whole)}.{key}."
    return f"the key {quoted(key)} has no value. Give it one, after `: `, or delete the key."


def _plain(value: object) -> str:
    return quoted(value)[1:-1]
