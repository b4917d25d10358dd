"""What the Python functions return and the commands print. Every format is a view of one result."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn

from clustergate.model.options import PathLike
from clustergate.model.results import (
    Advice,
    Background,
    Decision,
    Evaluation,
    HistoryPoint,
    MetricResult,
    to_json_form,
)
from clustergate.model.states import Action
from clustergate.report import frames, junit, markdown, pages, terminal
from clustergate.report.documents import HistoryDocument, PlanDocument
from clustergate.report.files import check_report_path, json_text, write_report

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

    @abstractmethod
    def to_text(self, colour: bool = False) -> str:
        """What the command line prints."""

    @abstractmethod
    def to_markdown(self) -> str:
        """A summary that fits a pull-request comment."""

    @abstractmethod
    def to_html(self) -> str:
        """A page that loads nothing."""

    @abstractmethod
    def plot(self) -> "Figure":
        """The intervals, as a matplotlib figure."""

    def render(self, ending: str) -> str | bytes:
        """The content of a report whose file has this ending, such as `.html`."""
        return self._formats()[ending]()

    def write(self, path: PathLike) -> None:
        """Write a report atomically, in the format that the path's ending picks."""
        check_report_path(path, list(self._formats()), inputs=())
        write_report(path, self.render)

    def __repr__(self) -> str:
        return self.to_text()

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

    def plot(self) -> "Figure":
        """Each rule's interval against its threshold or, with no policy, each metric's interval."""
        from clustergate.report import charts, plots

        return plots.strips_figure(charts.titled_strips(self.evaluation))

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

    def to_text(self, colour: bool = False) -> str:
        return terminal.evaluation_text(self.evaluation, colour)

    def to_markdown(self) -> str:
        return markdown.evaluation_markdown(self.evaluation)

    def to_html(self) -> str:
        return pages.evaluation_page(self.evaluation, self._background)

    def _repr_html_(self) -> str:
        return pages.evaluation_page(self.evaluation, None)

    @cached_property
    def _background(self) -> Background:
        return self._find_background()

    @cached_property
    def _clusters(self) -> "pl.DataFrame":
        return self._find_clusters()

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the answers of the lazy parts, not the whole runs that they come from."""
        return {name: getattr(self, name) for name in ("evaluation", "_background", "_clusters")}

    def _document(self) -> Evaluation:
        return self.evaluation

    def _formats(self) -> Mapping[str, Callable[[], str | bytes]]:
        return {**super()._formats(), ".xml": lambda: junit.evaluation_junit(self.evaluation)}


class Plan(_Evaluated):
    """What would settle each rule that is still open."""

    def __init__(self, evaluation: Evaluation, advice: tuple[Advice, ...]) -> None:
        super().__init__(evaluation)
        self.advice = advice

    def to_polars(self) -> "pl.DataFrame":
        """A row for each open rule."""
        return frames.plan_frame(self.advice)

    def to_text(self, colour: bool = False) -> str:
        return terminal.plan_text(self.evaluation, self.advice, colour)

    def to_markdown(self) -> str:
        return markdown.plan_markdown(self.evaluation, self.advice)

    def to_html(self) -> str:
        return pages.plan_page(self.evaluation, self.advice, whole=True)

    def _repr_html_(self) -> str:
        return pages.plan_page(self.evaluation, self.advice, whole=False)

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

    def to_text(self, colour: bool = False) -> str:
        return terminal.history_text(self.metric, self.points, colour)

    def to_markdown(self) -> str:
        return markdown.history_markdown(self.metric, self.points)

    def to_html(self) -> str:
        return pages.history_page(self.metric, self.points, whole=True)

    def plot(self) -> "Figure":
        """The metric's estimate and interval from run to run."""
        from clustergate.report import charts, plots, wording

        title = wording.history_title(self.metric)
        return plots.band_figure(title, charts.history_band(self.points))

    def _repr_html_(self) -> str:
        return pages.history_page(self.metric, self.points, whole=False)

    def _document(self) -> HistoryDocument:
        return HistoryDocument(metric=self.metric, points=self.points)
