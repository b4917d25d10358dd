"""What `run` refuses before its first call, since calls cost money."""

from collections.abc import Sequence

from clustergate.analysis.analysis import Analysis
from clustergate.analysis.metric_rows import main_subject, shown_metrics, slice_columns
from clustergate.analysis.request import CheckedRequest
from clustergate.metrics import kind_of
from clustergate.model.cases import Run, visible_columns
from clustergate.model.config import Config, Regex
from clustergate.model.errors import ConfigurationError, InputError, quoted, suggestion
from clustergate.model.names import find_column, fold
from clustergate.model.options import Options
from clustergate.model.scopes import GLOBAL
from clustergate.running.dataset import Worksheet
from clustergate.running.project import Project
from clustergate.score.text import pattern_fault


def check_settings(project: Project, options: Options) -> None:
    if options.suite or options.qrels:
        raise InputError("run takes its cases and labels from the dataset, not `suite` or `qrels`.")
    for evaluator in project.config.evaluators:
        if isinstance(evaluator, Regex) and (fault := pattern_fault(evaluator.pattern)):
            raise ConfigurationError(
                f"{project.origin}: evaluator {quoted(evaluator.column)}: pattern: {fault}. "
                "Correct it, or use `type: callable` for Python's own patterns."
            )


def names_read(config: Config, request: CheckedRequest) -> set[str]:
    """The columns that the policy, the options and the configuration name."""
    declared = {fold(spec.id) for spec in config.metrics}
    names = {name for name in request.wanted if fold(name) not in declared}
    return names | {name for spec in config.metrics for name in kind_of(spec).columns(spec)}


def check_fit(project: Project, runs: Sequence[Run], request: CheckedRequest) -> Analysis:
    """Raise whatever deciding and reporting would raise, without computing an interval."""
    _check_declared_metrics(project, runs[0])
    analysis = Analysis(runs, request)
    for metric in shown_metrics(analysis)[0]:
        analysis.measurement(metric, GLOBAL, main_subject(analysis, metric))
    for column in slice_columns(analysis):
        analysis.scopes(column)
    return analysis


def _check_declared_metrics(project: Project, run: Run) -> None:
    columns = visible_columns(run.cases)
    for metric in project.config.metrics:
        for name in kind_of(metric).columns(metric):
            if not find_column(name, columns):
                raise ConfigurationError(
                    f"{project.origin}: metric {quoted(metric.id)}: no evaluator or dataset "
                    f"column is named {quoted(name)}. {suggestion(name, columns)}"
                )


def check_rules_judge_the_system(project: Project, sheet: Worksheet) -> None:
    """A score left in the dataset by an earlier run would pass whatever the system did."""
    if (policy := project.policy) is None:
        return
    specs = (*project.config.metrics, *policy.metrics)
    sources = {fold(spec.id): kind_of(spec).columns(spec)[0] for spec in specs}
    for rule in policy.rules:
        if column := find_column(sources.get(fold(rule.metric), rule.metric), sheet.described_by):
            raise ConfigurationError(
                f"{policy.origin}: rule {quoted(rule.id)}: {quoted(column)} is a column of the "
                "dataset, so it says nothing of this system. Name an evaluator's criterion."
            )
