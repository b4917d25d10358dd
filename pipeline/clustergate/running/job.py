"""One run of a configuration, from its dataset to its scored cases."""

from dataclasses import replace

from clustergate.execute.importing import load_judge, load_system
from clustergate.model.cases import Run
from clustergate.model.config import Judge
from clustergate.model.errors import quoted
from clustergate.running.calls import Caller, Progress, no_calls
from clustergate.running.dataset import Suite
from clustergate.running.project import Project
from clustergate.running.scores import is_excluded, scored_run, suite_labels
from clustergate.score.judges import judge_arguments
from clustergate.store.journal import Journal


class Job:
    """Making one imports the user's functions and reads the labels, but calls nothing."""

    def __init__(self, project: Project, suite: Suite) -> None:
        config, folder, origin = project.config, project.folder, project.origin
        self._suite, self._config, self._origin = suite, config, origin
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
        self._labels = suite_labels(suite, config, need_expected)

    def rehearse(self) -> Run:
        """The run as it would be had no call answered: every column, and no new score."""
        nothing = no_calls(self._suite.keys)
        suite = self._suite.answered(nothing) if self._system else self._suite
        verdicts = {judge.column: nothing for judge in self._judges}
        run = scored_run(suite, self._config, self._labels, verdicts)
        return replace(run, source=f"the run of {self._origin}")

    def perform(self, journal: Journal, progress: Progress | None) -> Run:
        suite, config, timeout = self._suite, self._config, self._config.system.timeout_s
        steps = (self._system is not None) + len(self._judges)
        caller = Caller(journal, suite.keys, config.concurrency, steps, progress)
        if self._system is not None:
            suite = suite.answered(
                caller.call(None, self._system, suite.payloads["input"], timeout)
            )
        verdicts = {}
        for judge, (function, takes) in self._judges.items():
            name = judge.column
            skipped = suite.payloads["output"].is_null() | is_excluded(self._labels[name])
            arguments = judge_arguments(suite.payloads, takes).set(skipped, None)
            verdicts[name] = caller.call(name, function, arguments, judge.timeout_s or timeout)
        return scored_run(suite, config, self._labels, verdicts)
