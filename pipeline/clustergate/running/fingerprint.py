"""What a run was made from. Its calls are reused only while none of that has changed."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from clustergate.execute.importing import imported_files
from clustergate.model.cases import ID
from clustergate.model.digest import case_digest
from clustergate.model.errors import InputError
from clustergate.running.experiment import Experiment
from clustergate.running.project import Project
from clustergate.store.records import checksum

_CODE = "code in "
_TURNS = "order of turns, or the system's use of `history` and `session`,"
# These change how fast answers come, and not what they are.
_PACE = {"retries", "max_calls_per_minute"}
_MAY_CHANGE: dict[str, Any] = {
    "concurrency": True,
    "system": _PACE,
    "evaluators": {"__all__": _PACE},
}


def fingerprint(project: Project, experiment: Experiment) -> dict[str, str]:
    """A digest of each part, under the name that messages give it."""
    sheet = experiment.sheet
    settings = project.config.model_dump_json(
        exclude=_MAY_CHANGE, exclude_defaults=True, fallback=_function_name
    )
    digests = {
        "suite": case_digest(sheet.run.cases.hstack(sheet.payloads.drop(sheet.keys.columns))),
        "configuration": checksum(settings.encode()),
    }
    if experiment.system and experiment.system.takes:
        before = pl.col(ID).shift().over(sheet.conversations)
        digests[_TURNS] = case_digest(sheet.keys.with_columns(before=before))
    return digests | _code(project.folder, imported_files(project.folder))


def check_unchanged(
    run_id: str | None, then: Mapping[str, str], now: Mapping[str, str], folder: Path
) -> None:
    if not then:
        raise InputError(
            f"{run_id} does not record which system and suite made it, as it was ingested or "
            "made by release 0.1. Start a new run without --retry-errors."
        )
    # By the files of that time: a notebook may have imported other modules since.
    files = (key.removeprefix(_CODE) for key in then if key.startswith(_CODE))
    parts = {what: digest for what, digest in now.items() if not what.startswith(_CODE)}
    for what, digest in (parts | _code(folder, files)).items():
        if then.get(what) != digest:
            raise InputError(
                f"The {what} has changed since {run_id} began, so its calls cannot be reused. "
                "Restore it, or start a new run without --resume or --retry-errors."
            )


def _code(folder: Path, files: Iterable[str]) -> dict[str, str]:
    paths = {_CODE + file: folder / file for file in files}
    return {key: checksum(p.read_bytes()) if p.is_file() else "" for key, p in paths.items()}


def _function_name(function: Any) -> str:
    named = function if hasattr(function, "__qualname__") else type(function)
    return f"{named.__module__}:{named.__qualname__}"
