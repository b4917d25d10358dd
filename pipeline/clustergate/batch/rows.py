"""A backfill's rows: one for each run and decision, or one for a run that cannot be decided."""

from collections.abc import Mapping, Sequence

import polars as pl

from clustergate.batch.jobs import Job, Target
from clustergate.model.policy import Rule
from clustergate.model.results import Evaluation
from clustergate.model.states import EXIT_CODES, Action, State, worst_exit_code
from clustergate.report.verdicts import ERROR
from clustergate.store.keys import Entry
from clustergate.store.records import encodable

NO_BASELINE = "no_baseline"
# Which job a row came from, and its place among that job's rows. Neither is published.
JOB, PLACE = "@job", "@place"
SCHEMA = pl.Schema(
    {
        "run_id": pl.String(),
        "source": pl.String(),
        "name": pl.String(),
        "time": pl.Datetime("us", "UTC"),
        "baseline_run_id": pl.String(),
        "rule_id": pl.String(),
        "metric": pl.String(),
        "metric_kind": pl.String(),
        "scope": pl.String(),
        "kind": pl.String(),
        "state": pl.String(),
        "threshold": pl.Float64(),
        "passing_from": pl.Float64(),
        "passing_to": pl.Float64(),
        "estimate": pl.Float64(),
        "lower": pl.Float64(),
        "upper": pl.Float64(),
        "reasons": pl.List(pl.String),
        "assumptions": pl.List(pl.String),
        "action": pl.String(),
        "exit_code": pl.Int64(),
        "error": pl.String(),
        JOB: pl.Binary(),
        PLACE: pl.Int64(),
    }
)

Row = Mapping[str, object]


def decided_rows(
    job: Job, name: str | None, evaluation: Evaluation | None, uncompared: Sequence[Rule]
) -> list[Row]:
    """`uncompared` rules had no baseline. They block, whatever `block_on` says."""
    rows: list[Row] = [
        {
            "rule_id": decision.rule_id,
            "metric": decision.metric,
            "metric_kind": decision.metric_kind,
            "scope": decision.scope,
            "kind": decision.kind,
            "state": decision.state.value,
            "threshold": decision.threshold,
            "passing_from": decision.passing_range[0],
            "passing_to": decision.passing_range[1],
            "estimate": decision.estimate,
            "lower": decision.lower,
            "upper": decision.upper,
            "reasons": [reason.value for reason in decision.reasons],
            "assumptions": list(decision.assumptions),
        }
        for decision in (evaluation.decisions if evaluation else ())
    ]
    action, exit_code = (evaluation.action, evaluation.exit_code) if evaluation else (None, 0)
    if uncompared:
        rows += map(_uncompared_row, uncompared)
        action = Action.BLOCK
        exit_code = worst_exit_code([exit_code, EXIT_CODES[State.INSUFFICIENT_EVIDENCE]])
    shared = _identity(job, name) | {"action": action and action.value, "exit_code": exit_code}
    return [{**shared, **row, PLACE: place} for place, row in enumerate(rows)]


def error_row(job: Job, name: str | None, message: str, exit_code: int) -> Row:
    return _identity(job, name) | {
        "state": ERROR,
        "reasons": [],
        "assumptions": [],
        "exit_code": exit_code,
        "error": encodable(message),
        PLACE: 0,
    }


def to_frame(rows: Sequence[Row]) -> pl.DataFrame:
    return pl.from_dicts(rows, SCHEMA) if rows else SCHEMA.to_frame()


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
    }


def _identity(job: Job, name: str | None) -> dict[str, object]:
    return {
        JOB: job.key,
        "run_id": _run_id(job.candidate),
        "source": encodable(job.source),
        "name": name,
        "time": job.candidate.time if isinstance(job.candidate, Entry) else None,
        "baseline_run_id": _run_id(job.baseline),
    }


def _run_id(target: Target | None) -> str | None:
    return target.run_id if isinstance(target, Entry) else None
