"""The JSON documents beside `Evaluation`. Their published schemas are made from these types."""

from dataclasses import dataclass
from typing import Literal

from clustergate.model.results import (
    SCHEMA_VERSION,
    Advice,
    Decision,
    HistoryPoint,
    MetricResult,
    RunSummary,
)


@dataclass(frozen=True, kw_only=True)
class PlanDocument:
    """The JSON document of `plan`. It has no action, since `plan` is not a gate."""

    schema_version: int = SCHEMA_VERSION
    runs: tuple[RunSummary, ...]
    metrics: tuple[MetricResult, ...]
    decisions: tuple[Decision, ...]
    advice: tuple[Advice, ...]


@dataclass(frozen=True, kw_only=True)
class HistoryDocument:
    """The JSON document of `history`."""

    schema_version: int = SCHEMA_VERSION
    metric: str
    points: tuple[HistoryPoint, ...]


@dataclass(frozen=True, kw_only=True)
class ErrorDocument:
    """The JSON document of any command that could not finish."""

    schema_version: int = SCHEMA_VERSION
    action: Literal["BLOCK"] = "BLOCK"
    exit_code: int
    # The line on stderr: `label: message`.
    error: str
