"""Policies and configurations: a YAML file or a dict to a validated document."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from clustergate.model.declarations import Document, Location, MetricSpec
from clustergate.model.errors import ConfigurationError, quoted
from clustergate.model.options import PathLike
from clustergate.model.policy import Policy
from clustergate.read import limits
from clustergate.read.text import to_utf8

PolicySource = PathLike | Mapping[str, Any] | Policy
_Document = TypeVar("_Document", bound=Document)
_ITEM_NAMES = {"rules": "rule", "metrics": "metric", "families": "family"}
_BOUNDS = ("greater_than", "greater_than_equal", "less_than", "less_than_equal")
_KEYS_AND_VALUES = "should be keys with values, each written as `key: value`"
_PLAINER = {
    "missing": "is required. Add it.",
    "tuple_type": "should be a list, with `- ` before each item",
    "model_type": _KEYS_AND_VALUES,
    "model_attributes_type": _KEYS_AND_VALUES,
    "string_type": "should be one word or text. Put quotes around any that has brackets.",
    "union_tag_not_found": "needs a `type`",
}


def load_policy(policy: PolicySource) -> Policy:
    """A policy from a path or a dict. A `Policy` has only its metrics left to check."""
    if isinstance(policy, Policy):
        if not (policy.metrics and policy.rules):
            return policy
        return load_policy(policy.model_dump(exclude_unset=True)).read_from(policy.origin)
    loaded = load_document(Policy, policy)
    return loaded if isinstance(policy, Mapping) else loaded.read_from(str(policy))


def load_document(kind: type[_Document], source: PathLike | Mapping[str, Any]) -> _Document:
    if isinstance(source, Mapping):
        return _validate(kind, dict(source), {}, kind.__name__.lower())
    from clustergate.read.yaml_text import parse_yaml

    data, lines = parse_yaml(_read(source), str(source))
    if data is None:
        required = ", ".join(key for key, field in kind.model_fields.items() if field.is_required())
        raise ConfigurationError(f"{source}: the file is empty. It needs at least: {required}.")
    return _validate(kind, data, lines, str(source))


def _read(path: PathLike) -> str:
    try:
        with Path(path).open("rb") as file:
            data = file.read(limits.YAML_BYTES + 1)
    except FileNotFoundError:
        raise ConfigurationError(
            f"{path}: no such file. Check the path, or run `clustergate init` for an example."
        ) from None
    except OSError as error:
        raise ConfigurationError(f"{path}: cannot be read: {error.strerror}.") from None
    if len(data) > limits.YAML_BYTES:
        raise ConfigurationError(
            f"{path}: larger than {limits.YAML_BYTES // 1024} KB, the limit for YAML. "
            "Check that it is the right file."
        )
    if (text := to_utf8(data)) is None:
        raise ConfigurationError(f"{path}: not a text file. Save it as YAML, in UTF-8.")
    return text.decode()


def _validate(
    kind: type[_Document], data: object, lines: dict[Location, int], origin: str
) -> _Document:
    try:
        return kind.model_validate(data, context={"kind_keys": _kind_keys})
    except ValidationError as error:
        fault = error.errors()[0]
    location, names = _follow(data, fault["loc"], keep_last=fault["type"] == "missing")
    problem = _explain(fault)
    # A key at the top of the file is unique, so a value out of bounds there needs no line.
    needs_no_line = len(location) == 1 and fault["type"] in _BOUNDS
    line = None if needs_no_line else _line(location, problem, lines)
    raise ConfigurationError(": ".join(filter(None, (origin, line, *names, problem))))


def _kind_keys(spec: MetricSpec) -> dict[str, Any]:
    """The keys of a metric's own kind, checked and converted from text."""
    # It loads polars, which an error elsewhere in the policy need not wait for.
    from clustergate.metrics import kind_of

    return kind_of(spec).model_dump(exclude_unset=True)


def _follow(data: Any, path: Location, keep_last: bool) -> tuple[Location, list[str]]:
    """The part of pydantic's path that is in the document, and how a reader would name it."""
    location: list[str | int] = []
    names: list[str] = []
    for step in path:
        if isinstance(data, dict) and step in data:
            names.append(str(step))
        elif isinstance(data, list | tuple) and isinstance(step, int) and step < len(data):
            item = data[step]
            if names[-1] in _ITEM_NAMES and isinstance(item, dict) and item.get("id"):
                names[-1] = f"{_ITEM_NAMES[names[-1]]} {quoted(item['id'])}"
            else:
                names.append(f"item {step + 1}")
        else:
            continue
        location.append(step)
        data = data[step]
    if keep_last:
        names.append(f"item {path[-1] + 1}" if isinstance(path[-1], int) else path[-1])
    return tuple(location), names


def _line(location: Location, problem: str, lines: dict[Location, int]) -> str | None:
    """The line of the key that the problem names as unknown, or else of the place itself."""
    unknown = (
        line
        for place, line in lines.items()
        if place[:-1] == location and problem.startswith(f"unknown key {quoted(place[-1])}")
    )
    line = next(unknown, lines.get(location))
    return f"line {line}" if line else None


def _explain(fault: Mapping[str, Any]) -> str:
    kind, given = fault["type"], fault["input"]
    if given is None:
        return "cannot be null. Give it a value, or delete it."
    if kind in ("float_parsing", "int_parsing"):
        number = "whole number" if kind == "int_parsing" else "number"
        return f"{quoted(given)} is not a {number}. {_respell(str(given), fault['loc'][-1])}"
    if kind == "bool_parsing":
        return f"{quoted(given)} is neither true nor false. Write one of those."
    if kind == "literal_error":
        return f"{fault['msg']}, not {quoted(given)}"
    return _PLAINER.get(kind) or str(fault["msg"]).removeprefix("Value error, ")


def _respell(text: str, key: object) -> str:
    """70% is not read as 0.7, since on a scale of 0 to 100 nearly anything would then pass."""
    match = re.fullmatch(r"(-?\d+(?:[.,]\d+)?)\s*(%?)", text)
    if match and match[2]:
        percent = float(match[1].replace(",", "."))
        if key in ("margin", "tolerance", "max_loss"):
            return (
                f"For {percent:g} points of a rate, write `{key}: {percent / 100:g}`. For "
                f"{percent:g}% of the baseline, add `relative: true` to that."
            )
        return f"For a rate, write {percent / 100:g}."
    if match and "," in text:
        return "Write it with a decimal point and no thousands separator."
    return "Write digits only, such as 20 or 0.7."
