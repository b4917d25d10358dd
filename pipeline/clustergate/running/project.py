"""The configuration and policy of a `run`, loaded before any heavy library."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from clustergate.model.config import Config
from clustergate.model.options import PathLike
from clustergate.model.policy import Policy
from clustergate.read.yaml_files import PolicySource, load_document, load_policy

ConfigSource = PathLike | Mapping[str, Any]
DEFAULT_POLICY = "release.yaml"


@dataclass(frozen=True)
class Project:
    config: Config
    # The configuration as messages name it, and where its paths and modules are looked for.
    origin: str
    folder: Path
    policy: Policy | None


def load_project(config: ConfigSource, policy: PolicySource | None) -> Project:
    """The default policy is optional, and stands beside the configuration or in this folder."""
    is_file = not isinstance(config, Mapping)
    origin, folder = (str(config), Path(str(config)).parent) if is_file else ("config", Path())
    loaded = load_document(Config, config)
    if policy is None:
        paths = (folder / DEFAULT_POLICY, Path(DEFAULT_POLICY))
        policy = next((path for path in paths if os.path.lexists(path)), None)
    return Project(loaded, origin, folder, None if policy is None else load_policy(policy))
