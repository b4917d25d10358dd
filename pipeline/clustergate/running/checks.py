"""What `run` refuses before its first call, since calls cost money."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from clustergate.analysis.analysis import Analysis
from clustergate.analysis.metric_rows import main_subject, shown_metrics, slice_columns
from clustergate.analysis.request import CheckedRequest
from clustergate.metrics import kind_of
from clustergate.model.cases import Run, visible_columns
from clustergate.model.config import Config, Regex
from clustergate.model.digest import case_digest
from clustergate.model.errors import ConfigurationError, InputError, quoted, suggestion
from clustergate.model.names import find_column, fold
from clustergate.model.options import Options
from clustergate.model.scopes import GLOBAL
from clustergate.running.dataset import Worksheet
from clustergate.running.project import Project
from clustergate.score.text import pattern_fault
from clustergate.store.journal import Journal
from clustergate.store.records import checksum

_CODE = "code in "


def check_settings(project: Project, options: Options) -> None:
    if options.suite or options.qrels:
        raise InputError("run takes its cases and labels from the dataset, not `suite` or `qrels`.")
    for evaluator in project.config.evaluators:
        if isinstance(evaluator, Regex) and (fault := pattern_fault(evaluator.pattern)):
            raise ConfigurationError(
                f"{project.origin}: evaluator {quoted(evaluator.column)}: pattern: {fault}. "
                "Correct it, or use `type: callable` for Python's own patterns."
            )


def check_fit(
    project: Project, run: Run, baseline: Run | None, request: CheckedRequest
) -> Analysis:
    """Raise whatever deciding and reporting would raise, without computing an interval."""
    _check_declared_metrics(project, run)
    analysis = Analysis([run, baseline] if baseline else [run], request)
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
    sources = {fold(m.id): m.source for m in (*project.config.metrics, *policy.metrics) if m.source}
    for rule in policy.rules:
        if column := find_column(sources.get(fold(rule.metric), rule.metric), sheet.described_by):
            raise ConfigurationError(
                f"{policy.origin}: rule {quoted(rule.id)}: {quoted(column)} is a column of the "
                "dataset, so it says nothing of this system. Name an evaluator's criterion."
            )


def fingerprint(sheet: Worksheet, config: Config) -> dict[str, str]:
    """What must not change between a run's start and its resumption."""
    settings = config.model_dump_json(
        exclude={"concurrency"}, exclude_defaults=True, fallback=_function_name
    )
    rows = sheet.run.cases.hstack(sheet.payloads.drop(sheet.keys.columns))
    return {
        "suite": case_digest(rows),
        "configuration": checksum(settings.encode()),
    }


def code_fingerprint(folder: Path, files: Iterable[str]) -> dict[str, str]:
    paths = {_CODE + file: folder / file for file in files}
    return {
        key: checksum(path.read_bytes()) if path.is_file() else "" for key, path in paths.items()
    }


def check_unchanged(journal: Journal, digests: Mapping[str, str], folder: Path) -> None:
    files = (key.removeprefix(_CODE) for key in journal.fingerprint if key.startswith(_CODE))
    for what, digest in {**digests, **code_fingerprint(folder, files)}.items():
        if journal.fingerprint.get(what) != digest:
            raise InputError(
                f"The {what} has changed since {journal.run_id} began, so its calls cannot be "
                "reused. Restore it, or start a new run without --resume."
            )


def _function_name(function: Any) -> str:
    named = function if hasattr(function, "__qualname__") else type(function)
    return f"{named.__module__}:{named.__qualname__}"
