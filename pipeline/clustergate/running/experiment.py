"""One run of a configuration, from its dataset to its scored cases."""

from collections.abc import Collection
from dataclasses import replace
from math import inf

import polars as pl

from clustergate.execute.importing import load_judge, load_system
from clustergate.execute.limits import Limits, pacing
from clustergate.model.cases import Run
from clustergate.model.config import Judge
from clustergate.model.errors import ConfigurationError, listed, quoted
from clustergate.running.calls import Caller, Progress, no_calls
from clustergate.running.dataset import Worksheet
from clustergate.running.labels import is_excluded, sheet_labels
from clustergate.running.project import Project
from clustergate.running.scores import scored_run
from clustergate.running.steps import judge_step, system_step
from clustergate.store.journal import Journal


class Experiment:
    """Making one imports the user's functions and reads the labels, but calls nothing.

    `named` holds the columns that the policy, the options or the configuration read.
    """

    def __init__(self, project: Project, sheet: Worksheet, named: Collection[str]) -> None:
        config, folder, origin = project.config, project.folder, project.origin
        self.sheet, self._config, self._origin, self._named = sheet, config, origin, named
        target = config.system.callable
        self.system = load_system(target, folder, f"{origin}: system") if target else None
        if self.system and self.system.takes and config.system.stateless:
            raise ConfigurationError(
                f"{origin}: system: it takes {listed(self.system.takes)}, so its turns must be "
                "called in order. Remove `stateless`."
            )
        self.judges = {
            judge: load_judge(judge.callable, folder, f"{origin}: evaluator {quoted(judge.column)}")
            for judge in config.evaluators
            if isinstance(judge, Judge)
        }
        need_expected = {j.column for j, code in self.judges.items() if code.takes.get("expected")}
        self._labels = sheet_labels(sheet, config, need_expected)
        asked = {name for code in self.judges.values() for name in code.takes}
        self._metadata = [sheet.metadata()] if "metadata" in asked else []

    def rehearse(self) -> Run:
        """The run as it would be had no call answered: every column, and no new score."""
        nothing = no_calls(self.sheet.keys)
        sheet = self._answered(nothing) if self.system else self.sheet
        verdicts = {judge.column: nothing for judge in self.judges}
        run = scored_run(sheet, self._config, self._labels, verdicts, self._named)
        return replace(run, source=f"the run of {self._origin}")

    def perform(self, journal: Journal, progress: Progress | None) -> Run:
        sheet, system, verdicts = self.sheet, self._config.system, {}
        caller = Caller(journal, sheet.keys, bool(self.system) + len(self.judges), progress)
        with pacing(system.max_calls_per_minute) as pace:
            limits = Limits(self._config.concurrency, system.timeout_s or inf, system.retries, pace)
            if self.system:
                step = system_step(self.system, sheet, system.stateless, limits)
                sheet = self._answered(caller.call(step))
            for judge, code in self.judges.items():
                excluded = is_excluded(self._labels[judge.column])
                with pacing(judge.max_calls_per_minute) as own_pace:
                    own_limits = replace(
                        limits,
                        timeout=judge.timeout_s or limits.timeout,
                        retries=limits.retries if judge.retries is None else judge.retries,
                        pace=own_pace or pace,
                    )
                    step = judge_step(
                        judge.column, code, sheet, self._metadata, excluded, own_limits
                    )
                    verdicts[judge.column] = caller.call(step)
        return scored_run(sheet, self._config, self._labels, verdicts, self._named)

    def _answered(self, calls: pl.DataFrame) -> Worksheet:
        return self.sheet.answered(calls, with_attempts=self._config.system.retries > 0)
