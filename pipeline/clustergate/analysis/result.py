"""What the Python functions return and the commands print. Every format is a view of one result."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn

from clustergate.model.options import PathLike
from clustergate.model.results import (
    Advice,
    Background,
    Decision,
    Evaluation,
    HistoryDocument,
    HistoryPoint,
    MetricResult,
    PlanDocument,
    to_json_form,
)
from clustergate.model.states import Action
from clustergate.report import frames
from clustergate.report.blocks import Outline
from clustergate.report.files import check_report_path, json_text, write_report
from clustergate.report.outlines import NO_BACKGROUND, outline
from clustergate.report.renderers import html, markdown, terminal
from clustergate.report.sections import banners, history

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure


class Report(ABC):
    """The views that a result, a plan and a history share."""

    @property
    def exit_code(self) -> int:
        """What the command line would exit with."""
        return 0

    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader should know of how the sources were read."""
        return ()

    def to_dict(self) -> dict[str, Any]:
        """The document that `--json` prints."""
        return dict(to_json_form(self._document()))

    @abstractmethod
    def to_polars(self) -> "pl.DataFrame":
        """The table that a `.parquet` report holds."""

    def to_text(self, colour: bool = False) -> str:
        """What the command line prints."""
        return terminal.render(self._outline(), colour)

    def to_markdown(self) -> str:
        """A summary that fits a pull-request comment."""
        return markdown.render(self._outline())

    def to_html(self) -> str:
        """A page that loads nothing."""
        return html.render(self._outline())

    def plot(self) -> "Figure":
        """Each rule's interval against its threshold, or else each metric's, as a figure."""
        from clustergate.report.renderers import plots

        return plots.render(self._outline())

    def render(self, ending: str) -> str | bytes:
        """The content of a report whose file has this ending, such as `.html`."""
        return self._formats()[ending]()

    def write(self, path: PathLike) -> None:
        """Write a report atomically, in the format that the path's ending picks."""
        check_report_path(path, list(self._formats()), inputs=())
        write_report(path, self.render)

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return html.render(self._outline(), whole=False)

    @abstractmethod
    def _outline(self) -> Outline: ...

    @abstractmethod
    def _document(self) -> object: ...

    def _formats(self) -> Mapping[str, Callable[[], str | bytes]]:
        return {
            ".html": self.to_html,
            ".md": self.to_markdown,
            ".json": lambda: json_text(self.to_dict()),
            ".parquet": lambda: frames.parquet(self.to_polars()),
        }


class _Evaluated(Report):
    def __init__(self, evaluation: Evaluation) -> None:
        self.evaluation = evaluation
        self._day = datetime.now(UTC).date()

    @property
    def metrics(self) -> tuple[MetricResult, ...]:
        """Each metric in each scope; in a comparison, candidate minus baseline."""
        return self.evaluation.metrics

    @property
    def decisions(self) -> tuple[Decision, ...]:
        """Each rule in each scope, in the policy's order."""
        return self.evaluation.decisions

    @property
    def notes(self) -> tuple[str, ...]:
        return self.evaluation.notes

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "a result is neither true nor false, so that `if result:` cannot ship a blocked "
            "release. Test `.allowed` on the result of gate, compare or run."
        )


class Result(_Evaluated):
    """The figures of one run or comparison and, under a policy, the decision on it."""

    def __init__(
        self,
        evaluation: Evaluation,
        background: Callable[[], Background],
        clusters: Callable[[], "pl.DataFrame"],
    ) -> None:
        super().__init__(evaluation)
        self._find_background = background
        self._find_clusters = clusters

    @property
    def action(self) -> Action | None:
        """ALLOW, WARN or BLOCK. None without a policy."""
        return self.evaluation.action

    @property
    def allowed(self) -> bool:
        """Whether a policy allows the release. Without a policy nothing is allowed."""
        return self.action in (Action.ALLOW, Action.WARN)

    @property
    def exit_code(self) -> int:
        return self.evaluation.exit_code

    def clusters(self) -> "pl.DataFrame":
        """Each cluster's total and size for each metric: what `cluster_interval` takes."""
        return self._clusters.clone()

    def to_polars(self) -> "pl.DataFrame":
        """A row for each decision, then one for each metric that no decision shows."""
        return frames.evaluation_frame(self.evaluation)

    def to_html(self) -> str:
        return html.render(self._outline(self._background))

    def _outline(self, background: Background = NO_BACKGROUND) -> Outline:
        return outline(banners.verdict(self.evaluation, self._day), self.evaluation, background)

    @cached_property
    def _background(self) -> Background:
        return self._find_background()

    @cached_property
    def _clusters(self) -> "pl.DataFrame":
        return self._find_clusters()

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the answers of the lazy parts, not the whole runs that they come from."""
        kept = "evaluation", "_day", "_background", "_clusters"
        return {name: getattr(self, name) for name in kept}

    def _document(self) -> Evaluation:
        return self.evaluation

    def _formats(self) -> Mapping[str, Callable[[], str | bytes]]:
        return {**super()._formats(), ".xml": self._junit}

    def _junit(self) -> str:
        from clustergate.report import junit

        return junit.evaluation_junit(self.evaluation)


class Plan(_Evaluated):
    """What would settle each rule that is still open."""

    def __init__(self, evaluation: Evaluation, advice: tuple[Advice, ...]) -> None:
        super().__init__(evaluation)
        self.advice = advice

    def to_polars(self) -> "pl.DataFrame":
        """A row for each open rule."""
        return frames.plan_frame(self.advice)

    def _outline(self) -> Outline:
        banner = banners.plan(self.evaluation, self.advice, self._day)
        return outline(banner, self.evaluation, replace(NO_BACKGROUND, advice=self.advice))

    def _document(self) -> PlanDocument:
        return PlanDocument(
            runs=self.evaluation.runs,
            metrics=self.metrics,
            decisions=self.decisions,
            advice=self.advice,
        )


class History(Report):
    """One metric in a series of stored runs, oldest first."""

    def __init__(self, metric: str, points: tuple[HistoryPoint, ...]) -> None:
        self.metric = metric
        self.points = points

    def to_polars(self) -> "pl.DataFrame":
        """A row for each run."""
        return frames.history_frame(self.metric, self.points)

    def _outline(self) -> Outline:
        return history.outline(self.metric, self.points)

    def _document(self) -> HistoryDocument:
        return HistoryDocument(metric=self.metric, points=self.points)
