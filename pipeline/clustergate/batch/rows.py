"""A backfill's rows: one for each run and decision, or one for a run that cannot be decided."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from clustergate.analysis.members import Member
from clustergate.batch.jobs import Job
from clustergate.model.errors import ClustergateError
from clustergate.model.policy import Rule
from clustergate.model.results import Evaluation
from clustergate.model.states import EXIT_CODES, Action, State, worst_exit_code
from clustergate.report.frames import DECISION_COLUMNS, decision_row
from clustergate.report.verdicts import ERROR
from clustergate.store.records import encodable

NO_BASELINE = "no_baseline"
# Which job a row came from, and its place among that job's rows. Neither is published.
JOB, PLACE = "@job", "@place"
_COLUMNS: dict[str, Any] = {
    **dict.fromkeys(("run_id", "source", "name"), str),
    "time": pl.Datetime("us", "UTC"),
    "baseline_run_id": str,
    **DECISION_COLUMNS,
    "action": str,
    "exit_code": int,
    "error": str,
    "baselines": list[str],
}
SCHEMA = pl.Schema(_COLUMNS | {JOB: bytes, PLACE: int})

Row = Mapping[str, object]


def decided_rows(
    job: Job,
    name: str | None,
    baselines: Sequence[Member],
    evaluation: Evaluation | None,
    uncompared: Sequence[Rule],
) -> list[Row]:
    """`uncompared` rules had no baseline. They block, whatever `block_on` says."""
    rows: list[Row] = list(map(decision_row, evaluation.decisions if evaluation else ()))
    action, exit_code = (evaluation.action, evaluation.exit_code) if evaluation else (None, 0)
    if uncompared:
        rows += map(_uncompared_row, uncompared)
        action = Action.BLOCK
        exit_code = worst_exit_code([exit_code, EXIT_CODES[State.INSUFFICIENT_EVIDENCE]])
    shared = _identity(job, name, baselines) | {
        "action": action and action.value,
        "exit_code": exit_code,
    }
    return [{**shared, **row, PLACE: place} for place, row in enumerate(rows)]


def error_row(job: Job, name: str | None, error: BaseException) -> Row:
    if not isinstance(error, ClustergateError):
        error = ClustergateError(f"internal error: {type(error).__name__}: {error}")
    return _identity(job, name, job.baselines) | {
        "state": ERROR,
        "blocks": True,
        "reasons": [],
        "assumptions": [],
        "exit_code": error.exit_code,
        "error": encodable(str(error)),
        PLACE: 0,
    }


def _uncompared_row(rule: Rule) -> Row:
    return {
        "rule_id": rule.id,
        "metric": rule.metric,
        "scope": rule.scope,
        "kind": rule.test,
        "state": State.INSUFFICIENT_EVIDENCE.value,
        "threshold": rule.threshold,
        "reasons": [NO_BASELINE],
        "assumptions": [],
        "blocks": True,
    }


def _identity(job: Job, name: str | None, baselines: Sequence[Member]) -> dict[str, object]:
    return {
        JOB: job.key,
        "run_id": job.candidate.run_id,
        "source": encodable(job.candidate.source),
        "name": name,
        "time": job.candidate.time,
        "baseline_run_id": baselines[0].run_id if baselines else None,
        "baselines": [encodable(each.run_id or each.source) for each in baselines],
    }
