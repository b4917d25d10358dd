"""`run`: check everything, call a system on every case, score its outputs and store the run."""

from dataclasses import replace
from typing import Any

from clustergate.analysis.analysis import Analysis
from clustergate.analysis.request import CheckedRequest
from clustergate.analysis.sources import load_run
from clustergate.execute.importing import imported_files, importing_from
from clustergate.model.cases import Run
from clustergate.model.errors import ConfigurationError, InputError
from clustergate.model.options import Options
from clustergate.running import checks
from clustergate.running.calls import Progress
from clustergate.running.dataset import read_worksheet
from clustergate.running.experiment import Experiment
from clustergate.running.project import Project
from clustergate.store.journal import Journal
from clustergate.store.runs import open_store

_NO_POLICY = "The run is stored, and nothing was decided. Decide on it with `clustergate gate`."


def run_project(
    project: Project,
    baseline: Any,
    resume: str | None,
    request: CheckedRequest,
    progress: Progress | None,
) -> Analysis:
    """The stored run, ready to decide on."""
    options = request.options
    checks.check_settings(project, options)
    sheet = read_worksheet(project, options.for_candidate())
    checks.check_rules_judge_the_system(project, sheet)
    store, digests = open_store(options.store), checks.fingerprint(sheet, project.config)
    journal = None if resume is None else store.reopen(resume)
    if journal:
        checks.check_unchanged(journal, digests, project.folder)
    compared = _load_baseline(baseline, journal, options)
    if compared and compared.run_id:
        digests[_baseline_key(compared.source)] = compared.run_id
    with importing_from(project.folder):
        experiment = Experiment(project, sheet)
        checks.check_fit(project, experiment.rehearse(), compared, request)
        digests |= checks.code_fingerprint(project.folder, imported_files(project.folder))
        journal = journal or store.begin(project.config.system.name, digests)
        scored = experiment.perform(journal, progress)
    stored = journal.finish(scored)
    notes = stored.notes if project.policy else (*stored.notes, _NO_POLICY)
    stored = replace(stored, source=project.origin, notes=notes)
    try:
        return checks.check_fit(project, stored, compared, request)
    except (InputError, ConfigurationError) as error:
        raise type(error)(
            f"{error} The run is stored, so it needs no new calls: clustergate gate {stored.run_id}"
        ) from None


def _load_baseline(source: Any, resumed: Journal | None, options: Options) -> Run | None:
    if source is None:
        return None
    # `latest` keeps the meaning that it had when the run began.
    if resumed and isinstance(source, str):
        source = resumed.fingerprint.get(_baseline_key(source), source)
    return load_run(source, options.for_baseline())


def _baseline_key(source: str) -> str:
    return f"baseline:{source}"
