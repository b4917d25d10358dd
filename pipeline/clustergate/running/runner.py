"""`run`: check everything, call a system on every case, score its outputs and store the run."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from clustergate.analysis.analysis import Analysis
from clustergate.analysis.request import CheckedRequest
from clustergate.analysis.sources import as_list, load_baselines
from clustergate.execute.importing import importing_from
from clustergate.model.cases import RETRIES, Run
from clustergate.model.errors import ConfigurationError, InputError
from clustergate.model.options import Options
from clustergate.running import checks
from clustergate.running.calls import Progress
from clustergate.running.dataset import read_worksheet
from clustergate.running.experiment import Experiment
from clustergate.running.fingerprint import check_unchanged, fingerprint
from clustergate.running.project import Project
from clustergate.running.retrying import kept_calls
from clustergate.store.journal import Journal
from clustergate.store.runs import open_store

_NO_POLICY = "The run is stored, and nothing was decided. Decide on it with `clustergate gate`."


def run_project(
    project: Project,
    baseline: Any,
    resume: str | None,
    retry_errors: str | None,
    request: CheckedRequest,
    progress: Progress | None,
) -> Analysis:
    """The stored run, ready to decide on."""
    options = request.options
    checks.check_settings(project, options)
    sheet = read_worksheet(project, options.for_candidate())
    checks.check_rules_judge_the_system(project, sheet)
    store, journal, retried = open_store(options.store), None, None
    if resume is not None:  # An interrupted retry has what it keeps in its journal.
        journal = Journal.reopen(store, resume)
    elif retry_errors is not None:
        retried = store.load(store.catalog().resolve(retry_errors))
    earlier = journal or retried
    baselines, pins = _pinned_baselines(baseline, earlier.fingerprint if earlier else {}, options)
    with importing_from(project.folder):
        experiment = Experiment(project, sheet, checks.names_read(project.config, request))
        digests = fingerprint(project, experiment)
        if earlier:
            check_unchanged(earlier.run_id, earlier.fingerprint, digests, project.folder)
            digests = ({RETRIES: str(retried.run_id)} if retried else {}) | {**earlier.fingerprint}
        rehearsal = replace(experiment.rehearse(), identity=digests.get(RETRIES))
        checks.check_fit(project, [rehearsal, *baselines], request)
        journal = journal or Journal.begin(store, project.config.system.name, digests | pins)
        if retried:
            journal.append(kept_calls(retried, experiment))
        scored = experiment.perform(journal, progress)
    if first := journal.fingerprint.get(RETRIES):
        note = f"This run keeps the answers of {first}, and has repeated only what errored."
        scored = replace(scored, notes=(*scored.notes, note))
    stored = journal.finish(replace(scored, fingerprint=journal.fingerprint))
    notes = stored.notes if project.policy else (*stored.notes, _NO_POLICY)
    stored = replace(stored, source=project.origin, notes=notes)
    try:
        return checks.check_fit(project, [stored, *baselines], request)
    except (InputError, ConfigurationError) as error:
        raise type(error)(
            f"{error} The run is stored, so it needs no new calls: clustergate gate {stored.run_id}"
        ) from None


def _pinned_baselines(
    sources: Any, pinned: Mapping[str, str], options: Options
) -> tuple[list[Run], dict[str, str]]:
    """The baselines, and the ids behind each reference: `latest` must keep its first meaning."""
    if sources is None:
        return [], {}
    runs, pins, options = [], {}, options.for_baseline()
    for source in as_list(sources):
        key = f"baseline:{source}" if isinstance(source, str) else ""
        found = load_baselines(pinned[key].split() if key in pinned else source, options)
        if key and found[0].run_id:
            pins[key] = " ".join(str(run.run_id) for run in found)
        runs += found
    return load_baselines(runs, options), pins
