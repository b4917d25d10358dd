"""Policies and configurations: YAML text to a validated document."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError

from clustergate.model.declarations import Document
from clustergate.model.errors import ConfigurationError
from clustergate.model.options import PathLike
from clustergate.model.policy import Policy

PolicySource = PathLike | Mapping[str, Any] | Policy
_Document = TypeVar("_Document", bound=Document)


def load_policy(policy: PolicySource) -> Policy:
    """A policy from a path or a dict; a `Policy` is returned as it is."""
    if isinstance(policy, Policy):
        return policy
    if isinstance(policy, Mapping):
        return _validate(Policy, dict(policy), "policy")
    return load_document(Policy, policy).read_from(str(policy))


def load_document(kind: type[_Document], path: PathLike) -> _Document:
    return _validate(kind, yaml.load(Path(path).read_bytes(), yaml.BaseLoader), str(path))


def _validate(kind: type[_Document], data: object, origin: str) -> _Document:
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        raise ConfigurationError(f"{origin}: {key}: {first['msg']}") from None
