"""What the Python functions return and the commands print. Every format is a view of one result."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

from clustergate.model.results import (
    SCHEMA_VERSION,
    Advice,
    Background,
    Evaluation,
    HistoryPoint,
    to_json_form,
)
from clustergate.report import terminal
from clustergate.report.files import json_text

if TYPE_CHECKING:
    import polars as pl


class Report(ABC):
    exit_code = 0
    notes: tuple[str, ...] = ()

    @abstractmethod
    def to_dict(self) -> dict[str, Any]: ...

    @abstractmethod
    def to_text(self, colour: bool = False) -> str: ...

    def render(self, ending: str) -> str | bytes:
        return json_text(self.to_dict())

    def __repr__(self) -> str:
        return self.to_text()


class Result(Report):
    def __init__(
        self,
        evaluation: Evaluation,
        background: Callable[[], Background],
        clusters: Callable[[], "pl.DataFrame"],
    ) -> None:
        self.evaluation = evaluation
        self.exit_code, self.notes, self.action = (
            evaluation.exit_code,
            evaluation.notes,
            evaluation.action,
        )
        self.metrics, self.decisions = evaluation.metrics, evaluation.decisions
        self._background = cache(background)
        self.clusters = clusters

    def to_dict(self) -> dict[str, Any]:
        return dict(to_json_form(self.evaluation))

    def to_text(self, colour: bool = False) -> str:
        return terminal.evaluation_text(self.evaluation, colour)


class Plan(Report):
    def __init__(self, evaluation: Evaluation, advice: tuple[Advice, ...]) -> None:
        self.evaluation, self.advice = evaluation, advice

    def to_dict(self) -> dict[str, Any]:
        return {**to_json_form(self.evaluation), "advice": to_json_form(self.advice)}

    def to_text(self, colour: bool = False) -> str:
        return terminal.plan_text(self.evaluation, self.advice, colour)


class History(Report):
    def __init__(self, metric: str, points: tuple[HistoryPoint, ...]) -> None:
        self.metric, self.points = metric, points

    def to_dict(self) -> dict[str, Any]:
        points = to_json_form(self.points)
        return {"schema_version": SCHEMA_VERSION, "metric": self.metric, "points": points}

    def to_text(self, colour: bool = False) -> str:
        return terminal.history_text(self.metric, self.points, colour)
