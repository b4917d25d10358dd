"""The configuration and policy of a `run`, loaded before any heavy library."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from clustergate.model.config import Config
from clustergate.model.errors import ConfigurationError, InputError
from clustergate.model.options import PathLike
from clustergate.model.policy import Policy
from clustergate.read.yaml_files import PolicySource, load_document, load_policy

ConfigSource = PathLike | Mapping[str, Any]
_DEFAULT_POLICY = "release.yaml"


@dataclass(frozen=True)
class Project:
    config: Config
    # The configuration as messages name it, and where its paths and modules are looked for.
    origin: str
    folder: Path
    policy: Policy | None


def load_project(config: ConfigSource, policy: PolicySource | None, no_policy: bool) -> Project:
    if no_policy and policy is not None:
        raise InputError("Give only one of --policy and --no-policy.")
    is_file = not isinstance(config, Mapping)
    origin, folder = (str(config), Path(str(config)).parent) if is_file else ("config", Path())
    loaded = load_document(Config, config)
    if policy is None and not no_policy:
        policy = _default_policy(folder, Path())
    return Project(loaded, origin, folder, None if policy is None else load_policy(policy))


def _default_policy(*folders: Path) -> Path:
    for folder in folders:
        if os.path.lexists(folder / _DEFAULT_POLICY):
            return folder / _DEFAULT_POLICY
    files = {path.name.lower(): path for folder in folders for path in folder.glob("*.*")}
    near = get_close_matches(_DEFAULT_POLICY, files, n=1, cutoff=0.7)
    advice = f"Did you mean --policy {files[near[0]]}? Or" if near else "Name one with --policy, or"
    raise ConfigurationError(
        f"run needs a policy, and there is no {_DEFAULT_POLICY}. {advice} pass --no-policy "
        "(no_policy=True in Python) to run and store without deciding."
    )
