"""One run of a configuration, from its dataset to its scored cases."""

from dataclasses import replace

from clustergate.execute.importing import load_judge, load_system
from clustergate.model.cases import Run
from clustergate.model.config import Judge
from clustergate.model.errors import quoted
from clustergate.running.calls import Caller, Progress, no_calls
from clustergate.running.dataset import Worksheet
from clustergate.running.project import Project
from clustergate.running.scores import is_excluded, scored_run, sheet_labels
from clustergate.score.judges import judge_arguments
from clustergate.store.journal import Journal


class Experiment:
    """Making one imports the user's functions and reads the labels, but calls nothing."""

    def __init__(self, project: Project, sheet: Worksheet) -> None:
        config, folder, origin = project.config, project.folder, project.origin
        self._sheet, self._config, self._origin = sheet, config, origin
        target = config.system.callable
        self._system = load_system(target, folder, f"{origin}: system") if target else None
        self._judges = {
            judge: load_judge(judge.callable, folder, f"{origin}: evaluator {quoted(judge.column)}")
            for judge in config.evaluators
            if isinstance(judge, Judge)
        }
        need_expected = {
            j.column for j, (_, takes) in self._judges.items() if takes.get("expected")
        }
        self._labels = sheet_labels(sheet, config, need_expected)

    def rehearse(self) -> Run:
        """The run as it would be had no call answered: every column, and no new score."""
        nothing = no_calls(self._sheet.keys)
        sheet = self._sheet.answered(nothing) if self._system else self._sheet
        verdicts = {judge.column: nothing for judge in self._judges}
        run = scored_run(sheet, self._config, self._labels, verdicts)
        return replace(run, source=f"the run of {self._origin}")

    def perform(self, journal: Journal, progress: Progress | None) -> Run:
        sheet, config, timeout = self._sheet, self._config, self._config.system.timeout_s
        steps = (self._system is not None) + len(self._judges)
        caller = Caller(journal, sheet.keys, config.concurrency, steps, progress)
        if self._system is not None:
            sheet = sheet.answered(
                caller.call(None, self._system, sheet.payloads["input"], timeout)
            )
        verdicts = {}
        for judge, (function, takes) in self._judges.items():
            name = judge.column
            skipped = sheet.payloads["output"].is_null() | is_excluded(self._labels[name])
            arguments = judge_arguments(sheet.payloads, takes).set(skipped, None)
            verdicts[name] = caller.call(name, function, arguments, judge.timeout_s or timeout)
        return scored_run(sheet, config, self._labels, verdicts)
